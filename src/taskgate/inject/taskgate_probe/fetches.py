"""Which names are fetched from a module that was loaded by name, where no statement of the project spells them."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from opcode import opmap
from types import CodeType, FrameType, ModuleType
from typing import Any

from . import marks
from .redirect import module_file

_SPELLS_AN_ATTRIBUTE, _IMPORTS_A_NAME = {opmap["LOAD_ATTR"], opmap.get("LOAD_METHOD")}, opmap["IMPORT_FROM"]
# These fetch what an import, a patch or an annotation spells.
_AS_TOLD = re.compile(r"<frozen importlib|[/\\](mock|monkeypatch|typing|dataclasses|taskgate_probe[/\\]\w+)\.py$")


class Fetches:
    def __init__(self, relative: Callable[[str], str | None]) -> None:
        self.relative = relative
        self.may_watch = True  # a watched module has another class, which a test could mind
        self.by_path: dict[str, set[str]] = {}
        self._watched: dict[int, tuple[Any, set[str], dict[str, Any]]] = {}
        # Code that goes through all modules, as freezegun does, is after none. It shows by fetching from the decoy.
        self._sweepers: set[tuple[CodeType, CodeType | None]] = set()
        fetches = self

        class Watched(ModuleType):
            def __getattribute__(self, name: str) -> Any:
                __tracebackhide__ = True
                fetches._note(self, name, sys._getframe().f_back)
                return ModuleType if name == "__class__" else ModuleType.__getattribute__(self, name)

        Watched.__name__, Watched.__qualname__, Watched.__module__ = "module", "module", "builtins"
        self.kinds: tuple[Any, Any] = (ModuleType, Watched)
        sys.modules[f"{__name__}_decoy"] = self._decoy = Watched(f"{__name__}_decoy")
        self._watch_static_lookups()

    def _watch_static_lookups(self) -> None:
        """They pass a module's class by. A check against a protocol makes them."""
        look_up = inspect.getattr_static

        @wraps(look_up)
        def getattr_static(obj: Any, attr: str, *arguments: Any, **options: Any) -> Any:
            self._note(obj, attr, None)
            return look_up(obj, attr, *arguments, **options)

        inspect.getattr_static = getattr_static

    def is_plain(self, module: object) -> bool:
        """Whether it is a module, and of no class that the project or a library gave it."""
        return type(module) in self.kinds

    def add(self, path: str, names: Iterable[str] = ()) -> None:
        self.by_path.setdefault(path, set()).update(names)

    def watch(self, path: str, module: Any) -> None:
        self.add(path)
        # The warnings of a `__getattr__` would point at us.
        if self.may_watch and type(module) is ModuleType and "__getattr__" not in vars(module):
            self._watched[id(module)] = (module, self.by_path[path], vars(module))
            module.__class__ = self.kinds[1]
        elif id(module) not in self._watched and marks.ALL_NAMES not in self.by_path[path]:
            self.add(path, [marks.ALL_NAMES])
            self._watch_held(list(vars(module).values()) if self.is_plain(module) else [])

    def _watch_held(self, values: Iterable[object]) -> None:
        """Whoever holds a module holds the modules in it."""
        for value in values:
            if type(value) is ModuleType and (path := self.relative(module_file(value) or "")):
                self.watch(path, value)

    def stop(self) -> None:
        for module, names, _ in self._watched.values():
            if type(module) is self.kinds[1]:
                module.__class__ = ModuleType
            else:
                names.add(marks.ALL_NAMES)
        self._watched = {}

    def _note(self, module: object, name: str, frame: FrameType | None) -> None:
        _, names, namespace = self._watched.get(id(module), (None, None, {}))
        if frame and module is self._decoy:
            self._sweepers.add(_site(frame))
        if names is None:
            return
        step = self._step(frame) if frame else -1
        if step == _IMPORTS_A_NAME or (frame and step == -1 and self._is_accounted_for(frame)):
            return
        if step not in _SPELLS_AN_ATTRIBUTE:
            names.add(name)
        self._watch_held(list(namespace.values()) if name == marks.ALL_NAMES else [namespace.get(name)])

    def _is_accounted_for(self, frame: FrameType) -> bool:
        return _site(frame) in self._sweepers or _AS_TOLD.search(frame.f_code.co_filename) is not None

    def _step(self, frame: FrameType) -> int:
        """The instruction that a file of the project is at, or -1."""
        file = frame.f_code.co_filename
        return frame.f_code.co_code[frame.f_lasti] if file.endswith(".py") and self.relative(file) else -1


def _site(frame: FrameType) -> tuple[CodeType, CodeType | None]:
    return frame.f_code, frame.f_back.f_code if frame.f_back else None
