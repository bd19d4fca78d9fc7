"""What the Go and JavaScript runners share: scope from a graph, whole test files as targets, records by tree."""

import re
from abc import abstractmethod
from dataclasses import replace

from taskgate.core.files import is_under
from taskgate.errors import CannotTell, some
from taskgate.inject.taskgate_probe.shards import in_shard
from taskgate.project.sides import Change, Side
from taskgate.runners.by_tree import TreeRecords
from taskgate.runners.model import (
    EVERYTHING,
    Coverage,
    Recalled,
    Request,
    Result,
    Results,
    Run,
    Runner,
    Selection,
    Status,
    Targets,
    holds_tests,
    with_status,
)
from taskgate.runners.reach import Reach, readers

# Stands for a failure in a file's teardown, or an error that no test caught. It is a result only while it fails.
OUTSIDE = "::(outside any test)"


def outside_failure(file: str, message: str) -> Results:
    return {file + OUTSIDE: Result(file + OUTSIDE, file, Status.FAILED, message)}


def as_pattern(name: str) -> str:
    """A regular expression for Go or JavaScript. `re.escape` also escapes characters for which they allow no escape."""
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", name)


class GraphRunner(Runner):
    suffixes: tuple[str, ...]  # of this language's source files
    splits_by_file = True

    def __init__(self, side: Side, root: str) -> None:
        self.side, self.root, self.session = side, root, side.session
        self.records = TreeRecords(self.session, self.name, root)
        self._reaches: dict[tuple[str, str], Reach] = {}

    @abstractmethod
    def find_reach(self, change: Change) -> Reach:
        """Empty, and with no process started, where the change plainly has nothing to do with this suite."""

    @abstractmethod
    def test_files(self, side: Side) -> list[str]: ...

    @abstractmethod
    def lost_files(self, change: Change) -> list[str]:
        """Changed files that may hold tests at the base alone."""

    @abstractmethod
    def run_files(self, side: Side, files: list[str], only: Results) -> Run:
        """Run those of `files` that hold tests. If `only` names tests, the others need not run."""

    @abstractmethod
    def environment(self) -> object:
        """Differs when the toolchain does."""

    def reach(self, change: Change) -> Reach:
        key = (change.base.tree.id, change.head.tree.id)
        if key not in self._reaches:
            self._reaches[key] = self.find_reach(change)
        return self._reaches[key]

    def select(self, change: Change) -> Selection:
        reach = self.reach(change)
        if reach.widening:
            source, why = "full", f"every test, as {some(reach.widening)} changed"
            targets = covers = EVERYTHING
        else:
            affected = reach.affected_by(change.paths)
            tests = self.test_files(change.head) if reach.uses else []
            targets = tuple(file for file in tests if file in affected)
            covers = tuple(sorted({*targets, *self.lost_files(change)}))
            source, why = "imports", "the tests that depend on the change" if covers else "the change does not reach it"
        reused = self.records.reusable(change.head, targets, self.environment()) if targets else None
        return Selection(source, why, () if reused else targets, covers, targets, reused or {})

    def data_readers(self, change: Change, paths: list[str]) -> dict[str, set[str]]:
        """Source files that name changed files in other languages, or changed data."""
        return readers(change.head, paths, self.root, self.suffixes)

    def is_own_data(self, change: Change, path: str) -> bool:
        return self.owns(path) and change.is_data(path)

    def untracked_targets(self, side: Side) -> list[str]:
        """What can be run and is no file of the tree, such as test files that a build makes."""
        return []

    def run(self, side: Side, request: Request) -> Run:
        named = {target.partition("::")[0] for target in request.targets} | {t.file for t in request.tests.values()}
        asked = [key for key in (*request.tests, *request.until) if key.endswith(OUTSIDE)]
        is_alone = request.is_rerun and not request.targets
        only = dict(request.tests) if is_alone and not asked else {}
        try:
            files = {file for file in self._files(side, named) if in_shard(file, self.session.shard)}
            run = self.run_files(side, sorted(files), only) if files else Run()
        except CannotTell as error:
            return Run(doubt=error.doubt)  # the gate then finds out whether the change is the cause
        run.in_context = not is_alone
        self._note(side, request, run, named, files)
        ran = set() if run.doubt or run.timed_out else files - run.load_errors.keys()
        for key in asked:
            if (file := key.removesuffix(OUTSIDE)) in ran and (run.results or not holds_tests(file)):
                run.results.setdefault(key, Result(key, file, Status.PASSED))
        return run

    def _files(self, side: Side, named: set[str]) -> set[str]:
        files = {path for path in named if path in side.files and path.endswith(self.suffixes)}
        if others := named - side.files.keys():
            files |= others.intersection(self.untracked_targets(side))
        if folders := [path for path in others if side.has(path)]:
            files |= {file for file in self.test_files(side) if any(is_under(file, folder) for folder in folders)}
        return files

    def _note(self, side: Side, request: Request, run: Run, named: set[str], files: set[str]) -> None:
        unsound = {**run.load_errors, **{t.file: "" for key, t in run.results.items() if key.endswith(OUTSIDE)}}
        noted = replace(run, results=dict(run.results), load_errors=unsound)
        self.records.note(side, request, noted, tuple(sorted(named | files if unsound else named)))

    def recall(self, side: Side, targets: Targets) -> Recalled:
        return self.records.recall(side, targets)

    def passed_earlier(self, side: Side) -> Results:
        return self.records.passed_earlier(side)

    def keep(self, side: Side) -> None:
        if self.records.has_news(side):
            self.records.keep(side, self.environment())

    def coverage(self, change: Change, head: Results) -> Coverage:
        reach = self.reach(change)
        passing = {test.file for test in with_status(head, Status.PASSED).values()}
        covered = reach.needed_by(passing) | (reach.used_by_all if passing else set())

        def unreached() -> set[str]:
            affected = reach.affected_by(change.paths)
            return set() if reach.widening else {key for key, test in head.items() if test.file not in affected}

        return Coverage(frozenset(change.paths) - covered, unreached=unreached)

    def explain(self, change: Change, test: str) -> list[str]:
        affected = self.reach(change).affected_by(change.paths)
        node: str | None = test.partition("::")[0]
        chain: list[str] = []
        while node is not None and node in affected:
            chain.insert(0, node)
            node = affected[node]
        return chain if chain and self.owns(chain[-1]) else []
