"""Running the base's version of edited tests on the head's code, and sorting them by what happened."""

import re
from dataclasses import dataclass, field, replace

from taskgate.core.files import is_under
from taskgate.core.paths import is_test_module
from taskgate.errors import CannotTell, some
from taskgate.gate.base_results import BaseResults
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.rules.contract.deprecations import DEPRECATED_USE, raising_at_dropped_warnings
from taskgate.gate.rules.contract.edited import may_add_fixtures, only_adds_tests
from taskgate.gate.rules.contract.mixed import MixedRun, require_results
from taskgate.gate.rules.contract.names import Names
from taskgate.gate.rules.contract.sharing import with_their_users
from taskgate.gate.verdict import Observed
from taskgate.runners.model import (
    EVERYTHING,
    WHOLE_COMMAND,
    Request,
    Result,
    Results,
    Run,
    Status,
    Targets,
    case_name,
    restricted,
    short_name,
    with_status,
    within,
)


@dataclass
class OldResults:
    """By the base's keys. In the last three, each has its error on the new code."""

    passing: Results = field(default_factory=dict)  # of those that the head no longer has
    red: Results = field(default_factory=dict)  # they fail at the base too
    went_with_code: Results = field(default_factory=dict)
    broken: Results = field(default_factory=dict)
    run: Run | None = None  # None if no test was edited, so that it is the code that took them away


