"""A parsed Go file, and helpers for walking its syntax tree."""

import re
from collections.abc import Iterator
from functools import lru_cache

import tree_sitter_go
from tree_sitter import Language, Node, Parser, Tree

from taskgate.core.paths import is_go_test
from taskgate.repair.model import TextEdit

FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
NAMES = ("identifier", "type_identifier", "package_identifier")
_SPECS = ("type_spec", "type_alias", "var_spec", "const_spec")
_LANGUAGE = Language(tree_sitter_go.language())


@lru_cache(maxsize=512)
def _parse(content: bytes) -> Tree:
    return Parser(_LANGUAGE).parse(content)


class GoFile:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.root = _parse(content).root_node

    @property
    def is_test(self) -> bool:
        return is_go_test(self.path)

    @property
    def package_clause(self) -> Node | None:
        return next((node for node in self.root.children if node.type == "package_clause"), None)

    @property
    def header(self) -> bytes:
        return self.content[: self.package_clause.start_byte if self.package_clause else None]

    @property
    def is_generated(self) -> bool:
        """Marked as generated, or given line directives, under which the compiler's positions are another file's."""
        marked = re.search(rb"// Code generated .* DO NOT EDIT\.", self.header)
        return bool(marked or re.search(rb"(?m)(^//|/\*)line \S*:\d", self.content))

    def node_at(self, line: int, column: int) -> Node | None:
        return self.root.descendant_for_point_range((line - 1, column - 1), (line - 1, column))

    def declarations(self) -> Iterator[tuple[str, Node]]:
        """Each package-level name with the function or spec that declares it. Methods have no such name."""
        for node in self.root.named_children:
            for declaration in [node] if node.type == "function_declaration" else specs(node):
                for name in fields(declaration, "name"):
                    yield text(name), declaration

    def edit(self, start: int, end: int, new: str) -> TextEdit:
        if self.content.partition(b"\n")[0].endswith(b"\r"):
            new = new.replace("\n", "\r\n")
        return TextEdit(self.path, start, end, new.encode())

    def insert(self, offset: int, new: str) -> TextEdit:
        return self.edit(offset, offset, new)

    def replace(self, node: Node, new: str) -> TextEdit:
        return self.edit(node.start_byte, node.end_byte, new)

    def between(self, start: int, end: int) -> str:
        return self.content[start:end].decode(errors="replace").replace("\r\n", "\n")

    def line_start(self, offset: int) -> int:
        return self.content.rfind(b"\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """The offset just past the line's newline."""
        return self.content.find(b"\n", offset) + 1 or len(self.content)

    def extent(self, node: Node) -> tuple[int, int]:
        """The node with the comments that belong to it: those right above, and one at the end of its line."""
        first = last = node
        while (above := first.prev_named_sibling) and above.type == "comment":
            if above.end_point.row < first.start_point.row - 1 or not self._starts_line(above.start_byte):
                break
            first = above
        after = node.next_named_sibling
        if after and after.type == "comment" and after.start_point.row == node.end_point.row:
            last = after
        return first.start_byte, last.end_byte

    def removal(self, node: Node) -> tuple[int, int]:
        """What to cut to take the node out: its extent, and its lines if it has them to itself."""
        start, end = self.extent(node)
        rest = self.content[end : self.line_end(end)]
        if self._starts_line(start) and rest.strip() in (b"", b";"):
            return self.line_start(start), end + len(rest)
        return start, end + len(rest) - len(rest.lstrip(b"; \t"))

    def cut(self, nodes: list[Node]) -> list[TextEdit]:
        """Take the nodes out, and leave no doubled or dangling blank line."""
        spans: list[tuple[int, int]] = []
        for start, end in sorted(self.removal(node) for node in nodes):
            if spans and not self.content[spans[-1][1] : start].strip():
                start = spans.pop()[0]
            spans.append((start, end))
        return [self.edit(*self._with_spare_blank_line(start, end), "") for start, end in spans]

    def _with_spare_blank_line(self, start: int, end: int) -> tuple[int, int]:
        if start != self.line_start(start):
            return start, end
        above = self.content[self.line_start(start - 1) : start]
        below = self.content[end : self.line_end(end)]
        if not above.strip() and below.strip() in (b"", b")"):
            return start - len(above), end
        if above.strip().endswith(b"(") and not below.strip():
            return start, end + len(below)
        return start, end

    def _starts_line(self, offset: int) -> bool:
        return not self.content[self.line_start(offset) : offset].strip()


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace").replace("\r\n", "\n") if node else ""


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def fields(node: Node, name: str) -> list[Node]:
    return [child for child in node.children_by_field_name(name) if child.is_named]


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def specs(declaration: Node) -> list[Node]:
    """The specs of a `type`, `var` or `const` declaration, grouped or not."""
    found = []
    for child in parts(declaration):
        found += parts(child) if child.type == "var_spec_list" else [child]
    return [spec for spec in found if spec.type in _SPECS]


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def enclosing(node: Node, *types: str) -> Node | None:
    return next((ancestor for ancestor in ancestors(node) if ancestor.type in types), None)


def top_level(node: Node) -> Node:
    return [node, *ancestors(node)][-2] if node.parent else node


def descendants(node: Node, *types: str) -> Iterator[Node]:
    """The nodes of these types in and under `node`, in source order."""
    pending = [node]
    while pending:
        current = pending.pop()
        if current.type in types:
            yield current
        pending += reversed(current.named_children)


def holds(outer: Node | None, inner: Node) -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def member_selected(name: Node) -> str | None:
    """`Println` for the `fmt` of `fmt.Println`; None where the name qualifies nothing."""
    if name in (field(name.parent, "operand"), field(name.parent, "package")):
        return text(field(name.parent, "field") or field(name.parent, "name")) or None
    return None
