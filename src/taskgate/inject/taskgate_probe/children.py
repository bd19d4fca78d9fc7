"""Adding to a test's trace what the Pythons that it started have used."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import wraps
from io import FileIO
from marshal import loads
from os import fsdecode, mkdir, stat  # a test may be counting its calls of the os module
from os.path import dirname
from threading import local
from typing import Any

from . import marks
from .tracer import Trace, Tracer


class Children:
    def __init__(self, tracer: Tracer, folder: str) -> None:
        """A Python traces itself if there is a folder with its parent's process id."""
        self.tracer, self.folder = tracer, os.path.join(folder, str(os.getpid()))
        os.makedirs(folder, exist_ok=True)
        self.awaited: list[tuple[Trace, int, set[str]]] = []  # with the marks that stand if it does not report
        self.starting = local()
        start = subprocess.Popen.__init__

        @wraps(start)
        def watched(process: Any, *arguments: Any, **options: Any) -> None:
            self.starting.marks, self.starting.is_python = set(), False
            try:
                start(process, *arguments, **options)
            finally:
                held, self.starting.marks = self.starting.marks, None
                if held and self.starting.is_python and getattr(process, "pid", None):
                    self.awaited.append((tracer.stack[-1], process.pid, held))
                else:
                    tracer.stack[-1].marks.update(held or ())

        subprocess.Popen.__init__ = watched  # type: ignore[assignment]

    def on_start(self, unseen: Iterable[str], arguments: tuple[Any, ...]) -> None:
        """`arguments` are the audit event's."""
        if getattr(self.starting, "marks", None) is None:
            self.tracer.stack[-1].marks.update(unseen)
            return
        if len(arguments) == 4 and self.tracer.stack[-1].kind == "test" and _is_python(arguments[0], arguments[3]):
            self.starting.is_python = True
            with suppress(OSError):
                mkdir(self.folder)
        self.starting.marks.update(unseen)

    def collect(self) -> None:
        """Call as a test ends. A child that is still running, or was killed, may have used anything."""
        awaited, self.awaited = self.awaited, []
        for trace, pid, unseen in awaited:
            try:
                with FileIO(f"{self.folder}/{pid}") as file:
                    report = loads(file.readall())
            except (OSError, EOFError):
                trace.marks.update(unseen)
            else:
                self._add(trace, *report)

    def _add(
        self,
        trace: Trace,
        used: set[tuple[str, str]],
        lines: dict[str, set[int]],
        loaded: set[str],
        variables: set[Any],
        opens: list[str],
    ) -> None:
        trace.marks.update((marks.IN_CHILD, *([marks.ALL_VARIABLES] if None in variables else [])))
        self.tracer.variables.update(
            map(os.fsdecode, variables - {None, "PYTEST_CURRENT_TEST"}) if None not in variables else ()
        )
        for mark, name in used:
            if (path := self.tracer.project_path(name)) is not None:
                trace.marks.add(mark + path)
                self.tracer.written.update([path] if mark == marks.WRITTEN else [])
        for file, ran in lines.items():
            trace.lines.setdefault(file, set()).update(ran)
        self.tracer.opens.update(filter(None, map(self.tracer.project_path, opens)))
        self.tracer.other_inputs |= loaded


def _is_python(program: Any, env: Any) -> bool:
    """Ours, or a script for it. A shell may run other programs before it becomes a Python."""
    with suppress(OSError, TypeError):
        path = fsdecode(program)
        if not dirname(path):  # only the first folder is sure to win
            path = (os.environ if env is None else env).get("PATH", "").partition(os.pathsep)[0] + os.sep + path
        if stat(path)[1:3] == stat(sys.executable)[1:3]:
            return True
        if dirname(path) == dirname(sys.executable):
            with FileIO(path) as file:
                first = file.read(500).partition(b"\n")[0]
            return first.startswith(b"#!") and b"python" in first
    return False
