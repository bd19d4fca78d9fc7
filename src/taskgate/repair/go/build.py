"""One compilation of the Go modules that hold the editable files, and what it tells the repairs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tree_sitter import Node

from taskgate.repair.go.syntax import GoFile, top_level
from taskgate.repair.go.toolchain import Package, Toolchain
from taskgate.repair.model import CannotRepair, CompileError, Proposal, Refusal
from taskgate.repair.workspace import Workspace


@dataclass(frozen=True)
class Module:
    folder: Path
    packages: dict[str, Package]  # its own, and all that they import

    @property
    def own(self) -> list[Package]:
        return [package for package in self.packages.values() if package.in_module]


@dataclass(frozen=True)
class Site:
    """A compiler error, and the syntax node at its position."""

    error: CompileError
    file: GoFile
    node: Node


class Build:
    def __init__(self, workspace: Workspace, toolchain: Toolchain, promised: Sequence[tuple[str, str]] = ()) -> None:
        self.workspace = workspace
        self.toolchain = toolchain
        self.promised = promised  # (file, name)
        self._modules: dict[Path, Module] = {}
        errors: set[CompileError] = set()
        for folder in sorted({found for path in workspace.editable if (found := self._module_folder(path))}):
            packages, module_errors = toolchain.compile(folder)
            self._modules[folder] = Module(folder, packages)
            errors |= module_errors
        self.errors = tuple(sorted(errors))

    def _module_folder(self, path: str) -> Path | None:
        folders = (self.workspace.root / folder for folder in Path(path).parents if path.endswith(".go"))
        return next((folder for folder in folders if (folder / "go.mod").is_file()), None)

    def module_of(self, path: str) -> Module:
        folder = self._module_folder(path)
        if folder not in self._modules:
            raise CannotRepair(f"{path} is in no Go module that the change touched")
        return self._modules[folder]

    def package_of(self, path: str) -> Package:
        folder = (self.workspace.root / path).parent
        for package in self.module_of(path).packages.values():
            if package.folder == folder:
                return package
        raise CannotRepair(f"{path} is in no package that go builds")

    def file(self, path: str | Path) -> GoFile:
        file, root = self.workspace.root / path, self.workspace.root
        return GoFile((file.relative_to(root) if file.is_relative_to(root) else file).as_posix(), file.read_bytes())

    def files(self, package: Package, tests: bool = False) -> list[GoFile]:
        return [self.file(package.folder / name) for name in package.files + (package.test_files if tests else ())]

    def declarations(self, package: Package, name: str) -> list[tuple[GoFile, Node]]:
        files = (file for file in self.files(package) if name.encode() in file.content)
        return [(file, node) for file in files for declared, node in file.declarations() if declared == name]

    def sites(self, pattern: str) -> Iterator[Site]:
        """The errors whose message starts with the pattern."""
        for error in self.errors:
            if error.column and re.match(pattern, error.message) and (self.workspace.root / error.path).is_file():
                file = self.file(error.path)
                if node := file.node_at(error.line, error.column):
                    yield Site(error, file, node)


Fixer = Callable[[Build, Site], Proposal | None]  # None: this error is not of its kind


def for_errors(pattern: str) -> Callable[[Fixer], Callable[[Build], Iterator[Proposal | Refusal]]]:
    """Decorates a fixer, to call it at each compiler error whose message starts with the pattern."""

    def find(fix: Fixer, build: Build) -> Iterator[Proposal | Refusal]:
        for site in build.sites(pattern):
            try:
                if proposal := fix(build, site):
                    check_editable(site.file, top_level(site.node))
                    yield proposal
            except CannotRepair as why:
                yield Refusal(site.error.path, site.error.line, str(why))

    return lambda fix: partial(find, fix)


def check_editable(file: GoFile, part: Node) -> None:
    if file.is_generated:
        raise CannotRepair(f"{file.path} is generated; fix its source")
    if part.has_error:
        raise CannotRepair(f"{file.path} holds syntax that the parser cannot read")
