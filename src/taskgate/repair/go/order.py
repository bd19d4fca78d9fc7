"""Whether a call can run ahead of its statement, and return early, with nothing else changed."""

from tree_sitter import Node

from taskgate.repair.go.syntax import FUNCTIONS, ancestors, descendants, enclosing, field, holds, specs, text
from taskgate.repair.go.zero import NUMBERS
from taskgate.repair.model import CannotRepair

_RELEASES = ("Unlock", "RUnlock", "Close", "Rollback", "Release", "Stop")
_WITH_INITIALIZER = ("if_statement", "expression_switch_statement", "type_switch_statement")
_CASES = ("expression_case", "type_case", "communication_case")


def statement_to_precede(call: Node) -> Node:
    """The statement in front of which the call can go: one that always runs it, once, before any other call."""
    child = call
    for parent in ancestors(call):
        if parent.type == "statement_list":
            _check_runs_first(child, call)
            _check_skips_no_release(child)
            return child
        if obstacle := _obstacle(parent, child):
            raise CannotRepair(f"hoisting would change the order of evaluation: {obstacle}")
        child = parent
    raise CannotRepair("the call is outside a function, so there is nowhere to return the error")


def _obstacle(parent: Node, child: Node) -> str | None:
    if text(field(parent, "operator")) in ("&&", "||") and child == field(parent, "right"):
        return f"the call is on the right of `{text(field(parent, 'operator'))}`"
    if (
        (parent.type == "for_statement" and child.type not in ("for_clause", "range_clause"))
        or (parent.type == "for_clause" and child != field(parent, "initializer"))
        or (parent.type == "range_clause" and child != field(parent, "right"))
    ):
        return "the call runs on each turn of the loop"
    if parent.type in _CASES or child == field(parent, "alternative"):
        return "the call runs only if earlier branches are not taken"
    if parent.type in _WITH_INITIALIZER and field(parent, "initializer") not in (None, child):
        return "the statement's initializer runs first"
    if parent.type == "var_declaration" and not holds(specs(parent)[0], child):
        return "earlier variables of the group are set first"
    if parent.type == "labeled_statement":
        return "a jump to the label would miss the call"
    return None


def _check_runs_first(statement: Node, call: Node) -> None:
    # Go orders calls and receives from left to right. It leaves open when plain variables are read.
    function = enclosing(call, *FUNCTIONS)
    for earlier in descendants(statement, "call_expression", "unary_expression"):
        if earlier.end_byte > call.start_byte or enclosing(earlier, *FUNCTIONS) != function:
            continue
        name = text(field(earlier, "function"))
        is_call = earlier.type == "call_expression" and name != "string" and not NUMBERS.fullmatch(name)
        if is_call or text(field(earlier, "operator")) == "<-":
            first = text(earlier).partition("\n")[0]
            raise CannotRepair(f"hoisting would change the order of evaluation: `{first}` runs first")


def _check_skips_no_release(statement: Node) -> None:
    body = field(enclosing(statement, *FUNCTIONS), "body") or statement
    values = descendants(body, "identifier", "selector_expression")
    mentioned = {text(value) for value in values if value.end_byte <= statement.start_byte}
    for later in descendants(body, "call_expression"):
        method = field(later, "function")
        releases = text(field(method, "field")) in _RELEASES and text(field(method, "operand")) in mentioned
        if releases and later.start_byte >= statement.start_byte:
            raise CannotRepair(f"an early return would skip `{text(later)}`")
