"""Which functions must be called for an edit of a JavaScript or TypeScript file to be noticed."""

from collections import defaultdict
from collections.abc import Callable
from itertools import takewhile

from tree_sitter import Node

from taskgate.runners.inputs import Span
from taskgate.runners.js.bindings import declared_name, users
from taskgate.runners.js.syntax import FUNCTIONS, HOISTED, Source, measured_span


def edited_functions(
    path: str,
    old: bytes,
    new: bytes,
    keeps_names_private: bool = True,
    span_of: Callable[[Node], Span | None] = measured_span,
) -> list[Span] | None:
    """Their bodies, by their lines in `old`. None if loading the module may be enough."""
    if path.endswith((".vue", ".svelte")) or any(word in text for word in HOISTED for text in (old, new)):
        return None
    before, after = Source(path, old), Source(path, new)
    if not (before.is_understood and after.is_understood):
        return None
    if before.is_typescript and _imports_in_use(before) != _imports_in_use(after):
        return None
    try:
        return _Edit(before, after, span_of).spans(keeps_names_private)
    except RecursionError:
        return None


def is_in_one_function(path: str, old: bytes, new: bytes) -> bool:
    """However short, and also if it lies in another, as the methods that a factory makes do."""

    def extent(node: Node) -> Span | None:
        return node.byte_range if node.type in FUNCTIONS else None

    return len(edited_functions(path, old, new, keeps_names_private=False, span_of=extent) or ()) == 1


def _imports_in_use(source: Source) -> set[bytes | None]:
    """TypeScript drops an import whose names serve only as types. So an edit in a function can make a module load."""
    imported, used = set[bytes | None](), set[bytes | None]()
    for statement in source.code(source.root):
        (imported if statement.type == "import_statement" else used).update(n.text for n in source.names(statement))
    return imported & used


class _Edit:
    def __init__(self, before: Source, after: Source, span_of: Callable[[Node], Span | None]) -> None:
        self.before, self.after, self.span_of = before, after, span_of

    def spans(self, keeps_names_private: bool) -> list[Span] | None:
        old, new = self.before.code(self.before.root), self.after.code(self.after.root)
        if _directives(old) != _directives(new):
            return None
        was, now = _declarations(old), _declarations(new)
        names = {name for name in {*was, *now} if keeps_names_private and self._in_each(was[name], now[name]) is None}
        edited = self._in_each(*([each for each in side if declared_name(each) not in names] for side in (old, new)))
        reaching = users(self.before, names) if names else []
        return None if edited is None or reaching is None else sorted({*edited, *reaching})

    def _in_each(self, old: list[Node], new: list[Node]) -> list[Span] | None:
        if len(old) != len(new):
            return None
        spans = []
        for one, other in zip(old, new, strict=True):
            if (inner := self._within(one, other)) is None:
                return None
            spans += inner
        return spans

    def _within(self, old: Node, new: Node) -> list[Span] | None:
        """The innermost bodies that hold the differences. None if one lies outside of any."""
        if old.type != new.type:
            return None
        if old.text == new.text:
            return []
        is_alike = old.child_count and self.before.gaps(old) == self.after.gaps(new)
        inner = self._in_each(self.before.code(old), self.after.code(new)) if is_alike else None
        return [span] if inner is None and (span := self.span_of(old)) else inner


def _directives(statements: list[Node]) -> list[bytes | None]:
    """`'use strict'` counts only above every declaration."""
    opening = takewhile(lambda statement: declared_name(statement) is None, statements)
    return [each.text for each in opening if [child.type for child in each.named_children] == ["string"]]


def _declarations(statements: list[Node]) -> dict[bytes, list[Node]]:
    found = defaultdict(list)
    for statement in statements:
        if name := declared_name(statement):
            found[name].append(statement)
    return found
