"""Recording what each test, wide fixture, imported module and collected file touches."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from functools import cache
from os import getcwd
from os.path import join, normpath  # tests may patch the os module
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from . import marks
from .code_watch import Lines, watch_code
from .importlib_bootstrap import watch_imports
from .redirect import module_file
from .stream import Writer

_HOME = os.path.dirname(os.path.dirname(__file__))
_CACHES = re.compile(r"(^|/)(__pycache__|\.git|\.hypothesis|\.pytest_cache)(/|$)")
_IMPORTING = re.compile("_bootstrap")


class Trace:
    def __init__(self, number: int, kind: str, name: str) -> None:
        self.number, self.kind, self.name = number, kind, name
        self.lines: Lines = {}
        self.marks: set[str] = set()


class Tracer:
    def __init__(self, root: str, out: Writer) -> None:
        self.root, self.out = join(root, ""), out
        self.environments = tuple(
            join(prefix, "") for prefix in {sys.prefix, _HOME} if not self.root.startswith(prefix)
        )
        self.relative = cache(self._relative)
        self.thread, self.count = get_ident(), 0
        self.stack = [Trace(0, "session", "")]
        self.importing: str | None = None
        self.imported: list[tuple[str, str]] = []  # names and paths
        self.written: set[str] = set()
        self.variables: set[str] = set()
        self.copying: set[Any] = set()
        self.dynamically_loaded: set[str] = (
            set()
        )  # modules that someone may hold without having named them in an import
        self.is_on = True
        self.after_import: Callable[[], None] = lambda: None
        for module in list(sys.modules.values()):  # pytest itself may use the project
            if path := self.relative(module_file(module) or ""):
                self.stack[0].marks.add(marks.READ + path)
        self.code = watch_code(lambda file: self.relative(file) is not None)
        watch_imports(self._on_import, self._after_import)

    def _relative(self, file: str) -> str | None:
        """For a path in the project, and not in an environment that lies inside it."""
        if not file or file[0] == "<":
            return None
        file = join(normpath(file), "") if file.startswith(self.root[:-1]) else file
        if not file.startswith(self.root) or file.startswith(self.environments) or "site-packages" in file:
            return None
        return file[len(self.root) : -1].replace(os.sep, "/")

    def enter(self, kind: str, name: str) -> Trace:
        self._look()
        self.count += 1
        self.stack.append(Trace(self.count, kind, name))
        return self.stack[-1]

    def leave(self, parents: tuple[int, ...] = ()) -> None:
        self._look()
        self.importing = None
        trace = self.stack.pop()
        lines = {path: tuple(sorted(hit)) for file, hit in trace.lines.items() if (path := self.relative(file))}
        importer = next((outer.name for outer in reversed(self.stack) if outer.kind in ("file", "test")), "")
        if self.is_on:
            self.out.send("trace", trace.number, trace.kind, trace.name, lines, trace.marks, parents, importer)

    def _look(self) -> None:
        self.copying.clear()
        if not self.code.look(self.stack[-1].lines):
            self.mark(marks.UNSEEN)

    def mark(self, mark: str) -> None:
        self.stack[-1].marks.add(mark)

    def finish(self) -> None:
        self.leave()
        self.stack.append(Trace(0, "session", ""))
        files = {file for module in list(sys.modules.values()) if (file := module_file(module))}
        standard = (join(os.path.dirname(os.__file__), ""), _HOME)
        loaded = [file for file in files if "-packages" in file or not file.startswith(standard)]
        self.out.send(
            "inputs",
            [file for file in loaded if not file.startswith(_HOME)],
            self.variables,
            self.written,
            self.dynamically_loaded,
        )
        relative = self.relative
        self.out.send(
            "calls", [(relative(call[0]), call[1], relative(call[2]), call[3]) for call in list(self.code.calls)]
        )
        self.is_on = False

    def _on_import(self, spec: Any) -> bool:
        path = self.relative(spec.origin) if isinstance(spec.origin, str) else None
        if not path or not path.endswith(".py") or get_ident() != self.thread:
            return False
        frame = outside(sys._getframe(2), _IMPORTING)
        if frame and frame.f_code.co_name == "import_module" and frame.f_back:
            is_parent = frame.f_locals.get("name", "").startswith(spec.name + ".")
            if not is_parent and "_pytest" not in frame.f_back.f_code.co_filename:
                self.dynamically_loaded.add(path)
        self.enter("module", path)
        self.importing = path
        self.imported.append((spec.name, path))
        return True

    def _after_import(self) -> None:
        self.leave()
        self.after_import()

    def on_exec(self, code: Any) -> None:
        if type(code) is not CodeType or code.co_filename[:1] == "<":
            return
        is_the_import = self.importing and os.path.basename(code.co_filename) == os.path.basename(self.importing)
        if path := self.importing if is_the_import else self.project_path(code.co_filename):
            self.code.add(code)
            if path != self.importing:  # run by its path, or reloaded
                self.mark(marks.READ + path)
                self.dynamically_loaded.add(path)
            if self.relative(code.co_filename) != path:  # as from bytecode made elsewhere: its lines cannot be placed
                self.stack[0].marks.add(marks.READ + path)
            self.importing = None

    def project_path(self, name: Any) -> str | None:
        if isinstance(name, int):
            return None
        try:
            name = os.fsdecode("." if name is None else name)
            path = self.relative(name if name.startswith(self.root) else normpath(join(getcwd(), name)))
        except (TypeError, OSError):  # the call itself is about to fail, or its folder is gone
            return None
        return None if path is None or _CACHES.search(path) else path


def outside(frame: FrameType | None, helpers: re.Pattern[str]) -> FrameType | None:
    while frame and helpers.search(frame.f_code.co_filename):
        frame = frame.f_back
    return frame
