"""Running a command in a package as `npm test` would, on that side's own code."""

import json
import os
import posixpath
import shutil
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from taskgate.core.files import is_under, remove
from taskgate.core.paths import is_test_path
from taskgate.core.store import Record
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.runners.concern import may_concern
from taskgate.runners.js import locks
from taskgate.runners.js.manifests import dependencies, manifests, package_of, strings, table
from taskgate.runners.js.script import Script
from taskgate.runners.js.settings import MANIFESTS, SUFFIXES
from taskgate.runners.model import Run, Runner, Status, with_status
from taskgate.runners.reach import walk

_OUTPUT_FOLDERS = ("dist", "build", "lib", "out", "es", "esm", "cjs")
_EXPORTED = ("name", "version", "config", "engines")
_BUILT = Record[list[str]]("js-built")  # by suite: the packages whose compiled output its tests have loaded


class JsPackage:
    def __init__(self, root: str) -> None:
        self.root = root
        self.to_build: list[str] = []  # packages whose compiled output the tests import, and the change alters
        self._altered: set[str] = set()
        self._prepared: set[str] = set()  # this package, if its test script has a step that may build it
        self._built: set[Side] = set()

    def may_concern(self, runner: Runner, change: Change, is_on_record: bool) -> bool:
        """With no record of what the tests load, any script may be among it."""
        head, paths = change.head, [*change.relevant, *change.maybe_read]
        needed = walk([self.root], _dependencies(head)).keys() - {self.root}
        if any(package_of(head, path) in needed for path in paths):
            return True
        has_packages = any(folder.is_dir() for folder in locks.module_folders(head.session.repo.root, self.root)[:1])
        if dependencies(manifests(head).get(self.root, {})) and not (has_packages or self._is_hoisted(head)):
            paths = [path for path in paths if is_under(path, self.root)]  # it could not even be run
            if not paths:
                return False
        has_scripts = not is_on_record and any(path.endswith(SUFFIXES) for path in paths)
        return has_scripts or may_concern(runner, change, SUFFIXES + MANIFESTS)

    def _is_hoisted(self, side: Side) -> bool:
        names, folders = (
            dependencies(manifests(side)[self.root]),
            locks.module_folders(side.session.repo.root, self.root),
        )
        return all(any((folder / name).exists() for folder in folders) for name in names)

    def note(self, change: Change) -> None:
        """A package's output may hold that of the packages that it depends on."""
        head, needs = change.head, _dependencies(change.head)
        touched = {package_of(head, path) for path in change.relevant if not is_test_path(path)}
        self._altered = {package for package in needs if not touched.isdisjoint(walk([package], needs))}
        self.to_build = sorted(self._altered.intersection(head.session.store.get(_BUILT.at(self.root)) or ()))

    def needs_build(self, side: Side, used: set[str], run: Run) -> bool:
        """Whether a run met compiled output that the change has outdated. The next `prepare` then builds it."""
        store, key = side.session.store, _BUILT.at(self.root)
        loaded = (path for path in used - side.files.keys() if path.endswith(SUFFIXES) and (side.root / path).exists())
        compiled = {package_of(side, path) for path in loaded if _is_output(side, path)}
        compiled -= set() if _build_scripts(side, self.root) else {self.root}  # the tests may have written it
        if not compiled <= set(known := store.get(key) or []):
            store.put(key, sorted({*known, *compiled}))
        if run.load_errors or with_status(run.results, Status.FAILED):
            compiled |= {p for p in walk([self.root], _dependencies(side)) if p != self.root and _is_unbuilt(side, p)}
        if more := compiled & self._altered - {*self.to_build, *self._prepared}:
            self.to_build += more
            self._built.clear()
        return bool(more)

    def built_from(self, change: Change) -> set[str]:
        built = walk([*self.to_build, *self._prepared], _dependencies(change.head))
        return {path for path in change.paths if package_of(change.head, path) in built}

    def environment(self, side: Side) -> dict[str, str]:
        env, manifest = side.session.repo.test_environment(), manifests(side).get(self.root, {})
        programs = [str(folder / ".bin") for folder in locks.module_folders(side.root, self.root)]
        env["PATH"] = os.pathsep.join([*programs, env.get("PATH", "")])
        env |= _variables("npm_package", {field: manifest[field] for field in _EXPORTED if field in manifest})
        folder = side.root / self.root
        return env | {
            "npm_lifecycle_event": "test",
            "npm_package_json": str(folder / "package.json"),
            "INIT_CWD": str(folder),
        }

    def installed(self, side: Side, name: str) -> Path:
        """The folder of a package that the tests need."""
        if not shutil.which("node"):
            raise CannotTell("node is not on PATH", "Install Node.js, or set review.test_command in taskgate.toml.")
        for folder in locks.module_folders(side.session.repo.root, self.root):
            if (folder / name).exists():
                return folder / name
        where = f" for {self.root}" if self.root else ""
        raise CannotTell(f"{name or 'node_modules'} is not installed{where}", locks.sync_command(side, self.root))

    def prepare(self, side: Side, script: Script) -> None:
        """Compiled output that a checkout took from the working tree is the head's, so each side makes its own."""
        if side in self._built:
            return
        others = [p for p in _in_order(side, self.to_build) if p != self.root or not script.is_built]
        steps = [(package, f"npm run {_build_script(side, package)}") for package in others]
        steps += [(self.root, " && ".join(script.prepare))] if script.is_built else []
        self._prepared |= {self.root} if script.is_built else set()
        for package, line in steps:
            if not side.in_place and (
                package in self.to_build or "tsc" in str(manifests(side)[package].get("scripts"))
            ):
                _remove_output(side, package)
            if line:
                self.run_step(side, package, line)
        self._built.add(side)

    def run_step(self, side: Side, package: str, line: str) -> None:
        finished = side.session.run(side, line, package, self.environment(side))
        if finished.code:
            raise CannotTell(f"`{line}` fails in {package or 'the package'}", "Fix it.", finished.tail())

    def wrong_checkout(self, side: Side) -> Doubt | None:
        """Whether node would take one of the repository's packages from another checkout."""
        checkouts = side.session.repo.worktrees
        for package, manifest in manifests(side).items():
            links = (folder / str(manifest.get("name")) for folder in locks.module_folders(side.root, self.root))
            target = next((link.resolve() for link in links if link.exists()), None)
            if any(target == checkout / package for checkout in checkouts if checkout != side.root):
                cause = f"node_modules leads the {side.name}'s tests to {manifest['name']} in another checkout"
                return Doubt(cause, locks.sync_command(side, self.root))
        return None


