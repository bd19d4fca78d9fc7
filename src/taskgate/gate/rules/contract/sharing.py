"""Test files that other tests import or read, as for a helper or a base class, where no trace tells."""

import ast
import posixpath
import re
from collections.abc import Iterator

from taskgate.core.paths import SOURCE_SUFFIXES, is_test_module, is_test_path
from taskgate.gate.rules.contract.edited import parse_python
from taskgate.project.sides import Side
from taskgate.repo.search import files_with


def with_their_users(base: Side, tests: set[str]) -> set[str]:
    """These test files, and the sources that may name them. Only the users of a test file are followed further."""
    found, level, globs = set(tests), set(tests), [f"*{suffix}" for suffix in SOURCE_SUFFIXES]
    while stems := {posixpath.splitext(posixpath.basename(path))[0] for path in level}:
        spelling = set(files_with(base.session.repo, base.tree.id, stems, globs, whole=True)) - found
        users = {path for path in spelling if _may_name(path, base.text(path), stems)}
        found, level = found | users, set(filter(is_test_module, users))
    return found


def _may_name(path: str, text: str, stems: set[str]) -> bool:
    """In an import, or in a string that is a path or a dotted name. With no parser, any mention in a test counts."""
    if not (path.endswith(".py") and (tree := parse_python(text))):
        return is_test_path(path)
    dotted = [re.sub(r"[/\\:]", ".", f".{name}.") for name in _python_names(tree)]
    return any(f".{stem}." in name for name in dotted for stem in stems)


def _python_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)) | ast.Constant(value=str(name)):
                yield name
            case ast.Attribute(attr=name):  # of its package, once anything has imported it
                yield name
