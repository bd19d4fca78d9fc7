"""Loads the plug-in as soon as pytest has read its settings.

Its turn as a `-p` option comes after the project's own, and after the warning classes that `filterwarnings` names.
Those would import the project with no trace.
"""

from __future__ import annotations

import sys
from importlib import import_module

from .on_import import on_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install() -> None:
    name = "_pytest.config"
    _hook(sys.modules[name]) if name in sys.modules else on_import(name, _hook)


def _hook(module: Any) -> None:
    original = getattr(module.Config, "_consider_importhook", None)

    def then_load(*arguments: Any) -> None:
        module.Config._consider_importhook = original
        module.Config._consider_importhook(*arguments)
        import_module("taskgate_probe.plugin")

    if original:  # else the tracer notes what was loaded before it
        module.Config._consider_importhook = then_load
