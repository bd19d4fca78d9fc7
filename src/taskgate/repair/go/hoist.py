"""A `(value, error)` call used as an argument: give it a statement of its own, and return its error."""

import re
from itertools import chain, count

from tree_sitter import Node

from taskgate.repair.go.build import Build, Site, for_errors
from taskgate.repair.go.order import statement_to_precede
from taskgate.repair.go.results import callee, result_types, type_nodes
from taskgate.repair.go.scopes import binding
from taskgate.repair.go.syntax import (
    FUNCTIONS,
    NAMES,
    ancestors,
    descendants,
    enclosing,
    field,
    parts,
    text,
    top_level,
)
from taskgate.repair.go.zero import NUMBERS, zero_value
from taskgate.repair.model import CannotRepair, Proposal

_RESERVED = re.compile(
    "break|case|chan|const|continue|default|defer|else|fallthrough|for|func|go|goto|if|import|interface|map|package"
    f"|range|return|select|struct|switch|type|var|any|bool|error|false|new|nil|string|true|{NUMBERS.pattern}"
)


@for_errors("multiple-value |too many arguments in call to ")
def hoist_call(build: Build, site: Site) -> Proposal | None:
    file, call = site.file, _argument_call(site)
    if not call:
        return None
    if len(results := result_types(build, file, call)) != 2:
        raise CannotRepair(f"{callee(call)} returns {len(results)} results, not a value and an error")
    if file.is_test:
        raise CannotRepair("in a test, an early return could change or skip an assertion")
    if re.fullmatch(r"errors\.\w+|.*Errorf", outer := callee(enclosing(call, "call_expression") or call)):
        raise CannotRepair(f"{outer} may be meant to take the error, not the value")
    statement = statement_to_precede(call)
    returned = type_nodes(field(enclosing(call, *FUNCTIONS), "result"))
    if not returned or text(returned[-1]) != "error":
        raise CannotRepair("the enclosing function does not return an error last, so the error has nowhere to go")

    value, error = _new_names(call, statement)
    zeros = [zero_value(build, file, kind, statement) for kind in returned[:-1]]
    lead = file.between(file.line_start(statement.start_byte), statement.start_byte)
    indent = lead[: len(lead) - len(lead.lstrip())]
    step = "    " if indent.startswith(" ") else "\t"
    lines = [
        f"{value}, {error} := {text(call)}",
        f"if {error} != nil {{",
        f"{step}return {', '.join([*zeros, error])}",
        "}",
        file.between(statement.start_byte, call.start_byte) + value,
    ]
    edit = file.edit(statement.start_byte, call.end_byte, f"\n{indent}".join(lines))
    return Proposal(file.path, site.error.line, f"hoisted {callee(call)}, and returned its error", (edit,))


def _argument_call(site: Site) -> Node | None:
    for call in ancestors(site.node):
        if call.start_byte != site.node.start_byte:
            break
        if call.type == "call_expression" and call.parent and call.parent.type == "argument_list":
            if site.error.message.startswith("multiple-value"):
                return call
            # A sole argument is spread over the parameters, so the compiler counts arguments instead.
            return call if len(parts(call.parent)) == 1 and ", error)\n" in site.error.message else None
    return None


def _new_names(call: Node, statement: Node) -> tuple[str, str]:
    """Names for the value and the error that neither shadow nor overwrite anything in use."""
    function = field(call, "function")
    called = text(field(function, "field") or function)
    stem = re.sub(r"^(Get|get|New|new)(?=[A-Z])", "", called) if called.isidentifier() else "value"
    stem = re.sub(r"^[A-Z]+(?![a-z])|^[A-Z]", lambda capitals: capitals[0].lower(), stem)
    names = list(descendants(top_level(call), *NAMES))
    taken = {text(name) for name in names}

    def fresh(*preferred: str) -> str:
        numbered = (f"{preferred[-1]}{number}" for number in count(2))
        return next(name for name in chain(preferred, numbered) if name not in taken and not _RESERVED.fullmatch(name))

    used_later = any(text(name) == "err" and name.start_byte >= statement.start_byte for name in names)
    return fresh(stem, f"{stem}Result"), fresh(f"{stem}Err") if used_later or binding("err", statement) else "err"
