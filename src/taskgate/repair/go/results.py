"""What a call returns. The compiler is asked, by compiling a variant of the file that is never written."""

import re

from tree_sitter import Node

from taskgate.repair.go.build import Build
from taskgate.repair.go.syntax import GoFile, ancestors, descendants, field, fields, line_of, parts, text
from taskgate.repair.model import CannotRepair, CompileError, apply_edits

_PROBE = "taskgate-probe"
_SEVERAL = re.compile(r"multiple-value .* \(value of type (\(.*\))\) in single-value context")
_ONE_ERROR = re.compile(r"invalid operation: operator ! not defined on .* \(value of (interface )?type error\)")


def result_types(build: Build, file: GoFile, call: Node) -> list[str]:
    """The types of a call's results, the last of which is the only error."""
    for message in _messages_about(build, file, call):
        if _ONE_ERROR.fullmatch(message):
            return ["error"]
        if several := _SEVERAL.fullmatch(message):
            *values, last = map(text, type_nodes(_parse_results(several[1])))
            if last != "error":
                break
            if any(re.search(r"(?i)err(or)?s?$", value) for value in values):
                raise CannotRepair(f"{callee(call)} returns more than one error")
            return [*values, last]
    raise CannotRepair(f"the compiler does not show {callee(call)} to return an error last")


def first_assignable(build: Build, file: GoFile, call: Node, results: int, variables: list[str]) -> str | None:
    """The first variable that could take one of the call's results, other than the last."""
    statement = next((node for node in ancestors(call) if node.parent and node.parent.type == "statement_list"), None)
    if not (variables and statement):
        return None
    comparisons = [(name, position) for name in variables for position in range(results - 1)]
    code = ""
    for number, (name, position) in enumerate(comparisons):
        targets = ", ".join(name if index == position else "_" for index in range(results))
        code += f"/*line {_PROBE}{number}:1:1*/{targets} = {text(call)};"
    failed = {error.path.rpartition(_PROBE)[2] for error in _errors_with(build, file, statement, f"{code}/*line x:1*/")}
    return next((name for number, (name, _) in enumerate(comparisons) if str(number) not in failed), None)


def callee(call: Node) -> str:
    function = field(call, "function")
    return "the function" if "\n" in text(function) else text(function)


def type_nodes(results: Node | None) -> list[Node]:
    """One type for each result of a signature: `(a, b int)` has two."""
    if results is None or results.type != "parameter_list":
        return [results] if results else []
    return [kind for result in parts(results) for kind in fields(result, "type") * (len(fields(result, "name")) or 1)]


def _messages_about(build: Build, file: GoFile, call: Node) -> list[str]:
    position = (file.path, line_of(call), call.start_point.column + 1)
    messages = [error.message for error in build.errors if (error.path, error.line, error.column) == position]
    if any(_SEVERAL.fullmatch(message) for message in messages):
        return messages
    # Negating a call is an error whose message spells out its types. The directive labels that message.
    errors = _errors_with(build, file, call, f"!/*line {_PROBE}:1:1*/")
    return [error.message for error in errors if error.path.endswith(_PROBE) and (error.line, error.column) == (1, 1)]


def _errors_with(build: Build, file: GoFile, before: Node, code: str) -> set[CompileError]:
    probe = apply_edits(file.content, [file.insert(before.start_byte, code)])
    return build.toolchain.errors_with(build.workspace.root / file.path, probe)


def _parse_results(results: str) -> Node:
    # The compiler writes "html/template".Template where two packages share a name.
    results = re.sub(r'"(?:[^"]*/)?[^"]*"\.', "pkg.", results)
    root = GoFile("", f"package p\nfunc f() {results}\n".encode()).root
    parsed = field(next(descendants(root, "function_declaration"), None), "result")
    if root.has_error or not parsed:
        raise CannotRepair(f"the result types {results} cannot be read")
    return parsed
