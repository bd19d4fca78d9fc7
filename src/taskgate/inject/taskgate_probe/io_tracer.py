"""What the tests use besides the project's code: files, folders, processes and environment variables."""

from __future__ import annotations

import linecache
import os
import re
import sys
from contextlib import suppress
from functools import wraps
from threading import get_ident
from types import FrameType
from typing import Any

from . import marks
from .children import Children
from .django_templates import Templates
from .looks import watch_looks
from .on_import import on_import
from .open_files import OpenFiles
from .tracer import Tracer, is_library, outside
from .variables import watch_variables

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# The last is Hypothesis, which reads every source for values to draw.
_MACHINERY = re.compile(r"importlib[./\\_]|zipimport|_pytest[/\\]|pkg_resources|linecache|internal[/\\]constants_ast")
_FILE_HELPERS = re.compile(
    r"(pathlib\w*|tokenize|codecs|glob|<frozen (os|codecs|\w+path)>|[/\\](os|genericpath))(\.py|[/\\]\w+\.py)?$"
)
_PLAIN_TOOL = re.compile(
    r"(/usr)?(/bin/)?(cat|less|more|sed|head|tail|echo|true|false|sleep|uname|tput|stty)( [^|;&`$*<]*)?"
)


class IOTracer:
    def __init__(self, tracer: Tracer, children: Children) -> None:
        self.tracer, self.mark, self.children = tracer, tracer.mark, children
        self._is_busy = False
        self.templates, self.open_files = Templates(self._on_read), OpenFiles(tracer)
        on_import("django.template.loaders.cached", self.templates.watch)
        handlers: dict[str, Any] = {
            "exec": tracer.on_exec,
            "open": self._on_open,
            "os.listdir": self._on_list,
            "os.scandir": self._on_list,
            "sqlite3.connect": self.open_files.on_connect,
        }
        handlers.update(dict.fromkeys(marks.STARTS, self._on_start))
        handlers.update(dict.fromkeys(("os.symlink", "os.link"), self._on_link))
        handlers.update({"os.rename": self._on_rename, "os.remove": self._on_remove})
        handlers.update({"object.__getattr__": self._on_getattr, "pickle.find_class": self._on_unpickle})

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and tracer.is_on:
                handlers[event](*arguments)
            elif tracer.is_rerun and event == "open" and (path := tracer.project_path(arguments[0])):
                tracer.out.send("opens", {path: 1})  # or it would look like the work of native code

        sys.addaudithook(audit)
        watch_variables(self._on_variable, self._on_all_variables)
        self._watch_workers()
        self._watch_source_reads()
        watch_looks(self._on_look)

    def _watch_source_reads(self) -> None:
        get_lines = linecache.getlines

        def getlines(filename: str, module_globals: Any = None) -> list[str]:
            # Its cache would hide every read but the first, such as those of inspect.getsource.
            if isinstance(filename, str) and (path := self.tracer.relative(filename)) and self._is_asked_by_project(2):
                self.mark(marks.READ + path)
            return get_lines(filename, module_globals)

        linecache.getlines = getlines

    def _on_open(self, name: Any, mode: Any, flags: int) -> None:
        if path := self.tracer.project_path(name):
            if flags & _WRITING:
                self.tracer.on_write(path)
            caller = outside(sys._getframe(2), _FILE_HELPERS)
            if caller is not None and "rmtree" in caller.f_code.co_name:
                return  # its names are relative to a folder of its own
            self.tracer.opens[path] += 1
            if caller is not None and caller.f_code.co_name == "get_data":  # a loader reads data for others too
                caller = caller.f_back
            if not flags & (os.O_WRONLY | os.O_TRUNC) and not (path.endswith(".py") and _is_machinery(caller)):
                self._on_read(path)
        elif type(name) is str and name.endswith(".dist-info/METADATA") and self._is_asked_by_project(2):
            self.tracer.other_inputs.add(name)  # installing the project again may change it, and not its version

    def _on_read(self, path: str) -> None:
        if self.tracer.is_on:
            self.mark(marks.READ + path)
            self.tracer.on_read(path)
            self.templates.note(path)

    def _on_getattr(self, owner: Any, name: str) -> None:
        if name == "__code__" and not self._is_busy and is_library(sys._getframe(2).f_code.co_filename):
            self._is_busy = True
            code = getattr(owner, name, None)
            self._is_busy = False
            if code and (path := self.tracer.relative(code.co_filename)):
                self.mark(f"{marks.COMPILED}{path}:{code.co_name}")

    def _on_unpickle(self, module: str, name: str) -> None:
        self.mark(marks.FETCHED + name.partition(".")[0])

    def _on_look(self, name: Any) -> None:
        path: Any = self.tracer.is_on and self.tracer.project_path(name)
        if path and path.endswith(".py"):  # tracebacks and loaders look at sources all the time
            caller = outside(sys._getframe(2), _FILE_HELPERS)
            path = caller and self.tracer.relative(caller.f_code.co_filename) and path
        if path and self._is_asked_by_project(3):
            self.mark(marks.LOOKED_FOR + path)

    def _on_list(self, name: Any) -> None:
        path = self.tracer.project_path(name)
        if path is not None and not _is_machinery(outside(sys._getframe(2), _FILE_HELPERS)):
            self.mark(marks.LISTED + path)

    def _on_rename(self, source: Any, target: Any, *folders: object) -> None:
        if path := self.tracer.project_path(target):
            self.tracer.on_write(path)

    def _on_remove(self, name: Any, folder: object) -> None:
        if (path := self.tracer.project_path(name)) in self.tracer.written:
            self.mark(f"{marks.LOOKED_FOR}{path}")

    def _on_link(self, target: Any, link: Any, *folders: object) -> None:
        with suppress(TypeError, OSError):  # the call itself is about to fail
            link = os.path.abspath(os.fsdecode(link))
            path = self.tracer.project_path(os.path.join(os.path.dirname(link), os.fsdecode(target)))
            if path is not None:
                self.tracer.links[link] = os.path.normpath(self.tracer.root + path)

    def _on_start(self, *arguments: Any) -> None:
        command = arguments[1] if len(arguments) > 1 and isinstance(arguments[1], (list, tuple)) else ()
        parts = " ".join(
            map(str, command[2:] if list(command[1:2]) == ["-c"] and str(command[0]).endswith("sh") else command)
        )
        if _PLAIN_TOOL.fullmatch(parts):  # it can reach the project only through its arguments
            self.tracer.stack[-1].marks.update(
                marks.READ + path for word in parts.split()[1:] if (path := self.tracer.project_path(word))
            )
        elif self._is_asked_by_project(2):
            line = " ".join(str(argument)[:2000] for argument in arguments[:2])
            words = re.findall(r"\w+", re.sub(r"[^\s'\"]*[/\\]", "", line))  # of a path, only its last part
            self.children.on_start((marks.STARTED + word for word in ["", *words[:50]]), arguments)
            self.tracer.on_read(marks.A_PROCESS)

    def _is_asked_by_project(self, depth: int) -> bool:
        """As opposed to pytest on its own account, or a library that is being imported."""
        frame: FrameType | None = sys._getframe(depth)
        while frame:
            code = frame.f_code
            if self.tracer.relative(code.co_filename) or code.co_name in (
                "pytest_runtest_call",
                "pytest_fixture_setup",
            ):
                return True  # the latter for a doctest, or a library's fixture
            if code.co_name in ("call_and_report", "<module>") and not code.co_filename.startswith("<"):
                return False
            frame = frame.f_back
        return get_ident() != self.tracer.thread  # a pool's thread does not show whose work it does

    def _watch_workers(self) -> None:
        """No audit event tells of a process that multiprocessing starts, or of a new interpreter in this one."""

        def watch(owner: Any, name: str) -> None:
            start = getattr(owner, name)

            @wraps(start)
            def watched(*arguments: Any, **options: Any) -> Any:
                self._on_start()
                return start(*arguments, **options)

            setattr(owner, name, watched)

        watchers: dict[str, Any] = {
            "multiprocessing.process": lambda module: watch(module.BaseProcess, "start"),
            "_interpreters": lambda module: watch(module, "create"),
        }
        for name, watcher in watchers.items():
            watcher(sys.modules[name]) if name in sys.modules else on_import(name, watcher)

    def note_running_workers(self) -> None:
        """A pool that an earlier test started may have worked for this one."""
        workers, interpreters = sys.modules.get("multiprocessing.process"), sys.modules.get("_interpreters")
        if (workers and workers.active_children()) or (interpreters and len(interpreters.list_all()) > 1):
            self.mark(marks.STARTED)

    def _on_variable(self, key: Any) -> None:
        is_new = key not in self.tracer.variables and key not in self.tracer.copying
        if is_new and key != "PYTEST_CURRENT_TEST" and self._is_asked_by_project(3):
            self.tracer.variables.add(os.fsdecode(key))

    def _on_all_variables(self, keys: list[Any]) -> None:
        self.tracer.copying.update(keys)
        if self._is_asked_by_project(3):
            self.mark(marks.ALL_VARIABLES)


def _is_machinery(caller: FrameType | None) -> bool:
    """Whether it is finding or loading code. `importlib.resources` takes files as data."""
    file = caller.f_code.co_filename if caller else ""
    return "resources" not in file.replace("pkg_resources", "") and _MACHINERY.search(file) is not None
