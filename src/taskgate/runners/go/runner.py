"""Go. A test's id is the file that declares it and its name: `cart/cart_test.go::TestTotal/empty`."""

import os
import posixpath
import re
import shutil
from functools import cached_property
from pathlib import Path

from taskgate.core.files import is_under
from taskgate.core.paths import is_go_code, is_go_test, is_go_test_path, may_be_go_test_data
from taskgate.core.shell import in_folder, shell_words
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.repo.working import file_stamp
from taskgate.runners.by_graph import OUTSIDE, GraphRunner, outside_failure
from taskgate.runners.go.packages import GoPackage, link_packages, list_packages
from taskgate.runners.go.process import GoTest, argument, pattern
from taskgate.runners.model import Recalled, Result, Results, Run, Targets, holds_tests, short_name
from taskgate.runners.reach import Reach, grep

_MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt")
_RUNS_GO = re.compile(r'Command(Context)?\(.*"go"')


class GoRunner(GraphRunner):
    name = "go"
    suffixes = (".go",)

    def __init__(self, side: Side, root: str) -> None:
        super().__init__(side, root)
        self._packages: dict[str, list[GoPackage]] = {}

    @cached_property
    def go(self) -> str:
        if found := shutil.which("go"):
            return found
        raise CannotTell("go is not on PATH", "Install Go, or set review.test_command in taskgate.toml.")

    def environment(self) -> object:
        return os.path.realpath(self.go), file_stamp(self.go)

    def describe(self) -> str:
        return "go test"

    def packages(self, side: Side) -> list[GoPackage]:
        if side.tree.id not in self._packages:
            has_module = any(_is_above(path, self.root) for path in side.files if path.endswith("go.mod"))
            is_there = has_module and side.has(self.root)
            self._packages[side.tree.id] = list_packages(side, self.root, self.go) if is_there else []
        return self._packages[side.tree.id]

    def test_files(self, side: Side) -> list[str]:
        return sorted(file for package in self.packages(side) for file in package.targets)

    def untracked_targets(self, side: Side) -> list[str]:
        return [package.sources for package in self.packages(side)]

    def recall(self, side: Side, targets: Targets) -> Recalled:
        return super().recall(side, tuple(filter(holds_tests, targets)))

    def lost_files(self, change: Change) -> list[str]:
        return [
            file.path for file in change.files if file.old and is_go_test(file.path) and is_under(file.path, self.root)
        ]

    def find_reach(self, change: Change) -> Reach:
        reach = Reach()
        others = [path for path in change.paths if not (path.endswith(".go") or _is_module_file(path))]
        named = self.data_readers(change, others + list(filter(may_be_go_test_data, change.paths)))
        if not (any(named.values()) or self._may_be_built_in(change)):
            reach.widening = [path for path in others if self.is_own_data(change, path)]
            return reach
        if broken := [p for p in change.paths if _is_module_file(p) and _is_above(p, self.root)]:
            reach.widening, reach.used_by_all = broken, set(broken)
            try:
                self.packages(change.head)
            except CannotTell:
                return reach  # the run will show whether the change is the cause
        packages = self.packages(change.head)
        link_packages(reach, packages, change)
        placed = set(change.paths) & {node for used in (*reach.uses.values(), *reach.may_use.values()) for node in used}
        folders = [package.folder for package in packages if package.folder is not None]
        for path in set(change.paths) - placed - reach.used_by_all:
            if _is_module_file(path) and any(_is_above(path, folder) for folder in folders):
                reach.widen(path)
            elif self.is_own_data(change, path):
                reach.widen(path, is_used=False)
        for reader, paths in named.items():
            reach.uses[reader] |= paths
        code = {path for path in change.paths if is_go_code(path)}
        for file, line in grep(change.head, ['"go"'], self.root, self.suffixes) if code else ():
            reach.may_use[file] |= code if _RUNS_GO.search(line) else set()
        return reach

    def _may_be_built_in(self, change: Change) -> bool:
        """Whether a changed file lies in a module that this one may use, and may be compiled or embedded."""
        modules = [posixpath.dirname(path) for path in change.head.files if posixpath.basename(path) == "go.mod"]
        if self.root in modules and not self._uses_local_modules(change.head):
            modules = [self.root]
        inside = [path for path in change.paths if any(is_under(path, module) for module in modules)]
        if any(path.endswith((".go", ".c", ".cc", ".cpp", ".h", ".s")) or may_be_go_test_data(path) for path in inside):
            return True
        embedders = {file for file, _ in grep(change.head, ["//go:embed"], "", self.suffixes)} if inside else ()
        return any(map(_is_module_file, change.paths)) or any(
            _is_above(file, path) for file in embedders for path in inside
        )

    def _uses_local_modules(self, side: Side) -> bool:
        folder = self.session.repo.root / self.root
        has_workspace = "GOWORK" in os.environ or any((at / "go.work").exists() for at in (folder, *folder.parents))
        return has_workspace or "=>" in side.text(posixpath.join(self.root, "go.mod"))

    def run_files(self, side: Side, files: list[str], only: Results) -> Run:
        wanted = set(files)
        packages = [p for p in self.packages(side) if p.targets and wanted.intersection([p.sources, *p.targets])]
        if not packages:
            return Run()
        run = GoTest(side, self.root, self.go).of(packages, {short_name(test) for test in only.values()})
        for package in packages:
            if package.sources in wanted and (error := run.load_errors.get(package.targets[0])):
                run.results |= outside_failure(package.sources, error)
                run.load_errors.pop(package.sources, None)
        run.wrong_checkout = self._unproven(side)
        return run

    def _unproven(self, side: Side) -> Doubt | None:
        for package in self.packages(side):
            folder = Path(package.listed.get("Dir", ""))
            for checkout in self.session.repo.worktrees if package.folder is None else ():
                if folder.is_relative_to(checkout) and side.has(folder.relative_to(checkout).as_posix()):
                    cause = f"the {side.name}'s tests took {package.path} from another copy of the project"
                    return Doubt(cause, "Use relative paths in go.mod and go.work, and unset GOWORK.")
        return None

    def check_ready(self, change: Change) -> None:
        self.environment()

    def is_test_file(self, path: str) -> bool:
        return is_under(path, self.root) and is_go_test_path(path)

    def diagnose(self, side: Side) -> list[Doubt]:
        has_tests = any(package.test_files for package in self.packages(side))
        return [] if has_tests else [Doubt("go finds no tests", "Check the build tags in GOFLAGS.")]

    def rerun_command(self, test: Result) -> str:
        name = "" if test.id.endswith(OUTSIDE) else test.id.partition("::")[2]
        package = argument(posixpath.dirname(test.file), self.root) if test.file.endswith(".go") else "./..."
        return in_folder(self.root, shell_words(["go", "test", *(["-run", pattern([name])] if name else []), package]))


def _is_above(file: str, path: str) -> bool:
    return is_under(path, posixpath.dirname(file).removesuffix("vendor").rstrip("/"))


def _is_module_file(path: str) -> bool:
    return posixpath.basename(path) in _MODULE_FILES
