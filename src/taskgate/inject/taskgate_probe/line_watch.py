"""Which lines of the project's functions have run since the last look, on Python 3.12 and later."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # the Pythons that tests start import this module, and may be asked what they have loaded
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

IS_FUNCTION = 0x1  # CO_OPTIMIZED: module and class bodies lack it, and are known to run whole
Lines = dict[str, set[int]]  # by file name; a negative number stands for a whole function


class LineWatch:
    """sys.monitoring, on the project's functions only. Each line reports once, and is then free until the next look."""

    def __init__(self) -> None:
        self.monitoring: Any = sys.monitoring
        self.tool = tool = next(tool for tool in (4, 3, 5, 2) if self.monitoring.get_tool(tool) is None)
        self.hits: list[tuple[CodeType, int]] = []
        self.monitoring.use_tool_id(tool, "taskgate")
        note, disable = self.hits.append, self.monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> Any:
            note((code, line))
            return disable

        def on_start(code: CodeType, offset: int) -> Any:
            note((code, code.co_firstlineno))  # from 3.13, code on the line of its `def` or `lambda` starts no new line
            return disable

        events = self.monitoring.events
        self.monitoring.register_callback(tool, events.LINE, on_line)
        self.monitoring.register_callback(tool, events.PY_START, on_start)
        self.events = events.LINE | events.PY_START

    def add(self, code: CodeType) -> None:
        if code.co_flags & IS_FUNCTION:
            self.monitoring.set_local_events(self.tool, code, self.events)
        for constant in code.co_consts:
            if type(constant) is type(code):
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
