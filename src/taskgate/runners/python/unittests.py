"""unittest and Django suites that pytest cannot run. They run whole, through `taskgate_probe.unittests`."""

import json
import os
import posixpath
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from taskgate.core.process import Finished
from taskgate.core.shell import in_folder, shell_words
from taskgate.core.store import Key, Record
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.runners.cases import Case
from taskgate.runners.command import CommandRunner
from taskgate.runners.model import Coverage, Request, Result, Results, Run, Status, Targets, with_status
from taskgate.runners.python import locks
from taskgate.runners.python.interpreter import Interpreter, find_interpreter
from taskgate.runners.python.lending import Loans

_LOADED = Record[list[str]]("loaded")


class UnittestRunner(CommandRunner):
    scope = "every test"

    def __init__(self, side: Side, root: str, start: list[str], is_django: bool) -> None:
        """`start` is the launcher's arguments."""
        super().__init__(side, root, "{python} -m taskgate_probe.unittests {output_file} " + shell_words(start))
        self.start, self.is_django = start, is_django
        self.name = "Django's tests" if is_django else "unittest"

    @cached_property
    def python(self) -> Interpreter:
        return find_interpreter(self.side, self.root, "django" if self.is_django else "pytest")

    @cached_property
    def loans(self) -> Loans:
        return Loans(self.root, self.python.fingerprint, lambda side, request: self.execute(side, request.targets))

    def describe(self) -> str:
        how = f" (`python {shell_words(self.start)}`)" if self.is_django else ""
        return f"{self.name}{how} on {self.python.describe()}"

    def check_ready(self, change: Change) -> None:
        if self.is_django and not self.python.has("django"):
            fix = "Install the project's dependencies there, or set review.python in taskgate.toml."
            raise CannotTell(f"Django is not installed in the project's environment ({self.python.describe()})", fix)
        locks.require_synced(change, self.root, self.python)
        self.loans.hold_to_base(change)

    def has_other_fixtures(self, change: Change, file: str) -> bool:
        return False

    def execute(self, side: Side, targets: Targets) -> Run:
        run = super().execute(side, targets)
        return super().execute(side, targets) if self.loans.was_too_much(side) else run

    def keep(self, side: Side) -> None:
        super().keep(side)
        self.loans.keep(side)

    def run(self, side: Side, request: Request) -> Run:
        run = super().run(side, request)
        # Subtests are reported only when they fail, since their names may differ from run to run.
        passing = {test.id for test in with_status(run.results, Status.PASSED).values()}
        subtests = {
            key: Result(test.id, test.file, Status.PASSED)
            for key, test in request.tests.items()
            if _parent(test) != test.id and _parent(test) in passing
        }
        return replace(run, results=subtests | run.results)

    def coverage(self, change: Change, head: Results) -> Coverage:
        if not with_status(head, Status.PASSED):
            return Coverage(frozenset(change.paths))
        loaded = set(self.session.store.get(self._loaded_key(change.head)) or ())
        shared = [*self.shared_inputs(change), *filter(locks.names_packages, change.paths)]

        def is_reached(path: str) -> bool:
            if path.endswith(".py"):
                return path in loaded or (path not in change.head.files and self.owns(path))
            return path in shared or (self.owns(path) and change.is_data(path))

        return Coverage(frozenset(path for path in change.paths if not is_reached(path)))

    def rerun_command(self, test: Result) -> str:
        file = test.file.removeprefix(self.root + "/") if self.root else test.file
        names = _parent(test).removeprefix(test.file).split("::")[1:] if file else []
        label = [".".join([*file.removesuffix(".py").split("/"), *names])] if file else []
        start = [word for word in self.start if word != "--noinput"] if self.is_django else ["-m", "unittest"]
        return in_folder(self.root, shell_words([self.python.as_typed(self.side, self.root), *start, *label]))

    def _filled(self, targets: tuple[str, ...], output_file: str) -> str:
        # Launch puts any other environment first on PATH.
        program = self.python.executable
        program = program if self.python.found_by == "PATH" else os.path.basename(program)
        return super()._filled(targets, output_file).replace("{python}", shell_words([program]), 1)

    def _read(self, side: Side, finished: Finished, reports: list[Path]) -> Run:
        if not (reports or finished.timed_out):
            fix = f"Run `{self.rerun_command(Result('', '', Status.FAILED))}` to see why."
            return Run(doubt=Doubt(f"{self.name} stopped early, with exit code {finished.code}", fix, finished.tail()))
        for report in reports:
            files = (Path(os.path.normpath(file)) for file in json.loads(Path(f"{report}.loaded").read_bytes()))
            ours = (file.relative_to(side.root).as_posix() for file in files if file.is_relative_to(side.root))
            self.session.store.put(self._loaded_key(side), [path for path in ours if path in side.files])
        return super()._read(side, finished, reports)

    def _identify(self, side: Side, case: Case) -> tuple[str, str]:
        if not case.file:
            return self._in_suite(case.name), ""
        file = posixpath.join(self.root, case.file)
        return "::".join(filter(None, (file, case.name))), file

    def _loaded_key(self, side: Side) -> Key[list[str]]:
        return _LOADED.at(self.records.identity, side.tree.id)


def _parent(test: Result) -> str:
    """The id without the subtest."""
    return test.file + test.id.removeprefix(test.file).partition("[")[0]
