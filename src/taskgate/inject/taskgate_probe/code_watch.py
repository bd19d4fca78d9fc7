"""Which of the project's code has run since the last look. Two ways, by what the interpreter offers."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

_IS_FUNCTION = 0x1  # CO_OPTIMIZED: module and class bodies lack it, and are known to run whole
Lines = dict[str, set[int]]  # by file name; a negative number stands for a whole function


class LineWatch:
    """sys.monitoring, on the project's functions only. Each line reports once, and is then free until the next look."""

    def __init__(self, tool: int) -> None:
        self.monitoring: Any = sys.monitoring  # type: ignore[attr-defined]
        self.tool = tool
        self.hits: list[tuple[CodeType, int]] = []
        self.monitoring.use_tool_id(tool, "taskgate")
        note, disable = self.hits.append, self.monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> Any:
            note((code, line))
            return disable

        self.monitoring.register_callback(tool, self.monitoring.events.LINE, on_line)

    def add(self, code: CodeType) -> None:
        if code.co_flags & _IS_FUNCTION:
            self.monitoring.set_local_events(self.tool, code, self.monitoring.events.LINE)
        for constant in code.co_consts:
            if type(constant) is CodeType:
                self.add(constant)

    def look(self, lines: Lines) -> bool:
        """Adds to `lines`. False if something may have been missed."""
        hits = self.hits[:]
        del self.hits[: len(hits)]  # another thread may be adding
        last = None
        for code, line in hits:
            if code is not last:
                last, add = code, lines.setdefault(code.co_filename, set()).add
            add(line)
        if hits:
            self.monitoring.restart_events()
        return True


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
            if self.is_ours(code.co_filename) and code.co_flags & _IS_FUNCTION:
                lines.setdefault(code.co_filename, set()).add(-code.co_firstlineno)
        self.profiler.enable(subcalls=False, builtins=False)
        return True


def watch_code(is_ours: Callable[[str], bool]) -> LineWatch | CallWatch:
    monitoring = getattr(sys, "monitoring", None)
    if monitoring is None:
        return CallWatch(is_ours)
    return LineWatch(next(tool for tool in (4, 3, 5, 2) if monitoring.get_tool(tool) is None))
