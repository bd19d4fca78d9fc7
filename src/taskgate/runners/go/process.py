"""Running `go test`. A panic ends a package's program, so the tests that it cut off are run afresh."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from taskgate.core.files import Follower
from taskgate.core.process import Finished
from taskgate.core.scratch import scratch_folder
from taskgate.errors import Doubt
from taskgate.inject.taskgate_probe.ids import Keys
from taskgate.project.sides import Side
from taskgate.runners.by_inputs import as_pattern, outside_failure
from taskgate.runners.go.events import Events, PackageLog, leaves, lineage
from taskgate.runners.go.packages import GoPackage, GoSettings
from taskgate.runners.go.traces import GoTracing
from taskgate.runners.model import Result, Run, Status
from taskgate.runners.watchdog import Durations, Watchdog

_MAX_CRASHES = 12
_DECLARED = re.compile(r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\(")
_NO_MODULE = re.compile(
    r"dial tcp|module lookup disabled|reading (https?|file):|replacement directory|updates to go\.mod needed"
    r"|missing go\.sum entry|no space left on device|C compiler .* not found"
)


def pattern(names: Iterable[str]) -> str:
    """For -run and -skip, which match each level of a name by itself."""
    return "|".join("/".join(f"^{as_pattern(level)}$" for level in name.split("/")) for name in names)


def argument(package_folder: str, root: str) -> str:
    inner = posixpath.relpath(package_folder or ".", root or ".")
    return inner if inner == "." else f"./{inner}"


class GoTest:
    def __init__(self, side: Side, root: str, go: str, settings: GoSettings, needs_vet: bool) -> None:
        self.side, self.root, self.go, self.settings, self.needs_vet = side, root, go, settings, needs_vet
        self.run = Run()
        self.seconds: dict[str, float] = {}  # of each package that came to its end

    def of(self, packages: list[GoPackage], only: set[str], tracing: GoTracing | None) -> Run:
        flags = ["-run", pattern(sorted(only))] if only else []
        rest = packages
        if tracing and tracing.measured:
            # For a measured package with no tests, go needs a tool that some toolchains lack.
            together = [package for package in packages if package.test_files or package.path not in tracing.measured]
            build = tracing.flags(together) + self._without_debug_data(tracing.importers(tracing.measured))
            logs, finished = self._start(together, flags + build) if together else ({}, None)
            # One measured package that does not compile fails the build of every other package's tests.
            built = [package for package in together if logs.get(package.path, PackageLog()).build_error is None]
            if finished:
                self._take(built, only, build, logs, finished)
            rest = [package for package in packages if package not in built]
        if rest and not self.run.timed_out:
            build = (tracing.flags([]) if tracing else []) + self._without_debug_data([])
            self._take(rest, only, build, *self._start(rest, flags + build))
        return self.run

    def _without_debug_data(self, instrumented: list[str]) -> list[str]:
        """go test strips it anyway. Only for builds that the user's own `go test` could not share."""
        patterns = instrumented if self.side.in_place else ["./..."]
        return [] if "gcflags" in self.settings.flags else [f"-gcflags={each}=-dwarf=false" for each in patterns]

    def _take(
        self,
        packages: list[GoPackage],
        only: set[str],
        build: list[str],
        logs: dict[str, PackageLog],
        finished: Finished,
    ) -> None:
        self.seconds |= {path: log.seconds for path, log in logs.items() if log.ending}
        for package in packages:
            self._follow(_Tests(self.side, package, only), build, logs.get(package.path, PackageLog()), finished)
        if finished.code and not (self.run.timed_out or any(_is_red(log) for log in logs.values())):
            self._broke_down(finished)

    def _start(self, packages: list[GoPackage], flags: list[str]) -> tuple[dict[str, PackageLog], Finished]:
        session = self.side.session
        # go's own cache does not see what a test's child processes read, so it is not used.
        command = [self.go, "test", "-json", "-count=1", "-failfast=false", *flags]
        command += [] if self.needs_vet else ["-vet=off"]
        command += [f"-p={session.jobs}"] if session.jobs else []
        command += [argument(package.folder or "", self.root) for package in packages]
        with scratch_folder() as scratch:
            events, stream, durations = Events(), Follower(scratch / "events"), Durations(session, "go", self.root)
            watchdog = Watchdog(session, durations.of)

            def listen() -> bool:
                for line in stream.new_lines():
                    events.hear(line.decode(errors="replace"))
                return watchdog.see(events.in_flight())

            finished = session.run(self.side, command, self.root, session.repo.test_environment(), listen, stream.path)
            listen()
        durations.note(events.passed(), watchdog)
        self.run.timed_out |= finished.timed_out
        return events.complete(finished.output), finished

    def _follow(self, tests: _Tests, build: list[str], log: PackageLog, finished: Finished) -> None:
        """`build` are the flags that made `log`. With others, a restart would compile everything again."""
        if log.build_error is not None:
            self._unloaded(tests.package, f"{log.build_error.strip()}\n[build failed]")
            return
        if log.ending is None and not finished.timed_out:
            self._broke_down(finished)
            return
        if not tests.package.test_files:
            return
        rest = tests.take(log, finished.timed_out, is_serial=False)
        for _ in range(_MAX_CRASHES):
            if not rest or self.run.timed_out:
                break
            known, crashed = len(tests.statuses), leaves(tests.failed())
            flags = ["-parallel=1", "-run", pattern(rest), *(["-skip", pattern(crashed)] if crashed else [])]
            logs, finished = self._start([tests.package], flags + build)
            rest = tests.take(logs.get(tests.package.path, PackageLog()), finished.timed_out, is_serial=True)
            if len(tests.statuses) == known:
                break
        self.run.results |= tests.results()
        if log.ending is Status.FAILED and not tests.failed():
            message = log.message("") or "the package's test program failed"
            if tests.statuses:
                self.run.results |= outside_failure(tests.file_of("TestMain"), message)
            else:
                self._unloaded(tests.package, message)
        elif not self.run.timed_out:
            self._cut_off(tests, [name for name in rest if name not in tests.statuses])

    def _cut_off(self, tests: _Tests, names: list[str]) -> None:
        cause = f"the tests of {tests.package.path} crashed too often for all of them to run"
        if names and self.side.name == "head":
            self.run.load_errors |= dict.fromkeys(map(tests.file_of, names), cause)
        elif names:
            self.run.doubt = Doubt(cause, "Fix the tests that panic.")

    def _unloaded(self, package: GoPackage, message: str) -> None:
        if _NO_MODULE.search(message):
            self.run.doubt = Doubt("go lacks a module or a tool that the tests need", "Run `go mod tidy`.", message)
        else:
            self.run.load_errors |= dict.fromkeys(package.targets, message)

    def _broke_down(self, finished: Finished) -> None:
        cause = f"go test stopped early, with exit code {finished.code}"
        self.run.doubt = Doubt(cause, "Run `go test ./...` to see why.", finished.tail())


