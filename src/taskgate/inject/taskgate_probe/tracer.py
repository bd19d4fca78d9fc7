"""Recording what each test, wide fixture, imported module and collected file touches."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from opcode import opmap
from os import fsdecode, getcwd
from os.path import join, normpath  # tests may patch the os module
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from . import marks
from .code_watch import watch_code
from .fetches import Fetches
from .importlib_bootstrap import watch_imports, watch_misses
from .line_watch import Lines
from .loaders import Loaders
from .redirect import module_file
from .stream import Writer

_HOME = os.path.dirname(os.path.dirname(__file__))
_CACHES = re.compile(r"(^|/)(__pycache__|\.git|\.hypothesis|\.pytest_cache)(/|$)")
_IMPORTING = re.compile(r"_bootstrap|importlib[/\\]__init__|pkgutil")
_STANDARD = join(os.path.dirname(os.__file__), "")
_LOGGING_CONFIG = join(_STANDARD, "logging", "config.py")
_IMPORT = opmap["IMPORT_NAME"]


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
        self.opens: Counter[str] = Counter()  # more than these, and native code opened the file too
        self.variables: set[str] = set()
        self.copying: set[Any] = set()
        self.fetches = Fetches(self.relative)  # from modules that someone holds without having named them in an import
        self.links: dict[str, str] = {}  # into the project, made by tests
        self.is_on, self.is_rerun = True, False
        self.after_import: Callable[[], None] = lambda: None
        for module in list(sys.modules.values()):  # pytest itself may use the project
            if path := self.relative(module_file(module) or ""):
                self.stack[0].marks.update((marks.READ + path, marks.EARLY))
        self.other_inputs: set[str] = set()  # what children loaded, and installed packages' metadata
        self.on_code: Callable[[CodeType], None] = lambda code: None
        self.on_read: Callable[[str], None] = lambda path: None
        self.started, self.temporary = time.time(), tempfile.gettempdir()
        self._loading: list[str] = []
        self.code = watch_code(lambda file: self.relative(file) is not None)
        watch_imports(self._on_import, self._after_import, self._on_import_by_name)
        watch_misses(self._on_miss, self._on_no_folder)
        self.loaders = Loaders(self._on_fetch)

    def _relative(self, file: str) -> str | None:
        """For a path in the project, and not in an environment that lies inside it."""
        if not file or file[0] == "<":
            return None
        file = join(normpath(file), "") if file.startswith(self.root[:-1]) else file
        if not file.startswith(self.root) or file.startswith(self.environments) or "site-packages" in file:
            return None
        return file[len(self.root) : -1].replace(os.sep, "/")

    def enter(self, kind: str, name: str, number: int = 0) -> Trace:
        """With a `number`, it adds to that earlier trace."""
        self._look()
        self.count += 1
        self.stack.append(Trace(number or self.count, kind, name))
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

    def on_write(self, path: str) -> None:
        self.written.add(path)
        self.mark(marks.WRITTEN + path)

    def finish(self) -> None:
        self.leave()
        self.stack.append(Trace(0, "session", ""))
        modules = list(sys.modules.items())
        files = {file for _, module in modules if (file := module_file(module))} | self.other_inputs
        files = {file for file in files if not file.startswith(_HOME)}
        loaded = [file for file in files if "-packages" in file or not file.startswith(_STANDARD)]
        libraries = {name for name, module in modules if not self.relative(module_file(module) or "")}
        made = {file for file in loaded if file.startswith(self.temporary) and self._is_new(file)}  # by the tests
        self.out.send("opens", dict(self.opens))
        self.fetches.stop()
        self.out.send("fetched", self.fetches.by_path)
        self.out.send("inputs", set(loaded) - made, self.variables, self.written, libraries)
        self.is_on = False

    def _is_new(self, file: str) -> bool:
        return not os.path.exists(file) or os.stat(file).st_mtime >= self.started

    def _on_import(self, spec: Any) -> bool:
        path = self.relative(spec.origin) if isinstance(spec.origin, str) else None
        if not path or not path.endswith(".py") or get_ident() != self.thread:
            if not path and self._loading and _comes_apart(spec.name):
                self.mark(marks.SUBMODULE + spec.name)
            return False
        if self._is_held(path, sys._getframe(2), is_by_name=False):
            self.fetches.add(path)
        self.mark(marks.LOADED + path)
        self.enter("module", path)
        self.importing = path
        self.imported.append((spec.name, path))
        self._loading.append(spec.name)
        return True

    def _on_import_by_name(self, module: object) -> None:
        path = self.relative(module_file(module) or "")
        if path and self.is_on and self._is_held(path, sys._getframe(2), is_by_name=True):
            self.fetches.watch(path, module)

    def _on_fetch(self, module: object, names: Iterable[str]) -> None:
        if self.is_on and (path := self.relative(module_file(module) or "")):
            self.fetches.add(path, names)
            self.fetches.watch(path, module)

    def _on_miss(self, name: str, folders: Iterable[str] | None) -> None:
        places = [name] if folders is None else [self.project_path(join(f, name.rpartition(".")[2])) for f in folders]
        self.stack[-1].marks.update(marks.MISSED + place for place in places if place)

    def _on_no_folder(self, folder: str) -> None:
        if path := self.project_path(folder):
            self.mark(marks.LOOKED_FOR + path)

    def _is_held(self, path: str, frame: FrameType | None, is_by_name: bool) -> bool:
        """A library that loads a module may read anything in it. pytest's loader does not."""
        loader = outside(frame, _IMPORTING)
        file = loader.f_code.co_filename if loader else ""
        if self.relative(file) is not None:
            is_by_name = is_by_name or bool(loader and "__import__" in loader.f_code.co_names)
        elif file.startswith(_STANDARD) and "-packages" not in file:  # as for an entry point
            is_by_name = is_by_name and not file.endswith("mock.py")  # a test spells what it patches
        else:
            is_by_name = (is_by_name or not path.endswith("__init__.py")) and is_library(file)
        return is_by_name

    def _after_import(self) -> None:
        module = sys.modules.get(self._loading.pop())
        if module is None:
            self.mark(marks.UNLOADED + self.stack[-1].name)
        elif self.is_on and self.stack[-1].name in self.fetches.by_path:
            self.fetches.watch(self.stack[-1].name, module)
        for name, value in list(vars(module).items()) if self.fetches.is_plain(module) else ():
            if issubclass(type(value), type):
                self.mark((marks.WATCHED_CLASS if _is_watched(value) else marks.PLAIN_CLASS) + str(name))
        self.leave()
        self.after_import()

    def on_exec(self, code: Any) -> None:
        if type(code) is not CodeType:
            return
        if self._has_no_outline(code, sys._getframe(2).f_code.co_filename):
            self.stack[-1].marks.update(marks.FETCHED + name for name in _names_in(code))
        if code.co_filename[:1] == "<":
            return
        if is_library(code.co_filename) or self.relative(code.co_filename) or code.co_filename == _LOGGING_CONFIG:
            self.loaders.add(code)
        is_the_import = self.importing and os.path.basename(code.co_filename) == os.path.basename(self.importing)
        if path := self.importing if is_the_import else self.project_path(code.co_filename):
            self.code.add(code)
            self.on_code(code)
            if path != self.importing:  # run by its path, or reloaded
                self.mark(marks.READ + path)
                self.fetches.add(path, [marks.ALL_NAMES])
                self.stack[-1].marks.update(marks.FETCHED + name for name in _names_in(code))  # as under `__main__`
            if self.relative(code.co_filename) != path:  # as from bytecode made elsewhere: its lines cannot be placed
                self.stack[0].marks.add(marks.READ + path)
            self.importing = None

    def _has_no_outline(self, code: CodeType, caller: str) -> bool:
        """Whether it may use the project's names unseen, as a README's example or a file that a test wrote does."""
        file = code.co_filename
        if file.startswith((_STANDARD, _HOME, "<frozen")) or "-packages" in file:
            return False
        if file.endswith(".py") and self.project_path(file):
            return False
        return _IMPORT in code.co_code[::2] or caller.endswith("doctest.py") or self.relative(caller) is not None

    def project_path(self, name: Any) -> str | None:
        if isinstance(name, int):
            return None
        try:
            name = fsdecode("." if name is None else name)
            path = self.relative(
                self._behind_links(name if name.startswith(self.root) else normpath(join(getcwd(), name)))
            )
        except (TypeError, OSError):  # the call itself is about to fail, or its folder is gone
            return None
        return None if path is None or _CACHES.search(path) else path

    def _behind_links(self, name: str) -> str:
        link = name
        while self.links and link:
            if link in self.links:
                return self.links[link] + name[len(link) :]
            link = link.rpartition(os.sep)[0]
        return name


def _comes_apart(name: str) -> bool:
    """Whether this is a submodule, and its package has finished loading without it."""
    spec = getattr(sys.modules.get(name.rpartition(".")[0]), "__spec__", None)
    return spec is not None and not getattr(spec, "_initializing", False)


def _names_in(code: CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        names.update(_names_in(constant) if type(constant) is CodeType else ())
    return names


def is_library(file: str) -> bool:
    """Installed, and no part of pytest."""
    return "-packages" in file and "_pytest" not in file and "pluggy" not in file and not file.startswith(_HOME)


def _is_watched(cls: type) -> bool:
    """Whether code outside the standard library runs when it, or a subclass, is defined."""
    ancestors = type.__dict__["__mro__"].__get__(cls)
    makers = [type(cls), *(base for base in ancestors if "__init_subclass__" in vars(base))]
    files = (module_file(sys.modules.get(maker.__module__)) for maker in makers)
    return any(file and (is_library(file) or not file.startswith(_STANDARD)) for file in files)


def outside(frame: FrameType | None, helpers: re.Pattern[str]) -> FrameType | None:
    while frame and helpers.search(frame.f_code.co_filename):
        frame = frame.f_back
    return frame
