"""Which long-lived state the tests leave changed: globals, the objects and containers in them, and the process's own.

State is known by the name of the variable or attribute that holds it, which is the same from one run to the next.
"""

from __future__ import annotations

import builtins
import gc
import math
import os
import sys
import types
from collections import deque
from threading import local
from time import perf_counter
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from .classes import has_a_descriptor, inherited, is_a_collection, is_a_librarys_own, is_a_proxy, makers

_DEPTH, _MAX_OBJECTS, _MAX_ENTRIES = 4, 30_000, 5_000
_TIME_SHARE = 50  # looks are spaced so that they take one part in this many of the run
_ATOMS = {str, bytes, int, float, bool, type(None), frozenset, BuiltinFunctionType, MethodType}
_FROZEN = (tuple, MappingProxyType, getattr(builtins, "frozendict", tuple))  # what they hold may change
_PLAIN: tuple[Any, ...] = (dict, list, set)
_LAZY_IMPORT = getattr(types, "LazyImportType", None)
_NOT_WATCHED = ("sys", "os", "builtins", "pytest", "_pytest", "pluggy", "typing", "__future__", "warnings")
_RISES_OF_A_COUNTER = 10
_SETTINGS = (bool, int, float, str)
_ABSENT = object()
_CELL = vars(CellType)["cell_contents"]
Namespace = tuple[Any, dict[Any, Any], type]  # the live one, its copy, and its owner's class


