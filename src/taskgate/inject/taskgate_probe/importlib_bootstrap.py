"""Telling when a module is being imported.

The file's name matters: `warnings` passes over frames whose file has "importlib" and "_bootstrap" in its name, so
a module's warnings still point at its importer.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any


def watch_imports(enter: Callable[[Any], bool], leave: Callable[[], None], by_name: Callable[[Any], None]) -> None:
    """`by_name` is given each module that `importlib.import_module` returns."""
    machinery: Any = sys.modules["_frozen_importlib"]
    load, fetch = machinery._load_unlocked, machinery._gcd_import

    def _load_unlocked(spec: Any) -> Any:
        __tracebackhide__ = True
        if not enter(spec):
            return load(spec)
        try:
            return load(spec)
        finally:
            leave()

    def _gcd_import(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        module = fetch(*arguments, **options)
        if sys._getframe(1).f_code.co_name == "import_module":
            by_name(module)
        return module

    machinery._load_unlocked, machinery._gcd_import = _load_unlocked, _gcd_import


class _LastFinder:
    def __init__(self, on_miss: Callable[[str, Any], None]) -> None:
        self.on_miss = on_miss

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        self.on_miss(name, path)


def watch_misses(on_miss: Callable[[str, Any], None], on_no_folder: Callable[[str], None]) -> None:
    """`on_miss` is given the name of each module that no finder has, and the folders of its package if it has one."""

    def last_hook(folder: str) -> Any:
        on_no_folder(folder)
        raise ImportError

    sys.meta_path.append(_LastFinder(on_miss))
    sys.path_hooks.append(last_hook)


def watch_reloads(after: Callable[[Any], object]) -> None:
    machinery: Any = sys.modules["_frozen_importlib"]
    execute = machinery._exec

    def _exec(spec: Any, module: Any) -> Any:
        __tracebackhide__ = True
        result = execute(spec, module)
        after(module)
        return result

    machinery._exec = _exec
