"""Which functions an edit of a JavaScript or TypeScript file lies in."""

from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from taskgate.runners.inputs import Span

_FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)
_RUN_IN_PLACE = ("_statement", "lexical_declaration", "variable_declaration")
# Vite and Vitest move these out of the function that they stand in.
_HOISTED = (b"import.meta.glob", b"vi.mock", b"vi.unmock", b"vi.hoisted")


def edited_functions(path: str, old: bytes, new: bytes) -> list[Span] | None:
    """The innermost bodies that hold the edits, by their lines in `old`. None if any edit lies outside of one."""
    if path.endswith((".vue", ".svelte")) or any(word in text for word in _HOISTED for text in (old, new)):
        return None
    is_plain_typescript = path.endswith((".ts", ".mts", ".cts"))
    grammar = tree_sitter_typescript.language_typescript if is_plain_typescript else tree_sitter_typescript.language_tsx
    before, after = (Parser(Language(grammar())).parse(text).root_node for text in (old, new))
    if before.has_error or after.has_error:
        return None
    is_typescript = is_plain_typescript or path.endswith(".tsx")
    return None if is_typescript and _imports_in_use(before) != _imports_in_use(after) else _edited(before, after)


def _imports_in_use(program: Node) -> set[bytes | None]:
    """TypeScript drops an import whose names serve only as types. So an edit in a function can make a module load."""
    imported, used = set[bytes | None](), set[bytes | None]()
    for statement in program.named_children:
        pending = [statement]
        for node in pending:
            if node.type in ("identifier", "shorthand_property_identifier"):
                (imported if statement.type == "import_statement" else used).add(node.text)
            pending += [] if node.type in ("type_query", "nested_type_identifier") else node.named_children
    return imported & used


def _edited(old: Node, new: Node) -> list[Span] | None:
    old_bodies, new_bodies = list(_bodies(old)), list(_bodies(new))
    if _around(old, old_bodies) != _around(new, new_bodies):
        return None
    spans = []
    for before, after in zip(old_bodies, new_bodies, strict=True):
        if before.text != after.text:
            inner = _edited(before, after)
            if not (inner or _has_own_line(before)):
                return None
            spans += inner or [(before.start_point[0] + 1, before.end_point[0] + 1)]
    return spans


def _has_own_line(body: Node) -> bool:
    """A line counts for the function in which it starts. Only one that this body starts can show that it was called."""
    return any(
        node.type.endswith(_RUN_IN_PLACE) and node.start_point[0] > previous.end_point[0]
        for previous, node in pairwise(body.children)
    )


def _bodies(outer: Node) -> Iterator[Node]:
    """The outermost ones. A body on one line has no line of its own to show whether it ran."""
    pending = [outer]
    while pending:
        node = pending.pop()
        body = node.child_by_field_name("body") if node.type in _FUNCTIONS else None
        if body and body.type == "statement_block" and body.start_point[0] < body.end_point[0]:
            yield body
        else:
            pending += reversed(node.named_children)


def _around(node: Node, bodies: list[Node]) -> list[bytes]:
    text, start = node.text or b"", node.start_byte
    cuts = [0, *(offset - start for body in bodies for offset in body.byte_range), len(text)]
    return [text[first:last] for first, last in zip(cuts[::2], cuts[1::2], strict=True)]
