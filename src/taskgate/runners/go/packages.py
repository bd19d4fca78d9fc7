"""A module's packages as `go list` sees them, and the graph that they make."""

import json
import posixpath
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from taskgate.core.files import is_under
from taskgate.core.paths import is_go_code, is_go_test
from taskgate.core.scratch import scratch_folder
from taskgate.errors import CannotTell
from taskgate.project.sides import Change, Side
from taskgate.runners.reach import Reach

_SOURCES = ("GoFiles", "CgoFiles", "CFiles", "CXXFiles", "HFiles", "SFiles", "SysoFiles", "EmbedFiles")
_FIELDS = (
    *("ImportPath", "Name", "Dir", "Standard", "DepOnly", "ForTest", "Imports", "TestImports", "XTestImports"),
    *("TestGoFiles", "XTestGoFiles", "EmbedPatterns", "TestEmbedPatterns", "XTestEmbedPatterns", *_SOURCES),
)
# A test that imports one of these may build or read any part of the module.
_BUILDERS = {"os/exec", "go/parser", "go/build", "golang.org/x/tools/go/packages"}


@dataclass(frozen=True)
class GoPackage:
    path: str  # the import path
    folder: str | None  # None: not in this checkout
    listed: dict[str, Any]

    def files(self, *kinds: str) -> list[str]:
        return [posixpath.join(self.folder or "", name) for name in self.names(*kinds)]

    def names(self, *kinds: str) -> list[str]:
        return [name for kind in kinds for name in self.listed.get(kind, ())]

    @property
    def test_files(self) -> list[str]:
        return [] if self.listed.get("DepOnly") else self.files("TestGoFiles", "XTestGoFiles")

    @property
    def sources(self) -> str:
        """Stands for all its files, whose names may differ between the sides."""
        return posixpath.join(self.folder or "", "*.go")

    @property
    def targets(self) -> list[str]:
        """A package with no tests must still compile."""
        return [] if self.listed.get("DepOnly") or self.folder is None else self.test_files or [self.sources]

    @property
    def tests(self) -> str:
        """The node for the package's tests, which are compiled together."""
        return f"the tests of {self.path}"

    def embeds(self, path: str, *kinds: str) -> bool:
        patterns = [posixpath.join(self.folder or "", p.removeprefix("all:")) for p in self.names(*kinds)]
        return any(fnmatchcase(path, pattern) or fnmatchcase(path, pattern + "/*") for pattern in patterns)


def list_packages(side: Side, root: str, go: str) -> list[GoPackage]:
    """The module's packages and all that they or their tests import, but for the standard library."""
    command = [go, "list", "-e", "-deps", "-test", f"-json={','.join(_FIELDS)}", "./..."]
    with scratch_folder() as scratch:
        finished = side.session.run(side, command, root, side.session.repo.test_environment(), stdout=scratch / "list")
        output = (scratch / "list").read_bytes()
    if finished.code:
        raise CannotTell(f"`go list` fails in {root or 'the module'}", "Run `go mod tidy` there.", finished.tail())
    packages = {}
    for listed in parse_listing(output):
        path = listed["ImportPath"].partition(" ")[0]
        if not (listed.get("Standard") or (listed.get("ForTest") and path in packages)):
            packages[path] = GoPackage(path, _folder(listed.get("Dir"), side.root), listed)
    # Left out: the main and the external package that go makes up for each package's tests.
    made_up = {p.path + end for p in packages.values() if p.test_files for end in (".test", "_test")}
    return [package for package in packages.values() if package.path not in made_up]


def parse_listing(output: bytes) -> list[dict[str, Any]]:
    """`go list -json` prints one indented object after another."""
    listed: list[dict[str, Any]] = json.loads("[" + output.decode(errors="replace").replace("}\n{", "},{") + "]")
    return listed


def _folder(absolute: str | None, checkout: Path) -> str | None:
    if absolute is None or not Path(absolute).is_relative_to(checkout):
        return None
    return "/".join(Path(absolute).relative_to(checkout).parts)


def link_packages(reach: Reach, packages: list[GoPackage], change: Change) -> None:
    programs = {p.path for p in packages if p.listed.get("Name") == "main" and p.folder is not None}
    code = {path for path in change.paths if is_go_code(path)}
    for package in packages:
        reach.uses[package.path] |= {name.partition(" ")[0] for name in package.names("Imports")}
        if "Dir" not in package.listed:  # perhaps because the change deleted it
            reach.may_use[package.path] |= code - change.head.files.keys()
        if package.folder is None:
            continue
        reach.uses[package.path].update(package.files(*_SOURCES))
        imported = set(package.names("TestImports", "XTestImports"))
        reach.uses[package.tests] |= {package.path, *imported, *package.test_files}
        if imported & _BUILDERS:
            reach.uses[package.tests] |= programs
            reach.may_use[package.tests] |= code
        for file in package.targets:
            reach.uses[file].add(package.tests)
        _link_changed(reach, package, change)


def _link_changed(reach: Reach, package: GoPackage, change: Change) -> None:
    """What the list leaves out: deleted files, files behind a build constraint, and test data."""
    testdata = posixpath.join(package.folder or "", "testdata")
    for path in change.paths:
        if not is_under(path, package.folder or ""):
            continue
        if posixpath.dirname(path) == package.folder and path.endswith((".go", ".c", ".cc", ".cpp", ".h", ".s")):
            edges = reach.may_use if path in change.head.files else reach.uses
            edges[package.tests if is_go_test(path) else package.path].add(path)
        if package.embeds(path, "EmbedPatterns"):
            reach.uses[package.path].add(path)
        if is_under(path, testdata) or package.embeds(path, "TestEmbedPatterns", "XTestEmbedPatterns"):
            reach.uses[package.tests].add(path)
