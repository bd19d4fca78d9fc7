"""Any test command: judged by the JUnit XML that it writes, or by its exit code as one test."""

import os
import re
import shutil
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from taskgate.core.files import is_under
from taskgate.core.paths import is_lock_file, is_test_path
from taskgate.core.process import Finished, without_noise
from taskgate.core.scratch import scratch_folder
from taskgate.core.shell import in_folder, shell_words
from taskgate.errors import CannotTell, Doubt
from taskgate.inject.taskgate_probe.ids import Keys
from taskgate.project.sides import Change, Session, Side
from taskgate.repo.working import file_stamp
from taskgate.runners.by_tree import TreeRecords
from taskgate.runners.cases import Case, CaseReport, without_retries
from taskgate.runners.concern import may_concern
from taskgate.runners.lockfiles import changes_packages
from taskgate.runners.model import (
    EVERYTHING,
    WHOLE_COMMAND,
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
    with_status,
)
from taskgate.runners.python import locks
from taskgate.runners.python.interpreter import Interpreter, find_interpreter
from taskgate.runners.python.launch import Launch
from taskgate.runners.python.lending import Loans
lazy from taskgate.runners.junit import read_report

_STATUS = {"passed": Status.PASSED, "skipped": Status.SKIPPED, "failed": Status.FAILED, "errored": Status.FAILED}
_BAILS = re.compile(r"\s(--bail|--exitfirst|--?fail-?fast|--maxfail)\b")
_BAILED = re.compile(r"! stopping after \d+ failures !")
_FAILURE_LINE = re.compile(r"(not ok|FAIL(ED)?|--- FAIL|[✖✘✗]):? |.* \.\.\. FAIL(ED)?$")
_NOT_FOUND = (126, 127, 9009)


