"""The tree of a JavaScript or TypeScript file, less what no running code can notice: plain comments, and types."""

import re
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from taskgate.runners.inputs import Span

FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)
NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
# Vite and Vitest move these out of the function that they stand in.
HOISTED = (b"import.meta.glob", b"vi.mock", b"vi.unmock", b"vi.hoisted")
_RUN_IN_PLACE = ("_statement", "lexical_declaration", "variable_declaration")
_TYPES = (
    *("type_annotation", "type_predicate_annotation", "asserts_annotation", "type_parameters", "type_arguments"),
    *("type_alias_declaration", "interface_declaration", "function_signature"),
)
# Any other tag may be some compiler's pragma, as `@jsx` is.
_TAGS_FOR_READERS = frozenset(
    b"access alias async author category const constant constructor default defaultValue deprecated desc description "
    b"example extends file function group ignore implements inheritdoc license link memberof method module name note "
    b"override param private prop property protected public readonly remarks return returns see since static summary "
    b"template this throws todo ts-expect-error ts-ignore type typedef typeParam typescript-eslint yields".split()
)


class Source:
    def __init__(self, path: str, text: bytes) -> None:
        is_plain_typescript = path.endswith((".ts", ".mts", ".cts"))
        grammar = (
            tree_sitter_typescript.language_typescript if is_plain_typescript else tree_sitter_typescript.language_tsx
        )
        text = text.replace(b"export type *", b"export /**/ *")  # the grammar lacks this form
        self.text, self.root = text, Parser(Language(grammar())).parse(text).root_node
        self.is_typescript = is_plain_typescript or path.endswith(".tsx")
        # Decorators may be handed the types.
        self._erases_types = self.is_typescript and all(node.type != "decorator" for node in descendants(self.root))

    @property
    def is_understood(self) -> bool:
        """The grammar takes `a < 7, b > -1` for a generic."""
        misread = ("instantiation_expression", *([] if self.is_typescript else ["type_arguments"]))
        return not self.root.has_error and all(node.type not in misread for node in descendants(self.root))

    def code(self, node: Node) -> list[Node]:
        """The children that a compiler keeps, or may act on."""
        return [child for child in node.children if not self._is_dropped(child)]

    def gaps(self, node: Node) -> list[object]:
        """What lies around those children. Outside of literals, only whether a line ends there counts of the layout."""
        is_literal = node.type.startswith(("string", "template", "regex", "jsx"))
        kept = node.children if is_literal else self.code(node)
        cuts = [node.start_byte, *(offset for child in node.children for offset in child.byte_range), node.end_byte]
        between = [self.text[first:last] for first, last in zip(cuts[::2], cuts[1::2], strict=True)]
        breaks = [one.end_point[0] < other.start_point[0] for one, other in pairwise(kept)]
        return [between if is_literal else b"".join(between).split(), breaks]

    def names(self, outer: Node) -> Iterator[Node]:
        """Each place where code spells a variable."""
        pending = [outer]
        for node in pending:
            if node.type in NAMES:
                yield node
            elif node.type not in ("type_query", "nested_type_identifier"):
                pending += self.code(node)

    def _is_dropped(self, node: Node) -> bool:
        return self._is_prose(node) if node.type == "comment" else self._erases_types and _is_type(node)

    def _is_prose(self, comment: Node) -> bool:
        """Not `/* GraphQL */` before some code, `// #if`, `/// <reference>` or `/** @jsx h */`."""
        text, end = comment.text or b"", comment.end_byte
        ends_line = not self.text[end : end + 200].partition(b"\n")[0].strip()
        tags = set(re.findall(rb"(?<!\w)@([\w-]+)", text))
        return ends_line and tags <= _TAGS_FOR_READERS and not re.match(rb"///|/[/*][*\s]*#", text)


def descendants(outer: Node) -> Iterator[Node]:
    pending = [outer]
    for node in pending:
        yield node
        pending += node.named_children


def measured_span(node: Node) -> Span | None:
    """The lines of a function's body, if coverage can show that it was never called.

    A line counts for the function in which it starts, so the body must start one with a statement of its own.
    """
    is_body = node.type == "statement_block" and node.parent is not None and node.parent.type in FUNCTIONS
    has_own_line = is_body and any(
        child.type.endswith(_RUN_IN_PLACE) and child.start_point[0] > previous.end_point[0]
        for previous, child in pairwise(node.children)
    )
    return (node.start_point[0] + 1, node.end_point[0] + 1) if has_own_line else None


def _is_type(node: Node) -> bool:
    if node.type in ("import_statement", "export_statement"):
        return any(child.type == "type" or child.type in _TYPES for child in node.children)
    return node.type in _TYPES
