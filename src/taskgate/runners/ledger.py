"""Each test file's last few green runs, with their inputs. One stands in for a run on any tree that has the same."""

import posixpath
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from taskgate.core.paths import is_for_one_language
from taskgate.core.store import Record, digest
from taskgate.project.sides import Side
from taskgate.repo import trees
from taskgate.repo.git import GitError
from taskgate.repo.trees import ChangedFile
from taskgate.runners.by_tree import RunConditions
from taskgate.runners.concern import folder_of_another
from taskgate.runners.inputs import Difference, Inputs, Observations, Span, folders_of
from taskgate.runners.model import Result, Results, Run, Runner, Status

_VERSIONS = 3  # enough for a base, and a branch or two


class FileRecord(NamedTuple):
    tree: str
    conditions: str | None  # None: it must not stand in for a run at head
    seconds: float
    inputs: str  # these four name stored parts
    shared: str
    tests: str
    ignored: str  # the stamps of ignored files


_INDEX = Record[dict[str, list[Any]]]("ledger:4")
_PARTS = Record[Any]("ledger-part")


class Language(Protocol):
    """What only a runner knows of a changed file."""

    suffixes: tuple[str, ...]
    companions: tuple[str, ...]
    has_native_readers: bool  # some of its tools read files that no trace shows

    def is_setting(self, path: str) -> bool:
        """Whether the runner or the toolchain reads it for every test."""

    def affects_all(self, file: ChangedFile) -> bool:
        """Whether it may matter in another way that no trace shows."""

    def edited_functions(self, file: ChangedFile) -> list[Span] | None:
        """Their places in the old version. None unless all edits lie inside functions."""


@dataclass
class Assessment:
    """What the ledger says of one side."""

    holding: dict[str, FileRecord] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)  # for a test file whose record no longer holds
    widening: list[str] = field(default_factory=list)  # what voids the newest record for every test
    unseen: set[str] = field(default_factory=set)  # new files and edited modules, which no test has loaded as they are

    def holding_of(self, files: Iterable[str]) -> dict[str, FileRecord]:
        return {file: self.holding[file] for file in files if file in self.holding}