class OldTests:
    def __init__(self, comparison: SuiteComparison, names: Names, lost: Results, failing: set[str]) -> None:
        """`lost` are gone or skipped at head. `failing` fail there, so they have their verdict already."""
        self.suite, self.change, self.seen = comparison.suite, comparison.change, comparison.seen
        self.names, self.lost, self.failing, self.base_keys = names, lost, failing, comparison.base_keys
        self.has_report = WHOLE_COMMAND not in self.seen.head

    def sort(self) -> OldResults:
        """Raises CannotTell."""
        if not (targets := self._targets()):
            return OldResults()
        found = self._sort(targets)
        passed = with_status(self.lost | self.seen.head, Status.PASSED)
        if found.red.keys() & passed and not (self.suite.head.isolates_files or targets == self.suite.context):
            found = self._sort(self.suite.context)  # they may fail only for want of the tests before them
        for key in [key for key in found.red if key in with_status(self.lost, Status.PASSED)]:
            found.broken[key] = found.red.pop(key)
        for key in self._of_dropped_uses({key: test for key, test in found.broken.items() if key in self.lost}):
            found.went_with_code[key] = found.broken.pop(key)
        return found

    def _of_dropped_uses(self, tests: Results) -> set[str]:
        """Those that, at the base, reach a deprecation warning which the change removes."""
        side = raising_at_dropped_warnings(self.change, self.names.sources if tests and self.has_report else ())
        if side is self.change.base:
            return set()
        request = Request((), tests=tests, explicit=self.suite.explicit, is_rerun=True)
        results = with_status(self.suite.base.run(side, request).results, Status.FAILED)
        return {key for key in tests.keys() & results if DEPRECATED_USE in results[key].message}

    def _sort(self, targets: Targets) -> OldResults:
        is_selecting = self.suite.selection.source == "traces" and not self.suite.why_whole
        request = Request(targets, explicit=self.suite.explicit, may_reuse=is_selecting)
        mixed = self._on_new_code(request, rename=True)
        found = OldResults(run=mixed.run if mixed else None)
        at_base = self.lost
        files = (
            {
                test.file
                for key, test in with_status(mixed.run.results, Status.FAILED).items()
                if key not in self.failing
            }
            if mixed
            else set()
        )
        files |= {
            *(mixed.unloaded if mixed else ()),
            *(t.file for k, t in self.lost.items() if not _passed(self._now(mixed, k, t))),
        }
        again = replace(request, targets=targets if "" in files else tuple(sorted(files)), is_rerun=True)
        if mixed and files:
            at_base = self._at_base(mixed, again)
        for key, test in (self.lost | {k: t for k, t in at_base.items() if t.status is not Status.SKIPPED}).items():
            if key not in self.failing:
                self._sort_one(found, key, test, self._now(mixed, key, test))
        if found.broken and (second := self._second_run(again)):
            for key in with_status(second.run.results, Status.PASSED).keys() & found.broken:
                self._sort_one(found, key, found.broken.pop(key), second.run.results[key])
        return found

    def _second_run(self, request: Request) -> MixedRun | None:
        """With the tests exactly as they were, it tells a flake and a wrong guess at a rename."""
        try:
            return self._on_new_code(request, rename=False)
        except CannotTell:  # in Rust or Java, one old name keeps every test from compiling
            return self._on_new_code(request, rename=True)

    def _sort_one(self, found: OldResults, key: str, test: Result, now: Result | None) -> None:
        failed = test._replace(message=now.message if now else "")
        if _passed(now):
            found.passing |= {key: test} if key in self.lost and test.status is Status.PASSED else {}
        elif test.status is Status.FAILED:
            found.red[key] = failed._replace(message=failed.message or test.message)
        elif self._went_with_code(test, now):
            found.went_with_code[key] = failed._replace(message=failed.message or "its case is gone from the code")
        elif key in self.lost or key not in self.seen.head or (now and now.status is Status.FAILED):
            found.broken[key] = failed

    def _now(self, mixed: MixedRun | None, key: str, test: Result) -> Result | None:
        """Its result on the new code, where its id may follow a renamed name."""
        results = mixed.run.results if mixed else self.seen.head
        return (
            results.get(key)
            or results.get(self.names.renamed_key(key, test))
            or (mixed.undefined(test) if mixed else None)
        )

    def _went_with_code(self, test: Result, now: Result | None) -> bool:
        if not self.has_report:
            return False  # the command's first error may hide others
        if now is not None:
            return now.status is Status.FAILED and self.names.explains(now.message)
        # A case that is made from the code, such as one for each member of an enum, or a function's doctest.
        label = case_name(test) or (short_name(test) if test.file in self.names.sources else "")
        return not self.names.undefined.isdisjoint(re.findall(r"\w+", label))

    def _targets(self) -> Targets:
        change, suite = self.change, self.suite
        own = [p for p in self.names.tests if suite.base.owns(p) or is_under(suite.base.root, p.rpartition("/")[0])]
        edited = [path for path in own if not self._only_gains_tests(path)]
        if not self.has_report:  # nothing else would show that a new file has taken the place of the others
            is_rewired = suite.base.invocation(change.base) != suite.head.invocation(change.head)
            return EVERYTHING if edited or is_rewired or any(path not in change.base.files for path in own) else ()
        holders = {test.file for test in (*self.seen.base.values(), *self.seen.head.values())}
        files = {path for path in edited if path in holders or (is_test_module(path) and "" not in holders)}
        files &= change.base.files.keys()  # a new one that does more than add tests is a helper to the old
        has_a_helper, traced = len(files) < len(edited), suite.head.users_of(files)
        users = with_their_users(change.base, files) - files if traced is None else traced
        files |= {path for path in users if (path in holders or is_test_module(path)) and suite.base.owns(path)}
        # A helper, data or settings: any test that the change reaches may use them.
        if has_a_helper or (traced is None and not all(map(is_test_module, users))):
            reached = suite.selection.source != "full" and (suite.selection.affected or suite.selection.covers)
            files |= {target.partition("::")[0] for target in reached or EVERYTHING}
        files = {path for path in files if change.base.has(path)} | {test.file for test in self.lost.values()}
        if suite.selection.source == "frontmatter":
            return tuple(
                t for t in suite.context if any(within(t, t.partition("::")[0], (f,)) or is_under(f, t) for f in files)
            )
        return EVERYTHING if "" in files else tuple(sorted(files))

    def _only_gains_tests(self, path: str) -> bool:
        """A new method may override an inherited test, and a new fixture or import may serve the old ones."""
        old = {short_name(Result(key, path, Status.PASSED)) for key in self.base_keys if key.startswith(f"{path}::")}
        if not only_adds_tests(self.change, path, old):
            return False
        if not (path.endswith(".py") and path in self.change.base.files):
            return True
        told = self.suite.head.has_other_fixtures(self.change, path)
        return not (may_add_fixtures(self.change, path) if told is None else told)

    def _on_new_code(self, request: Request, rename: bool) -> MixedRun | None:
        """None if that would be the head itself."""
        change, names = self.change, self.names
        side = change.head.with_files_of(change.base, names.tests, "removed")
        if side.tree.id == change.head.tree.id and self.suite.base is self.suite.head:
            return None
        side = names.applied_to(side) if rename else side
        side = change.base if side.tree.id == change.base.tree.id else side
        lost_files = [file.path for file in change.files if file.new is None and file.path in names.sources]
        mixed = MixedRun(self.suite.base, side, names.tests, lost_files)
        require_results(mixed.start(request, "running the old tests on the new code"))
        return mixed

    def _at_base(self, mixed: MixedRun, request: Request) -> Results:
        base, run = self.change.base, mixed.run
        if mixed.side is not base:
            run = BaseResults(self.suite, self.change, Observed()).run(request, "running the old tests at the base")
            require_results(run)
        if base.missing and with_status(run.results, Status.FAILED).keys() - self.failing:
            raise CannotTell(f"they ran without {some(base.missing)}", "Raise review.copy_limit.")
        return restricted(run.results, request.targets)


def _passed(result: Result | None) -> bool:
    return result is not None and result.status is Status.PASSED
