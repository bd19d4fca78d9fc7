"""In a Python that a test has started: noting what it uses, and telling the test's process on the way out."""

from __future__ import annotations

import atexit
import marshal
import os
import sys

from . import marks
from .line_watch import Lines, LineWatch
from .looks import watch_looks
from .redirect import module_file
from .variables import watch_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_START_UNSEEN = ("multiprocessing.popen", "concurrent.interpreters")  # with no audit event


class Child:
    def __init__(self, root: str, folder: str) -> None:
        self.root, self.folder, self.pid = root, folder, os.getpid()
        self.watch = LineWatch() if hasattr(sys, "monitoring") else None
        self.used: set[tuple[str, str]] = set()  # a mark, and an absolute path
        self.opens: list[str] = []
        self.is_seen = True
        self.variables: set[Any] = set()  # None stands for all of them
        watch_variables(self.variables.add, lambda keys: self.variables.add(None))
        watch_looks(lambda path: self._note(marks.LOOKED_FOR, path))
        sys.addaudithook(self._audit)
        atexit.register(self._report)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in marks.STARTS:
            self.is_seen = False
        elif event == "exec" and hasattr(code := arguments[0], "co_filename"):
            if self.watch and _is_importing() and code.co_filename.startswith(self.root):
                self.watch.add(code)
                self._note(marks.IN_CHILD, code.co_filename)
            elif not code.co_filename.startswith("<"):
                self._note(marks.READ, code.co_filename)
        elif event == "open":
            if not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                self.opens += self._note(marks.IN_CHILD if _is_importing() else marks.READ, arguments[0])
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._note(marks.WRITTEN, arguments[0])
        elif event in ("os.listdir", "os.scandir") and not _is_importing():
            self._note(marks.LISTED, arguments[0] or ".")
        elif event == "sqlite3.connect":
            self._note(marks.READ, arguments[0])
            self._note(marks.WRITTEN, arguments[0])
        elif event == "object.__getattr__" and arguments[1] == "__code__" and "-packages" in _caller():
            # A library may compile the function, which then runs with no trace.
            self._note(marks.READ, getattr(arguments[0], "__globals__", {}).get("__file__"))

    def _note(self, mark: str, name: Any) -> list[str]:
        """Gives the absolute path, if `name` is a path."""
        try:
            paths = [os.path.abspath(os.fsdecode(name))] if isinstance(name, (str, bytes, os.PathLike)) else []
        except OSError:  # the working folder is gone
            self.is_seen, paths = False, []
        self.used.update((mark, path) for path in paths)
        return paths

    def _report(self) -> None:
        lines: Lines = {}
        if self.watch:
            self.watch.look(lines)
        loaded = {file for module in list(sys.modules.values()) if (file := module_file(module))}
        used = self.used | {(marks.READ, file) for file in loaded if (marks.IN_CHILD, file) not in self.used}
        is_seen = self.is_seen and not any(name.startswith(_START_UNSEEN) for name in list(sys.modules))
        if is_seen and os.getpid() == self.pid and os.path.isdir(self.folder):
            with open(os.path.join(self.folder, str(self.pid)), "wb") as report:
                marshal.dump((used, lines, loaded, self.variables, self.opens), report)


def _caller(depth: int = 2) -> str:
    try:
        return sys._getframe(depth).f_code.co_filename
    except ValueError:  # the interpreter itself
        return ""


def _is_importing() -> bool:
    """As opposed to a loader that reads a data file for `pkgutil`."""
    return _caller(3).startswith("<frozen importlib") and _caller(4).startswith("<frozen importlib")