def _is_red(log: PackageLog) -> bool:
    return log.ending is Status.FAILED or log.build_error is not None


class _Tests:
    """One package's results, over all the processes that it takes."""

    def __init__(self, side: Side, package: GoPackage, only: set[str]) -> None:
        self.side, self.package, self.only = side, package, only
        self.statuses: dict[str, Status] = {}
        self.messages: dict[str, str] = {}
        self.hung: set[str] = set()

    @cached_property
    def declared(self) -> dict[str, str]:
        texts = {file: (self.side.root / file).read_text("utf-8-sig", "replace") for file in self.package.test_files}
        return {name: file for file, text in texts.items() for name in _DECLARED.findall(text)}

    def file_of(self, name: str) -> str:
        return self.declared.get(name.partition("/")[0], self.package.test_files[0])

    def failed(self) -> list[str]:
        return [name for name, status in self.statuses.items() if status is Status.FAILED]

    def take(self, log: PackageLog, timed_out: bool, is_serial: bool) -> list[str]:
        """Note what a process showed. Returns the top-level tests that its early end left incomplete."""
        for name, status in log.tests.items():
            self._note(name, status, log.message(name))
        culprits = [] if log.panicked else log.running()
        if timed_out or is_serial or len(culprits) == 1:
            for name in (parent for culprit in culprits for parent in lineage(culprit)):
                ending = "did not finish in time" if timed_out else "ended the test program"
                self._note(name, Status.FAILED, f"{ending}\n{log.message(name)}")
                self.hung |= {name} if timed_out else set()
        if not (log.panicked or log.unfinished):
            return []
        last_failed = [name for name, status in log.tests.items() if status is Status.FAILED][-1:]
        interrupted = {name.partition("/")[0] for name in (*log.unfinished, *last_failed)}
        unrun = {name for name in self.only or self.declared if name in self.declared and name not in self.statuses}
        return sorted((interrupted | unrun) - {"TestMain", *leaves(self.failed())})

    def _note(self, name: str, status: Status, message: str) -> None:
        if self.statuses.get(name) is not Status.FAILED:
            self.statuses[name] = status
            self.messages[name] = message if status is Status.FAILED else ""

    def results(self) -> dict[str, Result]:
        keys, results = Keys(str(self.side.root)), {}
        for name, status in self.statuses.items():
            file = self.file_of(name)
            test_id = f"{file}::{name}"
            results[keys.next(test_id)] = Result(test_id, file, status, self.messages[name], hung=name in self.hung)
        return results
