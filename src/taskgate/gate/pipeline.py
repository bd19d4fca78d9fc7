"""The one gate path: base, change, scope, trials, verdict, decision."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from taskgate import shards
from taskgate.checks.run import run_checks
from taskgate.config import config_at
from taskgate.errors import CannotTell, Doubt, some
from taskgate.gate import history
from taskgate.gate.footing import Footing, find_footing
from taskgate.gate.inputs import Aftermath, inspect_working_tree, written_in_checkout
from taskgate.gate.policy import decide
from taskgate.gate.preparation import Preparation
from taskgate.gate.removed import excuse_removed
from taskgate.gate.renumbered import with_renumbered_failures
from taskgate.gate.result import Answer, Facts, Question
from taskgate.gate.tally import note_coverage, note_scope
from taskgate.gate.trial import Trial
from taskgate.gate.trunk import doubt_own_work, excuse_pulled
from taskgate.gate.unreported import removed_unreported
from taskgate.gate.verdict import Finding, Kind, Outcome, Verdict, classify, conclude
from taskgate.project import Project
from taskgate.repo.base import Base
from taskgate.repo.trees import Tree, diff, graft
from taskgate.repo.working import remember_outputs
from taskgate.runners.detect import passed_over
from taskgate.runners.model import WHOLE_COMMAND, Coverage, Status, joined_reads, with_status, within
from taskgate.scope.plan import Plan, Suite, affected_by, derive, left_out, make_plan
from taskgate.secrets import MASK
from taskgate.sides import SOURCE_SUFFIXES, Change, Progress, Session, Side
from taskgate.store import Store

_STOPPED = Doubt(
    "the tests stopped at a failure that is not the change's, and the rest did not run",
    "Take the option that stops them out of the command.",
)


def run_gate(project: Project, question: Question, progress: Progress) -> Answer:
    with open_gate(project, question, progress) as gate:
        return gate.answer()


@contextmanager
def open_gate(project: Project, question: Question, progress: Progress) -> "Iterator[Gate]":
    """For callers that want the change or the plan too. Checkouts and the store are held until the block ends."""
    with ExitStack() as resources:
        folder = project.repo.cache_dir
        store = shards.ShardStore(folder, question.shard) if question.shard else Store(folder)
        resources.callback(store.close)
        resources.callback(progress.close)
        session = Session(project.repo, store, resources, progress, question.full, question.jobs, question.shard)
        yield Gate(project, question, session)
        store.save()


class Gate:
    def __init__(self, project: Project, question: Question, session: Session) -> None:
        self.project, self.question, self.session = project, question, session
        self.started, self.started_ns = time.monotonic(), time.time_ns()
        self.head, commit, is_dirty = self._find_head()
        self.footing: Footing = find_footing(project, question.task, commit, self.head.config, question.base)
        self.facts = Facts(commit, self.head.tree, is_dirty)
        self.facts.differences, self.facts.warnings = self.footing.differences, self.footing.warnings
        self.facts.base = self.footing.base if isinstance(self.footing.base, Base) else None
        self.trials: list[Trial] = []
        self.judged: Change | None = None  # the change, less what the tests themselves wrote
        self._doubts: list[tuple[Outcome, Doubt]] = []
        if session.before_run is None:  # several gates may share one session
            reviews = (self.head.config.review, self.footing.config.review)
            session.has_setup = any(review.setup_command for review in reviews)
            session.before_run = Preparation(session, self.head, all(review.parallel_gates for review in reviews))

    def _find_head(self) -> tuple[Side, str, bool]:
        project, repo, revision = self.project, self.project.repo, self.question.head
        if revision is None:
            commit, tree, config = repo.require_settled(), project.working_tree(), project.config
            in_place = True
        else:
            commit, tree = repo.commit(revision) or repo.require_settled(), project.tree(revision)
            config = config_at(repo, revision)
            in_place = commit == repo.head and tree.id == project.working_tree().id
        return Side(self.session, "head", tree, commit, config, in_place), commit, tree.id != project.tree(commit).id

    def change(self) -> Change:
        if isinstance(self.footing.base, Doubt):
            raise CannotTell(*self.footing.base)
        return Change.between(self.side_of(self.footing.base), self.head)

    def side_of(self, base: Base) -> Side:
        return Side(self.session, "base", self.project.tree(base.tree or base.commit), base.commit, self.footing.config)

    def plan(self, change: Change) -> Plan:
        task = self.question.task
        plan = make_plan(change, task.settings.pre_review_test_scope if task else ())
        return shards.narrowed(plan, change, self.question.shard) if self.question.shard else plan

    def answer(self) -> Answer:
        question = self.question
        verdict = Verdict(Outcome.SKIPPED) if question.no_run else self._judge()
        self.facts.checks = run_checks(self) if question.with_checks else []
        policy = replace(
            self.footing.policy,
            on_regression=self.footing.policy.on_regression or question.block,
            on_inconclusive=self.footing.policy.on_inconclusive or question.block_inconclusive,
        )
        verdict = self._masked(verdict)
        if self.session.store.trouble:
            self.facts.warnings.append(self.session.store.trouble)
        errors = {f.test.id: f.test.message for f in self.facts.new_failures[:200]}
        if errors:  # events hold no test output, so reports look here
            self.session.store.put(f"errors:{self.facts.head.id}", errors)
        key, doubt = f"doubt:{self.facts.head.id}", None if verdict.is_calm else verdict.doubt
        if self.session.will_run and (doubt or self.session.store.get(key)):  # for `doctor`
            self.session.store.put(key, tuple(doubt or ()))
        decision = decide(verdict, policy, question.force, self.facts.checks)
        return Answer(question, self.facts, verdict, policy, decision, time.monotonic() - self.started)

    def _masked(self, verdict: Verdict) -> Verdict:
        facts, mask = self.facts, self.project.secrets.mask
        facts.left_out, facts.doubts = list(map(mask, facts.left_out)), [Doubt(*map(mask, d)) for d in facts.doubts]
        facts.checks = [
            c._replace(report=c.report._replace(findings=list(map(mask, c.report.findings)))) for c in facts.checks
        ]
        return replace(verdict, doubt=verdict.doubt and Doubt(*map(mask, verdict.doubt)))

    def _masked_finding(self, finding: Finding) -> Finding:
        test, mask = finding.test, self.project.secrets.mask
        file = test.file if test.id.startswith(test.file) else ""
        test = test._replace(id=file + mask(test.id.removeprefix(file)), message=mask(test.message))
        return replace(finding, test=test, excuse=finding.excuse and mask(finding.excuse))

    def _judge(self) -> Verdict:
        if isinstance(self.footing.base, Doubt):
            return Verdict(Outcome.UNVERIFIED_BASELINE, self.footing.base)
        change = self.change()
        self.facts.changed = change.paths
        if not change.files and not self.question.full:
            return Verdict(Outcome.NO_COVERAGE, self._nothing_changed(self.footing.base))
        self.session.will_run = True
        return self._judge_change(change)

    def _judge_change(self, change: Change) -> Verdict:
        try:
            plan = self.plan(change)
        except CannotTell as error:
            return Verdict(Outcome.NO_COVERAGE, error.doubt)
        self._doubts += [(Outcome.RUN_FAILED, doubt) for doubt in plan.doubts]
        coverages = [self._try_suite(suite, change) for suite in plan.suites]
        aftermath = self._aftermath(change)
        if aftermath.unclear and not aftermath.disturbed:
            return self._judge_in_checkout(change, aftermath.unclear)
        change = self.judged = self._after_runs(change, aftermath)
        is_reached = note_coverage(self.facts, plan, change, self.trials, coverages)
        note_scope(self.facts, plan, self.trials)
        if not self.question.full:
            self._doubts += [(Outcome.NO_COVERAGE, doubt) for doubt in self._self_made_gaps(plan, change)]
        if not is_reached and (folder := passed_over(change.head, self.facts.uncovered)):
            cause = f"the tests in {folder} are passed over as a sample's, and no other test reaches the change"
            self._doubts.append((Outcome.NO_COVERAGE, Doubt(cause, "To run them, list each suite as a [[suite]].")))
        self.facts.doubts = list(dict.fromkeys(doubt for _, doubt in self._doubts))
        if plan.has_other_shards:
            self.facts.uncovered, self.facts.uncovered_lines = [], {}  # their tests may reach these
            if not (is_reached or self._doubts or self.facts.new_failures):
                return shards.NOTHING_HERE
        return conclude(self.facts.findings, self._doubts, is_reached, bool(change.files) and not change.relevant)

    @staticmethod
    def _nothing_changed(base: Base) -> Doubt:
        fix = "If the work is already committed there, pass --base with the commit before it."
        return Doubt(f"nothing has changed since the base ({base.chosen_by})", fix)

    def _try_suite(self, suite: Suite, change: Change) -> Coverage:
        nothing = Coverage(frozenset(change.paths))
        self.session.shard = self.question.shard if suite.splits_by_file else None
        if self.question.fail_fast and self.facts.new_failures:
            return nothing
        try:
            trial, findings = self._conduct(suite, change, self.question.fail_fast)
            if self.question.fail_fast and trial.is_partial and not any(f.is_new_failure for f in findings):
                trial, findings = self._conduct(suite, change, fail_fast=False)  # it stopped at a false alarm
        except CannotTell as error:
            self._doubts.append((Outcome.RUN_FAILED, error.doubt))
            return nothing
        self.trials.append(trial)
        self._doubts += trial.doubts
        if trial.is_partial and not (trial.doubts or any(finding.is_new_failure for finding in findings)):
            self._doubts.append((Outcome.RUN_FAILED, _STOPPED))
        self.facts.findings += [replace(f, rerun=self._rerun_command(suite, f)) for f in findings]
        # A test that the change broke has certainly reached it.
        broken = {
            f.key: f.test._replace(status=Status.PASSED) for f in findings if f.is_new_failure and f.key in trial.ran
        }
        coverage = suite.head.coverage(change, trial.seen.head | broken) if suite.selection.covers else nothing
        if self.facts.base and self.facts.base.may_hold_work and (doubt := doubt_own_work(findings, coverage)):
            self._doubts.append((Outcome.UNVERIFIED_BASELINE, doubt))
        return coverage

    def _conduct(self, suite: Suite, change: Change, fail_fast: bool) -> tuple[Trial, list[Finding]]:
        trial = Trial(suite, change)
        trial.conduct(fail_fast)
        findings = with_renumbered_failures(classify(trial.seen), trial)
        findings = shards.own_findings(findings, change) if self.session.shard else findings
        if any(finding.kind is Kind.REMOVED for finding in findings):
            findings = excuse_removed(findings, trial, self._retired(change), self.project.secrets.mask)
        if WHOLE_COMMAND in trial.base_keys and WHOLE_COMMAND in with_status(trial.seen.head, Status.PASSED):
            findings += removed_unreported(trial, self._retired(change))
        findings = [
            replace(f, excuse=self.question.excuse(self._masked_finding(f))) if f.is_new_failure else f
            for f in findings
        ]
        if self.facts.base and self.facts.base.may_predate_pulls:
            findings, doubt = excuse_pulled(self.project, findings, trial, self.facts.base.pulled)
            trial.doubts += [(Outcome.UNVERIFIED_BASELINE, doubt)] if doubt else []
        return trial, list(map(self._masked_finding, findings))

    def _rerun_command(self, suite: Suite, finding: Finding) -> str:
        """A masked id would match no test."""
        test = finding.test
        return self.project.secrets.mask(
            suite.head.rerun_command(test._replace(id=test.file) if MASK in test.id else test)
        )

    def _retired(self, change: Change) -> list[str]:
        task = self.question.task
        tasks = [task] if task else self.project.tasks_touched(change.base.tree, change.head.tree)
        return [entry for task in tasks for entry in task.settings.retires_tests]

    def _aftermath(self, change: Change) -> Aftermath:
        if not (change.head.in_place and self.session.processes):
            return Aftermath([], [], [])
        written = {path for trial in self.trials for path in trial.written}
        read = None if self.session.has_setup else joined_reads(trial.read for trial in self.trials)
        aftermath = inspect_working_tree(self.project, change, self.started_ns, written, read)
        remember_outputs(self.project.repo, aftermath.outputs)
        return aftermath

    def _judge_in_checkout(self, change: Change, unclear: list[str]) -> Verdict:
        """Files changed under a runner that cannot say why. Nothing can change under a run of the snapshot."""
        self.facts.findings, self.trials, self._doubts = [], [], []
        with self.learning_outputs(head := change.head.elsewhere(), unclear):
            return self._judge_change(Change(change.base, head, change.files))

    @contextmanager
    def learning_outputs(self, copy: Side, unclear: list[str]) -> Iterator[None]:
        self.session.store.discard()
        self.session.progress.stage(f"starting again in a checkout, since {some(unclear)} changed during the run")
        with suppress(CannotTell):  # it is said when the tests are run
            _ = copy.root
        since_ns = time.time_ns()
        yield
        outputs = written_in_checkout(copy, unclear, since_ns) if "checkout" in vars(copy) else []
        rewritten = [path for path in outputs if path.endswith(SOURCE_SUFFIXES) and path in copy.files]
        remember_outputs(self.project.repo, [path for path in outputs if path not in rewritten], rewritten)
        if saved := [path for path in unclear if path not in outputs]:
            self.facts.warnings.append(f"{some(saved)} changed during the run. The verdict is for the tree before that")

    def _after_runs(self, change: Change, aftermath: Aftermath) -> Change:
        """Keep what the runs showed, unless the working tree changed under them."""
        if aftermath.disturbed:
            doubt = Doubt(f"{some(aftermath.disturbed)} changed during the run", "Run it again.")
            self.facts.findings, self._doubts = [], [(Outcome.RUN_FAILED, doubt)]
            self.session.store.discard()
            return change
        repo, tree = self.project.repo, change.head.tree
        if stale := [path for path in aftermath.outputs if path in change.paths]:  # left by an earlier run
            tree = Tree(
                *(
                    graft(repo, ours, theirs, stale)
                    for ours, theirs in zip(tree, self.project.tree(self.facts.head_commit), strict=True)
                )
            )
            self.facts.head, self.facts.is_dirty = tree, tree.id != self.project.tree(self.facts.head_commit).id
            change = Change(change.base, change.head, diff(repo, change.base.tree.id, tree.id))
            self.facts.changed = change.paths
        for trial in self.trials:
            if trial.is_base_reusable:
                trial.suite.base.keep(change.base)
            if trial.is_reusable:
                trial.suite.head.keep(change.head)
            if trial.is_reusable and not change.head.missing:
                red = [*with_status(trial.seen.head, Status.FAILED), *trial.seen.head_errors]
                history.note(trial.suite.head, change.head, red)
        return change

    def _self_made_gaps(self, plan: Plan, change: Change) -> Iterator[Doubt]:
        """Affected tests that go unjudged because of a setting which the change itself brings in."""
        task, footing = self.question.task, self.footing
        if task and task.settings.pre_review_test_scope:
            scopes = {settings.pre_review_test_scope for settings in (task.settings, footing.base_settings)}
            setting, is_new = "scope", len(scopes) > 1
        else:
            commands = {side.config.review.pre_review_test_command for side in (change.base, change.head)}
            setting, is_new = "command", len(commands) > 1
        if is_new and self.facts.left_out:
            cause = f"the pre_review_test_{setting} that this change sets leaves out {some(self.facts.left_out)}"
            yield Doubt(cause, "Widen it, or drop it.")
        if footing.usual_base and not self.facts.new_failures:
            hidden = Change.between(self.side_of(footing.usual_base), self.head)
            hidden = replace(hidden, files=[file for file in hidden.files if file not in change.files])
            affected = affected_by(derive(hidden)) if hidden.relevant and plan.suites else ()
            excused = [
                f.test.id for f in self.facts.of_kind(Kind.PRE_EXISTING) if within(f.test.id, f.test.file, affected)
            ]
            if gaps := left_out(affected, [t for trial in self.trials for t in trial.seen.head.values()]) + excused:
                self.facts.left_out += gaps
                cause = f"the base_branch that this change sets hides {some(hidden.relevant)} from {some(gaps)}"
                yield Doubt(cause, "Pass --base, or land the task file with its base_branch first.")
