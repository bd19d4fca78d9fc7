"""The one gate path: base, change, scope, comparisons, verdict."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from taskgate.config.read import config_at
from taskgate.core.store import Store
from taskgate.errors import CannotTell, Doubt, some
from taskgate.gate import history, narrowing, shards
from taskgate.gate.base_context import find_base_context
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.inputs import Aftermath, inspect_working_tree, learning_outputs
from taskgate.gate.preparation import Preparation
from taskgate.gate.result import GateRequest, GateResult, SuiteResult
from taskgate.gate.rules import findings_of
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.tally import summarise_coverage, summarise_scope
from taskgate.gate.verdict import Finding, Kind, Outcome, Verdict, conclude
from taskgate.project.project import Project
from taskgate.project.sides import Change, Progress, Session, Side
from taskgate.repo.base import Base
from taskgate.repo.trees import Tree, diff, graft
from taskgate.runners.detect import passed_over
from taskgate.runners.model import Coverage, Status, joined_reads, with_status, within
from taskgate.scope import whole
from taskgate.scope.plan import Plan, Suite, make_plan

_STOPPED = Doubt(
    "the tests stopped at a failure that is not the change's, and the rest did not run",
    "Take the option that stops them out of the command.",
)


@contextmanager
def open_gate(project: Project, request: GateRequest, progress: Progress) -> Iterator[Gate]:
    """Checkouts and the store are held until the block ends."""
    with ExitStack() as resources:
        folder = project.repo.cache_dir
        store = shards.ShardStore(folder, request.shard) if request.shard else Store(folder)
        resources.callback(store.close)
        resources.callback(progress.close)
        session = Session(
            project.repo, store, resources, progress, request.full, request.jobs, request.shard, request.quick
        )
        yield Gate(project, request, session)
        store.save()


@dataclass
class _Runs:
    """What the suites have shown so far."""

    comparisons: list[SuiteComparison] = field(default_factory=list)
    coverages: list[Coverage] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    doubts: list[tuple[Outcome, Doubt]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Gate:
    def __init__(self, project: Project, request: GateRequest, session: Session) -> None:
        self.project, self.request, self.session = project, request, session
        self.started, self.started_ns = time.monotonic(), time.time_ns()
        self.head, self.commit = self._find_head()
        self.base_context = context = find_base_context(
            project, request.task, self.commit, self.head.config, request.base
        )
        self.base = context.base if isinstance(context.base, Base) else None
        if session.before_run is None:  # several gates may share one session
            reviews = (self.head.config.review, context.config.review)
            session.has_setup = any(review.setup_command for review in reviews)
            session.before_run = Preparation(session, self.head, all(review.parallel_gates for review in reviews))

    def _find_head(self) -> tuple[Side, str]:
        project, repo, revision = self.project, self.project.repo, self.request.head
        if revision is None:
            commit, tree, config = repo.require_settled(), project.working_tree(), project.config
            in_place = True
        else:
            commit, tree = repo.commit(revision) or repo.require_settled(), project.tree(revision)
            config = config_at(repo, revision)
            in_place = commit == repo.head and tree.id == project.working_tree().id
        return Side(self.session, "head", tree, commit, config, in_place), commit

    def change(self) -> Change:
        if isinstance(self.base_context.base, Doubt):
            raise CannotTell(*self.base_context.base)
        return Change.between(self._side_of(self.base_context.base), self.head)

    def _side_of(self, base: Base) -> Side:
        tree = self.project.tree(base.tree or base.commit)
        return Side(self.session, "base", tree, base.commit, self.base_context.config)

    def plan(self, change: Change) -> Plan:
        task = self.request.task
        plan = make_plan(change, task.settings.pre_review_test_scope if task else ())
        return shards.narrowed(plan, change, self.request.shard) if self.request.shard else plan

    def run(self) -> GateResult:
        if self.request.no_run:
            return self._result(Verdict(Outcome.SKIPPED))
        if isinstance(self.base_context.base, Doubt):
            return self._result(Verdict(Outcome.UNVERIFIED_BASELINE, self.base_context.base))
        change = self.change()
        if change.files or self.request.full:
            self.session.will_run = True
            return self._judge(change, self.base_context.base)
        if self.request.may_be_empty:
            return self._result(
                Verdict(Outcome.NO_COVERAGE, Doubt("no code has changed"), nothing_to_test=True), change
            )
        cause = f"nothing has changed since the base ({self.base_context.base.chosen_by})"
        fix = "If the work is already committed there, pass --base with the commit before it."
        return self._result(Verdict(Outcome.NO_COVERAGE, Doubt(cause, fix)), change)

    def _result(self, verdict: Verdict, change: Change | None = None, tree: Tree | None = None) -> GateResult:
        tree, context, has_base = tree or self.head.tree, self.base_context, not self.request.is_first_push
        return GateResult(
            verdict,
            self.commit,
            tree,
            is_dirty=tree.id != self.project.tree(self.commit).id,
            base=self.base if has_base else None,
            change=change,
            differences=tuple(context.differences) if has_base else (),
            warnings=tuple(context.warnings),
        )

    def _judge(self, change: Change, base: Base) -> GateResult:
        try:
            plan = self.plan(change)
        except CannotTell as error:
            return self._result(Verdict(Outcome.NO_COVERAGE, error.doubt), change)
        runs = _Runs(doubts=[(Outcome.RUN_FAILED, doubt) for doubt in plan.doubts])
        for suite in plan.suites:
            self._compare(suite, change, base, runs)
        aftermath = self._aftermath(change, runs)
        if aftermath.disturbed:
            self.session.store.discard()
            doubt = Doubt(f"{some(aftermath.disturbed)} changed during the run", "Run it again.")
            runs.findings, runs.doubts = [], [(Outcome.RUN_FAILED, doubt)]
        elif aftermath.unclear:  # nothing can change under a run of the snapshot
            with learning_outputs(copy := change.head.elsewhere(), aftermath.unclear) as warnings:
                result = self._judge(Change(change.base, copy, change.files), base)
            return replace(result, warnings=(*result.warnings, *warnings))
        else:
            _keep_records(change, runs.comparisons)
        return self._conclude(plan, *self._without(aftermath.outputs, change), runs)

    def _compare(self, suite: Suite, change: Change, base: Base, runs: _Runs) -> None:
        fail_fast = self.request.fail_fast
        self.session.shard = self.request.shard if suite.splits_by_file else None
        if fail_fast and _has_new_failure(runs.findings):
            return
        try:
            for stop_early in dict.fromkeys((fail_fast, False)):  # again in full, if it stopped at a false alarm
                comparison = _run_suite(suite, change, stop_early)
                findings = findings_of(RuleContext(self.project, self.request, base, comparison))
                if not comparison.is_partial or any(_ends_the_search(each, comparison) for each in findings):
                    break
        except CannotTell as error:
            runs.doubts.append((Outcome.RUN_FAILED, error.doubt))
            return
        runs.comparisons.append(comparison)
        runs.findings += findings
        whole.note_misses(change.head, _missed_by_selection(suite, findings))
        runs.doubts += comparison.doubts
        if comparison.is_partial and not (comparison.doubts or _has_new_failure(findings)):
            runs.doubts.append((Outcome.RUN_FAILED, _STOPPED))
        if suite.selection.covers and whole.is_too_slow(suite.head, change.head):
            runs.warnings.append(f"{suite.head.name} cannot run whole within review.timeout, so tests were selected")
        if suite.compared:  # a test that the change broke has certainly reached it
            broken = (finding for finding in findings if finding.is_new_failure and finding.key in comparison.ran)
            as_passes = {finding.key: finding.test._replace(status=Status.PASSED) for finding in broken}
            runs.coverages.append(suite.head.coverage(change, comparison.seen.head | as_passes))

    def _aftermath(self, change: Change, runs: _Runs) -> Aftermath:
        if not (change.head.in_place and self.session.processes):
            return Aftermath([], [], [])
        written = {path for comparison in runs.comparisons for path in comparison.written}
        read = joined_reads(comparison.read for comparison in runs.comparisons)
        return inspect_working_tree(self.project, change, self.started_ns, written, read)

    def _without(self, outputs: list[str], change: Change) -> tuple[Change, Tree]:
        """The change and the head's tree, less what an earlier run of the tests had left in them."""
        if not (stale := [path for path in outputs if path in change.paths]):
            return change, change.head.tree
        repo, pairs = self.project.repo, zip(change.head.tree, self.project.tree(self.commit), strict=True)
        tree = Tree(*(graft(repo, ours, committed, stale) for ours, committed in pairs))
        return Change(change.base, change.head, diff(repo, change.base.tree.id, tree.id)), tree

    def _conclude(self, plan: Plan, change: Change, tree: Tree, runs: _Runs) -> GateResult:
        mask, comparisons = self.project.secrets.mask, runs.comparisons
        coverage = summarise_coverage(plan, change, comparisons, runs.coverages, runs.findings)
        scope = summarise_scope(plan, comparisons)
        hidden, gaps = ([], []) if self.request.full else self._narrowing(plan, change, runs, scope.left_out)
        if not coverage.is_reached and (folder := passed_over(change.head, list(coverage.uncovered))):
            cause = f"the tests in {folder} are passed over as a sample's, and no other test reaches the change"
            gaps.append(Doubt(cause, "To run them, list each suite as a [[suite]]."))
        doubts = [*runs.doubts, *((Outcome.NO_COVERAGE, gap) for gap in gaps if gap)]
        doubts = [(outcome, Doubt(*map(mask, doubt))) for outcome, doubt in doubts]
        verdict = conclude(runs.findings, doubts, coverage.is_reached, bool(change.files) and not change.relevant)
        if plan.has_other_shards:  # their tests may reach what ours do not
            is_idle = not (coverage.is_reached or doubts or _has_new_failure(runs.findings))
            verdict, coverage = shards.NOTHING_HERE if is_idle else verdict, coverage._replace(uncovered=(), lines=None)
        return replace(
            self._result(verdict, change, tree),
            scope=scope._replace(left_out=tuple(map(mask, (*scope.left_out, *hidden)))),
            suites=tuple(
                SuiteResult(c.suite.head, MappingProxyType(c.seen.head), c.suite.explicit) for c in comparisons
            ),
            findings=tuple(runs.findings),
            warnings=(*self.base_context.warnings, *runs.warnings),
            uncovered=coverage.uncovered,
            uncovered_lines=MappingProxyType(coverage.lines or {}),
            unmeasured=coverage.unmeasured,
            doubts=tuple(dict.fromkeys(doubt for _, doubt in doubts)),
        )

    def _narrowing(
        self, plan: Plan, change: Change, runs: _Runs, unrun: tuple[str, ...]
    ) -> tuple[list[str], list[Doubt | None]]:
        context = self.base_context
        doubts = [narrowing.by_new_override(change, self.request.task, context, unrun)]
        if not (context.usual_base and plan.suites) or _has_new_failure(runs.findings):
            return [], doubts
        unhidden = Change.between(self._side_of(context.usual_base), self.head)
        hidden = replace(unhidden, files=[file for file in unhidden.files if file not in change.files])
        ran = [test for comparison in runs.comparisons for test in comparison.seen.head.values()]
        tests, doubt = narrowing.by_new_base(hidden, ran, runs.findings)
        return tests, [*doubts, doubt]


