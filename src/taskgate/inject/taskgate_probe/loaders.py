"""Noticing a function that fetches from a module by its name. Once the module is loaded, no import shows that."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from .marks import ALL_NAMES

_FINDS_A_MODULE = {"__import__", "modules", "importer"}  # the last is logging's name for the first
_LISTS_NAMES = {"dir", "vars", "getmembers", "__all__"}


class Loaders:
    """On Python 3.12 and later, it watches what the functions that use `__import__` or `sys.modules` return."""

    def __init__(self, on_fetch: Callable[[Any, set[str]], None]) -> None:
        """It is given the module, and the names that the function may have fetched from it."""
        self.on_fetch = on_fetch
        self.monitoring: Any = getattr(sys, "monitoring", None)
        if self.monitoring:
            self.tool = next(tool for tool in (5, 3, 2, 1) if self.monitoring.get_tool(tool) is None)
            self.monitoring.use_tool_id(self.tool, "taskgate-loaders")
            self.monitoring.register_callback(self.tool, self.monitoring.events.PY_RETURN, self._on_return)

    def add(self, code: CodeType) -> None:
        for inner in code.co_consts if self.monitoring else ():
            if type(inner) is CodeType:
                if inner.co_argcount and not _FINDS_A_MODULE.isdisjoint(inner.co_names):
                    self.monitoring.set_local_events(self.tool, inner, self.monitoring.events.PY_RETURN)
                self.add(inner)

    def _on_return(self, code: CodeType, offset: int, value: object) -> None:
        if value is None or type(value) is bool:
            return
        names = [each.replace(":", ".") for each in list(sys._getframe(1).f_locals.values()) if type(each) is str]
        for name in {*names, *(name.rpartition(".")[0] for name in names)} & sys.modules.keys():
            module = sys.modules[name]
            namespace = vars(module) if issubclass(type(module), type(sys)) else {}
            if value is module or any(namespace.get(each.rpartition(".")[2]) is value for each in names):
                spelled = (*names, *code.co_names, *(each for each in code.co_consts if type(each) is str))
                fetched = {part for each in spelled for part in each.split(".")}
                self.on_fetch(module, fetched if _LISTS_NAMES.isdisjoint(fetched) else {ALL_NAMES})
