"""Adding up all suites: what ran, and which changed code nothing reached."""

from collections.abc import Sequence
from typing import NamedTuple

from taskgate.core.paths import SOURCE_SUFFIXES
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.result import ScopeSummary
from taskgate.gate.verdict import RETIRED, Finding, Kind
from taskgate.project.sides import Change
from taskgate.runners.model import Coverage, Status, restricted, with_status
from taskgate.scope.plan import Plan, left_out
from taskgate.scope.whole import has_run_whole

_WIDEST_FIRST = ("frontmatter", "config", "full", "groups", "imports", "traces")


class CoverageSummary(NamedTuple):
    is_reached: bool  # a passing test reaches the change
    uncovered: tuple[str, ...] = ()
    lines: dict[str, list[int]] | None = None
    unmeasured: tuple[str, ...] = ()  # reached, but no runner could say which lines ran


def summarise_scope(plan: Plan, comparisons: Sequence[SuiteComparison] = ()) -> ScopeSummary:
    selections = [suite.selection for suite in plan.suites]
    sources = {selection.source for selection in selections if selection.covers} or {s.source for s in selections}
    stopped_early = any(each.is_partial for each in comparisons)
    judged = [test for each in comparisons for test in (*each.seen.head.values(), *each.seen.base.values())]
    concerned = [each for each in comparisons if each.suite.compared]
    return ScopeSummary(
        next((source for source in _WIDEST_FIRST if source in sources), None),
        tuple(target or suite.head.root or "." for suite in plan.suites for target in suite.selection.targets),
        tuple(sorted(plan.routing.shards)) if plan.routing else (),
        tuple(sorted(plan.routing.composite_folders)) if plan.routing else (),
        () if stopped_early else tuple(left_out(plan.affected, judged)),
        sum(len(each.ran) for each in comparisons),
        sum(
            len(with_status(each.suite.selection.reused, Status.PASSED).keys() & each.seen.head.keys() - each.ran)
            for each in comparisons
        ),
        stopped_early,
        bool(concerned) and all(c.ran_whole or has_run_whole(c.suite.head, c.change.head) for c in concerned),
    )


def summarise_coverage(
    plan: Plan, change: Change, comparisons: list[SuiteComparison], coverages: list[Coverage], findings: list[Finding]
) -> CoverageSummary:
    unreached = _unreached(plan, change, comparisons, coverages)
    # A test that was removed for a good reason leaves nothing more to check of its file.
    removed = [f for f in findings if f.kind is Kind.REMOVED and f.excuse and f.test.status is Status.PASSED]
    removed += [finding for finding in findings if finding.kind is Kind.REMOVED_WITH_CODE]
    excused = {finding.test.file for finding in removed}
    retired = {finding.test.file for finding in removed if finding.excuse == RETIRED}
    deleted = {file.path for file in change.files if file.new is None}
    reached = set(change.relevant or change.paths) - unreached
    is_tested = bool(reached - deleted - retired)
    # Tests that did not run may reach any of it.
    is_complete = not any(each.is_partial for each in comparisons) and all(f.kind is not Kind.MISSING for f in findings)
    named = unreached - excused - (deleted if is_tested else set()) if is_complete else set()
    uncovered = tuple(path for path in change.relevant if path in named)
    measured = sorted({path for coverage in coverages for path in coverage.lines}) if is_complete else []
    unrun = {path: set.intersection(*(set(c.lines[path]) for c in coverages if path in c.lines)) for path in measured}
    # Neither a retired test nor a deleted file was seen to work, so they cannot speak for the rest of the change.
    counts = is_tested or not change.files or bool(reached and not uncovered)
    has_passes = any(with_status(each.seen.head, Status.PASSED) for each in comparisons)
    has_moved_tests = not (excused - retired).isdisjoint(change.paths)
    lines = {path: sorted(lines) for path, lines in unrun.items() if lines}
    # Running an edited test says nothing of the source.
    runners = [each.suite.head for each in comparisons]
    edited = {p for p in change.relevant if p.endswith(SOURCE_SUFFIXES) and not any(r.is_test_file(p) for r in runners)}
    is_source_run = not edited - deleted or not reached.isdisjoint(edited - deleted)
    unmeasured = tuple(sorted((edited & reached) - deleted - set(measured))) if is_complete else ()
    is_reached = is_source_run and (has_moved_tests or (has_passes and counts))
    return CoverageSummary(is_reached, uncovered, lines, unmeasured)


def _unreached(plan: Plan, change: Change, comparisons: list[SuiteComparison], coverages: list[Coverage]) -> set[str]:
    passes = [(each.suite, with_status(each.seen.head, Status.PASSED)) for each in comparisons]
    unreached = set(change.paths).intersection(*(coverage.uncovered for coverage in coverages))
    unreached -= {path for suite, passed in passes if passed for path in suite.declared}
    if plan.routing is None:
        return unreached
    passing = {key: test for _, passed in passes for key, test in passed.items()}
    has_files = all(test.file for test in passing.values())
    routed = {p for p, to in plan.routing.targets.items() if to and (not has_files or restricted(passing, tuple(to)))}
    is_by_groups = any(suite.selection.source == "groups" for suite in plan.suites)
    return (set(change.paths) if is_by_groups else unreached) - routed
