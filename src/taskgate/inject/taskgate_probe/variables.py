"""Environment variables: which are read, and which only say where and how a command was started."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

_NAMES = {"_", "PWD", "OLDPWD", "SHLVL", "PYTHONPATH", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE", "GIT_EDITOR"}
_PREFIXES = ("TASKGATE_", "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "PYTEST_XDIST_", "PRE_COMMIT", "LEFTHOOK", "PREK_")


def is_incidental(name: str) -> bool:
    return name in _NAMES or name.startswith(_PREFIXES)


def steady_variables(env: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted(item for item in env.items() if not is_incidental(item[0]))


def watch_variables(on_one: Callable[[Any], None], on_all: Callable[[list[Any]], None]) -> None:
    """Reading the environment raises no audit event."""
    environ: Any = type(os.environ)
    get, iterate = environ.__getitem__, environ.__iter__

    def __getitem__(mapping: Any, key: Any) -> Any:
        if type(key) in (str, bytes):
            on_one(key)
        elif isinstance(key, str):  # as a member of an enum is
            on_one(str.__str__(key))
        return get(mapping, key)

    def __iter__(mapping: Any) -> Any:
        on_all(keys := list(iterate(mapping)))
        return iter(keys)

    environ.__getitem__, environ.__iter__ = __getitem__, __iter__
