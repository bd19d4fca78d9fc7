"""Whether `err = f()` lacks a blank, or a variable. A blank in a variable's place would build, and be wrong."""

import re

from tree_sitter import Node

from taskgate.repair.go.build import Build
from taskgate.repair.go.results import callee, first_assignable
from taskgate.repair.go.scopes import visible
from taskgate.repair.go.syntax import (
    FUNCTIONS,
    GoFile,
    ancestors,
    descendants,
    enclosing,
    field,
    holds,
    parts,
    text,
    top_level,
)
from taskgate.repair.model import CannotRepair


def check_no_missing_target(build: Build, file: GoFile, statement: Node, call: Node, dropped: list[str]) -> None:
    """Refuse if a variable may be meant to take a result. `dropped` is the types that would go to `_`."""
    if unset := _never_set(statement, dropped):
        raise CannotRepair(f"`{unset}` is never set, and may be meant to take a result of {callee(call)}")
    if statement.type == "assignment_statement":
        places = _read_later(statement) + _fields_in_scope(file, statement)
    else:
        places = _shadowable(statement, call)
    targets = {"_", *map(text, parts(field(statement, "left")))}
    candidates = [place for place in dict.fromkeys(places) if place not in targets]
    if dropped and (target := first_assignable(build, file, call, len(dropped) + 1, candidates)):
        raise CannotRepair(f"`{target}` has the type, and may be meant to take a result of {callee(call)}")


def _never_set(statement: Node, types: list[str]) -> str | None:
    """A variable of one of these types that is declared without a value and never assigned."""
    function = top_level(statement)
    assigned = {
        text(target)
        for assignment in descendants(function, "short_var_declaration", "assignment_statement", "inc_statement")
        for target in parts(assignment if assignment.type == "inc_statement" else field(assignment, "left"))
    }
    for declared in visible(statement):
        declaration = declared.parent
        if not declaration or text(field(declaration, "type")) not in types or text(declared) in {"_", *assigned}:
            continue
        if _is_result(declared) or (declaration.type == "var_spec" and not field(declaration, "value")):
            return text(declared)
    return None


def _read_later(statement: Node) -> list[str]:
    """The variables whose value may matter after the statement. In a loop or closure, any use counts."""
    repeating = [node for node in ancestors(statement) if node.type in ("for_statement", "func_literal")]
    later = {
        text(name)
        for name in descendants(top_level(statement), "identifier")
        if name.start_byte >= statement.end_byte or any(holds(node, name) for node in repeating)
    }
    return [text(declared) for declared in visible(statement) if text(declared) in later or _is_result(declared)]


def _shadowable(statement: Node, call: Node) -> list[str]:
    """The variables that the rest of a declaration's scope reads, other than those that the call was given."""
    scope = enclosing(statement, "statement_list") if statement.type == "var_spec" else statement.parent
    names = list(descendants(scope or statement, "identifier"))
    later = {text(name) for name in names if name.start_byte >= statement.end_byte}
    given = {text(name) for name in names if holds(call, name)}
    return [text(declared) for declared in visible(statement) if text(declared) in later - given]


def _fields_in_scope(file: GoFile, statement: Node) -> list[str]:
    """Each `x.f` and `x[i]` that the file spells anywhere, where `x` is in scope at the statement."""
    in_scope = {text(declared) for declared in visible(statement)}
    spelt = (text(node) for node in descendants(file.root, "selector_expression", "index_expression"))
    plain = (re.fullmatch(r"(\w+)(\.\w+|\[\w+\])+", place) for place in dict.fromkeys(spelt))
    return [found[0] for found in plain if found and found[1] in in_scope]


def _is_result(declared: Node) -> bool:
    return holds(field(enclosing(declared, *FUNCTIONS), "result"), declared)
