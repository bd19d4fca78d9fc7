"""Test files that other tests import or read, as for a helper or a base class."""

import ast
import posixpath
import re
from collections.abc import Iterator

from taskgate.core.paths import SOURCE_SUFFIXES, is_test_path
from taskgate.gate.rules.contract.edited import parse_python
from taskgate.project.sides import Side
from taskgate.repo.search import files_with
from taskgate.runners.js.settings import SUFFIXES
lazy from taskgate.runners.js.syntax import Source, descendants


def with_their_users(base: Side, tests: set[str]) -> set[str]:
    """These test files, and the test-side files that may use them."""
    found, level, globs = set(tests), set(tests), [f"*{suffix}" for suffix in SOURCE_SUFFIXES]
    while stems := {posixpath.splitext(posixpath.basename(path))[0] for path in level}:
        spelling = set(files_with(base.session.repo, base.tree.id, stems, globs, whole=True)) - found
        level = {path for path in spelling if is_test_path(path) and _may_name(path, base.text(path), stems)}
        found |= level
    return found


def _may_name(path: str, text: str, stems: set[str]) -> bool:
    """In an import, or in a string that is a path or a dotted name. With no parser, any mention counts."""
    if path.endswith(".py") and (tree := parse_python(text)):
        names = list(_python_names(tree))
    elif path.endswith(SUFFIXES) and (source := Source(path, text.encode())).is_understood:
        names = [(node.text or b"").decode() for node in descendants(source.root) if node.type == "string_fragment"]
    else:
        return True
    dotted = [re.sub(r"[/\\:]", ".", f".{name}.") for name in names]
    return any(f".{stem}." in name for name in dotted for stem in stems)


def _python_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)) | ast.Constant(value=str(name)):
                yield name
            case ast.Attribute(attr=name):  # of its package, once anything has imported it
                yield name
