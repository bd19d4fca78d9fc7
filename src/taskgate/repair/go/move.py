"""Moves a type, with its methods and constructors, from a sibling file into the empty file that the task names."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from taskgate.repair.go.build import Build, Module, check_editable
from taskgate.repair.go.imports import Import, imports_of, remove_imports, with_imports
from taskgate.repair.go.results import type_nodes
from taskgate.repair.go.scopes import qualifiers
from taskgate.repair.go.syntax import GoFile, descendants, field, parts, specs, text
from taskgate.repair.model import CannotRepair, Proposal, Refusal, TextEdit, apply_edits

# The file name endings that go reads as build constraints.
_CONSTRAINING = re.compile(
    r"(_(aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|zos))?(_(386|amd64|arm|arm64|loong64|mips(64)?(le)?|ppc64(le)?|riscv64|s390x|sparc64|wasm))?(_test)?\.go$"
)


def move_promised_types(build: Build) -> Iterator[Proposal | Refusal]:
    # Test results before and after the move can be compared only if the code builds.
    for path, name in () if build.errors else build.promised:
        try:
            if path.endswith(".go") and (proposal := _move(build, path, name)):
                yield proposal
        except CannotRepair as why:
            yield Refusal(path, 0, str(why))


def _move(build: Build, path: str, name: str) -> Proposal | None:
    module, package = build.module_of(path), build.package_of(path)
    content = build.workspace.read(path) or b""
    target = GoFile(path, content if content.strip() else f"package {package.name}\n".encode())
    if any(declared == name for declared, _ in target.declarations()):
        return None
    homes = [(file, spec) for file, spec in build.declarations(package, name) if spec.type.startswith("type_")]
    if not homes:
        raise CannotRepair(f"no other file of the package declares a type {name}")
    home, spec = homes[0]
    if _constraints(home) != _constraints(target):
        raise CannotRepair(f"{home.path} and {path} have different build constraints")
    if (home.path, name) in build.promised:
        raise CannotRepair(f"the task promises {name} in {home.path} too")
    if not _is_hollow(target, [promised for file, promised in build.promised if file == path]):
        raise CannotRepair(f"it holds other code, so it may be meant to get a {name} of its own")

    leaving = {home: [spec.parent if spec.parent and len(specs(spec.parent)) == 1 else spec, *_members(home, name)]}
    for file in build.files(package):
        movable = file.path in build.workspace.editable and _constraints(file) == _constraints(target)
        if movable and file.path not in (home.path, path) and (members := _members(file, name)):
            leaving[file] = members
    for file in (target, *leaving):
        check_editable(file, file.root)
        if any(one.path == "C" or one.alias == "." for one in imports_of(file)):
            raise CannotRepair(f"{file.path} uses cgo or a dot import, so the imports that {name} needs are not known")

    edits = [TextEdit(f.path, 0, len(f.content), _without(f, nodes, module).content) for f, nodes in leaving.items()]
    edits.append(TextEdit(path, 0, len(content), _with(target, leaving, module).content))
    return Proposal(path, 0, f"moved {name} here from {home.path}", tuple(edits))


def _is_hollow(file: GoFile, promised: list[str]) -> bool:
    """It holds nothing, or only parts of what is promised for it."""
    expected = [member for name in promised for member in _members(file, name)]
    code = [node for name, node in file.declarations() if name not in ("_", *promised)]
    return all(node in expected for node in (*code, *descendants(file.root, "method_declaration")))


def _constraints(file: GoFile) -> tuple[list[str], list[bytes]]:
    ending = _CONSTRAINING.findall(PurePosixPath(file.path).name)[:1]
    return ending, [line.strip() for line in re.findall(rb"//go:build (.*)", file.header)]


def _members(file: GoFile, name: str) -> list[Node]:
    """The type's methods and constructors."""
    return [node for node in parts(file.root) if _is_method(node, name) or _is_constructor(node, name)]


def _is_method(node: Node, name: str) -> bool:
    return any(_base_name(field(receiver, "type")) == name for receiver in parts(field(node, "receiver")))


def _is_constructor(node: Node, name: str) -> bool:
    called = text(field(node, "name"))
    if node.type != "function_declaration" or not re.match(r"[Nn]ew($|[A-Z])", called):
        return False
    returned = type_nodes(field(node, "result"))
    return called[3:].lower() == name.lower() or any(_base_name(kind) == name for kind in returned[:1])


def _base_name(kind: Node | None) -> str:
    return text(kind).lstrip("*( ").partition("[")[0].rstrip(") ")


def _imports_used(file: GoFile, nodes: list[Node], module: Module) -> list[Import]:
    used = {text(name) for node in nodes for name in qualifiers(node)}
    return [one for one in imports_of(file) if one.alias == "_" or one.name(module) in used]


def _without(file: GoFile, nodes: list[Node], module: Module) -> GoFile:
    rest = GoFile(file.path, apply_edits(file.content, file.cut(nodes)))
    used = _imports_used(rest, [rest.root], module)
    unused = [spec for one, spec in imports_of(rest).items() if one not in used]
    return GoFile(file.path, apply_edits(rest.content, remove_imports(rest, unused)))


def _with(target: GoFile, arriving: dict[GoFile, list[Node]], module: Module) -> GoFile:
    needed = [one for file, nodes in arriving.items() for one in _imports_used(file, nodes, module) if one.alias != "_"]
    meanings: dict[str, str] = {}
    for one in (*imports_of(target), *needed):
        if one.alias != "_" and meanings.setdefault(one.name(module), one.path) != one.path:
            raise CannotRepair(f"`{one.name(module)}` would mean both {meanings[one.name(module)]} and {one.path}")
    code = "".join(f"\n\n{_source(file, node)}" for file, nodes in arriving.items() for node in nodes)
    appended = target.edit(len(target.content.rstrip()), len(target.content), f"{code}\n")
    return with_imports(GoFile(target.path, apply_edits(target.content, [appended])), needed, module)


def _source(file: GoFile, node: Node) -> str:
    start, end = file.extent(node)
    comment, code = file.between(start, node.start_byte), file.between(node.start_byte, end).rstrip()
    if node.type not in ("type_spec", "type_alias"):
        return comment + code
    # Out of a `type ( ... )` group. A tab inside a raw string is data.
    ungrouped = f"{comment}type {code}"
    has_raw_lines = any("\n" in text(raw) for raw in descendants(node, "raw_string_literal"))
    return ungrouped if has_raw_lines else ungrouped.replace("\n\t", "\n")