def _variables(name: str, value: object) -> dict[str, str]:
    """As npm hands a manifest's fields to a script."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {inner: text for key, each in items for inner, text in _variables(f"{name}_{key}", each).items()}
    return {name: "" if value is None or value is False else value if isinstance(value, str) else json.dumps(value)}


def _dependencies(side: Side) -> dict[str, list[str]]:
    """Among the repository's own packages."""
    folders = {str(manifest.get("name")): folder for folder, manifest in manifests(side).items()}
    return {
        at: [folders[n] for n in dependencies(manifest) if n in folders] for at, manifest in manifests(side).items()
    }


def _is_output(side: Side, path: str) -> bool:
    return path.removeprefix(package_of(side, path)).lstrip("/").partition("/")[0] in _OUTPUT_FOLDERS


def _is_unbuilt(side: Side, package: str) -> bool:
    entries = strings([manifests(side)[package].get(field) for field in ("main", "module", "exports")])
    folders = {posixpath.normpath(entry).partition("/")[0] for entry in entries}.intersection(_OUTPUT_FOLDERS)
    return bool(_build_scripts(side, package)) and any(not (side.root / package / name).exists() for name in folders)


def _build_scripts(side: Side, package: str) -> list[str]:
    return [name for name in ("build", "compile") if name in table(manifests(side).get(package, {}), "scripts")]


def _build_script(side: Side, package: str) -> str:
    if names := _build_scripts(side, package):
        return names[0]
    cause = f"the tests import the compiled output of {package or 'the package'}, which has no build script"
    raise CannotTell(cause, "Add one, or set review.test_command to a command that builds.")


def _in_order(side: Side, packages: list[str]) -> list[str]:
    needs = {
        p: [other for other in others if other in packages]
        for p, others in _dependencies(side).items()
        if p in packages
    }
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        return list(needs)


def _remove_output(side: Side, package: str) -> None:
    folder = side.root / package
    for path in (*(folder / name for name in _OUTPUT_FOLDERS), *folder.glob("*.tsbuildinfo")):
        if side.has(posixpath.join(package, path.name)):
            continue
        remove(path)
