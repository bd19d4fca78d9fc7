"""Running one suite at the head, and telling a real failure from a flake or an accident of order."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from time import monotonic

from taskgate.errors import Doubt
from taskgate.gate.base_results import SAMPLE, BaseResults
from taskgate.gate.pre_existing import PreExisting
from taskgate.gate.preparation import SetupFailed
from taskgate.gate.verdict import Observed, Outcome, load_error_for, newly_red
from taskgate.project.sides import Change
from taskgate.runners.model import EVERYTHING, Request, Results, Run, Selection, Status, restricted, with_status
from taskgate.scope.plan import Suite

_QUICK_SECONDS = 5  # a rerun this quick is worth a second try
_NEVER_FLAKY = re.compile(r"(Syntax|Indentation|Import|ModuleNotFound|Name|Attribute|Type)Error|build failed")


class SuiteComparison:
    def __init__(self, suite: Suite, change: Change) -> None:
        self.suite, self.change = suite, change
        selection = suite.selection
        if suite.why_whole:
            selection = Selection("full", f"every test, as {suite.why_whole}", EVERYTHING, EVERYTHING)
        self.why = selection.why
        self.request = Request(
            selection.targets,
            skip=frozenset(selection.reused),
            explicit=suite.explicit,
            is_override=selection.source == "frontmatter",
            first=selection.first,
        )
        self.seen = Observed(head=dict(selection.reused))
        self.doubts: list[tuple[Outcome, Doubt]] = []
        self.ran: set[str] = set()  # keys run at head
        self.base_keys: set[str] = set()
        self.written: set[str] = set()
        self.read: set[str] | None = set()  # None: the runner cannot see what they read
        self.is_partial = False  # cut short, so that a test's absence means nothing
        self.is_reusable = True  # the head's passes hide no failure that needs them to run before it
        self.is_base_reusable = True
        self.is_base_green = False  # all its tests are on record, and none as failing
        self.is_base_down = False  # its tests could not be run at all
        self.is_too_slow = False  # a whole run that was not asked for went past the time limit
        self.is_too_long = False  # it went past the time limit, and no test hung
        self.lines = Run().lines
        self._in_context = False

    @property
    def ran_whole(self) -> bool:
        return self.request.targets == EVERYTHING and not (self.request.skip or self.is_partial)

    def run_all(self, fail_fast: bool) -> None:
        if not self.suite.compared:
            return
        self.suite.head.check_ready(self.change)
        run = Run(in_context=True)
        if self.request.targets:
            doing = f"running {self.suite.head.name}: {self.why}"
            run = self._run(replace(self.request, stop_at_failure=fail_fast), doing)
        self._in_context, self.is_partial, self.ran = run.in_context, run.stopped or run.timed_out, set(run.results)
        self.is_reusable = not ((run.timed_out and not run.is_too_long) or run.doubt or run.wrong_checkout)
        self.is_too_long = run.is_too_long
        self.read, self.lines = run.read if self.request.targets else set(), run.lines
        if run.timed_out and self.suite.select_fewer(self.change):
            self.is_too_slow = True
            return
        if doubt := run.wrong_checkout or self._uninstalled(run):
            self.is_reusable = False
            self.doubts.append((Outcome.RUN_FAILED, doubt))
            return
        if run.doubt or (run.timed_out and not (run.results or run.load_errors)):
            self._after_breakdown(run)
            return
        self._forget_reused(run)
        self.seen.head |= run.results
        self.seen.head_errors |= run.load_errors
        if run.timed_out:
            self._after_timeout()
        self._confirm_load_errors()
        self._compare()

    def _uninstalled(self, run: Run) -> Doubt | None:
        errors = [*run.load_errors.values(), *(test.message for test in run.results.values()), *(run.doubt or ())]
        lacks_a_module = any("No module named" in error for error in errors)
        return self.suite.head.uninstalled(self.change) if lacks_a_module else None

    def _forget_reused(self, run: Run) -> None:
        """A pass can be reused only for a test that is still there."""
        if run.widened:
            self.suite.selection = replace(self.suite.selection, targets=EVERYTHING, covers=EVERYTHING, reused={})
            self.request = Request(EVERYTHING, explicit=self.suite.explicit)
        looked_at = tuple(run.load_errors) if self.is_partial else self.request.targets
        for key in restricted(self.seen.head, looked_at).keys() - run.left_out:
            del self.seen.head[key]

    def _compare(self) -> None:
        base_results = BaseResults(self.suite, self.change, self.seen)
        failing = with_status(self.seen.head, Status.FAILED)
        sampled = {key for key, test in failing.items() if test.isolated_status} or set(islice(failing, SAMPLE))
        presumed = {k: failing[k] for k in with_status(self.seen.base, Status.PASSED).keys() & failing.keys() - sampled}
        suspects = {key: test for key, test in failing.items() if key not in presumed}
        self._rerun_together([key for key in suspects if key not in base_results.recalled.red])
        base_results.ask_all(suspects, self.is_partial)
        self._rerun_alone(suspects.keys() & with_status(self.seen.base, Status.PASSED))  # red on record, but not now
        if presumed and not all(map(self._is_confirmed, suspects.keys() - base_results.recalled.red or [""])):
            self._rerun_alone(presumed)
            base_results.ask(presumed)
        self._settle(base_results)
        self._confirm_subtests()
        PreExisting(base_results, self.written, self.in_order).review()
        self.is_reusable &= all(self.seen.head[key].isolated_status for key in presumed)
        self.base_keys, self.is_base_down = base_results.keys, base_results.is_down
        recalled = base_results.recalled
        self.is_base_green = not (recalled.unknown or recalled.stale or recalled.red)
        self.is_base_reusable = base_results.is_recordable
        self.doubts += [(Outcome.UNVERIFIED_BASELINE, doubt) for doubt in base_results.doubts]

    def _is_confirmed(self, key: str) -> bool:
        before, now = self.seen.base.get(key), self.seen.head.get(key)
        return (
            now is not None
            and now.isolated_status is Status.FAILED
            and (before is None or before.status is not Status.FAILED)
        )

    def _confirm_load_errors(self) -> None:
        errors = self.seen.head_errors
        unsure = [path for path, error in errors.items() if not _NEVER_FLAKY.search(error)]
        requests = [Request(tuple(unsure), explicit=self.suite.explicit, is_rerun=True)]
        if not (self.suite.head.isolates_files or self.is_partial):  # another file may be what breaks these
            requests.append(replace(self.request, is_rerun=True))
        for request in requests:
            if not unsure:
                return
            again = self._run(request, "loading again what failed to load")
            unsure = [path for path in unsure if not (again.doubt or load_error_for(path, again.load_errors))]
        for path in unsure:
            del errors[path]
            self.seen.head |= restricted(again.results, (path,))
            self.seen.flaky |= with_status(restricted(again.results, (path,)), Status.PASSED).keys()

    def _rerun_together(self, keys: list[str]) -> None:
        """The base runs these in one process, where one may prepare for another. So must the head."""
        head = self.seen.head
        if not (self._in_context or all(head[key].isolated_status for key in keys)):
            head |= {
                key: head[key]._replace(isolated_status=None)
                for key in keys
                if head[key].isolated_status is Status.FAILED
            }
        self._rerun_alone(keys)

    def _rerun_alone(self, keys: Iterable[str]) -> None:
        head = self.seen.head
        pending = {key: head[key] for key in keys if head[key].isolated_status is None}
        for times in ("", ", once more"):
            if not pending:
                return
            started = monotonic()
            request = Request(tests=pending, explicit=self.suite.explicit, is_rerun=True)
            again = self._run(request, f"rerunning {len(pending)} that failed{times}")
            passed = _passed(again, pending)
            for key in pending:
                head[key] = head[key]._replace(isolated_status=Status.PASSED if key in passed else Status.FAILED)
            if again.in_context and self._in_context:
                self._note_flakes(again, passed)
            pending = {key: test for key, test in pending.items() if key not in passed and not test.hung}
            if monotonic() - started > _QUICK_SECONDS:
                return

    def _confirm_subtests(self) -> None:
        """Its test fails every time, so only a look at the subtest itself tells whether that one is a flake."""
        head, base = self.seen.head, self.seen.base
        tests = {
            key: test for key, test in head.items() if test.subtests and key in base and newly_red(base[key], test)
        }
        if tests:
            request = Request(tests=tests, explicit=self.suite.explicit, is_rerun=True)
            again = self._run(request, f"rerunning {len(tests)} with subtests that failed").results
            for key in tests.keys() & again:
                passed = {name for name, error in again[key].subtests if not error}
                head[key] = head[key]._replace(
                    subtests=tuple((n, "" if n in passed else e) for n, e in head[key].subtests)
                )

    def _settle(self, base_results: BaseResults) -> None:
        """Where running a test alone changes its result, on either side, only an ordinary run can say."""
        seen = self.seen
        passes_in_isolation = self._failing(
            key for key, test in seen.head.items() if test.isolated_status is Status.PASSED
        )
        for _ in range(2):
            if passes_in_isolation:
                same = replace(self.request, until=frozenset(passes_in_isolation), is_rerun=True)
                again = self._run(same, "running the same tests again")
                self._note_flakes(again, _passed(again, passes_in_isolation))
                passes_in_isolation = self._failing(passes_in_isolation)
        unsure = base_results.failed_alone()
        if unsure or passes_in_isolation:
            run = base_results.run(
                self.in_order(unsure | passes_in_isolation), "running the base's tests in their usual order"
            )
            seen.base |= {key: run.results[key] for key in (unsure | passes_in_isolation).keys() & run.results}
            order_dependent = self._failing(_passed(run, unsure)) | passes_in_isolation
            if order_dependent and not self._in_context:
                run = self._run(
                    replace(self.in_order(order_dependent), is_rerun=True), "running tests in their usual order"
                )
                seen.head |= {key: run.results[key] for key in _passed(run, order_dependent)}
            self.is_reusable &= not self._failing(passes_in_isolation)
        added, edited = self.ran - base_results.keys - seen.base.keys(), set(self.change.paths)
        unsettled = self._failing(self.ran - passes_in_isolation.keys() - unsure.keys())
        self._try_in_place({k: t for k, t in unsettled.items() if (k in added or t.file in edited) and not t.hung})

    def _try_in_place(self, tests: Results) -> None:
        """A new or edited test has no base to show that it can pass without the tests before it."""
        if tests and not (self._in_context or self.suite.head.isolates_files):
            request = replace(self.in_order(tests), collect_all=True, is_rerun=True)
            run = self._run(request, "trying the new and edited tests after those before them")
            self.seen.head |= {key: run.results[key] for key in _passed(run, tests)}

    def in_order(self, tests: Results) -> Request:
        files = tuple({test.file for test in tests.values()})
        targets = files if self.suite.head.isolates_files else self.suite.context
        return Request(targets, explicit=self.suite.explicit, until=frozenset(tests))

    def _after_timeout(self) -> None:
        """The test in flight is broken if it hangs again by itself. Otherwise the limit is simply too short."""
        self.doubts.append((Outcome.RUN_FAILED, self._too_slow()))
        hung = [key for key, test in self.seen.head.items() if test.hung]
        self._rerun_alone(hung)
        for key in hung:
            if self.seen.head[key].isolated_status is Status.PASSED:
                del self.seen.head[key]

    def _too_slow(self) -> Doubt:
        limit = self.change.head.config.review.timeout
        fix = (
            "Run it again to go on, or raise review.timeout."
            if self.is_too_long
            else "Raise review.timeout, or find what hangs."
        )
        return Doubt(f"the tests did not finish in {limit:g} s", fix)

    def _after_breakdown(self, run: Run) -> None:
        """The run as a whole failed. That is the change's doing if it happens again, and not at the base."""
        doubt, started = run.doubt or self._too_slow(), monotonic()
        self.seen = Observed()
        request = Request(self.suite.selection.covers or EVERYTHING, explicit=self.suite.explicit)
        base = BaseResults(self.suite, self.change, Observed()).run(request, "trying the same at the base")
        was_slow = run.timed_out and monotonic() - started > self.change.head.config.review.timeout / 2
        # With a failure of its own, the base's exit code could hide the same trouble.
        is_masked = bool(run.results and with_status(base.results, Status.FAILED))
        if with_status(base.results, Status.PASSED) and not (base.doubt or base.timed_out or was_slow or is_masked):
            again = self._run(replace(self.request, is_rerun=True), "trying the head again")
            if again.doubt or again.timed_out:
                self.seen.head = with_status(run.results, Status.PASSED)
                self.seen.base = {key: test for key, test in base.results.items() if key not in self.seen.head}
                self.seen.head_errors[self.suite.head.root] = "\n".join([doubt.cause, *doubt.detail.splitlines()[-5:]])
                return
        self.doubts.append((Outcome.RUN_FAILED, doubt))

    def _note_flakes(self, run: Run, keys: list[str]) -> None:
        self.seen.flaky.update(keys)
        # The subtests that the failure had cut off.
        self.seen.head = restricted(run.results, tuple(self.seen.head[key].id for key in keys)) | self.seen.head
        self.seen.head |= {key: self.seen.head[key]._replace(status=Status.PASSED) for key in keys}

    def _failing(self, keys: Iterable[str]) -> Results:
        return with_status({key: self.seen.head[key] for key in keys if key in self.seen.head}, Status.FAILED)

    def _run(self, request: Request, doing: str) -> Run:
        self.change.head.session.progress.stage(doing)
        try:
            run = self.suite.head.run(self.change.head, request)
        except SetupFailed as error:  # which may be the change's doing
            return Run(doubt=error.doubt)
        self.written |= run.written
        return run


def _passed(run: Run, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if not run.doubt and key in run.results and run.results[key].status is Status.PASSED]
