"""Signs that a changed function's result was stored. A second run misses a cache that the test clears or outgrows."""

from __future__ import annotations

import dis
import gc
import pickle
from collections.abc import Callable, Container
from functools import lru_cache, wraps
from types import CodeType
from typing import Any

from .leak_detector import LeakDetector

_CACHED = type(lru_cache(len))


def watch_pickling(on_pickle: Callable[[], None]) -> None:
    """Caches that lie outside the process, or pretend to, store pickles."""
    dumps = pickle.dumps

    @wraps(dumps)
    def noting(*arguments: Any, **options: Any) -> bytes:
        on_pickle()
        return dumps(*arguments, **options)

    pickle.dumps = noting


def cached_among(callers: Container[CodeType]) -> str | None:
    if not callers:
        return None
    gc.unfreeze()  # or what was imported would not be listed
    for wrapper in (each for each in gc.get_objects() if type(each) is _CACHED):
        function: Any = wrapper
        while function := getattr(function, "__dict__", {}).get("__wrapped__"):
            if getattr(function, "__code__", None) in callers:
                return str(function.__code__.co_name)
    return None


def writer_among(callers: dict[CodeType, dict[str, Any]], detector: LeakDetector) -> str | None:
    """One that names state which the tests left changed, or that sets an attribute which they left filled in.

    Each caller comes with its globals.
    """
    names = {name for aliases in detector.changed for name in aliases}
    for code, namespace in callers.items():
        steps = [(step.opname, step.argval) for step in dis.get_instructions(code) if step.opcode in dis.hasname]
        stored = {name for operation, name in steps if operation.startswith("STORE")}
        used = (n for operation, n in steps if operation != "LOAD_GLOBAL" or detector.may_have_changed(namespace, n))
        spelled = (constant for constant in code.co_consts if type(constant) is str)
        if names.intersection([code.co_name, *used, *code.co_freevars]):
            return code.co_name
        if detector.filled.intersection([code.co_name, *stored, *spelled]):
            return code.co_name
        if stored & detector.rebound:
            return code.co_name
    return None
