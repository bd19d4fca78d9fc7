"""What each package's tests depend on: what `go list` says is compiled in, and what they open as they run."""

import json
import os
import posixpath
import re
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

from taskgate.core.paths import is_go_test, may_be_go_test_data
from taskgate.project.sides import Side
from taskgate.repo.search import files_with
from taskgate.runners.go.packages import SOURCES, TEST_SOURCES, GoPackage, GoSettings
from taskgate.runners.inputs import NOT_RUN, RAN, Inputs, Observations
from taskgate.runners.reach import walk

_STARTER = """log=${0%/*}/$$
pwd -P >"$log.folder"
program=$1
shift
TASKGATE_INPUT_LOG=$log.log exec "$program" %s "$@"
"""
# Of the packages whose imports are ready, go starts the first by name. So this one starts before `os`.
_LOGGER = "0taskgate/inputlog"
_STARTS_A_PROCESS = ("getenv PATH", f"open {os.devnull}")  # as os/exec does, from any package
_UNLOGGED = {"os/exec", "C"}  # what these read, go does not see
_BLOCK = re.compile(r"(?m)^(.+)/([^/]+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$")


def can_trace(settings: GoSettings) -> bool:
    return os.name == "posix" and not re.search(r"-(exec|overlay|cover)", settings.flags)


class GoGraph:
    """What is known without a run."""

    def __init__(self, side: Side, packages: list[GoPackage]) -> None:
        self.side = side
        self.local = {package.path: package for package in packages if package.folder is not None}
        self.imports = {p.path: [name.partition(" ")[0] for name in p.names("Imports")] for p in packages}
        self._data = defaultdict(list)
        for path in filter(may_be_go_test_data, side.files):
            self._data[path.partition("testdata/")[0].rstrip("/")].append(path)

    def closure(self, paths: list[str]) -> list[GoPackage]:
        return [self.local[path] for path in walk(paths, self.imports) if path in self.local]

    def closure_paths(self, package: GoPackage) -> set[str]:
        """The local packages in its test program."""
        return {each.path for each in self.closure(package.with_tests)}

    def importers(self, paths: list[str]) -> list[str]:
        """These, and the local packages that are compiled again when one of them is."""
        users = defaultdict(list)
        for path in self.local:
            for imported in self.imports[path]:
                users[imported].append(path)
        return sorted(walk(paths, users))

    def inputs(self, package: GoPackage) -> Inputs:
        inputs = Inputs(reads={*package.files(*TEST_SOURCES), *self._data[package.folder or ""]})
        inputs.is_opaque = "os/exec" in package.with_tests
        inputs.listed = {*map(_fixed_part, package.files("TestEmbedPatterns", "XTestEmbedPatterns"))}
        for each in self.closure(package.with_tests):
            files = [file for file in each.files(*SOURCES) if each is package or not is_go_test(file)]
            inputs.modules |= {file: "" for file in each.files("GoFiles", "CgoFiles") if file in self.side.files}
            inputs.reads |= {*files} - inputs.modules.keys()
            inputs.folders.add(each.folder or "")
            inputs.listed |= {*map(_fixed_part, each.files("EmbedPatterns"))}
            inputs.is_opaque |= bool(package.test_files) and not _UNLOGGED.isdisjoint(self.imports[each.path])
        return inputs


def _fixed_part(pattern: str) -> str:
    """The file or folder under which all that a `go:embed` pattern matches must lie."""
    parts = (part.removeprefix("all:") for part in pattern.split("/"))
    return "/".join(takewhile(lambda part: not re.search(r"[*?[\\]", part), parts))


