"""Which names are fetched from a module that was loaded by name, where no statement of the project spells them."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from opcode import opmap
from types import CodeType, FrameType, ModuleType
from typing import Any

from . import marks

_SPELLS_THE_NAME = {opmap.get(name) for name in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")}
# These fetch what an import, a patch or an annotation spells.
_AS_TOLD = re.compile(r"<frozen importlib|[/\\](mock|monkeypatch|typing|dataclasses|taskgate_probe[/\\]\w+)\.py$")


class Fetches:
    def __init__(self, relative: Callable[[str], str | None]) -> None:
        self.relative = relative
        self.by_path: dict[str, set[str]] = {}
        self._watched: dict[int, tuple[Any, set[str]]] = {}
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

    def is_plain(self, module: object) -> bool:
        """Whether it is a module, and of no class that the project or a library gave it."""
        return type(module) in self.kinds

    def add(self, path: str, names: Iterable[str] = ()) -> None:
        self.by_path.setdefault(path, set()).update(names)

    def watch(self, path: str, module: Any) -> None:
        self.add(path)
        if type(module) is ModuleType and "__getattr__" not in vars(module):  # its warnings would point at us
            self._watched[id(module)] = (module, self.by_path[path])
            module.__class__ = self.kinds[1]
        elif id(module) not in self._watched:
            self.add(path, [marks.ALL_NAMES])

    def stop(self) -> None:
        for module, names in self._watched.values():
            if type(module) is self.kinds[1]:
                module.__class__ = ModuleType
            else:
                names.add(marks.ALL_NAMES)
        self._watched = {}

    def _note(self, module: object, name: str, frame: FrameType | None) -> None:
        _, names = self._watched.get(id(module), (None, None))
        if frame and module is self._decoy:
            self._sweepers.add(_site(frame))
        elif not (names is None or name in names or (frame and self._is_accounted_for(frame))):
            names.add(name)

    def _is_accounted_for(self, frame: FrameType) -> bool:
        code = frame.f_code
        if self.relative(code.co_filename):
            return code.co_filename.endswith(".py") and code.co_code[frame.f_lasti] in _SPELLS_THE_NAME
        return _site(frame) in self._sweepers or _AS_TOLD.search(code.co_filename) is not None


def _site(frame: FrameType) -> tuple[CodeType, CodeType | None]:
    return frame.f_code, frame.f_back.f_code if frame.f_back else None
