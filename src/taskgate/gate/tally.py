"""Adding up the trials of all suites: what ran, and which changed code nothing reached."""

from taskgate.gate.removed import RETIRED
from taskgate.gate.result import Facts
from taskgate.gate.trial import Trial
from taskgate.gate.verdict import Kind
from taskgate.runners.model import Coverage, Status, restricted, with_status
from taskgate.scope.plan import Plan, left_out
from taskgate.sides import Change

_WIDEST_FIRST = ("frontmatter", "config", "full", "groups", "imports", "traces")


def note_scope(facts: Facts, plan: Plan, trials: list[Trial]) -> None:
    selections = [suite.selection for suite in plan.suites]
    sources = {selection.source for selection in selections if selection.covers} or {s.source for s in selections}
    facts.scope_source = next((source for source in _WIDEST_FIRST if source in sources), None)
    facts.targets = tuple(
        target or suite.head.root or "." for suite in plan.suites for target in suite.selection.targets
    )
    for trial in trials:
        facts.tests_run += len(trial.ran)
        facts.tests_reused += len(with_status(trial.suite.selection.reused, Status.PASSED).keys() - trial.ran)
        facts.stopped_early |= trial.is_partial
    if plan.routing:
        facts.shard_groups = sorted(plan.routing.shards)
        facts.composite_folders = sorted(plan.routing.composite_folders)
    if not facts.stopped_early:
        judged = [test for trial in trials for test in (*trial.seen.head.values(), *trial.seen.base.values())]
        facts.left_out = left_out(plan.affected, judged)


def note_coverage(facts: Facts, plan: Plan, change: Change, trials: list[Trial], coverages: list[Coverage]) -> bool:
    """Whether a passing test reaches the change."""
    uncovered = set(change.paths).intersection(*(coverage.uncovered for coverage in coverages))
    passing = {key: test for trial in trials for key, test in with_status(trial.seen.head, Status.PASSED).items()}
    uncovered -= {p for trial in trials if with_status(trial.seen.head, Status.PASSED) for p in trial.suite.declared}
    if plan.routing:
        has_files = all(test.file for test in passing.values())
        routed = {
            p for p, to in plan.routing.targets.items() if to and (not has_files or restricted(passing, tuple(to)))
        }
        if any(suite.selection.source == "groups" for suite in plan.suites):
            uncovered = set(change.paths)
        uncovered -= routed
    if not (facts.stopped_early or facts.of_kind(Kind.MISSING)):  # else tests that did not run may reach it
        facts.uncovered = [path for path in change.relevant if path in uncovered]
        for path in sorted({path for coverage in coverages for path in coverage.lines}):
            if lines := set.intersection(*(set(c.lines[path]) for c in coverages if path in c.lines)):
                facts.uncovered_lines[path] = sorted(lines)
    # A test that was removed for a good reason leaves nothing more to check of its file.
    removed = [f for f in facts.of_kind(Kind.REMOVED) if f.excuse and f.test.status is Status.PASSED]
    excused = {finding.test.file for finding in removed}
    facts.uncovered = [path for path in facts.uncovered if path not in excused]
    reached = set(change.relevant or change.paths) - uncovered
    # Neither a retired test nor a deleted file was seen to work, so they cannot speak for the rest of the change.
    retired = {finding.test.file for finding in removed if finding.excuse == RETIRED}
    deleted = {file.path for file in change.files if file.new is None}
    if reached - deleted - retired:
        facts.uncovered = [path for path in facts.uncovered if path not in deleted]
    if facts.uncovered:
        reached -= retired | deleted
    return bool((excused - retired) & set(change.paths)) or bool(passing and (reached or not change.files))
