"""Finding the state that a function keeps: lazy globals, caches, registries, and changes to the process."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

CACHING = re.compile(r"cache|memo|lazy|once|singleton|reify", re.IGNORECASE)
MUTATING = re.compile(
    r"(append|extend|insert|add|update|set|put|push|pop|remove|discard|clear|sort|reverse|register|unregister|install"
    r"|configure|basicConfig|chdir|seed|simplefilter|filterwarnings|disable|enable|reset|store|__setitem__)"
    r"(left|item|env|default|locale|attr|[_A-Z]\w*)?$|set[a-z]*(limit|timeout|hook)$|unsetenv$|cache_clear$"
)
_ACCESSOR = re.compile("(get|setdefault|globals|type|getLogger|instance|get_instance)$")
_KEYED = ("setdefault", "set", "put", "add", "update", "store", "__setitem__")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


class FunctionScope(NamedTuple):
    bound: frozenset[str]  # its local names
    imported: frozenset[str]
    declared: frozenset[str]  # global or nonlocal
    is_generator: bool
    writes: list[tuple[ast.expr, bool]]  # each target, and whether it is one entry of a container
    aliases: dict[str, list[ast.expr]]  # what each local is assigned
    tests: list[Any]  # conditions, and the bodies of try statements
    returns: list[ast.expr]
    flags_raised: list[ast.expr]  # targets that are set to True


def chain_of(node: Any) -> list[str]:
    """`a.b[0].c()` as a, b, c. The first is empty if the expression does not start with a name."""
    parts = []
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(parts)]


def scan_scope(function: Any) -> FunctionScope:
    arguments = function.args
    named = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg)
    bound, imported, declared = {argument.arg for argument in named if argument}, set(), set()
    stored: list[ast.Name] = []
    scope = FunctionScope(frozenset(), frozenset(), frozenset(), False, [], {}, [], [], [])
    is_generator, pending = False, list(function.body)
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is ast.Name:
            if type(node.ctx) is not ast.Load:
                stored.append(node)
            continue
        if kind is ast.Constant:
            continue
        if kind is ast.Attribute or kind is ast.Subscript:
            if type(node.ctx) is not ast.Load:
                scope.writes.append((node, kind is ast.Subscript))
        elif kind is ast.Call:
            _note_call(node, scope)
        elif kind is ast.Assign:
            _note_assignment(node, scope)
        elif kind is ast.Return and node.value:
            scope.returns.append(node.value)
        elif kind is ast.If or kind is ast.IfExp or kind is ast.While:
            scope.tests.append(node.test)
        elif kind is ast.Try and node.handlers:
            scope.tests.extend(node.body[:2])
        elif kind is ast.Yield or kind is ast.YieldFrom:
            is_generator = True
        elif kind is ast.Global or kind is ast.Nonlocal:
            declared.update(node.names)
        elif kind is ast.alias:
            imported.add(node.asname or node.name.partition(".")[0])
        elif kind is ast.comprehension:  # its variables are its own, and must not hide a global of ours
            pending += (node.iter, *node.ifs)
            continue
        elif isinstance(getattr(node, "name", None), str):
            bound.add(node.name)
        if kind not in _SCOPES:
            pending.extend(ast.iter_child_nodes(node))
    scope.writes.extend((name, False) for name in stored if name.id in declared)
    local = (bound | imported | {name.id for name in stored}) - declared
    return scope._replace(
        bound=frozenset(local), imported=frozenset(imported), declared=frozenset(declared), is_generator=is_generator
    )


def _note_assignment(assignment: ast.Assign, scope: FunctionScope) -> None:
    for target in assignment.targets:
        if isinstance(target, ast.Name):
            scope.aliases.setdefault(target.id, []).extend([assignment.value, *assignment.targets])
        if isinstance(assignment.value, ast.Constant) and assignment.value.value is True:
            scope.flags_raised.append(target)


def _note_call(call: ast.Call, scope: FunctionScope) -> None:
    function = call.func
    if isinstance(function, ast.Attribute) and MUTATING.match(function.attr):
        if function.attr == "__setattr__" and call.args:
            scope.writes.append((call.args[0], True))
        scope.writes.append((function, function.attr in _KEYED))
    elif isinstance(function, ast.Name) and function.id in ("setattr", "delattr") and call.args:
        scope.writes.append((call.args[0], True))


def find_stores(
    function: Any, scope: FunctionScope, outer: frozenset[str], is_cached: bool
) -> Iterator[tuple[Any, ...]]:
    """Each as the fields of a Store, after the function's key."""
    for name in [chain_of(decorator)[-1] for decorator in function.decorator_list] + ["cache"] * is_cached:
        if CACHING.search(name):
            is_property = "property" in name.lower() or name == "reify"
            yield "result", "", function.name, function.body[-1].lineno, True, not is_property
    if not scope.writes:
        return
    arguments = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    defaults = zip(reversed(arguments), reversed(function.args.defaults))
    shared_defaults = {
        name for name, default in defaults if isinstance(default, (ast.Dict, ast.List, ast.Set, ast.Call))
    }
    tested, returned = _words(scope.tests, scope), _words(scope.returns, scope)
    for target, is_keyed in scope.writes:
        if _is_made(target):
            continue
        root, *rest = _resolved(target, scope, arguments)
        if root in scope.declared or root not in scope.bound or root in scope.imported:
            kind = "closure" if root in outer and root not in scope.imported else "global"
            kind = "class" if root == "type" else kind
        elif root in arguments:
            is_class = root in ("cls", "mcs", "mcls", "klass") or rest[:1] == ["__class__"]
            kind = "class" if is_class else "object" if root == "self" else "argument"
            kind = "closure" if root in shared_defaults else kind
        else:
            continue
        attribute = next((part for part in rest if part not in ("__class__", "__dict__")), "")
        names = {attribute} if kind in ("object", "class") and attribute else {root, attribute}
        is_memo = not tested.isdisjoint(names)
        # Most attributes are ordinary state. One that is a cache is handed back, or marks work as done.
        if kind == "object" and not (is_memo and (attribute in returned or target in scope.flags_raised)):
            kind = "attribute"
        if root and not (kind in ("object", "attribute") and function.name == "__init__"):
            yield kind, root, attribute, target.lineno, is_memo, is_keyed


def _resolved(target: ast.expr, scope: FunctionScope, arguments: list[str]) -> list[str]:
    """Through one local alias, as in `cache = self._cache`."""
    chain = chain_of(target)
    for alias in scope.aliases.get(chain[0], ()) if chain[0] not in (*arguments, *scope.declared) else ():
        if chain_of(alias)[0] not in ("", chain[0]) and not _is_made(alias):
            return chain_of(alias) + chain[1:]
    return chain


def _is_made(node: Any) -> bool:
    """Whether the expression leads through a new object, as `nx.Graph().name` does and `TABLE.get(a).name` does not."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        if isinstance(node, ast.Call) and not _ACCESSOR.match(chain_of(node)[-1]):
            return True
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice) and type(node.ctx) is ast.Load:
            return True
        node = node.func if isinstance(node, ast.Call) else node.value
    return False


def _words(expressions: list[Any], scope: FunctionScope) -> set[str]:
    """The names, attributes and strings in them, and in what their locals were assigned."""

    def words(nodes: Any) -> set[str]:
        parts = [part for node in nodes for part in ast.walk(node)]
        found = (getattr(part, field, None) for part in parts for field in ("id", "attr", "value"))
        return {word for word in found if isinstance(word, str) and word}

    direct = words(expressions)
    return direct | words(alias for name in direct for alias in scope.aliases.get(name, ()))
