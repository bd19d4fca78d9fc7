"""Boards, runners and checks from other packages."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any
lazy from importlib.metadata import entry_points

from taskgate.errors import TaskgateError


def load(target: str) -> Any:
    """Import `module:name`. Built-in boards and runners are named this way, so that they load only when used."""
    module, _, name = target.partition(":")
    return getattr(import_module(module), name)


def load_plugins(group: str) -> dict[str, Any]:
    """What installed packages offer under an entry point group such as `taskgate.boards`, by name."""
    if not _has_plugins():
        return {}

    found = {}
    for entry in entry_points(group=group):
        try:
            found[entry.name] = entry.load()
        except Exception as error:
            raise TaskgateError(f"the plugin {entry.name} ({entry.value}) cannot be loaded: {error!r}") from None
    return found


@cache
def _has_plugins() -> bool:
    """importlib.metadata is slow to import, and most environments hold no plugin."""
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder):
            if name.endswith((".dist-info", ".egg-info")):
                with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    if b"[taskgate." in file.read():
                        return True
    return False
