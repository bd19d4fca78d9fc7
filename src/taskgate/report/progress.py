"""Progress on stderr: a live line on a terminal, and a heartbeat elsewhere."""

import sys
from time import monotonic

lazy from rich.console import Console
lazy from rich.status import Status
lazy from rich.text import Text

from taskgate.project.sides import Progress
from taskgate.report.text import one_line, say

HEARTBEAT_SECONDS = 10


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty()
        self.doing = self.tally = self.test = ""
        self.started = self.last_beat = monotonic()
        self.status: Status | None = None

    def stage(self, text: str) -> None:
        self.doing, self.tally, self.test, self.last_beat = one_line(text), "", "", monotonic()
        if not self.is_live:
            say(f"taskgate: {self.doing}", err=True)

    def count(self, done: int, total: int, failed: int) -> None:
        self.tally = f", {done:,} of {total:,}" + (f", {failed:,} failed" if failed else "") if total else ""

    def running(self, test: str) -> None:
        self.test = f", in {one_line(test)}" if test else ""

    def tick(self) -> None:
        line = f"{self.doing}{self.tally}{self.test} ({monotonic() - self.started:.0f} s)"
        if self.is_live:
            self._show(line)
        elif monotonic() - self.last_beat >= HEARTBEAT_SECONDS:
            self.last_beat = monotonic()
            say(f"taskgate: still {line}", err=True)

    def _show(self, line: str) -> None:
        if self.status is None:
            self.status = Console(stderr=True).status(Text(line))
            self.status.start()
        self.status.update(Text(line))

    def close(self) -> None:
        if self.status:
            self.status.stop()
            self.status = None
