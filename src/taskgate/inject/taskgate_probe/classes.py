"""What a class tells of its instances' attributes. None of its code is run to find out."""

from __future__ import annotations

import gc
import sys
from types import FunctionType, MemberDescriptorType

from .redirect import module_file
from .tracer import is_library


def inherited(kind: type, name: str) -> object:
    return next((vars(cls)[name] for cls in kind.__mro__ if name in vars(cls)), None)


def has_a_descriptor(kind: type, name: str) -> bool:
    """As for a `cached_property`."""
    return inherited(type(inherited(kind, name)), "__get__") is not None


def _is_from_a_library(kind: type) -> bool:
    return is_library(module_file(sys.modules.get(kind.__module__)) or "")


def is_a_librarys_own(kind: type, name: str) -> bool:
    """As opposed to an attribute that the project has put on a library's object."""
    members = (member for cls in kind.__mro__ if _is_from_a_library(cls) for member in vars(cls).values())
    return _is_from_a_library(kind) and any(
        name in member.__code__.co_names
        if type(member) is FunctionType
        else type(member) is MemberDescriptorType and member.__name__ == name
        for member in members
    )


def is_a_collection(kind: type) -> bool:
    """One of Python's or a library's, such as a `WeakSet` or an `LRUCache`."""
    is_foreign = _is_from_a_library(kind) or kind.__module__ in ("collections", "weakref", "_weakrefset")
    return is_foreign and all(inherited(kind, method) for method in ("__contains__", "__len__"))


def makers(kind: type, name: str) -> list[str]:
    """The functions that such a descriptor holds."""
    held = gc.get_referents(inherited(kind, name)) if has_a_descriptor(kind, name) else []
    held += [value for part in held if type(part) is dict and "__builtins__" not in part for value in part.values()]
    return [part.__code__.co_name for part in held if type(part) is FunctionType]


def is_a_proxy(kind: type) -> bool:
    """Such as Django's settings, which keep a copy of each value that was asked for."""
    return inherited(kind, "__getattr__") is not None