class CommandRunner(Runner):
    name = "command"
    scope = "the test command decides what runs"
    whole = WHOLE_COMMAND
    suffixes: tuple[str, ...] = ()  # of its language's sources and manifests, where that is known
    prints_report = False  # its output is the report
    if_not_found = "Check review.test_command."

    def __init__(self, side: Side, root: str, command: str, report: str | None = None) -> None:
        self.side, self.root, self.command, self.report = side, root, command, report
        self.session: Session = side.session
        self.takes_targets = "{targets}" in command
        self.has_report = "{output_file}" in command or report is not None or self.prints_report
        self.records = TreeRecords(self.session, self.name, root, command, report)
        self.isolates_files = False

    @cached_property
    def python(self) -> Interpreter | None:
        """The project's interpreter, if the command may have a use for one."""
        if not any(path.endswith(".py") and is_under(path, self.root) for path in self.side.files):
            return None
        try:
            return find_interpreter(self.side, self.root)
        except CannotTell:
            return None  # the command brings its own, or fails and says so

    @cached_property
    def loans(self) -> Loans | None:
        return None  # a user's command finds the project by itself

    def describe(self) -> str:
        return f"`{self.command}`" + ("" if self.has_report else ", judged by its exit code")

    def select(self, change: Change) -> Selection:
        if not self.is_concerned(change):
            return Selection("full", "no test reads the changed files", (), ())
        reused = self.records.reusable(change.head, EVERYTHING, self.installed())
        return Selection("full", self.scope, () if reused else EVERYTHING, EVERYTHING, reused=reused or {})

    def is_concerned(self, change: Change) -> bool:
        return may_concern(self, change, self.suffixes)

    def variables(self, side: Side, env: dict[str, str]) -> dict[str, str]:
        return env

    def recall(self, side: Side, targets: Targets) -> Recalled:
        if not self.has_report:
            return Recalled((), stale={WHOLE_COMMAND: Result(WHOLE_COMMAND, "", Status.SKIPPED)})
        return self.records.recall(side, targets)

    def passed_earlier(self, side: Side) -> Results:
        return self.records.passed_earlier(side)

    def keep(self, side: Side) -> None:
        self.records.keep(side, self.installed())

    def coverage(self, change: Change, head: Results) -> Coverage:
        passes = bool(with_status(head, Status.PASSED))
        return Coverage(frozenset(path for path in change.paths if not (passes and is_under(path, self.root))))

    def is_test_file(self, path: str) -> bool:
        return is_test_path(path)

    def invocation(self, side: Side) -> object:
        return self.command

    def shared_inputs(self, change: Change) -> list[str]:
        others = [
            path for path in change.paths if is_lock_file(path) and not (self.python and locks.is_python_lock(path))
        ]
        changed = (path for path in others if changes_packages(change, path))
        return sorted({*changed, *locks.shared_inputs(change, self.root, self.python)})

    def uninstalled(self, change: Change) -> Doubt | None:
        return locks.uninstalled(change, self.root, self.python) if self.python else None

    def installed(self) -> str | None:
        return self.python.fingerprint if self.python else None

    def check_ready(self, change: Change) -> None:
        # Any other command may sync the environment itself, as `uv run` and tox do.
        if self.python and re.match(r"\S*(python[\d.]*|pytest)\s", self.command):
            locks.require_synced(change, self.root, self.python)

    def diagnose(self, side: Side) -> list[Doubt]:
        if self.has_report:
            return []
        cause = "the test command writes no report, so an old failure cannot be told from a new one"
        return [Doubt(cause, "Add {output_file} to review.test_command, or set review.test_report.")]

    def rerun_command(self, test: Result) -> str:
        line = self._filled((test.file,) if test.file else (), "junit.xml")
        return in_folder(self.root, line)

    def _filled(self, targets: Targets, output_file: str) -> str:
        inner = [target.removeprefix(self.root + "/") if self.root else target for target in targets]
        values = {"targets": [f"./{t}" if t.startswith(("-", "@")) else t for t in inner], "output_file": [output_file]}
        # Our quoting replaces any that the user put around a placeholder.
        return re.sub(r"""(["']?)\{(targets|output_file)\}\1""", lambda m: shell_words(values[m[2]]), self.command)

    def run(self, side: Side, request: Request) -> Run:
        targets = self._targets(side, request)
        if not (targets and side.has(self.root)):
            return Run()
        run = self.execute(side, targets)
        run.in_context = targets == EVERYTHING
        if run.in_context or all(result.file for result in run.results.values()):
            self.records.note(side, request, run, targets)
        return run

    def execute(self, side: Side, targets: Targets) -> Run:
        with scratch_folder() as scratch:
            launch = Launch(side, self.root, self.python, scratch, self.loans)
            output = scratch / "report.xml"
            earlier = {path: file_stamp(path) for path in self._reports(side, output)}
            line = self._filled(() if targets == EVERYTHING else targets, str(output))
            started = time.time()
            finished = self.session.run(side, line, self.root, self.variables(side, launch.env))
            fresh = [path for path in self._reports(side, output) if file_stamp(path) != earlier.get(path)]
            run = self._read(side, finished, [path for path in fresh if path.stat().st_mtime > started - 2])
            run.wrong_checkout = launch.finish(is_command=True)
        run.written = {path.relative_to(side.root).as_posix() for path in fresh if path != output}
        return run

    def _targets(self, side: Side, request: Request) -> Targets:
        wanted = {*request.targets, *(test.file for test in request.tests.values())}
        if not self.takes_targets or "" in wanted:
            return EVERYTHING
        return tuple(sorted(target for target in wanted if side.has(target.partition("::")[0])))

    def _reports(self, side: Side, output: Path) -> list[Path]:
        found = sorted((side.root / self.root).glob(self.report)) if self.report else [output]
        return [path for path in found if path.is_file()]

    def _read(self, side: Side, finished: Finished, reports: list[Path]) -> Run:
        if finished.code in _NOT_FOUND and not any(path.stat().st_size for path in reports):
            return Run(doubt=Doubt("the test command could not be started", self.if_not_found, finished.tail()))
        if not self.has_report:
            status = Status.FAILED if finished.code else Status.PASSED
            ending = f"exit code {finished.code}\n{_failure_lines(finished)}"
            message = "did not finish in time" if finished.timed_out else ending
            whole = Result(self._in_suite(self.whole), "", status, message, hung=finished.timed_out)
            return Run({WHOLE_COMMAND: whole})
        if finished.timed_out:
            return Run(timed_out=True)
        if not (reports or self.prints_report):
            cause = f"the test command exited with {finished.code} and wrote no fresh report"
            return Run(doubt=Doubt(cause, "Run it by hand to see why.", finished.tail()))
        try:
            report = self._report(side, finished, reports)
        except CannotTell as error:
            return Run(doubt=error.doubt)
        run = self._results(side, report.cases)
        if report.is_cut_off:
            cause = f"{self.name} ended with exit code {finished.code} before all of its tests had run"
            if not (report.cases and report.cases[-1].is_failure):
                return replace(run, doubt=Doubt(cause, "Run it by hand to see why.", finished.tail()))
            run.load_errors[""] = f"{cause}\n{finished.tail()}"
        has_failures = run.load_errors or with_status(run.results, Status.FAILED)
        if has_failures and (_BAILS.search(self.command) or _BAILED.search(finished.output)):
            run.stopped = True
        if finished.code and not has_failures and (run.results or finished.code != 5):  # pytest's "no tests"
            cause = f"the test command exited with {finished.code}, but its report shows no failure"
            run.doubt = Doubt(cause, "Run it by hand to see why.", finished.tail())
        return run

    def _report(self, side: Side, finished: Finished, reports: list[Path]) -> CaseReport:
        def is_retried(case: Case) -> bool:
            """pytest's ids are unique, and its earlier attempts look like passes. Elsewhere, tests may share a name."""
            is_pytest = case.outcome == "passed" and self._identify(side, case)[1].endswith(".py")
            return is_pytest or (case.is_failure and not finished.code)

        return CaseReport([case for path in reports for case in without_retries(read_report(path), is_retried)])

    def _results(self, side: Side, cases: list[Case]) -> Run:
        run, keys = Run(), Keys(str(side.root))
        for case in cases:
            test_id, file = self._identify(side, case)
            status = _STATUS[case.outcome]
            message = without_noise(case.message)
            if status is Status.FAILED and file and test_id == file:
                run.load_errors[file] = message
            elif test_id or status is Status.FAILED:  # pytest leaves a nameless stub when it is interrupted
                test_id = test_id or "a test with no name"
                run.results[keys.next(test_id)] = Result(test_id, file, status, message, flaky=case.flaky)
        return run

    def _identify(self, side: Side, case: Case) -> tuple[str, str]:
        """The id as the runner itself would write it, where the report allows, and the file."""
        prefix = f"{self.root}/" if self.root else ""
        dotted = (case.classname or case.name).split(".")
        for count in range(len(dotted), 0, -1):
            if (file := f"{prefix}{'/'.join(dotted[:count])}.py") in side.files:
                return "::".join([file, *dotted[count:], *([case.name] if case.classname else [])]), file
        named = (part.removeprefix(f"{side.root / self.root}/") for part in (case.name, case.file, case.classname))
        file = next((prefix + part for part in (*named, case.suite) if prefix + part in side.files), "")
        if file and case.name.endswith(file.removeprefix(prefix)):
            return file, file
        owner = case.classname if case.classname not in ("", "test") else case.suite or file
        return self._in_suite("::".join(filter(None, (owner, case.name)))) if case.name else "", file

    def _in_suite(self, test_id: str) -> str:
        """Two suites may have tests of the same name."""
        return test_id if is_under(test_id, self.root) else f"{self.root}::{test_id}"


class ToolRunner(CommandRunner):
    """A command that taskgate knows, for one language."""

    scope = "every test"

    @cached_property
    def python(self) -> Interpreter | None:
        return None

    def describe(self) -> str:
        return self.name + ("" if self.has_report else ", judged by its exit code")

    def diagnose(self, side: Side) -> list[Doubt]:
        is_there = shutil.which(self.command.split()[0])
        return [] if is_there else [Doubt(f"{self.name} is not on PATH", self.if_not_found)]


def _failure_lines(finished: Finished) -> str:
    """Where the output names the tests that failed, that says more than its last lines."""
    lines = filter(_FAILURE_LINE.match, map(str.strip, without_noise(finished.output).split("\n")))
    return "\n".join(list(dict.fromkeys(lines))[:5]) or finished.tail(6)


def tool_environment(side: Side, scratch: Path) -> dict[str, str]:
    """For a command of the user's at the root, in which the project's own tools must be found."""
    env = Launch(side, "", CommandRunner(side, "", "").python, scratch).env
    return env | {"PATH": os.pathsep.join([str(side.root / "node_modules" / ".bin"), env.get("PATH", "")])}
