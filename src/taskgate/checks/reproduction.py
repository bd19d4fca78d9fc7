"""Red to green: a bug fix brings a test that fails on the base's code and passes on the head's."""

import re
from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from itertools import islice
from time import monotonic

from taskgate.checks.model import Work
from taskgate.checks.result import CheckStatus, Report
from taskgate.core.paths import is_test_module, is_test_path
from taskgate.core.store import Record
from taskgate.errors import CannotTell, Doubt, some
from taskgate.gate.result import SuiteResult
from taskgate.gate.rules.contract.names import Names
from taskgate.gate.verdict import Kind, load_error_for
from taskgate.project.sides import Change, Side
from taskgate.runners.model import Request, Result, Results, Run, Status, short_name, with_status
from taskgate.runners.watchdog import patience

_FIX = "Add a test that fails without the fix, and passes with it."
_CONFIRMED = 5  # one is enough, so only so many are run again and named
_INLINE_TEST = re.compile(r"(?m)^[ \t]*(?:>>> |#\[(?:\w+::)?test\]|assert_(?:eq|ne)!|(?:it|test)\([\"'`]).*")
_PROVEN = Record[list[str]]("reproduced")
_TOKEN = re.compile(r"""\w+|"[^"\n]*"|'[^'\n]*'|\S""")


def reproduction(work: Work) -> Report | None:
    if not any(terms.is_bug for terms in work.terms):
        return None
    change = work.change()
    if change.files and not change.relevant:
        return None  # a fault in the documents has no test
    attempts = [_Attempt(suite, change, work) for suite in work.result.suites]
    for attempt in attempts:
        if proven := attempt.prove():
            return Report(CheckStatus.PASSED, [f"{test} fails at the base and passes at head" for test in proven])
    if weak := [test for attempt in attempts for test in attempt.weak]:
        findings = [f"weaker evidence: {test} fails at the base only for want of a new name" for test in weak]
        return Report(CheckStatus.UNVERIFIED, findings, "To show the bug itself, test it through what the base has.")
    for attempt in attempts:
        if attempt.doubt:
            raise CannotTell(*attempt.doubt)
    has_tests = any(attempt.test_files for attempt in attempts) or any(map(is_test_path, change.paths))
    result = work.result
    if change.files and not (attempts or work.is_shard):
        raise CannotTell("no test was run, so none could be tried on the base's code")
    if has_tests and (result.doubts or result.scope.left_out or result.scope.stopped_early):
        raise CannotTell("the change's tests were not all run at head", "Run them: `taskgate check ID --full`.")
    idle = [f"{test} passes at the base too, so it proves nothing" for attempt in attempts for test in attempt.idle]
    if has_tests and work.is_shard:  # another shard may hold the proof
        return Report(CheckStatus.UNVERIFIED, idle, "Check without --shard.") if idle else None
    otherwise = "no test that the change adds or edits passes" if has_tests else "the change adds or edits no test"
    return Report.of(idle or [otherwise], _FIX)


def code_of(source: str, name: str) -> tuple[str, ...]:
    """The tokens indented under the line that names the test. That holds in Python, Go and JavaScript alike."""
    heading = re.search(rf"(?m)^([ \t]*)(?:(?:async )?def |func |.*[(][\"'`]){re.escape(name)}(?![\w ]).*$", source)
    if heading is None or not name:
        return ()
    body = re.match(rf"(?:\n(?:{heading[1]}[ \t)].*|[ \t\r]*(?=\n)))*", source[heading.end() :])
    own_line = heading[0].partition(name)[2]
    return tuple(_TOKEN.findall(re.sub(r"\bself\b,?", "", own_line + (body[0] if body else ""))))


