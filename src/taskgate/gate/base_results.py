"""Asking the base, and knowing when not to believe it."""

from collections.abc import Iterable

from taskgate.errors import CannotTell, Doubt, some
from taskgate.gate.verdict import Observed, load_error_for
from taskgate.project.sides import Change
from taskgate.runners.model import (
    Request,
    Results,
    Run,
    Status,
    Targets,
    restricted,
    short_name,
    with_status,
)
from taskgate.scope.plan import Suite

SAMPLE = 25  # of a wide break, this many are confirmed; the others rest on their recorded passes


class BaseResults:
    """Fills in the base's half of `seen`."""

    def __init__(self, suite: Suite, change: Change, seen: Observed) -> None:
        self.suite, self.change, self.seen = suite, change, seen
        self.recalled = suite.recall(change.base)
        self.keys = {*self.recalled.results, *self.recalled.stale}  # every test that the base is known to have
        self.doubts: list[Doubt] = []
        self.in_context = self.is_down = False
        self.is_recordable = True  # no test failed there that may only have lacked a large file
        seen.base, seen.recorded_failures = dict(self.recalled.results), self.recalled.red

    def run(self, request: Request, doing: str) -> Run:
        self.change.base.session.progress.stage(doing)
        try:
            return self.suite.base.run(self.change.base, request)
        except CannotTell as error:
            return Run(doubt=error.doubt)

    def ask_all(self, suspects: Results, is_partial: bool) -> None:
        """One run answers which tests the base has, and how those fare that do not pass at head.

        `is_partial`: the head's run was cut short, so that a test's absence from it means nothing.
        """
        seen, recalled = self.seen, self.recalled
        unknown = () if is_partial else recalled.unknown
        # Recorded passes show that a file loaded, but not that all of it did.
        errors = seen.head_errors
        unknown += tuple(p for p in errors if restricted(seen.head, (p,)) or not restricted(recalled.results, (p,)))
        stale = recalled.stale
        if is_partial:
            stale = restricted(stale, tuple(seen.head_errors))
            unloaded = restricted(seen.base, tuple(seen.head_errors))
            seen.base = {key: test for key, test in seen.base.items() if key in seen.head or key in unloaded}
        # A recorded pass may predate, say, the database going down. So some are seen again before any is blamed.
        lost = [(k, t) for k, t in with_status(seen.base, Status.PASSED).items() if self._is_lost(k)][:SAMPLE]
        tests = {**{k: t for k, t in stale.items() if self._is_lost(k)}, **dict(lost), **suspects}
        if tests or seen.head_errors or self.change.base.session.has_setup or not self._lost_nothing(unknown):
            self.ask(tests, unknown)
        self._place_lost()

    def _lost_nothing(self, targets: Targets) -> bool:
        """All passes at head, so the base is asked only which tests it has. That is not worth copying large files."""
        base, seen = self.change.base, self.seen
        before = dict(seen.base), dict(seen.base_errors), set(seen.unknown_at_base), list(self.doubts), self.is_down
        base.needs_large_files = False
        self.ask({}, targets)
        base.needs_large_files = True
        if not base.missing:
            return True
        self.is_recordable = not (with_status(seen.base, Status.FAILED) or seen.base_errors)
        is_lost = any(
            key not in seen.head or (self._is_lost(key) and t.status is not Status.SKIPPED)
            for key, t in seen.base.items()
        )
        if is_lost or seen.base_errors or self.doubts:
            seen.base, seen.base_errors, seen.unknown_at_base, self.doubts, self.is_down = before
            return False
        seen.base = {key: test for key, test in seen.base.items() if test.status is not Status.FAILED}
        return True

    def _place_lost(self) -> None:
        """A report may name no files. A test that is lost with a file that stopped loading is missing, not removed."""
        seen, base = self.seen, self.change.base
        unplaced = {key: test for key, test in seen.base.items() if not (test.file or key in seen.head)}
        broken = [path for path in seen.head_errors if unplaced and path in base.files and path not in seen.base_errors]
        edited = filter(self.suite.base.is_test_file, self.change.paths)
        texts = {path: base.text(path) for path in (*broken, *edited)} if broken else {}
        for key, test in unplaced.items() if broken else ():
            home = next((path for path, text in texts.items() if short_name(test) in text), broken[0])
            if home in broken:
                seen.base[key] = test._replace(file=home)

    def ask(self, tests: Results, targets: Targets = ()) -> None:
        seen = self.seen
        tests = {key: test for key, test in tests.items() if not self._passes_now(key)}
        if not (tests or targets):
            return
        passing = frozenset(with_status(seen.head, Status.PASSED)) if targets else frozenset()
        # A file may load only after others have, so by itself it would seem to have been broken all along.
        request = Request(targets, passing, tests, self.suite.explicit, collect_all=bool(seen.head_errors))
        run = self.run(request, "comparing with the base")
        seen.base = {key: test for key, test in seen.base.items() if key not in tests}
        seen.base |= restricted(run.results, (*targets, *{test.file for test in tests.values()}))
        seen.base_errors |= run.load_errors
        self.keys |= run.results.keys() | run.left_out
        self.in_context = run.in_context
        for key, test in tests.items():
            error = key not in run.results and load_error_for(test.file, run.load_errors)
            if error and self._stood_in_base(test.file, short_name(test)):
                seen.base[key] = test._replace(status=Status.FAILED, message=error)
        self._weigh(run, [key for key in (*tests, *seen.head_errors) if key not in run.results])

    def _stood_in_base(self, file: str, name: str) -> bool:
        changed = [path for path in self.change.paths if file in (path, path.rpartition("/")[0])]
        return not changed or any(name in self.change.base.text(path) for path in changed)

    def _weigh(self, run: Run, unanswered: list[str]) -> None:
        if run.timed_out:
            self.distrust(unanswered, Doubt("the base's tests did not finish in time", "Raise review.timeout."))
        elif run.doubt:
            self.is_down = True
            doubt = run.doubt._replace(cause=f"at the base, {run.doubt.cause}")
            if shared := self.suite.head.shared_inputs(self.change):
                fix = f"Keep what the base needs installed: {some(shared)} changed, and both sides share the packages."
                doubt = doubt._replace(fix=fix)
            self.distrust(unanswered, doubt)
        elif run.stopped:
            cause = "the test command stops at its first failure, and the base already has one"
            self.distrust(unanswered, Doubt(cause, "Take the option that stops it out of the command."))
        elif run.wrong_checkout:  # a pass still counts
            failed = [*with_status(self.seen.base, Status.FAILED), *run.load_errors]
            if still := [key for key in failed if not self._passes_now(key)]:
                self.distrust(still, run.wrong_checkout)

    def failed_alone(self) -> Results:
        """Failures at the base that may be only for want of the tests that usually run before them."""
        if self.in_context:
            return {}
        settled = self.recalled.red | self.seen.unknown_at_base
        return {
            key: test
            for key, test in with_status(self.seen.base, Status.FAILED).items()
            if not (key in settled or test.hung or self._passes_now(key) or test.file in self.seen.base_errors)
        }

    def _is_lost(self, key: str) -> bool:
        return key not in self.seen.head or self.seen.head[key].status is Status.SKIPPED

    def _passes_now(self, key: str) -> bool:
        if key in self.seen.base_errors:
            return key not in self.seen.head_errors and bool(restricted(self.seen.head, (key,)))
        return key in self.seen.head and self.seen.head[key].status is Status.PASSED

    def distrust(self, keys: Iterable[str], doubt: Doubt) -> None:
        self.seen.unknown_at_base.update(keys)
        self.doubts.append(doubt)
