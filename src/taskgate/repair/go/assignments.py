"""Assignments from a call whose last result is an error. Both repairs keep the line count."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from taskgate.repair.go.build import Build, Site, for_errors
from taskgate.repair.go.results import callee, result_types
from taskgate.repair.go.scopes import binding
from taskgate.repair.go.syntax import (
    FUNCTIONS,
    descendants,
    enclosing,
    field,
    fields,
    line_of,
    parts,
    text,
    top_level,
)
from taskgate.repair.go.targets import check_no_missing_target
from taskgate.repair.model import CannotRepair, Proposal

_ASSIGNMENTS = ("short_var_declaration", "assignment_statement", "var_spec")
_MISUSE = r"cannot use |invalid (operation|argument)|cannot (range over|convert|index|slice)|\S+ undefined \(type "


@dataclass(frozen=True)
class _Assignment:
    statement: Node
    targets: list[Node]
    call: Node

    @property
    def names(self) -> list[str]:
        return [text(target) for target in self.targets]


@for_errors("assignment mismatch: |multiple-value ")
def fix_arity(build: Build, site: Site) -> Proposal | None:
    found = _assignment(enclosing(site.node, *_ASSIGNMENTS))
    if not found or field(found.statement, "type"):
        return None
    if site.error.message.startswith("multiple-value") and site.node.start_byte != found.call.start_byte:
        return None
    *others, last = found.targets
    if not _holds_error(last):
        raise CannotRepair(f"`{text(last)}` is not seen to be an error, and a blank in its place could discard one")
    if named := [text(target) for target in others if text(target) != "_"]:
        raise CannotRepair(f"the code does not say which result of {callee(found.call)} `{named[0]}` is meant to take")
    *dropped, _ = result_types(build, site.file, found.call)
    if len(dropped) == len(others):
        return None
    check_no_missing_target(build, site.file, found.statement, found.call, dropped)
    start = found.targets[0].start_byte
    if "\n" in site.file.between(start, last.start_byte):
        raise CannotRepair("the variables are spread over several lines")
    blanks = "_, " * len(dropped)
    summary = f"`{', '.join(found.names)}` became `{blanks}{text(last)}`"
    return Proposal(site.file.path, line_of(last), summary, (site.file.edit(start, last.start_byte, blanks),))


@for_errors(_MISUSE)
def fix_swapped_results(build: Build, site: Site) -> Proposal | None:
    for found in _assignments_blamed(site):
        first, *middle, last = found.targets
        if not _holds_error(first) or _holds_error(last):
            continue
        if len(result_types(build, site.file, found.call)) != len(found.targets):
            continue
        if middle and set(found.names[1:]) != {"_"}:
            raise CannotRepair(f"the error comes last, but the order of `{', '.join(found.names[1:])}` is not settled")
        swapped = ", ".join(text(target) for target in (last, *middle, first))
        edits = (site.file.replace(first, text(last)), site.file.replace(last, text(first)))
        return Proposal(site.file.path, line_of(first), f"`{', '.join(found.names)}` became `{swapped}`", edits)
    return None


def _assignment(statement: Node | None) -> _Assignment | None:
    if not statement or text(field(statement, "operator")) not in ("", "="):
        return None
    values = parts(field(statement, "right") or field(statement, "value"))
    if len(values) != 1 or values[0].type != "call_expression":
        return None
    return _Assignment(statement, parts(field(statement, "left")) or fields(statement, "name"), values[0])


def _assignments_blamed(site: Site) -> Iterator[_Assignment]:
    """The assignments of several results that an error is about: at their call, or at a use of their variables."""
    found = []
    around = _assignment(enclosing(site.node, *_ASSIGNMENTS))
    if around and around.call.start_byte == site.node.start_byte and " in assignment" in site.error.message:
        found.append(around)
    for name in parts(site.node.parent):
        subject = rf"(cannot \w+( over)?|invalid \w+:( cannot \w+)?|^) ?{re.escape(text(name))}\b"
        if name.type == "identifier" and re.match(subject, site.error.message):
            declared = binding(text(name), name)
            statement = enclosing(declared, *_ASSIGNMENTS, *FUNCTIONS, "range_clause") if declared else None
            if assignment := _assignment(statement):
                found.append(assignment)
    return (assignment for assignment in found if len(assignment.targets) > 1)


def _holds_error(target: Node) -> bool:
    """Named `err`, declared as an error, or named like one and compared with nil."""
    name = text(target)
    if re.fullmatch(r"(.*\.)?err\d*", name):
        return True
    declared = binding(name, target)
    if declared and text(field(declared.parent, "type")) == "error":
        return True
    comparisons = descendants(top_level(target), "binary_expression")
    compared = any({text(side) for side in parts(comparison)} == {name, "nil"} for comparison in comparisons)
    return compared and bool(re.fullmatch(r"(.*\.)?(\w*Err|[a-z]{1,2}err|err[A-Z]\w*)", name))