class _Attempt:
    """The search in one suite."""

    def __init__(self, suite: SuiteResult, change: Change, work: Work) -> None:
        self.suite, self.change, self.runner, self.session = (
            suite,
            change,
            suite.runner,
            change.head.session,
        )
        self.passing = with_status(suite.results, Status.PASSED)
        self.fixed = {finding.key for finding in work.result.of_kind(Kind.FIXED)}
        self.weak: list[str] = []
        self.idle: list[str] = []
        self.doubt: Doubt | None = None

    def prove(self) -> list[str]:
        """The tests that reproduce the bug. If there are none, `weak`, `doubt` and `idle` say why."""
        own, nearby = self._candidates()
        key = _PROVEN.at(self.change.base.tree.id, self.change.head.tree.id)
        known = [] if self.session.fresh else self.session.store.get(key) or []
        proven = [test for test in known if test in self.passing] or self._try(own, True) or self._try(nearby, not own)
        if proven and proven != known:
            self.session.store.put(key, proven)
        if not (proven or self.doubt):
            self.doubt = self._inseparable(own)
        return [self.passing[test].id for test in proven]

    @cached_property
    def test_files(self) -> list[str]:
        """Changed files that the runner takes for tests, or that turned out to hold some."""
        named = {test.file: short_name(test) for test in self.passing.values()}
        return [
            path
            for path in self.change.paths
            if self.runner.is_test_file(path) or (path in named and code_of(self.change.head.text(path), named[path]))
        ]

    def _candidates(self) -> tuple[Results, Results]:
        """Tests whose own text is new or edited; and those that may be edited through a table, a helper or data."""
        changed = self._versions(self.test_files)

        def is_edited(test: Result) -> bool:
            old, new = changed.get(test.file, ("", ""))
            return bool(new) and code_of(new, short_name(test)) != code_of(old, short_name(test))

        own = {key: test for key, test in self.passing.items() if key in self.fixed or is_edited(test)}
        holders = {test.file for test in self.suite.results.values()}
        has_shared = any(new for path, (_, new) in changed.items() if path not in holders and not is_test_module(path))
        near = {*changed, ""} if changed else ()  # a runner may not say which file holds a test
        return own, {k: t for k, t in self.passing.items() if k not in own and (has_shared or t.file in near)}

    def _try(self, tests: Results, is_named: bool) -> list[str]:
        """`is_named`: these are the change's tests, so what they fail to show is worth telling."""
        if not tests:
            return []
        # The head runs in a checkout too, so that neither the place nor running alone passes for the bug.
        started = monotonic()
        control = self._run(self._control, tests, "running the change's tests by themselves")
        seconds = patience(monotonic() - started)  # the bug may be a hang
        steady = {key: test for key, test in tests.items() if key in with_status(control.results, Status.PASSED)}
        if is_named and (unsteady := [test.id for key, test in tests.items() if key not in steady]):
            cause = (
                f"{some(unsteady)} does not pass by itself in a fresh checkout, so failing at the base shows nothing"
            )
            self.doubt = control.doubt or Doubt(cause, "Make it independent of other tests, and of where it runs.")
        if not steady:
            return []
        before = self._before_fix(seconds)
        run = self._run(before, steady, "running the change's tests on the base's code")
        red = {key: test for key, test in with_status(run.results, Status.FAILED).items() if key in steady}
        real = {key: test for key, test in red.items() if not self._lacks_new_name(test.message)}
        if proven := self._confirmed(before, dict(islice(real.items(), _CONFIRMED))):
            return proven
        self._explain(run, steady, real, is_named)
        return []

    def _confirmed(self, before: Side, red: Results) -> list[str]:
        """A flake is no reproduction."""
        if hung := [key for key, test in red.items() if test.hung]:
            return hung
        again = self._run(before, red, "running them on the base's code again") if red else Run()
        return [key for key in red if key in with_status(again.results, Status.FAILED)]

    def _explain(self, run: Run, tests: Results, flaky: Results, is_named: bool) -> None:
        if flaky:
            self.doubt = Doubt(f"{some(test.id for test in flaky.values())} fails at the base only now and then", _FIX)
        elif run.wrong_checkout:
            self.doubt = run.wrong_checkout
        broke_down = run.doubt is not None and self._lacks_new_name(run.doubt.detail)
        for key, test in tests.items() if is_named else ():
            status = run.results[key].status if key in run.results else None
            if status is Status.PASSED:
                self.idle.append(test.id)
            elif status is Status.FAILED or broke_down or (not status and load_error_for(test.file, run.load_errors)):
                self.weak += [] if key in flaky else [test.id]
            else:
                self.doubt = self.doubt or run.doubt or Doubt(f"{test.id} did not run on the base's code", _FIX)

    def _inseparable(self, own: Results) -> Doubt | None:
        """Why the base's code with the head's tests may not be the code without the fix."""
        if (own or self.test_files) and (shared := self.runner.shared_inputs(self.change)):
            return Doubt(f"{some(shared)} changed, so the base ran with the head's dependencies or builds")
        for path, (old, new) in self._code.items():
            if not self.change.is_ignored(path) and set(_INLINE_TEST.findall(new)) - set(_INLINE_TEST.findall(old)):
                cause = f"{path} holds both tests and code, so those tests cannot be run without the fix"
                return Doubt(cause, "Put the test in a file of its own.")
        return None

    @cached_property
    def _control(self) -> Side:
        head = self.change.head
        return Side(self.session, "control", head.tree, head.commit, head.config) if head.in_place else head

    @cached_property
    def _unfixed(self) -> Side:
        settings = filter(self.runner.is_runner_config, self.change.paths)
        return self.change.base.with_files_of(self.change.head, [*self.test_files, *settings], "unfixed")

    def _before_fix(self, seconds: float) -> Side:
        config = self.change.head.config
        review = replace(config.review, timeout=min(config.review.timeout, seconds))
        self._unfixed.config = replace(config, review=review)
        return self._unfixed

    def _run(self, side: Side, tests: Results, doing: str) -> Run:
        self.session.progress.stage(doing)
        return self.runner.run(side, Request(tests=tests, explicit=self.suite.explicit, is_rerun=True))

    def _lacks_new_name(self, error: str) -> bool:
        return self._new_names.is_missing(error)

    @cached_property
    def _new_names(self) -> Names:
        return Names(self.change, self.test_files).reversed

    @cached_property
    def _code(self) -> dict[str, tuple[str, str]]:
        return self._versions(set(self.change.paths) - set(self.test_files))

    def _versions(self, paths: Container[str]) -> dict[str, tuple[str, str]]:
        """Each file's text at the base and at the head: empty where it is absent."""
        files = [file for file in self.change.files if file.path in paths]
        read = self.session.repo.read_many(blob for file in files for blob in (file.old, file.new) if blob)
        texts = {blob: data.decode("utf-8-sig", errors="replace") for blob, data in read.items()}
        return {file.path: (texts.get(file.old or "", ""), texts.get(file.new or "", "")) for file in files}
