"""What the two reporters write, and the results that it adds up to."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from taskgate.core.process import without_noise
from taskgate.inject.taskgate_probe.ids import Keys
from taskgate.runners.model import Result, Results, Status

Record = dict[str, Any]


@dataclass
class FileLog:
    """One test file in one project."""

    tests: list[Record] = field(default_factory=list)
    running: list[list[str]] = field(default_factory=list)
    error: str = ""
    is_done: bool = False


@dataclass
class JsEvents:
    files: dict[tuple[str, str], FileLog] = field(default_factory=dict)  # by path and project
    listed: list[str] = field(default_factory=list)
    uncaught: dict[str, str] = field(default_factory=dict)  # by path, where the runner knows it
    has_ended: bool = False

    def hear(self, record: Record, checkout: Path) -> None:
        path = relative(record["file"], checkout) if record.get("file") else ""
        log = self.files.setdefault((path, record["project"]), FileLog()) if "project" in record else FileLog()
        match record["event"]:
            case "running":
                log.running.append(record["name"])
            case "result":
                log.tests.append(record["test"])
                log.running = [name for name in log.running if name != record["test"]["name"]]
            case "done" if record["tests"] or not log.running:  # else its worker died
                log.tests, log.error, log.is_done = record["tests"], record["error"], True
            case "uncaught":
                self.uncaught[path] = record["error"]
            case "listed":
                self.listed = [relative(file, checkout) for file in record["files"]]
            case "ended":
                self.has_ended = True

    def in_flight(self) -> list[str]:
        """Tests, or their files where the runner does not say."""
        unfinished = ((file, log) for (file, _), log in self.files.items() if not log.is_done)
        return [name for file, log in unfinished for name in [_id(file, n) for n in log.running] or [file]]

    def passed(self) -> list[str]:
        """In the terms of `in_flight`. A file counts once it has ended."""
        tests = ((file, test) for (file, _), log in self.files.items() for test in log.tests)
        ended = [file for (file, _), log in self.files.items() if log.is_done and not log.error]
        return ended + [_id(file, test["name"]) for file, test in tests if test["status"] == "passed"]


def _id(file: str, name: list[str]) -> str:
    return f"{file}::{' > '.join(name)}"


def relative(path: str, checkout: Path) -> str:
    return Path(os.path.relpath(path, checkout)).as_posix()


def tidy(message: str, checkout: Path) -> str:
    return without_noise(message).replace(f"{checkout}{os.sep}", "")[:4000]


def results_of(file: str, project: str, tests: list[Record], keys: Keys, checkout: Path) -> Results:
    results = {}
    for test in tests:
        test_id = _id(file, test["name"]) + (f"[{project}]" if project else "")
        message = tidy(test["message"], checkout).encode(errors="replace").decode()
        flaky, hung = test.get("flaky", False), test.get("hung", False)
        results[keys.next(test_id)] = Result(test_id, file, Status(test["status"]), message, flaky=flaky, hung=hung)
    return results
