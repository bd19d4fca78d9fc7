"""Rules of the layout that import-linter cannot check."""

import ast
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src/taskgate"


def nodes(kind):
    for path in SOURCE.rglob("*.py"):
        found = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kind))
        yield from ((path.relative_to(SOURCE), node) for node in found)


def test_no_class_name_is_used_twice():
    names = Counter(node.name for _, node in nodes(ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []


def test_git_commands_are_spelt_only_in_repo():
    def runs_git(node):
        is_on_repo = ast.unparse(node.value).endswith(("repo", "public", "home"))
        return is_on_repo and node.attr in ("git", "raw", "fields", "ask", "porcelain")

    places = [(path, node.lineno) for path, node in nodes(ast.Attribute) if runs_git(node)]
    assert places
    assert [f"{path}:{line}" for path, line in places if path.parts[0] != "repo"] == []
