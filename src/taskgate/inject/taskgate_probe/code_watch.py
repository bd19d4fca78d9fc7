"""Which of the project's code has run since the last look. Two ways, by what the interpreter offers."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .line_watch import IS_FUNCTION, Lines, LineWatch


class CallWatch:
    """The C profiler, which sees functions but not lines, and leaves sys.settrace to coverage and debuggers."""

    def __init__(self, is_ours: Callable[[str], bool]) -> None:
        from _lsprof import Profiler

        self.is_ours = is_ours
        self.profiler: Any = Profiler(subcalls=False, builtins=False)
        self.in_threads: set[CodeType] = set()
        self.thread = threading.get_ident()
        threading.setprofile(self._in_thread)
        self.profiler.enable(subcalls=False, builtins=False)

    def _in_thread(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and self.is_ours(frame.f_code.co_filename):
            self.in_threads.add(frame.f_code)

    def add(self, code: CodeType) -> None:
        pass

    def look(self, lines: Lines) -> bool:
        if threading.get_ident() != self.thread:
            return True  # the profiler belongs to one thread, and will tell at its next look
        active: object = sys.getprofile()
        if id(active) != id(self.profiler):  # a test is profiling by itself
            if active is None:
                self.profiler.enable(subcalls=False, builtins=False)
            return False
        self.profiler.disable()
        codes: list[Any] = [entry.code for entry in self.profiler.getstats()]
        self.profiler.clear()
        while self.in_threads:
            codes.append(self.in_threads.pop())
        for thread, innermost in sys._current_frames().items() if threading.active_count() > 1 else ():
            frame: FrameType | None = innermost
            while frame and thread != self.thread:  # a loop that an earlier test started is still at work
                codes.append(frame.f_code)
                frame = frame.f_back
        for code in codes:
            if self.is_ours(code.co_filename) and code.co_flags & IS_FUNCTION:
                lines.setdefault(code.co_filename, set()).add(-code.co_firstlineno)
        self.profiler.enable(subcalls=False, builtins=False)
        return True


def watch_code(is_ours: Callable[[str], bool]) -> LineWatch | CallWatch:
    return LineWatch() if hasattr(sys, "monitoring") else CallWatch(is_ours)
