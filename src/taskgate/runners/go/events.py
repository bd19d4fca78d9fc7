"""The stream that `go test -json` writes, by package."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from taskgate.runners.model import Status

_ENDINGS = {"pass": Status.PASSED, "fail": Status.FAILED, "skip": Status.SKIPPED}
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |(FAIL|PASS|ok)(\s|$)|exit status )")
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")


@dataclass
class PackageLog:
    """What one package's test program did."""

    ending: Status | None = None
    seconds: float = 0
    build_error: str | None = None
    tests: dict[str, Status] = field(default_factory=dict)  # in the order in which they ended
    unfinished: dict[str, bool] = field(default_factory=dict)  # whether running, as against paused
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # "" is the package's own
    panicked: bool = False  # in a test's own goroutine, so that go has named the test

    def message(self, name: str) -> str:
        """A subtest's panic is printed under its top-level test."""
        lines = self.output[name] or self.output[name.partition("/")[0]]
        return "".join(lines).partition("\ngoroutine ")[0].strip()[-4000:]

    def running(self) -> list[str]:
        return leaves(name for name, is_running in self.unfinished.items() if is_running)

    def hear(self, action: str, test: str, output: str) -> None:
        if action == "output" and not _FRAMING.match(output):
            self.output[test].append(output.lstrip(" "))
            self.panicked |= output.startswith("panic: ") and self.tests.get(test) is Status.FAILED
            self.panicked |= re.search(r"\[recovered(, repanicked)?\]$", output) is not None
        elif action in ("run", "cont", "pause"):
            self.unfinished[test] = action != "pause"
        elif action in _ENDINGS and test:
            self.unfinished.pop(test, None)
            self.tests[test] = _ENDINGS[action]
        elif action in _ENDINGS:
            self.ending = _ENDINGS[action]


def leaves(names: Iterable[str]) -> list[str]:
    listed = list(names)
    parents = {parent for name in listed for parent in lineage(name)[:-1]}
    return [name for name in listed if name not in parents]


def lineage(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


class Events:
    def __init__(self) -> None:
        self.logs: dict[str, PackageLog] = defaultdict(PackageLog)
        self._builds: dict[str, str] = defaultdict(str)

    def hear(self, line: str) -> None:
        try:
            event = json.loads(line)
        except ValueError:
            event = {"Output": line}
        output = event.get("Output", "")
        if "ImportPath" in event:
            self._builds[event["ImportPath"]] += "" if output.startswith("# ") else output
        elif "Test" not in event and (unbuilt := _UNBUILT.match(output)):
            self.logs[unbuilt[1]].build_error = self.logs[unbuilt[1]].build_error or ""
        elif "Package" in event:
            log = self.logs[event["Package"]]
            log.hear(event["Action"], event.get("Test", ""), output)
            log.seconds = max(log.seconds, event.get("Elapsed", 0))
            if "FailedBuild" in event:
                log.build_error = self._builds[event["FailedBuild"]]

    def in_flight(self) -> list[str]:
        return [f"{package}.{name}" for package, log in self.logs.items() for name in log.running()]

    def passed(self) -> list[str]:
        ended = ((package, *test) for package, log in self.logs.items() for test in log.tests.items())
        return [f"{package}.{name}" for package, name, status in ended if status is Status.PASSED]

    def complete(self, stderr: str) -> dict[str, PackageLog]:
        """Before Go 1.24 the compiler's messages are in `stderr`, and a failed build is a line of plain text."""
        for log in self.logs.values():
            if log.build_error == "":
                log.build_error = stderr
        return self.logs
