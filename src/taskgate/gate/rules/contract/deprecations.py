"""Finding the old tests of a deprecated use that the change does away with."""

import ast
from collections import Counter
from collections.abc import Iterable

from taskgate.gate.rules.contract.edited import parse_python
from taskgate.project.sides import Change, Side

_CATEGORIES = ("DeprecationWarning", "PendingDeprecationWarning", "FutureWarning")
DEPRECATED_USE = "taskgate: a deprecated use"
_RAISE = f"(_ for _ in ()).throw(SystemError({DEPRECATED_USE!r}))"  # as an expression, to stand in for a call


def raising_at_dropped_warnings(change: Change, sources: Iterable[str]) -> Side:
    """The base, with an error in place of each deprecation warning that the head no longer has."""
    modules = [path for path in sources if path.endswith(".py")]
    before, after = (
        {path: tree for path in modules if (tree := parse_python(side.text(path)))}
        for side in (change.base, change.head)
    )
    had, has = (
        Counter(ast.dump(call) for tree in trees.values() for call in _warnings(tree)) for trees in (before, after)
    )
    dropped, texts = had - has, {}
    for path, tree in before.items():
        for call in (call for call in _warnings(tree) if ast.dump(call) in dropped):
            call.func = ast.parse(_RAISE, mode="eval").body
            texts[path] = ast.unparse(tree)
    return change.base.with_texts(texts)


def _warnings(tree: ast.Module) -> list[ast.Call]:
    def is_category(value: ast.expr) -> bool:
        return isinstance(value, ast.Name) and value.id in _CATEGORIES

    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if any(map(is_category, (*call.args, *(each.value for each in call.keywords))))]