class LeakDetector:
    def __init__(self) -> None:
        self.changed: set[tuple[str, ...]] = set()  # each with all the names that it goes by
        self.rebound: set[str] = set()  # changed too, but by a reload, or as a library's own attribute
        self.filled: set[str] = set()  # attributes that were not there before
        self.settings: set[str] = set()  # of the changed, the plain values, as opposed to caches
        self._modules: set[int] = set()  # the ids of the project's namespaces
        self._assigned: set[tuple[int, str]] = set()  # with the id of the namespace
        self._altered: set[str] = set()  # the names of containers
        self._rises: dict[str, float] = {}
        self._namespaces: list[Namespace] = []
        self._containers: list[tuple[Any, Any, set[str]]] = []
        self._slots: list[tuple[str, Any, Any, Any]] = []  # name, descriptor, owner, and what it held
        self._names: dict[int, set[str]] = {id(sys.modules): set()}  # by the id of everything visited or passed over
        self._visited: list[object] = []  # so that no id is used again
        self._uncounted = 0  # functions and frozen containers among them, which must not crowd out what can change
        self._next_look = 0.0
        self._process = _process_state()

    def watch_module(self, module: ModuleType, is_test: bool) -> None:
        """Call once it is imported."""
        namespace = vars(module)
        self._modules.add(id(namespace))
        self._namespaces.append((namespace, namespace.copy(), ModuleType))
        # A test class sets itself up.
        self.watch(
            {name: value for name, value in namespace.items() if not (is_test and type(value) is type)}, module.__name__
        )

    def watch_again(self, module: ModuleType) -> None:
        """After a reload. Its new definitions hold no test's result yet."""
        namespace = vars(module)
        for _, before, _ in (each for each in self._namespaces[:] if each[0] is namespace):
            new = {name: value for name, value in namespace.items() if value is not before.get(name, _ABSENT)}
            self.watch(new, module.__name__)
            if self._has_room():
                definitions = {name: new[name] for name in new if callable(new[name]) and callable(before.get(name))}
                self.rebound.update(definitions)
                before.update(definitions)

    def _has_room(self) -> bool:
        return len(self._visited) - self._uncounted < _MAX_OBJECTS

    def watch(self, values: dict[str, Any], module_name: str = "") -> None:
        pending = deque((name, value, 1) for name, value in values.items() if type(value) not in _ATOMS)
        while pending and self._has_room():
            name, value, depth = pending.popleft()
            if not isinstance(name, str) or name.startswith("__"):
                continue
            if type(value) in (staticmethod, classmethod, property):
                value = value.fget if type(value) is property else value.__func__
            key = id(value)
            if key in self._names:
                self._names[key].add(name)
                continue
            self._names[key] = {name}
            self._visited.append(value)
            inner = self._take(name, value, self._names[key], module_name)
            if depth < _DEPTH:
                pending.extend((label, part, depth + 1) for label, part in inner if type(part) not in _ATOMS)

    def _take(self, name: str, value: Any, names: set[str], module_name: str) -> list[tuple[str, Any]]:
        """Keep a copy to compare with, and give what is inside."""
        kind = type(value)
        if kind is FunctionType:  # a cache may lie in a closure, an attribute or a default
            self._uncounted += 1
            self._namespaces.append((vars(value), vars(value).copy(), kind))
            cells = zip(value.__code__.co_freevars, value.__closure__ or ())
            closure = [self._take_slot(free, _CELL, cell) for free, cell in cells]
            defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            return [*closure, *vars(value).items(), *((value.__code__.co_name, default) for default in defaults)]
        if issubclass(kind, _FROZEN):
            self._uncounted += 1
            parts = gc.get_referents(value)
            return [(name, part) for part in parts if part is not kind] if len(parts) <= _MAX_ENTRIES else []
        for plain in _PLAIN:
            if issubclass(kind, plain):
                if plain.__len__(value) > _MAX_ENTRIES:
                    return []
                copy: Any = dict(dict.items(value)) if plain is dict else plain.copy(value)
                self._containers.append((value, copy, names))
                return [(name, part) for part in (copy.values() if plain is dict else copy)]
        try:
            if issubclass(kind, type):
                namespace = type.__dict__["__dict__"].__get__(value)
            else:
                namespace = (local if issubclass(kind, local) else object).__getattribute__(value, "__dict__")
        except AttributeError:
            members = (item for cls in kind.__mro__ if "__slots__" in vars(cls) for item in vars(cls).items())
            return [
                self._take_slot(label, slot, value) for label, slot in members if type(slot) is MemberDescriptorType
            ]
        is_class, is_module = issubclass(kind, type), issubclass(kind, ModuleType)
        home = namespace.get("__name__") if is_module else namespace.get("__module__") if is_class else kind.__module__
        if str(home).partition(".")[0] in _NOT_WATCHED or (is_class and home != module_name):
            del self._names[id(value)]  # a class is watched by its own module
            return []
        self._namespaces.append((namespace, namespace.copy(), kind))
        inner = [] if is_module else list(namespace.items())
        for _, part in inner[:] if is_a_collection(kind) else ():
            if issubclass(type(part), _PLAIN) and id(part) not in self._names:  # code knows it by its holder's names
                self._names[id(part)] = names
                self._visited.append(part)
                inner += self._take(name, part, names, module_name)
        return [(label, part) for label, part in inner if self._names.get(id(part)) is not names]

    def _take_slot(self, name: str, slot: Any, owner: Any) -> tuple[str, Any]:
        self._slots.append((name, slot, owner, held := _contents(slot, owner)))
        return name, held

    def look_if_due(self) -> None:
        started = perf_counter()
        if started > self._next_look:
            self.look()
            self._next_look = started + (perf_counter() - started) * _TIME_SHARE

    def _note_direction(self, name: str, was: object, now: object) -> None:
        has_risen = type(was) is int and type(now) is int and now > was
        self._rises[name] = self._rises.get(name, 0) + 1 if has_risen else -math.inf

    @property
    def counters(self) -> list[str]:
        """Numbers that only ever went up, so that no test can rely on their value."""
        return [name for name, rises in self._rises.items() if rises >= _RISES_OF_A_COUNTER]

    def may_have_changed(self, namespace: dict[str, Any], name: str) -> bool:
        """Whether this very global may be what has changed under its name."""
        if id(namespace) not in self._modules or (id(namespace), name) in self._assigned:
            return True
        return name in self._altered and not issubclass(type(namespace.get(name)), ModuleType)

    def has_changed_inside(self) -> bool:
        self._compare(self._namespaces)
        return bool(self.changed or self.rebound)

    def look(self, in_passing: bool = False) -> None:
        """`in_passing`: a test class may have a setting overridden just now, so what a proxy shows is judged later."""
        self._compare([*self._namespaces, (_process_state(), self._process, dict)], in_passing)

    def _compare(self, namespaces: list[Namespace], in_passing: bool = False) -> None:
        for now, before, kind in namespaces:
            if not _is_same(now, before):
                after = now.copy()
                names = [n for n in after.keys() | before.keys() if after.get(n, _ABSENT) is not before.get(n, _ABSENT)]
                if in_passing and is_a_proxy(kind):
                    self.filled.update(map(str, names))
                    continue
                for name in names:
                    self._note_difference(name, before, after, kind)
                    self._assigned.add((id(now), name))
                before.clear()
                before.update(after)
        for name, slot, owner, held in self._slots:
            if _contents(slot, owner) is not held:
                self._note_change(name, type(owner))
        same = []
        for entry in self._containers:
            if _is_same(entry[1], entry[0]):
                same.append(entry)
            else:
                self.changed.add(tuple(entry[2]))
                self._altered.update(entry[2])
        self._containers = same

    def _note_change(self, name: str, kind: type) -> None:
        self.rebound.add(name) if is_a_librarys_own(kind, name) else self.changed.add((name,))

    def _note_difference(self, key: Any, before: dict[Any, Any], after: dict[Any, Any], kind: type) -> None:
        name, was, value = str(key), before.get(key, _ABSENT), after.get(key, _ABSENT)
        is_process = before is self._process
        if type(was) is _LAZY_IMPORT:
            self.changed.update([] if _resolves_to(before, key, value) else [(f"the import of {name}",)])
        elif value is _ABSENT and (is_a_proxy(kind) or has_a_descriptor(kind, name)):
            pass  # only a copy is lost
        elif (was is _ABSENT and not (is_process or _hides_a_default(kind, name, value))) or (
            was is None and _is_private_to_python(before, name)
        ):  # a new attribute is nearly always a lazy one, or an import, and changes no answer
            if type(value) is not ModuleType:
                self.filled.update([name, *makers(kind, name)])
        elif not (name.startswith("__") or _is_same(value, was)):
            self._note_change(name, kind)
            if was is _ABSENT or type(was) in _SETTINGS or is_process:
                self.settings.add(name)
                self._note_direction(name, was, value)


