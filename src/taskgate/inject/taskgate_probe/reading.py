"""The tokens of an expression, the names that it mentions, and whether evaluating it may act on anything."""

from __future__ import annotations

import ast
import re
from typing import Any

from .nodes import ACTS, Mentions

OWN_MODULE = "__module__"  # as a value: the statement can reach its own module's globals by computed names
ANY_MODULE = "<any>"  # the same, for the module of some object or caller
HAS_LAZY_IMPORTS = "<lazy>"  # among a file's words
_WORD = re.compile(r"[^\W\d]\w*")
_DOTTED = re.compile(r"\.*[^\W\d]\w*(?:[.:/]\w+)*")
_GIVE_A_MODULE = (
    *("builtins.__import__", "importlib.__import__", "inspect.getmodule"),
    *("sys.modules", "sys.modules.get", "sys.modules.values", "sys.modules.items"),
)
# Callables of Python and pytest that only make a value, by their full names.
_ONLY_MAKE_A_VALUE = re.compile(
    r"(builtins\.(frozenset|frozendict|sentinel|set|dict|list|tuple|str|int|float|bool|bytes|object|len|range"
    r"|sorted|min|max|property|staticmethod|classmethod|isinstance|hasattr|chr|ord|zip|enumerate)"
    r"|(typing|typing_extensions|dataclasses)\.\w+"
    r"|functools\.(lru_cache|cache|cached_property|partial|total_ordering)|contextlib\.(async)?contextmanager"
    r"|re\.(compile|escape)|abc\.abstractmethod|enum\.(auto|unique)|collections\.\w+|decimal\.Decimal|pathlib\.Path"
    r"|datetime\.(date|timedelta)|logging\.getLogger|os\.path\.\w+|pytest\.(param|mark\..*)|\w+\.(getter|setter|deleter))"
)


def chain_of(node: Any) -> list[str]:
    """`a.b.c` as its parts. The first is empty where it does not start with a name."""
    if isinstance(node, ast.Attribute):
        return [*chain_of(node.value), node.attr]
    return [node.id if isinstance(node, ast.Name) else ""]


def _asked_for_its_name(node: Any) -> object:
    """The `x` of `x["__name__"]` or `x.get("__name__")`. A logger or a named tuple wants no more of a module."""
    holder: object
    if type(node) is ast.Subscript and type(node.ctx) is ast.Load:
        holder, key = node.value, node.slice
    elif type(node) is ast.Call and node.args and getattr(node.func, "attr", "") == "get":
        holder, key = getattr(node.func, "value", None), node.args[0]
    else:
        return None
    return holder if type(key) is ast.Constant and key.value == "__name__" else None


class FileNames:
    def __init__(self) -> None:
        self.origins: dict[str, str] = {}  # from an imported name to the dotted name behind it
        self.defined: set[str] = set()
        self.lazy: set[str] = set()  # names whose first use loads a module, and the list that may make them so
        self.imports: set[str] = set()
        self.strings: set[str] = set()
        self.words: set[str] = set()