class Ledger:
    def __init__(self, runner: Runner, language: Language, side: Side) -> None:
        self.runner, self.language, self.session = runner, language, side.session
        self.key = _INDEX.at(runner.name, runner.root)
        self.is_ignored: Callable[[str], bool] = lambda path: False  # needs no test, unless one reads it
        self._fresh: dict[str, dict[str, FileRecord]] = {}  # by tree: this gate's runs, until they are kept
        self._red: set[tuple[str, str]] = set()
        self._parts: dict[str, Any] = {}
        self._inputs: dict[str, Inputs] = {}
        self._differences: dict[tuple[str, str], Difference | None] = {}

    def note(self, side: Side, run: Run, seen: Observations) -> None:
        by_file: dict[str, Results] = {file: {} for file in seen.files}
        for key, test in run.results.items():
            by_file.get(test.file, {})[key] = test
        opened = None if seen.opened is None else sorted(seen.opened)
        shared = self._part((seen.shared.stored(), sorted(seen.by_children), opened))
        for file, tests in by_file.items():
            rows = {key: (test.id, test.status.value) for key, test in tests.items()}
            inputs, seconds = self._part(seen.files[file].stored()), seen.seconds.get(file, 0.0)
            if run.timed_out and not (tests or file in run.load_errors):
                continue
            # Vitest tells of uncaught errors only at the end.
            parts = (inputs, shared, self._part(rows), self._part({}))
            entry = FileRecord(side.tree.id, None if run.timed_out else "", seconds, *parts)
            self._fresh.setdefault(side.tree.id, {})[file] = entry
            is_red = file in run.load_errors or any(t.status is Status.FAILED or t.flaky for t in tests.values())
            if is_red or run.wrong_checkout:
                self._red.add((side.tree.id, file))
        for file in {*run.load_errors, *(test.file for test in run.results.values())} - seen.files.keys():
            self._red.add((side.tree.id, file))

    def keep(self, side: Side, conditions: Callable[[], RunConditions]) -> None:
        fresh, tree, store = self._fresh.get(side.tree.id, {}), side.tree.id, self.session.store
        red = {file for at, file in self._red if at == tree}
        if not (fresh or red):
            return
        now, index = conditions(), dict(store.get(self.key) or {})
        common, ignored = None if side.missing else now.common, self._part(now.ignored)
        for file in red:  # a failure outweighs earlier passes, as where the cause lies outside the tree
            index[file] = [row for row in index.get(file, []) if self._cause(FileRecord(*row), side)]
        for file, entry in fresh.items():
            if file not in red:
                older = [row for row in index.get(file, []) if row[0] != tree]
                kept = entry if entry.conditions is None else entry._replace(conditions=common, ignored=ignored)
                index[file] = [tuple(kept), *older][:_VERSIONS]
                for name in kept[3:]:
                    store.put(_PARTS.at(name), self._parts[name])
        store.put(self.key, {file: rows for file, rows in index.items() if rows})

    @property
    def is_empty(self) -> bool:
        return self.session.fresh or not self.session.store.get(self.key)

    def entries(self, conditions: RunConditions | None = None) -> dict[str, list[FileRecord]]:
        """Newest first. Given `conditions`, only those that may stand in for a run at head."""
        index = {} if self.session.fresh else self.session.store.get(self.key) or {}
        found = {
            file: [FileRecord(*row) for row in rows if conditions is None or conditions.common == row[1]]
            for file, rows in index.items()
        }
        for tree, fresh in self._fresh.items() if conditions is None else ():
            for file, entry in fresh.items():
                if (tree, file) not in self._red:
                    found.setdefault(file, []).insert(0, entry)
        names = {name for each in found.values() for entry in each for name in entry[3:]} - self._parts.keys()
        keys = {_PARTS.at(name): name for name in names}
        self._parts |= {keys[key]: part for key, part in self.session.store.get_many(keys).items()}
        whole = {file: [e for e in each if self._parts.keys() >= {*e[3:]}] for file, each in found.items()}
        if conditions:
            outdated = self._outdated([entry for each in whole.values() for entry in each], conditions.ignored)
            whole = {file: [entry for entry in each if entry.ignored not in outdated] for file, each in whole.items()}
        return {file: each for file, each in whole.items() if each}

    def _outdated(self, every: list[FileRecord], now: dict[str, str]) -> set[str]:
        """The recorded stamps since which an ignored file was edited that may matter. A report or a log does not."""
        recorded = {entry.ignored: self._parts[entry.ignored] for entry in every}
        edited = {name: [p for p in now if now[p] != stamps.get(p)] for name, stamps in recorded.items()}
        if not any(edited.values()):
            return set()
        shared, used, language = self.shared(every), self._used(every), self.language
        opened = self._opened(every) if language.has_native_readers else set[str]()

        def matters(path: str) -> bool:
            is_for_all = language.is_setting(path) or language.affects_all(ChangedFile(path, "was", "is"))
            is_used = path in used or path in shared.probes or shared.uses(path) or shared.is_opaque
            return is_for_all or is_used or opened is None or path in opened

        return {name for name, paths in edited.items() if any(map(matters, paths))}

    def fresh(self, side: Side) -> dict[str, FileRecord]:
        """Also of files that failed."""
        return self._fresh.get(side.tree.id, {})

    def just_passed(self, side: Side) -> dict[str, list[FileRecord]]:
        """In this gate, and in a run that came to its end."""
        ended = {file: entry for file, entry in self.fresh(side).items() if entry.conditions is not None}
        return {file: [entry] for file, entry in ended.items() if (side.tree.id, file) not in self._red}

    def inputs(self, entry: FileRecord) -> Inputs:
        if entry.inputs not in self._inputs:
            self._inputs[entry.inputs] = Inputs.load(self._parts[entry.inputs])
        return self._inputs[entry.inputs]

    def shared(self, entries: Iterable[FileRecord]) -> Inputs:
        joined = Inputs()
        for name in {entry.shared for entry in entries}:
            joined.add(Inputs.load(self._parts[name][0]))
        return joined

    def by_children(self, entries: Iterable[FileRecord]) -> set[str]:
        return {path for name in {entry.shared for entry in entries} for path in self._parts[name][1]}

    def results(self, entries: dict[str, FileRecord]) -> Results:
        rows = ((file, row) for file, entry in entries.items() for row in self._parts[entry.tests].items())
        return {key: Result(test_id, file, Status(status)) for file, (key, (test_id, status)) in rows}

    def must_run(self, entry: FileRecord) -> bool:
        """Whatever has changed. A skip is no pass: what it waited for, such as a database, may be there now."""
        has_skips = any(status == Status.SKIPPED for _, status in self._parts[entry.tests].values())
        return has_skips or self.inputs(entry).is_opaque

    def standing(self, side: Side, entries: dict[str, list[FileRecord]], is_head: bool) -> Assessment:
        found, every = Assessment(), [entry for each in entries.values() for entry in each]
        widening = {tree: self.widening(tree, side, every, is_head) for tree in {entry.tree for entry in every}}
        for file, each in entries.items():
            holding = next((e for e in each if not (widening[e.tree] or self._cause(e, side))), None)
            if holding:
                found.holding[file] = holding
            else:
                found.widening = found.widening or widening[each[0].tree]
                found.causes[file] = self._cause(each[0], side) or widening[each[0].tree][0]
        found.unseen = {
            path for path in self._in_doubt(found.holding, side, every) if not self.was_used(path, side, every)
        }
        return found

    def widening(self, tree: str, side: Side, every: list[FileRecord], is_head: bool) -> list[str]:
        """The files that differ between `tree` and `side`, and on which any test may depend."""
        difference = self.difference(tree, side)
        if difference is None:
            return ["the recorded tree"]
        shared, used = self.shared(every), self._used(every) if difference.files else set[str]()
        opened = self._opened(every) if difference.files else None

        def widens(file: ChangedFile) -> bool:
            if not (file.new or is_head or shared.uses(file.path)) and self._is_source(file.path):
                return False  # the base lacks a new module. Those who loaded it are run there
            if self._is_unopened(file, used, opened) and not _reaches_runner(file, difference, shared):
                return False
            if self.sets_up(file, difference, shared):
                return True
            is_unknown = bool(file.old) and file.path not in used and not self._is_source(file.path)
            return self._is_near(file.path, used) and (is_unknown or self.language.affects_all(file))

        return [file.path for file in difference.files if widens(file)]

    def apart(self, side: Side, other: Side) -> set[str]:
        """The test files that just ran on `side`, and all of whose inputs are the same on `other`."""
        fresh, difference = self.fresh(side), self.difference(side.tree.id, other)
        if not difference or self.widening(side.tree.id, other, list(fresh.values()), is_head=False):
            return set()
        return {file for file, entry in fresh.items() if not difference.cause(self.inputs(entry))}

    def sets_up(self, file: ChangedFile, difference: Difference, shared: Inputs) -> bool:
        """Whether the file is a setting, an input of the runner itself, or a link through which anything may lead."""
        return _reaches_runner(file, difference, shared) or self.language.is_setting(file.path)

    def was_used(self, path: str, side: Side, entries: Iterable[FileRecord]) -> bool:
        """Whether a test has loaded or read the file as `side` has it."""
        for entry in entries:
            difference, inputs = self.difference(entry.tree, side), self.inputs(entry)
            if difference and difference.old.get(path) == side.files[path] and inputs.uses(path):
                return True
        return False

    def difference(self, tree: str, side: Side) -> Difference | None:
        if (key := (tree, side.tree.id)) not in self._differences:
            try:
                old = side.files if tree == side.tree.id else trees.entries(self.session.repo, tree)
                rules = (self._is_source, self.runner.is_test_file, self.language.edited_functions)
                self._differences[key] = Difference(old, side.files, *rules)
            except GitError:  # it has been pruned
                self._differences[key] = None
        return self._differences[key]

    def _cause(self, entry: FileRecord, side: Side) -> str | None:
        difference = self.difference(entry.tree, side)
        return difference.cause(self.inputs(entry)) if difference else "the recorded tree"

    def _in_doubt(self, holding: dict[str, FileRecord], side: Side, every: list[FileRecord]) -> set[str]:
        """A new file may be one that a test looked for in vain, and an edited module may no longer compile."""
        paths, used = set(), self._used(every)
        for tree in {entry.tree for entry in holding.values()}:
            difference = self.difference(tree, side)
            loaded = {path for entry in holding.values() if entry.tree == tree for path in self.inputs(entry).modules}
            for file in difference.files if difference else ():
                is_new = not file.old and self._is_near(file.path, used)
                paths |= {file.path} if file.new and (is_new or file.path in loaded) else set()
        return paths

    def _used(self, entries: Iterable[FileRecord]) -> set[str]:
        """Files that were loaded or read, and their folders."""
        each = [self.inputs(entry) for entry in {entry.inputs: entry for entry in entries}.values()]
        paths = set[str]().union(*(inputs.reads for inputs in each), *(inputs.modules for inputs in each))
        return _with_folders(paths)

    def _opened(self, entries: Iterable[FileRecord]) -> set[str] | None:
        """Files that any process opened, and their folders. None unless every run could tell."""
        each = [self._parts[name][2] for name in {entry.shared for entry in entries}]
        return None if not each or None in each else _with_folders({path for paths in each for path in paths or ()})

    def _is_unopened(self, file: ChangedFile, used: Container[str], opened: set[str] | None) -> bool:
        """Edited data that nothing opened. A setting speaks for its folder, so nothing in that may have been."""
        if opened is None or not (file.old and file.new) or self._is_source(file.path):
            return False
        is_setting = self.language.is_setting(file.path) or self.language.affects_all(file)
        place = posixpath.dirname(file.path) if is_setting else file.path
        return place not in opened and place not in used

    def _is_near(self, path: str, used: Container[str]) -> bool:
        """Whether a file could matter although no test was seen to use it."""
        is_foreign = is_for_one_language(path) and not path.endswith(
            (*self.language.suffixes, *self.language.companions)
        )
        other = folder_of_another(self.runner, path)
        return not (is_foreign or self.is_ignored(path)) and (other is None or other in used)

    def _is_source(self, path: str) -> bool:
        return path.endswith(self.language.suffixes)

    def _part(self, value: Any) -> str:
        self._parts[name := digest(value)] = value
        return name


def _reaches_runner(file: ChangedFile, difference: Difference, shared: Inputs) -> bool:
    modes = {files[file.path].mode for files in (difference.old, difference.new) if file.path in files}
    return bool(modes & {trees.SYMLINK, trees.GITLINK}) or difference.touches(shared, file)


def _with_folders(paths: set[str]) -> set[str]:
    return paths | {folder for path in paths for folder in folders_of(path)}
