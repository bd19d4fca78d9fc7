"""Cases that a runner only numbers. Putting one in gives those after it other ids, though they are the same tests."""

from dataclasses import replace

from taskgate.gate.base_results import BaseResults
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.verdict import Finding, Kind, Observed
from taskgate.runners.model import Request, Results, Run, Status, restricted, with_status

_FAILING = (Kind.BROKEN, Kind.ADDED, Kind.PRE_EXISTING)


def match_cases_by_value(findings: list[Finding], context: RuleContext) -> list[Finding]:
    """A red case is known by its values, whatever its number."""
    comparison = context.comparison
    blamed = {_function(f.key): f.test.file for f in findings if f.is_new_failure and f.test.values}
    functions = tuple(name for name, file in blamed.items() if _may_have_shifted(name, file, comparison))
    if not functions or comparison.is_partial or comparison.suite.head.shared_inputs(comparison.change):
        return findings
    failing = {f.key: (_function(f.key), f.test.values) for f in findings if f.kind in _FAILING and f.test.values}
    moved: dict[str, str] = {}  # from the base's key to the head's
    for old, test in _red_at_base(functions, comparison).items():
        same = [key for key, case in failing.items() if case == (_function(old), test.values)]
        if same:
            moved[old] = old if old in same else same[0]
            del failing[moved[old]]

    def again(finding: Finding) -> Finding:
        if finding.key in moved.values():
            return replace(finding, kind=Kind.PRE_EXISTING)
        took_its_number = finding.key in moved and finding.kind is Kind.PRE_EXISTING
        return replace(finding, kind=Kind.ADDED) if took_its_number else finding

    return [again(finding) for finding in findings if not (finding.kind is Kind.FIXED and finding.key in moved)]


def _function(key: str) -> str:
    return key.partition("[")[0]


def _may_have_shifted(function: str, file: str, comparison: SuiteComparison) -> bool:
    """Not if there are fewer than before: the one that went may be the one that broke."""
    before, now = (
        sum(_function(key) == function for key in keys) for keys in (comparison.base_keys, comparison.seen.head)
    )
    return 0 < before < now or (before == now > 1 and file in comparison.change.paths)


def _red_at_base(functions: tuple[str, ...], comparison: SuiteComparison) -> Results:
    def red_in(run: Run) -> Results:
        is_sound = not (run.doubt or run.wrong_checkout or run.timed_out)
        return with_status(restricted(run.results, functions), Status.FAILED) if is_sound else {}

    base_results, doing = (
        BaseResults(comparison.suite, comparison.change, Observed()),
        "looking for the same cases at the base",
    )
    red = red_in(base_results.run(Request(functions, explicit=comparison.suite.explicit, is_rerun=True), doing))
    # By themselves they may have failed only for want of the tests before them.
    return red and red_in(base_results.run(replace(comparison.in_order(red), is_rerun=True), doing))
