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

        self.monitoring.register_callback(tool, self.monitoring.events.LINE, on_line)

    def add(self, code: CodeType) -> None:
        if code.co_flags & IS_FUNCTION:
            self.monitoring.set_local_events(self.tool, code, self.monitoring.events.LINE)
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
