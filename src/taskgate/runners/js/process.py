"""Running test files until each is accounted for: a crash names its test or its file, and the rest go on."""

import os
from collections.abc import Callable, Iterable, Iterator

from taskgate.core.process import Finished
from taskgate.errors import Doubt
from taskgate.inject.taskgate_probe.ids import Keys
from taskgate.project.sides import Side
from taskgate.runners.by_inputs import as_pattern, outside_failure
from taskgate.runners.js.stream import FileLog, JsEvents, Record, results_of, tidy
from taskgate.runners.model import Run

Start = Callable[[list[str], str], tuple[JsEvents, Finished]]  # takes files, and a pattern for test names
_MAX_CRASHES = 20
_LINE_LIMIT = 5_000 if os.name == "nt" else 80_000


def name_pattern(names: Iterable[list[str]]) -> str:
    """Runners join a test's name to its suites' with a space or with ` > `."""
    return "|".join(" (?:> )?".join(map(as_pattern, name)) for name in names)


def batches(files: list[str]) -> Iterator[list[str]]:
    """As many at a time as a command line holds."""
    size = max(1, _LINE_LIMIT // (max(map(len, files), default=0) + 100))
    return (files[start : start + size] for start in range(0, len(files), size))


class FileRun:
    def __init__(self, side: Side, name: str, start: Start) -> None:
        self.side, self.name, self.start = side, name, start
        self.run, self.keys = Run(), Keys(str(side.root))
        self.crashes = 0

    def of(self, files: list[str]) -> Run:
        queue = list(batches(files))
        while queue and not (self.run.timed_out or self.run.doubt):
            queue += self._attempt(queue.pop(0))
        return self.run

    def _attempt(self, files: list[str]) -> list[list[str]]:
        """Returns the files that must be run again, in groups."""
        events, finished = self.start(files, "")
        logs = {place: log for place, log in events.files.items() if place[0] in files}
        cut = {file for (file, _), log in logs.items() if not log.is_done}
        has_crashed = bool(cut) or not events.has_ended or "" in events.uncaught
        unstarted = [file for file in files if not any(file == place[0] for place in logs)] if has_crashed else []
        self.run.timed_out = finished.timed_out and bool(cut or unstarted)
        self.crashes += has_crashed
        # With several under way, each must run by itself to show which of them ended the process.
        unclear = cut if len(cut) > 1 and not finished.timed_out else set()
        # Vitest tells of uncaught errors only at the end, so the files that were done before a crash run again.
        is_untold = self.name == "vitest" and cut and not (events.has_ended or finished.timed_out)
        again = sorted({file for file, _ in logs} - cut) if is_untold else []
        for (file, project), log in logs.items():
            if file not in unclear and file not in again:
                self._take(file, project, log if log.is_done else self._resumed(file, project, log, finished))
        for file in events.uncaught.keys() & set(files) - self.run.load_errors.keys() - unclear:
            self.run.results |= outside_failure(file, tidy(events.uncaught[file], self.side.root))
        is_red = any(log.error or any(t["status"] == "failed" for t in log.tests) for log in events.files.values())
        is_explained = is_red or events.uncaught.keys() & set(files) or finished.timed_out or not finished.code
        if (not cut and (unstarted or "" in events.uncaught or not is_explained)) or self.crashes > _MAX_CRASHES:
            self._broke_down(finished, events)
        return [[file] for file in sorted(unclear)] + ([again + unstarted] if again or unstarted else [])

    def _broke_down(self, finished: Finished, events: JsEvents) -> None:
        if not self.run.timed_out:
            detail = tidy("\n".join([finished.tail(), *events.uncaught.values()]), self.side.root)
            cause = f"{self.name} exited with {finished.code}, and no test accounts for that"
            self.run.doubt = Doubt(cause, "Run the package's tests by hand to see why.", detail)

    def _resumed(self, file: str, project: str, log: FileLog, finished: Finished) -> FileLog:
        """The file's log, completed by running the tests that come after each crash."""
        tests: list[Record] = []
        while True:
            why = (
                "did not finish in time" if finished.timed_out else f"ended {self.name} with exit code {finished.code}"
            )
            known = [test["name"] for test in tests]
            tests += [test for test in log.tests if test["name"] not in known]
            if log.is_done:
                return FileLog(tests, error=log.error)
            if not log.running:
                return FileLog(tests, error=f"{why}\n{finished.tail(5)}")
            tests += [{"name": n, "status": "failed", "message": why, "hung": finished.timed_out} for n in log.running]
            self.run.timed_out |= finished.timed_out
            self.crashes += 1
            if finished.timed_out or self.crashes > _MAX_CRASHES:
                return FileLog(tests)
            events, finished = self.start([file], f"^(?!(?:{name_pattern(test['name'] for test in tests)})$)")
            log = events.files.get((file, project), FileLog())

    def _take(self, file: str, project: str, log: FileLog) -> None:
        self.run.results |= results_of(file, project, log.tests, self.keys, self.side.root)
        if log.error and log.tests:
            self.run.results |= outside_failure(file, tidy(log.error, self.side.root))
        elif log.error:
            self.run.load_errors[file] = tidy(log.error, self.side.root)
