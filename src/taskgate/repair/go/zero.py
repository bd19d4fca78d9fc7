"""The zero value of a type, as source text."""

import re

from tree_sitter import Node

from taskgate.repair.go.build import Build
from taskgate.repair.go.imports import imports_of
from taskgate.repair.go.scopes import binding
from taskgate.repair.go.syntax import NAMES, GoFile, descendants, field, parts, text
from taskgate.repair.go.toolchain import Package
from taskgate.repair.model import CannotRepair

NUMBERS = re.compile(r"u?int(8|16|32|64)?|uintptr|byte|rune|float(32|64)|complex(64|128)")
_PREDECLARED = {"string": '""', "bool": "false", "error": "nil", "any": "nil"}
_NILLABLE = ("pointer_type", "slice_type", "map_type", "channel_type", "function_type", "interface_type")
_LITERAL, _ALLOCATED = "{type}{{}}", "*new({type})"


def zero_value(build: Build, file: GoFile, kind: Node, used_at: Node) -> str:
    form = _LITERAL if kind.type == "array_type" else _form(build, build.package_of(file.path), file, kind)
    if "{type}" in form:
        for name in descendants(kind, *NAMES):
            if binding(text(name), used_at) != binding(text(name), kind):
                raise CannotRepair(f"the zero value of {text(kind)} cannot be written where `{text(name)}` is shadowed")
    return form.format(type=text(kind))


def _form(build: Build, package: Package, file: GoFile, kind: Node) -> str:
    """Follow named types to what they are declared as."""
    module, wanted = build.module_of(file.path), text(kind)
    seen: list[Node] = []
    while kind not in seen:
        seen.append(kind)
        name = text(kind)
        if kind.type in _NILLABLE:
            return "nil"
        if kind.type in ("struct_type", "array_type"):
            return _LITERAL if kind.type == "struct_type" else _ALLOCATED
        if kind.type in ("generic_type", "parenthesized_type"):
            kind = parts(kind)[0]
            continue
        if kind.type == "qualified_type":
            paths = [one.path for one in imports_of(file) if one.name(module) == text(field(kind, "package"))]
            if not paths or paths[0] not in module.packages:
                break
            if paths == ["unsafe"]:
                return "nil"
            package, name = module.packages[paths[0]], text(field(kind, "name"))
        local = binding(name, kind) if kind.type == "type_identifier" else None
        if local and local.parent and local.parent.type not in ("type_spec", "type_alias"):
            return _ALLOCATED  # a type parameter
        declared = [(file, local.parent)] if local else build.declarations(package, name)
        if not declared and (name in _PREDECLARED or NUMBERS.fullmatch(name)):
            return _PREDECLARED.get(name, "0")
        if not declared or not (underlying := field(declared[0][1], "type")):
            break
        file, kind = declared[0][0], underlying
    raise CannotRepair(f"the declaration of {wanted} was not found, so its zero value is unknown")
