"""Hollow Python modules."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator

from taskgate.project.sides import Side
from taskgate.repo.search import files_with

_INTERFACE = re.compile(r"\b(Protocol|ABC|ABCMeta|abstract\w*|overload|Interface)\b")
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")
_DOCSTRING = re.compile(r'""".*?"""|\'\'\'.*?\'\'\'', re.DOTALL)
_SURELY_WORK = re.compile(r"(?m)^[ \t]+(?:return (?!None|NotImplemented)|assert |for |yield |self\.\w+ = )")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def why_hollow(side: Side, path: str, text: str) -> str | None:
    if ">>> " in text or _SURELY_WORK.search(_DOCSTRING.sub("", text)):  # far quicker than parsing
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None  # for the tests to report
    if not all(map(_is_scaffolding, body)) or _serves_others(side, path, body):
        return None
    if any(isinstance(node, _Function | ast.ClassDef) for node in body):
        return "holds only definitions with nothing in them"
    return "holds only imports" if any(_imported(body)) else "holds no code"


def _is_scaffolding(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
        case ast.Import(names) | ast.ImportFrom(names=names):
            return not any(alias.name in ("*", alias.asname) for alias in names)  # these forms say "re-exported"
        case ast.Raise():
            return _is_not_implemented(node)
        case ast.If(
            ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING") | ast.Compare(ast.Name("__name__"))
        ):
            return all(map(_is_scaffolding, node.body + node.orelse))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return all(map(_is_scaffolding, node.body)) and not _means_something(node)
    return False


def _is_not_implemented(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) and bool(node.exc and ast.unparse(node.exc).startswith("NotImplemented"))


def _means_something(node: _Function | ast.ClassDef) -> bool:
    """A decorator or a base class can give an empty body a job: a command group, an exception, a protocol."""
    marks = [*node.decorator_list, *([*node.bases, *node.keywords] if isinstance(node, ast.ClassDef) else [])]
    names = [name for name in map(ast.unparse, marks) if name not in (*_PLAIN_DECORATORS, "object")]
    if any(map(_INTERFACE.search, names)):
        return True
    return bool(names) and not any(map(_is_not_implemented, ast.walk(node)))


def _imported(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.asname or alias.name for alias in node.names)


def _serves_others(side: Side, path: str, body: list[ast.stmt]) -> bool:
    """Another module takes one of its imports from it, or extends one of its classes."""
    name, uses = posixpath.basename(path).removesuffix(".py"), []
    if classes := "|".join(node.name for node in body if isinstance(node, ast.ClassDef)):
        uses.append(rf"class \w+\([^)]*\b(?:{classes})\b")
    if names := "|".join(map(re.escape, _imported(body))):
        uses.append(rf"\b{re.escape(name)}(?:\.| import (?:\([^)]*?|.*?))\b(?:{names})\b")
    if not uses:
        return False
    others = set(files_with(side.session.repo, side.tree.id, [name], ["*.py"], whole=True)) - {path}
    return any(re.search("|".join(uses), side.text(other)) for other in others)
