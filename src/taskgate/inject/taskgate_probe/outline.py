"""A Python file as a tree of statements, each with a key, its lines and the names that it mentions.

This runs in the project's interpreter, which alone is sure to know the project's syntax.
"""

from __future__ import annotations

import ast
import marshal
import sys
import warnings
from hashlib import blake2b
from typing import Any

from .nodes import ACTS, INERT, TRIED, Node
from .reading import HAS_LAZY_IMPORTS, FileNames, Reading, chain_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody")
_LAZY_MODULES = "__lazy_modules__"  # from Python 3.15, imports of what it lists wait for their first use
_ONLY_BIND = ("Assign", "AnnAssign", "TypeAlias", "Import", "ImportFrom", "If", "Try", "Pass", "Expr")


def _hash(*parts: object) -> int:
    return int.from_bytes(blake2b(ascii(parts).encode(), digest_size=7).digest(), "big")


class _Outliner:
    def __init__(self, tree: ast.Module) -> None:
        self.file, self.tries = FileNames(), 0
        self._find_names(tree.body)
        if _LAZY_MODULES in _scope(tree.body)[0]:
            self.file.lazy.update(self.file.origins, [_LAZY_MODULES])
        self.file.words.update([HAS_LAZY_IMPORTS] if self.file.lazy else [])

    def _find_names(self, body: list[Any]) -> None:
        for node in body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                source = "." * node.level + (node.module or "") + "." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    named = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.file.origins[alias.asname or named] = source + named
                    self.file.lazy.update([alias.asname or named] if getattr(node, "is_lazy", 0) else [])
            elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                self.file.defined.add(node.name)
            for field in (*_BLOCKS, "handlers", "cases"):
                self._find_names(getattr(node, field, []))

    def block(self, body: list[Any], parent: int, local: frozenset[str] | None) -> tuple[Any, ...]:
        """`local` is None outside functions."""
        statements = [part for statement in body for part in _one_name_each(statement)]
        return tuple(tuple(self.node(statement, parent, local)) for statement in statements)

    def node(self, statement: Any, parent: int, local: frozenset[str] | None) -> Node:
        if isinstance(statement, _FUNCTIONS):
            return self.function(statement, parent, local)
        if isinstance(statement, ast.ClassDef) and local is None:
            return self.class_(statement, parent)
        reading, blocks, kind, name = Reading(self.file, local or frozenset()), [], "statement", ""
        reading.tokens.append(type(statement).__name__)
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            kind, name = "import", reading.note_import(statement)
        for field in statement._fields:
            value: Any = getattr(statement, field, None)
            if field in _BLOCKS and not isinstance(statement, ast.ClassDef):  # a local class is taken whole
                blocks.append([] if field == "body" and local is None and self._never_runs(statement) else value)
            elif field in ("handlers", "cases"):
                reading.read([[getattr(arm, name) for name in arm._fields if name != "body"] for arm in value])
                blocks += [arm.body for arm in value]
            else:
                reading.read(value)
        key, flags = _hash(parent, reading.tokens), reading.flags
        if _is_inert(statement, local is not None):
            flags = INERT
        elif type(statement).__name__ not in _ONLY_BIND and reading.binds != {"__all__"}:
            flags |= ACTS
        flags |= TRIED if self.tries and local is None else 0
        self.tries += hasattr(statement, "handlers")
        inner = tuple(self.block(block, _hash(key, index), local) for index, block in enumerate(blocks))
        self.tries -= hasattr(statement, "handlers")
        return _made(Node(key, kind, name, _first_line(statement), statement.end_lineno, flags, blocks=inner), reading)

    def _never_runs(self, statement: Any) -> bool:
        """In an imported module. One that is run as a script counts as read whole."""
        if not isinstance(statement, ast.If):
            return False
        first, *rest = chain_of(statement.test)
        is_main = ast.unparse(statement.test) == "__name__ == '__main__'"
        self.file.words.update(["__main__"] if is_main else [])
        return is_main or ".".join([self.file.origins.get(first, first), *rest]) == "typing.TYPE_CHECKING"

    def function(self, statement: Any, parent: int, outer: frozenset[str] | None) -> Node:
        header, annotations = Reading(self.file, outer or frozenset()), Reading(self.file, outer or frozenset())
        arguments, (doc, body) = statement.args, _split_docstring(statement.body)
        kinds = (arguments.posonlyargs, arguments.args, [arguments.vararg], arguments.kwonlyargs, [arguments.kwarg])
        parameters = [parameter for kind in kinds for parameter in kind if parameter]
        bound, is_generator = _scope(statement.body)
        bound |= {parameter.arg for parameter in parameters}
        header.read_decorators(statement)
        header.flags |= ACTS if statement.name in ("__init_subclass__", "__set_name__") else 0  # for later classes
        header.read([arguments.defaults, arguments.kw_defaults, getattr(statement, "type_params", None)])
        annotations.read([statement.returns, *(parameter.annotation for parameter in parameters)])
        signature = [[parameter and parameter.arg for parameter in kind] for kind in kinds]
        heads = (
            _hash(header.tokens, signature, type(statement).__name__, is_generator),
            _hash(doc, annotations.tokens),
        )
        # A nested function's header is an ordinary statement of the function around it.
        key = _hash(parent, "def", statement.name, () if outer is None else (heads, sorted(bound)))
        blocks = (self.block(body, key, frozenset(bound) | (outer or frozenset())),)
        header.binds, annotated = {statement.name}, annotations.mentions()
        node = Node(
            key, "def", statement.name, _first_line(statement), statement.end_lineno, header.flags, blocks=blocks
        )
        words = (*annotated.globals, *(f".{word}" for word in annotated.lookups))
        return _made(node._replace(heads=heads, local=tuple(bound), annotated=words), header)

    def class_(self, statement: ast.ClassDef, parent: int) -> Node:
        reading = Reading(self.file, frozenset())
        reading.read_decorators(statement)
        reading.read([statement.bases, statement.keywords, getattr(statement, "type_params", None)])
        reading.binds = {statement.name}
        doc, body = _split_docstring(statement.body)
        key, first = _hash(parent, "class", statement.name), _first_line(statement)
        flags, blocks = reading.flags | (ACTS if statement.keywords else 0), (self.block(body, key, None),)
        bases = [chain_of(base.value if isinstance(base, ast.Subscript) else base)[-1] for base in statement.bases]
        node = Node(key, "class", statement.name, first, statement.end_lineno or first, flags, blocks=blocks)
        return _made(node._replace(heads=(_hash(reading.tokens), _hash(doc)), annotated=tuple(bases)), reading)