class GoTracing(GoGraph):
    def __init__(
        self, side: Side, packages: list[GoPackage], measured: list[str], folder: Path, library: Path | None
    ) -> None:
        """The lines of the `measured` packages are noted too. With no `library`, nothing is logged."""
        super().__init__(side, packages)
        self.measured, self.folder, self.root, self.library = measured, folder, side.root.resolve(), library

    def flags(self, measuring: list[GoPackage]) -> list[str]:
        """`measuring` are the packages to test, if their lines are to be measured."""
        starter = self.folder / ("measure.sh" if measuring else "start.sh")
        starter.write_text(_STARTER.replace("%s", '"-test.coverprofile=$log.cover"' if measuring else ""))
        flags = [f"-exec=/bin/sh '{starter}'", *([self._coverage(measuring)] if measuring else [])]
        return flags + ([f"-overlay={self._overlay(self.library)}"] if self.library else [])

    def _coverage(self, tested: list[GoPackage]) -> str:
        """-coverpkg compiles a package once more, for its importers. -cover measures each in its own tests only."""
        is_own = all(self.closure_paths(each).intersection(self.measured) == {each.path} for each in tested)
        return "-cover" if is_own else f"-coverpkg={','.join(self.measured)}"

    def _overlay(self, library: Path) -> Path:
        """Only a test program's own `main` imports testdeps, so nothing else is compiled again."""
        importer, overlay = self.folder / "importer.go", self.folder / "overlay.json"
        importer.write_text(f'package testdeps\nimport _ "{_LOGGER}"\n')
        files = {
            library / "testing/internal/testdeps/taskgate.go": importer,
            library / _LOGGER / "log.go": Path(__file__).with_name("input_log.go"),
        }
        overlay.write_text(json.dumps({"Replace": {str(place): str(file) for place, file in files.items()}}))
        return overlay

    def add_to(self, seen: Observations, seconds: dict[str, float]) -> None:
        notes = defaultdict(list)  # one for each start of a package's program
        for note in self.folder.glob("*.folder"):
            notes[self._inner(Path(os.fsdecode(note.read_bytes()[:-1])))].append(note)
        # A link may be gone by now, and with it the way from the logged path to a file of the project.
        linkers = files_with(self.side.session.repo, self.side.tree.id, [".Symlink("], ["*.go"])
        for package in (self.local[path] for path in seconds.keys() & self.local.keys()):
            inputs = self.inputs(package)
            inputs.is_opaque |= bool(package.test_files) and any(map(inputs.uses, linkers))
            if package.test_files:
                self._add_runs(inputs, notes[package.folder])
            seen.files |= dict.fromkeys(package.targets, inputs)
            seen.seconds |= dict.fromkeys(package.targets, seconds[package.path] / len(package.targets or [0]))
        if any(inputs.is_opaque for inputs in seen.files.values()):  # a test may build and run the module's programs
            programs = [path for path, package in self.local.items() if package.listed.get("Name") == "main"]
            seen.by_children |= {file for package in self.closure(programs) for file in package.files(*SOURCES)}

    def _add_runs(self, inputs: Inputs, notes: list[Path]) -> None:
        for log in [_text(note, ".log") for note in notes] or [""]:
            self._add_logged(inputs, log)
        profiles = [_text(note, ".cover") for note in notes]
        if all(profiles):  # a program that crashed has not told which lines it ran
            self._add_lines(inputs, "".join(profiles))

    def _add_logged(self, inputs: Inputs, log: str) -> None:
        lines = log.split("\n")
        inputs.is_opaque |= lines[0] != "# test log"
        for line in lines[1:]:
            action, _, name = line.partition(" ")
            inputs.is_opaque |= line in _STARTS_A_PROCESS
            if action in ("open", "stat") and name:
                paths = {self._inner(Path(os.path.normpath(name))), self._inner(Path(name).resolve())}
                for path in (path for path in paths if path is not None):
                    is_listing = action == "open" and (self.root / path).is_dir()
                    (inputs.listed if is_listing else inputs.reads).add(path)

    def _add_lines(self, inputs: Inputs, profile: str) -> None:
        states: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        # The blocks that ran come last, so that they win a line which two share.
        for path, name, first, last, count in sorted(_BLOCK.findall(profile), key=lambda block: block[4] != "0"):
            states[path, name] |= dict.fromkeys(range(int(first), int(last) + 1), NOT_RUN if count == "0" else RAN)
        for package in (self.local[path] for path in self.measured if profile):
            for file in inputs.modules.keys() & package.files("GoFiles", "CgoFiles"):
                lines = states[package.path, posixpath.basename(file)]
                inputs.modules[file] = "".join([lines.get(n, " ") for n in range(1, max(lines, default=1) + 1)])

    def _inner(self, path: Path) -> str | None:
        return "/".join(path.relative_to(self.root).parts) if path.is_relative_to(self.root) else None


def _text(note: Path, suffix: str) -> str:
    return os.fsdecode(note.with_suffix(suffix).read_bytes()) if note.with_suffix(suffix).exists() else ""
