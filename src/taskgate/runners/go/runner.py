"""Go. A test's id is the file that declares it and its name: `cart/cart_test.go::TestTotal/empty`."""

import os
import posixpath
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from taskgate.core.files import is_under
from taskgate.core.paths import is_go_test_path, may_be_go_test_data
from taskgate.core.scratch import scratch_folder
from taskgate.core.shell import in_folder, shell_words
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.repo.search import files_with
from taskgate.repo.trees import ChangedFile
from taskgate.repo.working import file_stamp
from taskgate.runners.by_inputs import OUTSIDE, InputRunner, outside_failure
from taskgate.runners.concern import may_concern
from taskgate.runners.go.measured import choose_measured
from taskgate.runners.go.packages import GoPackage, go_settings, list_packages
from taskgate.runners.go.process import GoTest, argument, pattern
from taskgate.runners.go.shortcuts import is_still_skipped, only_for_skips
from taskgate.runners.go.traces import GoGraph, GoTracing, can_trace
from taskgate.runners.inputs import Difference, Observations
from taskgate.runners.ledger import FileRecord
from taskgate.runners.model import (
    Recalled,
    Request,
    Result,
    Results,
    Run,
    Selection,
    Status,
    Targets,
    holds_tests,
    short_name,
    with_status,
)

_MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt")
_ALSO_COMPILED = (
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".m", ".s", ".S", ".sx", ".syso"),
    *(".f", ".F", ".for", ".f90", ".swig", ".swigcxx"),
)
_READS_SOURCES = ('.go"', '"go/parser"', '"go/build"', '/go/packages"')


