"""A module's packages as `go list` sees them."""

import json
import os
import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from taskgate.core.scratch import scratch_folder
from taskgate.errors import CannotTell
from taskgate.project.sides import Side

SOURCES = (
    *("GoFiles", "CgoFiles", "CFiles", "CXXFiles", "MFiles", "HFiles", "FFiles", "SFiles", "SysoFiles"),
    *("EmbedFiles", "IgnoredGoFiles", "IgnoredOtherFiles"),
)
TEST_SOURCES = ("TestGoFiles", "XTestGoFiles", "TestEmbedFiles", "XTestEmbedFiles")
_FIELDS = (
    *("ImportPath", "Name", "Dir", "Standard", "DepOnly", "ForTest", "Imports", "TestImports", "XTestImports"),
    *("EmbedPatterns", "TestEmbedPatterns", "XTestEmbedPatterns", *SOURCES, *TEST_SOURCES),
)


@dataclass(frozen=True)
class GoPackage:
    path: str  # the import path
    folder: str | None  # None: not in this checkout
    listed: dict[str, Any]

    def files(self, *kinds: str) -> list[str]:
        return [posixpath.join(self.folder or "", name) for name in self.names(*kinds)]

    def names(self, *kinds: str) -> list[str]:
        return [name for kind in kinds for name in self.listed.get(kind, ())]

    @cached_property
    def test_files(self) -> list[str]:
        return [] if self.listed.get("DepOnly") else self.files("TestGoFiles", "XTestGoFiles")

    @property
    def with_tests(self) -> list[str]:
        """Its own path, and those that its tests import."""
        return [self.path, *self.names("TestImports", "XTestImports")]

    @property
    def sources(self) -> str:
        """Stands for all its files, whose names may differ between the sides."""
        return posixpath.join(self.folder or "", "*.go")

    @property
    def targets(self) -> list[str]:
        """A package with no tests must still compile."""
        return [] if self.listed.get("DepOnly") or self.folder is None else self.test_files or [self.sources]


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


class GoSettings(NamedTuple):
    flags: str  # GOFLAGS, also from `go env -w`
    library: Path | None  # the standard one. None for a toolchain that go has downloaded, where it allows no overlay


def go_settings(side: Side, root: str, go: str) -> GoSettings:
    with scratch_folder() as scratch:
        command, env = [go, "env", "GOROOT", "GOMODCACHE", "GOFLAGS"], side.session.repo.test_environment()
        side.session.run(side, command, root, env, stdout=scratch / "env")
        lines = list(map(os.fsdecode, (scratch / "env").read_bytes().splitlines()))
    if len(lines) != 3:
        return GoSettings(env.get("GOFLAGS", ""), None)
    goroot, downloads, flags = lines
    return GoSettings(flags, None if Path(goroot).is_relative_to(downloads) else Path(goroot, "src"))


def parse_listing(output: bytes) -> list[dict[str, Any]]:
    """`go list -json` prints one indented object after another."""
    listed: list[dict[str, Any]] = json.loads("[" + output.decode(errors="replace").replace("}\n{", "},{") + "]")
    return listed


def _folder(absolute: str | None, checkout: Path) -> str | None:
    if absolute is None or not Path(absolute).is_relative_to(checkout):
        return None
    return "/".join(Path(absolute).relative_to(checkout).parts)