def _contents(slot: Any, owner: Any) -> Any:
    try:
        return slot.__get__(owner)
    except (ValueError, AttributeError):
        return _ABSENT


def _resolves_to(namespace: dict[Any, Any], name: Any, value: object) -> bool:
    """A lazy import that is first used while its source is patched keeps the stand-in."""
    try:
        return namespace[name].resolve() is value
    except Exception:  # the module's own, from importing it
        return False


def _is_private_to_python(namespace: dict[Any, Any], name: Any) -> bool:
    """Such a global of the standard library is filled in on first use, by whichever test comes first."""
    home = str(namespace.get("__name__")).partition(".")[0]
    return str(name).startswith("_") and home in getattr(sys, "stdlib_module_names", ())


def _hides_a_default(kind: type, name: str, value: object) -> bool:
    default = inherited(kind, name)
    return type(default) in _SETTINGS and not _is_same(default, value)


def _is_same(one: Any, other: Any) -> bool:
    try:
        return one is other or (one == other) is True
    except Exception:  # an array, say, that has been replaced
        return False


def _process_state() -> dict[str, Any]:
    state: dict[str, Any] = {f"${name!r}": value for name, value in getattr(os.environ, "_data", {}).items()}
    state = {name: value for name, value in state.items() if "PYTEST_" not in name}
    state["sys.path"] = list(sys.path)
    try:
        state["the working folder"] = os.getcwd()
    except OSError:
        state["the working folder"] = None
    if decimal := sys.modules.get("decimal"):
        context = decimal.getcontext()
        if (context.prec, context.rounding) != (28, "ROUND_HALF_EVEN"):
            state["the decimal context"] = (context.prec, context.rounding)
    return state
