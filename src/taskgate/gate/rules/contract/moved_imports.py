"""Making a test import a name that moved from where the test's other version imports it."""

import ast
import copy
import re
from collections.abc import Collection, Mapping

from taskgate.gate.rules.contract.edited import parse_python

Moved = Mapping[str, Collection[str]]  # by name: what its new module, or a package around that, is called
# The groups are what stands before the braces, in them, and after them.
_JS_IMPORT = re.compile(
    r"""((?:import|const|let|var)\s*\{)([^{}]*)(\}\s*(?:from\s*["'][^"'\n]+["']|=\s*require\(["'][^"'\n]+["']\)))"""
)


def with_imports_of(other: str, source: str, path: str, moved: Moved) -> str:
    """An import from anywhere but the name's new home may be of a stand-in, and is not followed. Lines stay put."""
    return (_python if path.endswith(".py") else _javascript)(other, source, moved) if moved else source


def _python(other: str, source: str, moved: Moved) -> str:
    imports = ((alias.name, node) for node in _from_imports(other) for alias in node.names)
    homes = {name: node for name, node in imports if (node.module or "").rpartition(".")[2] in moved.get(name, ())}
    lines = source.encode(errors="surrogateescape").split(b"\n")  # columns count bytes
    for node in sorted(_from_imports(source), key=lambda node: (node.lineno, node.col_offset), reverse=True):
        if any(alias.name in homes for alias in node.names):
            parts = [copy.replace(homes.get(a.name, node), names=[a], is_lazy=node.is_lazy) for a in node.names]
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            statements = "; ".join(map(ast.unparse, parts)).encode()
            line = lines[first][: node.col_offset] + statements + lines[last][node.end_col_offset :]
            lines[first : last + 1] = [line, *[b""] * (last - first)]
    return b"\n".join(lines).decode(errors="surrogateescape")


def _from_imports(source: str) -> list[ast.ImportFrom]:
    tree = parse_python(source)
    return [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)] if tree else []


def _javascript(other: str, source: str, moved: Moved) -> str:
    imports = ((name, found) for found in _JS_IMPORT.finditer(other) for name, _ in _specifiers(found))
    homes = {name: found for name, found in imports if _module(found) in moved.get(name, ())}

    def rewritten(found: re.Match[str]) -> str:
        specifiers = _specifiers(found)
        if not any(name in homes for name, _ in specifiers):
            return found[0]
        parts = (f"{(home := homes.get(name, found))[1]} {text} {home[3]}" for name, text in specifiers)
        return " ".join("; ".join(parts).split()) + "\n" * found[0].count("\n")

    return _JS_IMPORT.sub(rewritten, source)


def _module(found: re.Match[str]) -> str:
    return re.split("[\"']", found[3])[1].rpartition("/")[2].partition(".")[0]


def _specifiers(found: re.Match[str]) -> list[tuple[str, str]]:
    """Each imported name, with its whole text, such as `a as b`."""
    listed = re.sub(r"//.*|/\*[\s\S]*?\*/", "", found[2]).split(",")
    return [(name[0], text.strip()) for text in listed if (name := re.search(r"[\w$]+", text))]
