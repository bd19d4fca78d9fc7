"""Whether an edit of a JavaScript or TypeScript test file leaves every old test as it was."""

from tree_sitter import Node

from taskgate.runners.js.bindings import declared_name
from taskgate.runners.js.syntax import HOISTED, Source, descendants

_LISTS = ("program", "statement_block", "named_imports")
_HOOKS = (b"beforeEach", b"afterEach", b"beforeAll", b"afterAll")
_MODIFIERS = (b"each", b"for", b"concurrent", b"skip", b"todo", b"skipIf", b"runIf")  # not `beforeEach` or `extend`


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    """Whether `new` is `old` with more tests, and with imported or defined names that `old` does not spell."""
    before, after = Source(path, old), Source(path, new)
    if not (before.is_understood and after.is_understood):
        return False
    words = {node.text for node in descendants(before.root) if "identifier" in node.type}
    if not _imported(after) <= _imported(before):  # loading a module may do what the code no longer does
        return False
    try:
        return _extends(before.root, after.root, words)
    except RecursionError:
        return False


def _imported(source: Source) -> set[bytes]:
    imports = (statement for statement in source.code(source.root) if statement.type == "import_statement")
    names = {(module.text or b"")[1:-1] for each in imports if (module := each.child_by_field_name("source"))}
    return {name for name in names if not name.startswith(b"node:")}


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
            return _first_word(node.named_children[0]) in (b"test", b"it") or _is_group(node.named_children[0])
    name = declared_name(node)
    return name is not None and name not in words


def _is_group(call: Node) -> bool:
    """A `describe` whose body does nothing by itself, for that runs before any test."""
    arguments = call.child_by_field_name("arguments") if _first_word(call) == b"describe" else None
    body = arguments.named_children[-1].child_by_field_name("body") if arguments and arguments.named_children else None
    return body is not None and all(
        _is_inert(each, set()) or (each.named_children and _first_word(each.named_children[0]) in _HOOKS)
        for each in body.named_children
    )


def _first_word(call: Node) -> bytes | None:
    """Of a call such as `it.each(rows)(...)`."""
    callee = call
    while callee.type == "call_expression" or (
        callee.type == "member_expression" and callee.named_children[-1].text in _MODIFIERS
    ):
        callee = callee.named_children[0]
    return callee.text if call.type == "call_expression" else None
