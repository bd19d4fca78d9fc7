"""A module's private functions and constants. Only code of that module which spells one's name can notice it."""

from collections import defaultdict

from tree_sitter import Node

from taskgate.runners.inputs import Span
from taskgate.runners.js.syntax import FUNCTIONS, Source, descendants, measured_span

_PRIMITIVES = ("number", "string", "true", "false", "null", "undefined")
_OPERATIONS = ("unary_expression", "binary_expression", "parenthesized_expression")
_MADE_OF_PARTS = ("array", "object", "pair")
_COMMON_JS = (b"module", b"exports", b"require")


def declared_name(statement: Node) -> bytes | None:
    """If the statement binds one name, exports nothing, and runs no code."""
    if statement.type in ("lexical_declaration", "variable_declaration"):
        declarators = [child for child in statement.named_children if child.type == "variable_declarator"]
        value = declarators[0].child_by_field_name("value")
        if len(declarators) > 1 or (value and not _is_inert(value)):
            return None
        statement = declarators[0]
    elif statement.type not in FUNCTIONS:
        return None
    name = statement.child_by_field_name("name")
    return name.text if name and name.type == "identifier" else None


def _is_inert(value: Node) -> bool:
    if value.type in ("as_expression", "satisfies_expression"):
        return _is_inert(value.named_children[0])
    if value.type in _MADE_OF_PARTS:
        return all(map(_is_inert, value.named_children))
    if value.type == "method_definition":
        return all(child.type != "computed_property_name" for child in value.named_children)
    return value.type in (*FUNCTIONS, "regex", "property_identifier", "comment") or _is_primitive(value)


def _is_primitive(value: Node) -> bool:
    if value.type == "template_string":
        return all(child.type != "template_substitution" for child in value.named_children)
    return value.type in _PRIMITIVES or (value.type in _OPERATIONS and all(map(_is_primitive, value.named_children)))


def users(source: Source, names: set[bytes]) -> list[Span] | None:
    """The functions through which these names can be reached. None if loading the module may reach one."""
    places: dict[bytes | None, list[tuple[Node, Node]]] = defaultdict(list)
    for statement in source.code(source.root):
        for place in source.names(statement):
            places[place.text].append((place, statement))
    if b"eval" in places or not _is_module(source, set(places)) or _may_be_implied(source, names):
        return None
    spans, pending = [], list(names)
    for name in pending:
        for place, statement in places[name]:
            holder = declared_name(statement)
            if holder in pending:
                continue
            if span := _span_around(place):
                spans.append(span)
            elif holder:
                pending.append(holder)
            else:
                return None
    return spans


def _is_module(source: Source, spelled: set[bytes | None]) -> bool:
    """A plain script's names may be everyone's."""
    is_es_module = any(child.type in ("import_statement", "export_statement") for child in source.root.children)
    return is_es_module or not spelled.isdisjoint(_COMMON_JS)


def _may_be_implied(source: Source, names: set[bytes]) -> bool:
    """Compiled code uses names that the source does not spell: a module's own, and whichever makes JSX's elements."""
    return not names.isdisjoint(_COMMON_JS) or any(node.type.startswith("jsx") for node in descendants(source.root))


def _span_around(place: Node | None) -> Span | None:
    while place:
        if span := measured_span(place):
            return span
        place = place.parent
    return None
