"""Whether an edit of a JavaScript or TypeScript test file leaves every old test as it was."""

from tree_sitter import Node

from taskgate.runners.js.bindings import declared_name
from taskgate.runners.js.syntax import HOISTED, Source, descendants

_LISTS = ("program", "statement_block", "named_imports")
_TEST_WORDS = (b"test", b"it", b"describe")
_MODIFIERS = (b"each", b"for", b"concurrent", b"skip", b"todo", b"skipIf", b"runIf")  # not `beforeEach` or `extend`


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    """Whether `new` is `old` with more tests, and imports and definitions under names that `old` does not spell."""
    before, after = Source(path, old), Source(path, new)
    if before.root.has_error or after.root.has_error:
        return False
    words = {node.text for node in descendants(before.root) if "identifier" in node.type}
    try:
        return _extends(before.root, after.root, words)
    except RecursionError:
        return False


def _extends(old: Node, new: Node, words: set[bytes | None]) -> bool:
    if old.type != new.type or old.text == new.text:
        return old.type == new.type
    is_leaf = not old.child_count and old.type not in _LISTS
    if is_leaf or old.type in ("string", "template_string") or old.type.startswith("jsx"):
        return False
    waiting = [child for child in old.children if child.type != "," or old.type not in _LISTS]
    for child in new.children:
        if waiting and _extends(waiting[0], child, words):
            del waiting[0]
        elif not (old.type in _LISTS and _is_inert(child, words)):
            return False
    return not waiting


def _is_inert(node: Node, words: set[bytes | None]) -> bool:
    text = node.text or b""
    if any(call in text for call in (*HOISTED, b"jest.mock")):
        return False
    match node.type:
        case ",":
            return True
        case "comment":
            return b"@" not in text
        case "import_specifier" | "import_statement":
            names = {each.text for each in descendants(node) if each.type == "identifier"}
            return bool(names) and names.isdisjoint(words)
        case "expression_statement":
            return node.named_children[0].type == "call_expression" and _names_a_test(node.named_children[0])
    name = declared_name(node)
    return name is not None and name not in words


def _names_a_test(callee: Node) -> bool:
    if callee.type == "member_expression" and callee.named_children[-1].text not in _MODIFIERS:
        return False
    is_chain = callee.type in ("member_expression", "call_expression")
    return _names_a_test(callee.named_children[0]) if is_chain else callee.text in _TEST_WORDS