def _made(node: Node, reading: Reading) -> Node:
    return node._replace(mentioned=tuple(reading.mentions()), binds=tuple(reading.binds))


def _scope(body: list[Any]) -> tuple[set[str], bool]:
    """A function's local names, and whether it is a generator."""
    bound, declared, is_generator, waiting = set(), set(), False, list(body)
    for node in waiting:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            bound.add(node.name)
        elif isinstance(node, ast.Name):
            bound.update([] if isinstance(node.ctx, ast.Load) else [node.id])
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            declared.update(node.names)
        elif not isinstance(node, ast.Lambda):
            bound.update(filter(None, [getattr(node, "name", None), getattr(node, "rest", None)]))  # `except`, `case`
            is_generator |= isinstance(node, (ast.Yield, ast.YieldFrom))
            is_comprehension = isinstance(node, ast.comprehension)  # its target is not the function's
            waiting += [node.iter, *node.ifs] if is_comprehension else ast.iter_child_nodes(node)
    return bound - declared, is_generator


def _one_name_each(statement: Any) -> list[Any]:
    if not isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [statement]
    others = {field: getattr(statement, field) for field in statement._fields if field != "names"}
    return [ast.copy_location(type(statement)(names=[alias], **others), statement) for alias in statement.names]


def _first_line(statement: Any) -> int:
    return int(min(part.lineno for part in (statement, *getattr(statement, "decorator_list", ()))))


def _is_inert(statement: ast.stmt, in_function: bool) -> bool:
    if isinstance(statement, ast.AnnAssign):
        return in_function and statement.value is None
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, (ast.Global, ast.Nonlocal, ast.Pass))


def _split_docstring(body: list[ast.stmt]) -> tuple[object, list[ast.stmt]]:
    first = body[0] if body else None
    if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant) and isinstance(first.value.value, str):
        return first.value.value, body[1:]
    return None, body


def outline(source: bytes) -> tuple[Any, Any] | None:
    """The summary and the module's node, as plain tuples. None if this is not Python that would run."""
    try:
        with warnings.catch_warnings(record=True) as warned:  # a project may have made them errors
            warnings.simplefilter("always")
            tree = ast.parse(source)
            compile(tree, "", "exec", dont_inherit=True)
        outliner = _Outliner(tree)
        doc, body = _split_docstring(tree.body)
        module = Node(
            0, "module", "", 0, 0, 0, heads=(0, _hash(doc, len(warned))), blocks=(outliner.block(body, 0, None),)
        )
    except (SyntaxError, ValueError, RecursionError):
        return None
    file = outliner.file
    summary = (f" {' '.join(file.words)} ", tuple(file.imports), tuple(file.strings))
    return summary, tuple(module)


def main() -> None:
    sys.setrecursionlimit(3000)
    sources = marshal.loads(sys.stdin.buffer.read())
    sys.stdout.buffer.write(marshal.dumps([outline(source) for source in sources], 4))
