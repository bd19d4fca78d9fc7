"""Running a command in a package as `npm test` would, on that side's own code."""

import os
import posixpath
import shutil
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from taskgate.core.files import remove
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Side
from taskgate.runners.js import locks
from taskgate.runners.js.manifests import dependencies, manifests, table
from taskgate.runners.js.modules import OUTPUT_FOLDERS
from taskgate.runners.js.script import Script


class JsPackage:
    def __init__(self, root: str) -> None:
        self.root = root
        self.to_build: list[str] = []  # packages whose compiled output the tests import, and the change alters
        self._built: set[Side] = set()

    def environment(self, side: Side) -> dict[str, str]:
        env, manifest = side.session.repo.test_environment(), manifests(side).get(self.root, {})
        programs = [str(folder / ".bin") for folder in locks.module_folders(side.root, self.root)]
        env["PATH"] = os.pathsep.join([*programs, env.get("PATH", "")])
        env |= {f"npm_package_{field}": str(manifest[field]) for field in ("name", "version") if field in manifest}
        return env | {"npm_lifecycle_event": "test"}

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
        others = [package for package in _in_order(side, self.to_build) if package != self.root or not script.prepare]
        steps = [(package, f"npm run {_build_script(side, package)}") for package in others]
        steps += [(self.root, " && ".join(script.prepare))] if script.prepare else []
        for package, line in steps:
            if not side.in_place and (
                package in self.to_build or "tsc" in str(manifests(side)[package].get("scripts"))
            ):
                _remove_output(side, package)
            finished = side.session.run(side, line, package, self.environment(side))
            if finished.code:
                raise CannotTell(f"the build of {package or 'the package'} fails", "Fix it.", finished.tail())
        self._built.add(side)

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


def _build_script(side: Side, package: str) -> str:
    if names := [name for name in ("build", "compile") if name in table(manifests(side)[package], "scripts")]:
        return names[0]
    cause = f"the tests import the compiled output of {package or 'the package'}, which has no build script"
    raise CannotTell(cause, "Add one, or set review.test_command to a command that builds.")


def _in_order(side: Side, packages: list[str]) -> list[str]:
    known = {package: manifests(side)[package] for package in packages if package in manifests(side)}
    needs = {p: [other for other in known if known[other].get("name") in dependencies(known[p])] for p in known}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        return list(known)


def _remove_output(side: Side, package: str) -> None:
    folder = side.root / package
    for path in (*(folder / name for name in OUTPUT_FOLDERS), *folder.glob("*.tsbuildinfo")):
        if side.has(posixpath.join(package, path.name)):
            continue
        remove(path)
