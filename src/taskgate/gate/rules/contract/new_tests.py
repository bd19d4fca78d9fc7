"""The new versions of an old test, found by their place and by the changed code that they run, on the base's code."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.rules.contract.mixed import MixedRun, require_results, with_new_definitions
from taskgate.gate.rules.contract.names import Names
from taskgate.gate.shards import new_in_other_shards
from taskgate.project.sides import Change
from taskgate.repo.hunks import Hunk
from taskgate.runners.js.settings import SUFFIXES
from taskgate.runners.model import (
    EVERYTHING,
    Request,
    Result,
    Results,
    Run,
    Status,
    case_name,
    restricted,
    short_name,
    with_status,
)
lazy from taskgate.runners.js.functions import is_in_one_function


class NewTests:
    def __init__(self, comparison: SuiteComparison, names: Names) -> None:
        self.comparison, self.suite, self.change, self.names = comparison, comparison.suite, comparison.change, names
        self.passing = with_status(comparison.seen.head, Status.PASSED)
        self._on_old_code = Run()

    @cached_property
    def added(self) -> Results:
        """Those that pass at head, and that the base does not have."""
        new = {key: test for key, test in self.passing.items() if key not in self.comparison.base_keys}
        return new | {test.id: test for test in new_in_other_shards(self.suite, self.change)}

    def twin(self, old: Result, among: Results) -> str | None:
        """The test with the old one's name and case, but for renames. Failing that, the only one in its place."""
        wanted = {(name, case) for name in self._spellings(short_name(old)) for case in self._spellings(case_name(old))}
        same = (key for key, test in among.items() if (short_name(test), case_name(test)) in wanted)
        placed = self._in_its_place(old, among)
        return next(same, None) or (next(iter(placed)) if len(placed) == 1 else None)

    def versions(self, key: str, old: Result) -> Results:
        """The test itself, and new tests in its place."""
        return self._in_its_place(old, self.added) | ({key: self.passing[key]} if key in self.passing else {})

    def _in_its_place(self, old: Result, among: Results) -> Results:
        """Cases of the same test, tests of the same name, rows of a table, and those written over it."""
        name, moved_to, change = short_name(old), self.names.moves.get(old.file), self.change
        files = [old.file] if old.file else [path for path in self.names.tests if path in change.base.files]
        written = "\n".join(hunk.added for file in files for hunk in change.hunks(file) if name in hunk.removed)
        is_a_row = bool(old.file) and name not in change.base.text(old.file)  # its title is made from a table
        source = change.head.text(old.file) if is_a_row else ""
        return {
            key: test
            for key, test in among.items()
            if (is_a_row and test.file == old.file and short_name(test) not in source)
            or short_name(test) in self._spellings(name)
            or (test.file == old.file and _is_titled_in(written, test))
            or (test.file == moved_to and short_name(test) not in change.base.text(old.file))
        }

    def _spellings(self, text: str) -> set[str]:
        return {text, self.names.renamed(text)}

    def run_on_old_code(self, old_tests: Results) -> None:
        """The files that may hold their new versions. Raises CannotTell."""
        files = {test.file for key, old in old_tests.items() for test in self.versions(key, old).values()}
        files |= {test.file for test in restricted(self.added, tuple(old.file for old in old_tests.values())).values()}
        if not files:
            return
        change, names, session = self.change, self.names.reversed, self.change.head.session
        # What the change adds is given to the old code, so that a new test fails there only for what it checks.
        fresh = [
            f.path for f in change.files if f.old is None and not (f.path.endswith(".go") or f.path in names.moves)
        ]
        modules = [
            f.path for f in change.files if f.old and f.new and f.path.endswith(".py") and f.path in names.sources
        ]
        texts = {path: with_new_definitions(change.base.text(path), change.head.text(path)) for path in modules}
        side = change.base.with_files_of(change.head, [*names.tests, *fresh], "unfixed").with_texts(texts)
        request = Request(EVERYTHING if "" in files else tuple(sorted(files)), explicit=self.suite.explicit)
        shard, session.shard = session.shard, None  # a test may have moved to another shard's file
        try:
            mixed = MixedRun(self.suite.head, names.applied_to(side), names.tests, [])
            self._on_old_code = run = mixed.start(request, "running the new tests on the old code")
        finally:
            session.shard = shard
        if not (run.doubt and names.explains(run.doubt.detail)):
            require_results(run)

    def on_old_code(self, key: str, test: Result) -> Result | None:
        results = self._on_old_code.results
        return results.get(key) or results.get(self.names.reversed.renamed_key(key, test))

    def is_pinned(self, key: str, old: Result, lines: Mapping[str, set[int]] | None) -> bool:
        """Whether a new version fails on the old code. `lines` are those that the old one ran on the new code."""
        before, placed = self._hunks_run(lines, lambda hunk: hunk.new), self.versions(key, old)
        siblings = {k: t for k, t in self.passing.items() if (t.file, short_name(t)) == (old.file, short_name(old))}
        placed |= siblings if case_name(old) else {}  # a numbered case may have taken another's number
        for other, test in (restricted(self.added, (old.file,)) | placed).items():
            result = self.on_old_code(other, test)
            if result and result.status is Status.FAILED and not self.names.reversed.explains(result.message):
                after = self._hunks_run(self._on_old_code.lines(other), lambda hunk: hunk.old)
                is_related = not before.isdisjoint(after) if before and after else other in placed
                if other == key or is_related or self._is_one_place:
                    return True
        return False

    @cached_property
    def _is_one_place(self) -> bool:
        return is_one_place(self.change, self.names.tests)

    def _hunks_run(self, lines: Mapping[str, set[int]] | None, span: Callable[[Hunk], range]) -> set[tuple[str, range]]:
        """The changed places that these lines are in or, where this side has none, next to."""
        return {
            (path, hunk.new)
            for path, ran in (lines or {}).items()
            if path in self.names.sources
            for hunk in self.change.hunks(path)
            if not ran.isdisjoint(span(hunk) or (span(hunk).start - 1, span(hunk).start))
        }


def _is_titled_in(text: str, test: Result) -> bool:
    """As opposed to code that the title is a part of: `rate` in `a.rate()`, or `test_a` in `test_ab`."""
    name = short_name(test)
    if not name.isidentifier():
        return name in text
    return re.search(rf"""["'`]{name}["'`]""" if test.file.endswith(SUFFIXES) else rf"\b{name}\b", text) is not None


def is_one_place(change: Change, tests: Collection[str]) -> bool:
    """Whether the code differs in one hunk, inside one function. Every test that tells the sides apart runs it.

    This stands in for the lines of each test, which JavaScript's runners do not give.
    """
    match [*{*change.relevant, *change.maybe_read}.difference(tests)]:
        case [path] if path.endswith(SUFFIXES) and len(change.hunks(path)) == 1:
            old, new = change.base.read(path), change.head.read(path)
            return bool(old and new and is_in_one_function(path, old, new))
    return False