class Reading:
    """One pass over some expressions."""

    def __init__(self, file: FileNames, local: frozenset[str]) -> None:
        self.file, self.local = file, local
        self.tokens: list[object] = []
        self.globals: set[str] = set()
        self.lookups: set[str] = set()
        self.attributes: set[str] = set()
        self.values: set[str] = set()
        self.binds: set[str] = set()
        self.flags = 0
        self._asked_its_name: set[object] = set()

    def mentions(self) -> Mentions:
        parts = (self.globals, self.lookups, self.attributes, self.values)
        self.file.words.update(*parts)
        return Mentions(*map(tuple, parts))

    def read(self, node: Any, is_value: bool = True) -> None:
        kind, add = type(node), self.tokens.append
        if kind is list:
            add(len(node))
            for item in node:
                self.read(item)
        elif kind is ast.Name:
            add(node.id)
            self._name(node, is_value)
        elif kind is ast.Attribute:
            add("." + node.attr)
            self._attribute(node, is_value)
        elif kind is ast.Constant:
            add((node.value,))
            if type(node.value) is str:
                self._string(node.value)
        elif hasattr(kind, "_fields"):
            add(kind.__name__)
            if kind is ast.Call:
                self.note_call(node.func)
            elif kind is ast.Subscript and type(node.ctx) is not ast.Load:
                self.flags |= ACTS
            self.values.update([ANY_MODULE] if self._picks_a_module(node) else [])
            self._asked_its_name.add(_asked_for_its_name(node))
            for field in node._fields:
                self.read(getattr(node, field, None), field != "func")
        else:
            add(node)

    def _name(self, node: ast.Name, is_value: bool) -> None:
        if type(node.ctx) is not ast.Load:
            self.binds.add(node.id)
        if node.id not in self.local:
            self.globals.add(node.id)
            self.flags |= ACTS if node.id in self.file.lazy else 0
        if is_value and (node.id not in self.local or node.id in self.file.origins):
            self.values.update((node.id, self.file.origins.get(node.id, node.id).rpartition(".")[2]))
        if node.id in ("globals", "eval", "exec", "locals", "__name__"):
            self.values.update([OWN_MODULE] if node.id != "__name__" or "modules" in self.attributes else [])

    def _attribute(self, node: ast.Attribute, is_value: bool) -> None:
        self.attributes.add(node.attr)
        if type(node.ctx) is not ast.Load:
            self.flags |= ACTS
        first = chain_of(node)[0]
        if first in self.file.origins or ("*" in self.file.origins and first and first not in self.local):
            self.lookups.add(node.attr)
        if is_value:
            self.values.add(node.attr)
        is_namespace = node.attr in ("f_globals", "__globals__") and node not in self._asked_its_name
        if is_namespace or {"modules", "__module__"} <= self.attributes:
            self.values.add(ANY_MODULE)
        self.read(node.value, is_value=node.attr.startswith("__"))

    def _picks_a_module(self, node: Any) -> bool:
        """Whether it gives a loaded module that the source does not name."""
        if type(node) is ast.Subscript and type(node.ctx) is ast.Load:
            way, keys = node.value, [node.slice]
        elif type(node) is ast.Call:
            way, keys = node.func, node.args[:1]
        else:
            return False
        is_named = any(type(key) is ast.Constant or chain_of(key) == ["__name__"] for key in keys)
        return self._full_name(way) in _GIVE_A_MODULE and not is_named

    def _full_name(self, node: Any) -> str:
        first, *rest = chain_of(node)
        origin = self.file.origins.get(first) or (first if rest or first in self.file.defined else f"builtins.{first}")
        return ".".join([origin, *rest])

    def note_call(self, function: Any) -> None:
        is_on_a_constant = isinstance(getattr(function, "value", None), ast.Constant)
        if not (is_on_a_constant or _ONLY_MAKE_A_VALUE.fullmatch(self._full_name(function))):
            self.flags |= ACTS

    def read_decorators(self, definition: Any) -> None:
        self.read(definition.decorator_list)
        for decorator in definition.decorator_list:
            self.note_call(decorator.func if isinstance(decorator, ast.Call) else decorator)

    def _string(self, text: str) -> None:
        if _DOTTED.fullmatch(text):
            words = _WORD.findall(text.removesuffix(".py"))
            self.values.update(words[-1:] if len(words) > 1 else ())
            self.file.strings.add(text)
        else:  # code, a type or a template, rather than prose
            words = _WORD.findall(text) if len(text) < 4000 and re.search(r"[({=\[|]|\w\.\w", text) else []
        self.lookups.update(words)
        self.attributes.update(words)

    def note_import(self, node: ast.Import | ast.ImportFrom) -> str:
        """Of one name. Returns the dotted name."""
        (alias,) = node.names
        dotted = alias.name
        if isinstance(node, ast.ImportFrom):
            dotted = "." * node.level + ".".join(filter(None, (node.module, alias.name)))
        self.lookups.update(filter(None, dotted.split(".")))
        self.file.imports.add(dotted)
        self.binds.add(alias.asname or alias.name.partition(".")[0])
        self.flags |= ACTS if self.binds & self.file.lazy else 0
        return dotted
