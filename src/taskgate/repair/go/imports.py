"""Read and edit a file's imports."""

from dataclasses import dataclass

from tree_sitter import Node

from taskgate.repair.go.build import Module
from taskgate.repair.go.syntax import GoFile, descendants, enclosing, field, parts, text
from taskgate.repair.model import CannotRepair, TextEdit, apply_edits


@dataclass(frozen=True, order=True)
class Import:
    path: str
    alias: str = ""

    def __str__(self) -> str:
        return f'{self.alias} "{self.path}"'.strip()

    def name(self, module: Module) -> str:
        """What the importing file calls the package."""
        package = module.packages.get(self.path) or module.packages.get(f"vendor/{self.path}")
        return self.alias or (package.name if package else self.path.rpartition("/")[2])


def imports_of(file: GoFile) -> dict[Import, Node]:
    return {_import(spec): spec for declaration in _declarations(file) for spec in _specs(declaration)}


def with_imports(file: GoFile, wanted: list[Import], module: Module) -> GoFile:
    for one in sorted(wanted):
        if one not in imports_of(file):
            file = GoFile(file.path, apply_edits(file.content, add_import(file, one, module)))
    return file


def add_import(file: GoFile, new: Import, module: Module) -> list[TextEdit]:
    """Put an import where goimports would: sorted, with the standard library in a group of its own."""
    # The comment above `import "C"` is C source, and must stay with it.
    declarations = [node for node in _declarations(file) if Import("C") not in map(_import, _specs(node))]
    existing = [spec for declaration in declarations for spec in _specs(declaration)]
    if not existing:
        if not file.package_clause:
            raise CannotRepair(f"{file.path} has no package clause")
        end = file.extent(file.package_clause)[1]
        return [file.insert(end - file.content[:end].endswith(b"\r"), f"\n\nimport {new}")]

    def is_standard(one: Import) -> bool:
        package = module.packages.get(one.path)
        return package.standard if package else "." not in one.path.partition("/")[0]

    group = [spec for spec in existing if is_standard(_import(spec)) == is_standard(new)]
    if group:
        # Of several groups, the one that shares the path's first element.
        group = [spec for spec in group if not is_standard(new) and _host(_import(spec)) == _host(new)] or group
        later = [spec for spec in group if _import(spec) > new]
        return _insert_beside(file, later[0] if later else group[-1], new, before=bool(later), gap="")
    return _insert_beside(file, existing[0 if is_standard(new) else -1], new, before=is_standard(new), gap="\n")


def remove_imports(file: GoFile, unwanted: list[Node]) -> list[TextEdit]:
    removed = []
    for declaration in _declarations(file):
        leaving = [spec for spec in _specs(declaration) if spec in unwanted]
        removed += [declaration] if leaving and leaving == _specs(declaration) else leaving
    return file.cut(removed)


def _insert_beside(file: GoFile, spec: Node, new: Import, before: bool, gap: str) -> list[TextEdit]:
    declaration = enclosing(spec, "import_declaration") or spec
    grouped = spec.parent != declaration
    start, end = file.extent(spec) if grouped else (spec.start_byte, file.extent(declaration)[1])
    end -= file.content[:end].endswith(b"\r")
    old = file.between(start, end)
    pair = f"{new}\n{gap}\t{old}" if before else f"{old}\n{gap}\t{new}"
    return [file.edit(start, end, pair if grouped else f"(\n\t{pair}\n)")]


def _host(one: Import) -> str:
    return one.path.partition("/")[0]


def _declarations(file: GoFile) -> list[Node]:
    return [node for node in parts(file.root) if node.type == "import_declaration"]


def _specs(declaration: Node) -> list[Node]:
    return list(descendants(declaration, "import_spec"))


def _import(spec: Node) -> Import:
    return Import(text(field(spec, "path"))[1:-1], text(field(spec, "name")))