def _run_suite(suite: Suite, change: Change, fail_fast: bool) -> SuiteComparison:
    comparison = SuiteComparison(suite, change)
    comparison.run_all(fail_fast)
    if not comparison.is_too_slow:
        return comparison
    narrow = _run_suite(suite, change, fail_fast)
    if comparison.is_too_long or not narrow.is_partial:  # else a test hangs, and the suite is as quick as ever
        whole.note_too_slow(suite.head, change.head)
    return narrow


def _missed_by_selection(suite: Suite, findings: list[Finding]) -> list[str]:
    selection, broken = suite.selection, (f for f in findings if f.kind is Kind.BROKEN and suite.why_whole)
    return [
        f.test.id for f in broken if f.key in selection.reused or not within(f.test.id, f.test.file, selection.targets)
    ]


def _has_new_failure(findings: list[Finding]) -> bool:
    return any(finding.is_new_failure for finding in findings)


def _ends_the_search(finding: Finding, comparison: SuiteComparison) -> bool:
    """Only a run to the end shows whether a failure is an old one under another name or number."""
    may_be_old = finding.kind is Kind.ADDED or bool(finding.test.values)
    return finding.is_new_failure and (comparison.is_base_green or not may_be_old)


def _keep_records(change: Change, comparisons: list[SuiteComparison]) -> None:
    for comparison in comparisons:
        suite, seen = comparison.suite, comparison.seen
        if comparison.is_base_reusable:
            suite.base.keep(change.base)
        if comparison.is_reusable:
            suite.head.keep(change.head)
        if comparison.is_reusable and comparison.ran_whole:
            whole.note_whole_run(suite.head, change.head)
        if comparison.is_reusable and not change.head.missing:
            history.note(suite.head, change.head, [*with_status(seen.head, Status.FAILED), *seen.head_errors])
