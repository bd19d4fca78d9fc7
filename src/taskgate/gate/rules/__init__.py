"""The verdict rules. `verdict.classify` gives a suite's findings, and each rule here may then revise them, in order."""

from taskgate.gate.rules import caller, lines, renumbered, retired, trunk
from taskgate.gate.rules.context import Rule, RuleContext
from taskgate.gate.rules.contract.rule import hold_to_old_tests
from taskgate.gate.verdict import Finding, classify

RULES: tuple[Rule, ...] = (
    renumbered.match_cases_by_value,
    caller.drop_other_shards,
    hold_to_old_tests,
    retired.excuse_retired,
    caller.apply_excuses,
    trunk.excuse_pulled,
    trunk.doubt_own_work,
    caller.doubt_first_push,
    lines.add_changed_lines,
    caller.add_rerun_and_mask,
)


def findings_of(context: RuleContext) -> list[Finding]:
    findings = classify(context.comparison.seen)
    for rule in RULES:
        findings = rule(findings, context)
    return findings