class GoRunner(InputRunner):
    name = "go"
    suffixes, companions = (".go",), (*_MODULE_FILES, *_ALSO_COMPILED)
    has_native_readers = False  # go lists what it compiles, and tests that call C are never reused

    def __init__(self, side: Side, root: str) -> None:
        super().__init__(side, root)
        self._packages: dict[str, list[GoPackage]] = {}
        self._changed: list[str] = []
        self._measured: list[str] = []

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

    def may_concern(self, change: Change) -> bool:
        paths = [path for path in change.paths if path.endswith(".go") or _is_module_file(path)]
        return may_concern(self, change, self.suffixes + self.companions) or (
            bool(paths) and self._uses_local_modules(change.head)
        )

    def is_setting(self, path: str) -> bool:
        return _is_module_file(path) and _is_above(path, self.root)

    def affects_all(self, file: ChangedFile) -> bool:
        """Headers may be included from anywhere."""
        return _is_module_file(file.path) or file.path.endswith(_ALSO_COMPILED)

    def related(self, change: Change, difference: Difference) -> set[str] | None:
        graph = GoGraph(change.head, self.packages(change.head))
        inputs = {path: graph.inputs(package) for path, package in graph.local.items() if package.targets}
        others = [f for f in difference.files if f.path in change.relevant and not f.path.endswith(".go")]
        compiled = [replace(each, is_opaque=False) for each in inputs.values()]
        if not all(any(difference.touches(each, file) for each in compiled) for file in others):
            return None
        if any(may_be_go_test_data(file.path) for file in others):  # another package's tests may read it too
            return None
        # These may read any source as data.
        readers = files_with(self.session.repo, change.head.tree.id, _READS_SOURCES, ["*.go"])
        reached = (path for path, each in inputs.items() if difference.cause(each) or any(map(each.uses, readers)))
        return {file for path in reached for file in graph.local[path].targets}

    def _uses_local_modules(self, side: Side) -> bool:
        folder = self.session.repo.root / self.root
        has_workspace = "GOWORK" in os.environ or any((at / "go.work").exists() for at in (folder, *folder.parents))
        return has_workspace or "=>" in side.text(posixpath.join(self.root, "go.mod"))

    def select(self, change: Change) -> Selection:
        selection = super().select(change)
        passes = with_status(self.ledger.results(self._only_for_skips(selection.targets)), Status.PASSED)
        return replace(selection, reused=selection.reused | passes)

    def _only_for_skips(self, targets: Targets) -> dict[str, FileRecord]:
        holding = self._standing.holding
        return only_for_skips(self.ledger, holding, self.packages(self.side), targets) if holding else {}

    def run(self, side: Side, request: Request) -> Run:
        if request.is_rerun or side is not self.side:
            return super().run(side, request)
        try:
            return self._at_head(request)
        except CannotTell as error:
            return Run(doubt=error.doubt)

    def _at_head(self, request: Request) -> Run:
        side = self.side
        tested = self._packages_of(side, self._named(side, request.targets))
        self._measured = choose_measured(GoGraph(side, self.packages(side)), self.root, self._changed, tested)
        waiting = self._only_for_skips(request.targets) if request.skip and not request.is_override else {}
        run = super().run(side, replace(request, targets=tuple(t for t in request.targets if t not in waiting)))
        if not waiting or run.widened or run.doubt or run.timed_out or run.wrong_checkout:
            return run
        recorded = self.ledger.results(waiting)
        skipped = with_status(recorded, Status.SKIPPED)
        rest = self.run_files(side, sorted(waiting), skipped, Observations())  # observed, so that the build is the same
        if is_still_skipped(rest, skipped):
            self.records.note(side, request, Run(recorded), tuple(waiting))
            return replace(run, results=run.results | skipped, left_out=recorded.keys() - skipped)
        rest = super().run(side, replace(request, targets=tuple(waiting)))
        return replace(rest, results=run.results | rest.results, load_errors=run.load_errors | rest.load_errors)

    def shortcut(self, side: Side, request: Request, files: set[str]) -> Run | None:
        """Tests on record as failing here need not take their package along, if alone they fail as at the head."""
        is_open = request.is_rerun or request.targets or request.until or self.session.fresh
        tests = {key: test for key, test in request.tests.items() if test.file in files}
        if is_open or not (self.is_comparable(side) and self._are_red_on_record(side, tests)):
            return None
        run = self.run(side, replace(request, tests=tests, is_rerun=True))
        failed = with_status(run.results, Status.FAILED)  # in another way, it may be only for want of the others
        return run if all(k in failed and failed[k].message == test.message for k, test in tests.items()) else None

    def _are_red_on_record(self, side: Side, tests: Results) -> bool:
        return bool(tests) and tests.keys() <= self.records.recall(side, tuple({t.file for t in tests.values()})).red

    def _named(self, side: Side, targets: Targets) -> set[str]:
        return self._files(side, {target.partition("::")[0] for target in targets})

    def _packages_of(self, side: Side, files: set[str]) -> list[GoPackage]:
        return [p for p in self.packages(side) if p.targets and files.intersection([p.sources, *p.targets])]

    def run_files(self, side: Side, files: list[str], only: Results, seen: Observations | None) -> Run:
        wanted = set(files)
        packages = self._packages_of(side, wanted)
        if not packages:
            return Run()
        settings = go_settings(side, self.root, self.go)
        with scratch_folder() as folder:
            tracing = self._tracing(side, folder, settings.library) if seen and can_trace(settings) else None
            # In a mixed tree only the tests' own results count. One on record as failing was vetted with this tree.
            needs_vet = not (side.is_mixed or self._are_red_on_record(side, only))
            test = GoTest(side, self.root, self.go, settings, needs_vet)
            run = test.of(packages, {short_name(test) for test in only.values()}, tracing)
            if seen and tracing:
                tracing.add_to(seen, test.seconds)
        for package in packages:
            if package.sources in wanted and (error := run.load_errors.get(package.targets[0])):
                run.results |= outside_failure(package.sources, error)
                run.load_errors.pop(package.sources, None)
        run.wrong_checkout = self._unproven(side)
        return run

    def _tracing(self, side: Side, folder: Path, library: Path | None) -> GoTracing:
        measured = self._measured if side is self.side else []
        return GoTracing(side, self.packages(side), measured, folder, library)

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
        self._changed = change.relevant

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
