"""Undefined names, and missing or unused imports."""

from tree_sitter import Node

from taskgate.repair.go.build import Build, Site, for_errors
from taskgate.repair.go.imports import Import, add_import, imports_of, remove_imports
from taskgate.repair.go.scopes import binding, qualifiers, visible
from taskgate.repair.go.syntax import GoFile, enclosing, field, member_selected, parts, text
from taskgate.repair.go.toolchain import Package
from taskgate.repair.model import CannotRepair, Proposal

_UNDEFINED = r"undefined: \w+$"
# Standard packages that are commonly imported only for what they register.
_REGISTERING = ("expvar", "image/gif", "image/jpeg", "image/png", "net/http/pprof", "time/tzdata")


@for_errors(_UNDEFINED)
def qualify_name(build: Build, site: Site) -> Proposal | None:
    name, file = text(site.node), site.file
    if not name[0].isupper():
        return None
    module, here = build.module_of(file.path), build.package_of(file.path)
    if _package_declares(build, file, name):
        raise CannotRepair(f"`{name}` is declared in a file of this package that is not compiled with this one")
    if twin := _same_but_for_case(build, site):
        raise CannotRepair(f"`{name}` may be a misspelling of `{twin}`")
    exporters = [package for package in module.own if package.name != "main" and build.declarations(package, name)]
    if len(exporters) != 1:
        which = " and ".join(sorted(package.import_path for package in exporters))
        raise CannotRepair(f"`{name}` is exported by {which or 'no package of the module'}")
    exporter = exporters[0]
    _check_importable(exporter, file, here)

    present = [one for one in imports_of(file) if one.path == exporter.import_path and one.alias not in ("_", ".")]
    qualifier = present[0].name(module) if present else exporter.name
    uses = _undefined_uses(build, file, name)
    if any(binding(qualifier, use) for use in uses) or (not present and _is_taken(build, file, qualifier)):
        raise CannotRepair(f"`{name}` is in package {qualifier}, but `{qualifier}` means something else here")
    if any(use.parent == field(enclosing(use, "assignment_statement"), "left") for use in uses):
        raise CannotRepair(f"`{name}` is assigned to, so it may be meant as a new variable")
    edits = [file.insert(use.start_byte, f"{qualifier}.") for use in uses]
    edits += [] if present else add_import(file, Import(exporter.import_path), module)
    return Proposal(file.path, site.error.line, f"`{name}` became `{qualifier}.{name}`", tuple(edits))


@for_errors(_UNDEFINED)
def add_missing_import(build: Build, site: Site) -> Proposal | None:
    name, file = text(site.node), site.file
    if name[0].isupper() or not member_selected(site.node):
        return None
    members = {member_selected(use) or "" for use in _undefined_uses(build, file, name)}
    if not all(member[:1].isupper() for member in members):
        raise CannotRepair(f"`{name}` is used as a variable, not as a package")
    here = build.package_of(file.path)
    offers = {
        one: package
        for one, package in _packages_called(build, file, name).items()
        if _is_visible(package, here) and all(build.declarations(package, member) for member in members)
    }
    wanted = ", ".join(f"`{name}.{member}`" for member in sorted(members))
    if len(offers) != 1:
        which = " and ".join(sorted(one.path for one in offers))
        raise CannotRepair(f"{wanted} could come from {which}" if offers else f"no known package offers {wanted}")
    ((one, package),) = offers.items()
    _check_importable(package, file, here)
    edits = add_import(file, one, build.module_of(file.path))
    return Proposal(file.path, site.error.line, f"imported {one}", tuple(edits))


@for_errors(r'".*" imported (as \S+ )?and not used')
def drop_unused_import(build: Build, site: Site) -> Proposal | None:
    file, module = site.file, build.module_of(site.file.path)
    spec = enclosing(site.node, "import_spec")
    unused = next((one for one, node in imports_of(file).items() if node == spec), None)
    if not spec or not unused:
        return None
    if any(text(name) == unused.name(module) for name in qualifiers(file.root)):
        raise CannotRepair(f"{unused} is used by code that does not compile yet")
    if _may_be_wanted_for_init(build, file, unused):
        raise CannotRepair(f"{unused} may be imported for what it does at start-up; if so, import it as `_`")
    return Proposal(file.path, site.error.line, f"dropped the import {unused}", tuple(remove_imports(file, [spec])))


def _undefined_uses(build: Build, file: GoFile, name: str) -> list[Node]:
    """The uses in the file that the compiler reports. It names one to a line; the next pass finds the rest."""
    reported = [site.node for site in build.sites(rf"undefined: {name}\b(?!\.)") if site.file.path == file.path]
    return list(dict.fromkeys(reported))


def _packages_called(build: Build, file: GoFile, name: str) -> dict[Import, Package]:
    """What `name` could stand for: a package of the standard library or the module, or one that the module imports."""
    module = build.module_of(file.path)
    known = [*build.toolchain.standard_library(module.folder), *module.own]
    found = {Import(package.import_path): package for package in known if package.name == name != "main"}
    for package in module.own:
        for other in build.files(package, tests=True):
            for one in imports_of(other) if name.encode() in other.content else ():
                if one.name(module) == name and one.path in module.packages and Import(one.path) not in found:
                    found[one] = module.packages[one.path]
    return found


def _is_visible(package: Package, here: Package) -> bool:
    owner, internal, _ = f"/{package.import_path}/".rpartition("/internal/")
    if package.standard:
        return not internal and not package.import_path.startswith("vendor/")
    return not internal or f"/{here.import_path}/".startswith(f"{owner}/")


def _check_importable(package: Package, file: GoFile, here: Package) -> None:
    if not _is_visible(package, here):
        raise CannotRepair(f"{package.import_path} is internal to another part of the module")
    is_external_test = _package_name(file) != here.name
    if not is_external_test and here.import_path in {package.import_path, *package.dependencies}:
        raise CannotRepair(f"importing {package.import_path} would make an import cycle")


def _package_name(file: GoFile) -> str:
    return "".join(map(text, parts(file.package_clause)))


def _same_package(build: Build, file: GoFile) -> list[GoFile]:
    """The files with this one's package clause, whatever their build constraints."""
    neighbours = (build.file(path) for path in (build.workspace.root / file.path).parent.glob("*.go") if path.is_file())
    return [other for other in neighbours if _package_name(other) == _package_name(file)]


def _package_declares(build: Build, file: GoFile, name: str) -> bool:
    return any(declared == name for other in _same_package(build, file) for declared, _ in other.declarations())


def _same_but_for_case(build: Build, site: Site) -> str | None:
    names = [name for file in _same_package(build, site.file) for name, _ in file.declarations()]
    # A variable is often named after its type, as in `Status(status)`, so it counts only against a value.
    if site.node.type == "identifier" and site.node != field(site.node.parent, "function"):
        names += map(text, visible(site.node))
    return next((name for name in names if name.lower() == text(site.node).lower()), None)


def _is_taken(build: Build, file: GoFile, name: str) -> bool:
    imported = {one.name(build.module_of(file.path)) for one in imports_of(file)}
    return name in imported or _package_declares(build, file, name)


def _may_be_wanted_for_init(build: Build, file: GoFile, unused: Import) -> bool:
    package = build.module_of(file.path).packages.get(unused.path)
    others = [other for other in _same_package(build, file) if other.path != file.path and not other.is_test]
    if unused.path == "embed":
        return b"//go:embed" in file.content
    if not package or any(one.path == unused.path for other in others for one in imports_of(other)):
        return False
    return unused.path in _REGISTERING if package.standard else bool(build.declarations(package, "init"))
