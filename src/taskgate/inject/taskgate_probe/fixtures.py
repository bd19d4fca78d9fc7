"""The fixtures that a test module and its classes define or import."""

from __future__ import annotations

from types import FunctionType, ModuleType
from typing import Any


def fixtures_in(module: ModuleType) -> set[str]:
    """Each as a line that changes when it would serve other tests, or be another function."""
    owners: list[tuple[str, Any]] = [("", module)]
    for name, value in list(vars(module).items()):
        owners += [(name, cls) for cls in value.__mro__[:-1]] if issubclass(type(value), type) else []
    return {
        f"{owner_name}.{name} {getattr(value, '__module__', '')}.{getattr(value, '__qualname__', '')}"
        f" {marker.name} {marker.autouse} {marker.scope if type(marker.scope) is str else ''}"
        for owner_name, owner in owners
        for name, value in list(vars(owner).items())
        if (marker := _marker_of(value))
    }


def _marker_of(value: Any) -> Any:
    if type(value) is FunctionType:  # before pytest 8.4
        return vars(value).get("_pytestfixturefunction")
    return value._fixture_function_marker if type(value).__name__ == "FixtureFunctionDefinition" else None
