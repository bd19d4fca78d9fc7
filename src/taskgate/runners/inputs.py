"""What tests were seen to depend on, and whether the difference between two trees touches that."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import zip_longest
from typing import Any

from taskgate.repo.trees import ChangedFile, Entry

# In a module's lines, a character for each. A space is a line that has no code of its own.
UNCALLED, NOT_RUN, RAN = "0", "1", "2"
Span = tuple[int, int]  # the lines of a function's two braces


@dataclass
class Inputs:
    reads: set[str] = field(default_factory=set)  # any change to these matters
    probes: set[str] = field(default_factory=set)  # only whether they exist
    listed: set[str] = field(default_factory=set)  # folders under which no file may come or go
    browsed: set[str] = field(default_factory=set)  # the same, but only for the files and folders directly in them
    folders: set[str] = field(default_factory=set)  # the same, but only for the sources directly in them
    modules: dict[str, str] = field(default_factory=dict)  # loaded as code, each with its lines
    is_opaque: bool = False  # it used a process, a server or native code, and so may depend on anything

    def stored(self) -> tuple[Any, ...]:
        paths = (self.reads, self.probes, self.listed, self.browsed, self.folders)
        return (*map(sorted, paths), dict(sorted(self.modules.items())), self.is_opaque)

    @classmethod
    def load(cls, stored: tuple[Any, ...]) -> Inputs:
        reads, probes, listed, browsed, folders, *rest = stored
        return cls(set(reads), set(probes), set(listed), set(browsed), set(folders), *rest)

    def add(self, other: Inputs) -> None:
        self.reads |= other.reads
        self.probes |= other.probes
        self.listed |= other.listed
        self.browsed |= other.browsed
        self.folders |= other.folders
        for path, lines in other.modules.items():
            self.add_module(path, lines)
        self.is_opaque |= other.is_opaque

    def add_module(self, path: str, lines: str) -> None:
        known = self.modules.setdefault(path, lines)
        if known != lines:
            self.modules[path] = joined_lines([known, lines])

    def uses(self, path: str) -> bool:
        return path in self.reads or path in self.modules


def joined_lines(each: Iterable[str]) -> str:
    """Empty, which means unknown, if any of them is."""
    distinct = set(each)
    return "" if "" in distinct else "".join(map(max, zip_longest(*distinct, fillvalue=" ")))


@dataclass
class Observations:
    """Of one run. A test file that is absent was not observed to its end."""

    files: dict[str, Inputs] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    shared: Inputs = field(default_factory=Inputs)  # of the runner itself, and so of every test
    by_children: set[str] = field(default_factory=set)  # what the tests' own processes used, as far as was seen
    opened: set[str] | None = None  # by any process, native code too. None: the system did not tell


def folders_of(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts))]


@cache
def import_name(path: str) -> str:
    """`cart.ts`, `cart.ios.js` and `cart/index.js` may each stand for the other."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem == "index" else stem


class Difference:
    """From the tree on which something was recorded to the one that is to be judged."""

    def __init__(
        self,
        old: Mapping[str, Entry],
        new: Mapping[str, Entry],
        is_source: Callable[[str], bool],
        is_test: Callable[[str], bool],
        edited_functions: Callable[[ChangedFile], list[Span] | None],
    ) -> None:
        self.old, self.new, self.is_source, self.is_test = old, new, is_source, is_test
        self.edited_functions = edited_functions
        paths = sorted({path for path, _ in old.items() ^ new.items()})
        self.files = [
            ChangedFile(p, old[p].blob if p in old else None, new[p].blob if p in new else None) for p in paths
        ]

    @cached_property
    def _other_folders(self) -> set[str]:
        """Those that only one of the trees has."""
        old, new = (
            {folder for inner in {*map(posixpath.dirname, tree)} for folder in (inner, *folders_of(inner))}
            for tree in (self.old, self.new)
        )
        return old ^ new

    def cause(self, inputs: Inputs) -> str | None:
        """The first file that may change what a test with these inputs does."""
        return next((file.path for file in self.files if self.touches(inputs, file)), None)

    def touches(self, inputs: Inputs, file: ChangedFile) -> bool:
        path = file.path
        if inputs.is_opaque or path in inputs.reads:
            return True
        if file.old and file.new:
            return path in inputs.modules and not self._skips_edits(inputs.modules[path], file)
        folders = folders_of(path)
        names = {path, *self._other_folders.intersection(folders)}
        is_seen = path in inputs.modules or not (inputs.probes.isdisjoint(names) and inputs.reads.isdisjoint(names))
        is_listed = (folders[-1] in inputs.folders and self.is_source(path)) or not inputs.listed.isdisjoint(folders)
        is_browsed = not inputs.browsed.isdisjoint(map(posixpath.dirname, names))
        return is_seen or is_listed or is_browsed or self._may_shadow(file, inputs)

    def _may_shadow(self, file: ChangedFile, inputs: Inputs) -> bool:
        """Resolvers in native code try names where we cannot see it."""
        is_candidate = not file.old and self.is_source(file.path) and not self.is_test(file.path)
        return is_candidate and import_name(file.path) in map(import_name, inputs.modules)

    def _skips_edits(self, lines: str, file: ChangedFile) -> bool:
        spans = self.edited_functions(file) if lines and not self.is_test(file.path) else None
        return spans is not None and all(set(lines[first:last]) - {" "} == {UNCALLED} for first, last in spans)
