"""Private copies of installed packages. They stay between gates, and each use makes them equal to the originals."""

import math
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from taskgate.core.files import MEGABYTE, make_link, remove
from taskgate.core.slots import free_slot
from taskgate.project.checkout.paths import PathMap

_TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".vitest-cache", ".tmp")
_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")  # written last by an install
# Where an environment spells its own place, or the project's.
_HOLD_PATHS = (
    "bin/*",
    "[Ll]ib/site-packages/*.*",
    "[Ll]ib/site-packages/*.dist-info/direct_url.json",
    "lib/*/site-packages/*.*",
    "lib/*/site-packages/*.dist-info/direct_url.json",
)


class Installed:
    def __init__(self, worktrees: list[Path], paths: PathMap, resources: ExitStack, since: int | None) -> None:
        """`since` is when the head's tests started."""
        self.worktrees, self.paths, self.resources, self.since = worktrees, paths, resources, since
        self.generated: dict[str, int] = {}  # copies of what no installer wrote, each with the time of its original
        self._copies: dict[Path, Path] = {}
        self._installed_at: float = math.inf

    def place(self, sources: dict[Path, Path]) -> None:
        """Copy each folder to the given place."""
        for source, target in sources.items():
            self._register(source, target)
        for source, target in sources.items():
            self._fill(source.resolve(), target)

    def copy_of(self, source: Path) -> Path:
        """For a folder outside the working tree, such as a virtual environment."""
        real = source.resolve()
        if real not in self._copies:
            self.place({source: self.resources.enter_context(free_slot("installed", real)) / real.name})
        self.paths.add(source, self._copies[real])
        return self._copies[real]

    def _register(self, source: Path, target: Path) -> None:
        self._copies[source.resolve()] = target
        for spelling in (source, source.resolve()):
            self.paths.add(spelling, target)

    def _fill(self, source: Path, target: Path) -> None:
        if target.is_symlink() or target.is_file():
            target.unlink()
        if os.path.realpath(target) != str(target):
            return  # the tree has a link above it
        is_environment = (source / "pyvenv.cfg").exists()
        receipts = [(source / name).stat().st_mtime_ns + 1 for name in _RECEIPTS if (source / name).exists()]
        outer, self._installed_at = self._installed_at, min(max(receipts, default=math.inf), self.since or math.inf)
        self._mirror(str(source), str(target), f"{source}{os.sep}bin" if is_environment else None)
        self._installed_at = outer
        for pattern in _HOLD_PATHS if is_environment else (".bin/*",):
            for file in source.glob(pattern):
                copy = target / file.relative_to(source)
                if not file.is_symlink() and copy.is_file() and file.stat().st_size < MEGABYTE:
                    self.paths.rewrite(file, copy)

    def _mirror(self, source: str, target: str, programs: str | None) -> None:
        """`programs` is a folder whose links lead to the interpreter, and stay as they are."""
        os.makedirs(target, exist_ok=True)
        present = {entry.name: entry for entry in os.scandir(target)}
        for entry in os.scandir(source) if os.access(source, os.R_OK) else ():
            if entry.name == ".git" or (entry.name in _TOOL_CACHES and source.endswith("node_modules")):
                continue
            old, copy = present.pop(entry.name, None), f"{target}{os.sep}{entry.name}"
            if entry.is_symlink() or (os.name == "nt" and os.path.realpath(entry) != entry.path):
                self._link(entry, copy, old, keep=source == programs and entry.name.startswith(("python", "pypy")))
            elif not entry.is_dir():
                self._file(entry, copy, old)
            elif not (old and entry.name == "__pycache__"):  # Python checks bytecode against its source
                if old and not old.is_dir(follow_symlinks=False):
                    remove(copy)
                self._mirror(entry.path, copy, programs)
        for name in present.keys() - {"__pycache__"}:
            remove(present[name].path)

    def _file(self, entry: os.DirEntry[str], copy: str, old: os.DirEntry[str] | None) -> None:
        new = entry.stat()
        if new.st_mtime_ns >= self._installed_at and not entry.name.endswith(".pyc"):
            self.generated[copy] = new.st_mtime_ns
        if old:
            was = old.stat(follow_symlinks=False)
            is_alike = (was.st_size, was.st_mtime_ns, was.st_mode) == (new.st_size, new.st_mtime_ns, new.st_mode)
            if is_alike and was.st_ctime_ns > new.st_ctime_ns:  # some installers give every file the same time
                return
            remove(copy)
        if entry.is_file() and os.access(entry, os.R_OK):
            shutil.copy2(entry, copy)

    def _link(self, entry: os.DirEntry[str], copy: str, old: os.DirEntry[str] | None, keep: bool) -> None:
        leads_to = os.readlink(entry) if keep else self._private(Path(os.path.realpath(entry)))
        if leads_to is None and entry.is_file():
            self._file(entry, copy, old)
        elif not (old and old.is_symlink() and os.readlink(old) == leads_to):
            remove(copy)
            if leads_to:
                make_link(copy, leads_to, entry.is_dir())

    def _private(self, real: Path) -> str | None:
        """Where a link to `real` must lead. None for a lone file, or for nothing."""
        if home := next((folder for folder in (real, *real.parents) if folder in self._copies), None):
            return str(self._copies[home] / real.relative_to(home))
        if "node_modules" in real.parts and real.exists():  # a package finds its own dependencies beside it
            store = Path(*real.parts[: real.parts.index("node_modules") + 1])
            return str(self.copy_of(store) / real.relative_to(store))
        if any(map(real.is_relative_to, self.worktrees)):  # one of the repository's own packages
            return self.paths.to_copy(str(real))
        return str(self.copy_of(real)) if real.is_dir() else None
