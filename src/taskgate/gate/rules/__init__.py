"""The verdict rules. `verdict.classify` gives a suite's findings, and each rule here may then revise them, in order."""

from taskgate.gate.rules import caller, removed, renumbered, trunk, unreported
from taskgate.gate.rules.context import Rule, RuleContext
from taskgate.gate.verdict import Finding, classify

RULES: tuple[Rule, ...] = (
    renumbered.match_cases_by_value,
    caller.drop_other_shards,
    removed.excuse_removed,
    unreported.find_removed_without_report,
    caller.apply_excuses,
    trunk.excuse_pulled,
    trunk.doubt_own_work,
    caller.doubt_first_push,
    caller.add_rerun_and_mask,
)


def findings_of(context: RuleContext) -> list[Finding]:
    findings = classify(context.comparison.seen)
    for rule in RULES:
        findings = rule(findings, context)
    return findings
