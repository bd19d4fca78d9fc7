"""Everything outside the tree that recorded results depend on."""

import os
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from taskgate.core.files import MEGABYTE
from taskgate.core.store import digest
from taskgate.inject.taskgate_probe.variables import is_incidental, steady_variables
from taskgate.project.sides import Side
from taskgate.repo.git import Repo
from taskgate.repo.trees import SYMLINK
from taskgate.repo.working import file_stamp
from taskgate.runners.python.interpreter import Interpreter
from taskgate.runners.python.selection.traces.state import State

# Read before any tracer starts, or by native code.
_ALWAYS = ("PYTEST_", "PYTHON", "TZ", "LANG", "LC_", "DJANGO_", "LD_", "DYLD_")
_NO_MATTER = ("PYTHONUNBUFFERED", "PYTHONSTARTUP")
_INSTALLED = "installed:"
_CHECKSUM_LIMIT = 4 * MEGABYTE


class Conditions:
    def __init__(self, repo: Repo, python: Interpreter, root: str) -> None:
        self.repo, self.python, self.root = repo, python, root
        self.env = repo.test_environment()
        self.all_variables = {name: self._hashed(name) for name, _ in steady_variables(self.env)}

    @cached_property
    def key(self) -> str:
        """What is known before a run. The rest is noted in each state."""
        always = [
            item for item in steady_variables(self.env) if item[0].startswith(_ALWAYS) and item[0] not in _NO_MATTER
        ]
        search_path = self.env.get("PYTHONPATH", "").replace(str(self.repo.root), "")
        # Libraries look for these with a stat, which no trace shows.
        dotenvs = [path for folder in {"", self.root} for path in (self.repo.root / folder).glob(".env*")]
        secrets = sorted((path.name, _checksum(str(path))) for path in dotenvs if path.is_file())
        return digest(self.python.fingerprint, always, search_path, secrets)

    def difference(self, state: State) -> str | None:
        """Why a state's results cannot be used here and now."""
        for name, value in state.variables.items():
            if self._hashed(name) != value:
                return f"the tests read the variable {name}, which differs from when they were recorded"
        for name, (stamp, checksum) in state.inputs.items():
            if file_stamp(path := self._path(name, self.repo.root)) != stamp and (
                checksum == -1 or _checksum(path) != checksum
            ):
                return f"{os.path.basename(path)}, which git does not track, has changed since the tests were recorded"
        return None

    def note(
        self, state: State, side: Side, loaded: Iterable[str], read: Iterable[str], variables: Iterable[str]
    ) -> None:
        state.all_variables = self.all_variables
        state.variables |= {name: self._hashed(name) for name in variables if not is_incidental(name)}
        in_tree = {path for path, entry in side.files.items() if entry.mode != SYMLINK}  # a link's blob is its target
        for name in {*read, *(self._name(side, file) for file in loaded)} - in_tree:
            path = self._path(name, side.root)
            if name not in state.inputs and not os.path.isdir(path):
                state.inputs[name] = (file_stamp(path), _checksum(path))

    def _hashed(self, name: str) -> str:
        return digest(name, self.env.get(name))

    def _name(self, side: Side, file: str) -> str:
        """Without the checkout's or the environment's place, so that records can be used elsewhere."""
        original = file if side.in_place else side.checkout.paths.to_original(file)
        for index, folder in enumerate(self.python.site_folders):
            if original.startswith(folder + os.sep):
                return f"{_INSTALLED}{index}:{original[len(folder) + 1 :]}"
        inside = os.path.normpath(file).removeprefix(f"{side.root}{os.sep}")
        return inside if os.path.isabs(inside) else inside.replace(os.sep, "/")

    def _path(self, name: str, root: Path) -> str:
        if name.startswith(_INSTALLED):
            _, index, inside = name.split(":", 2)
            return os.path.join(self.python.site_folders[int(index) % len(self.python.site_folders)], inside)
        return os.path.join(root, name)


def _checksum(path: str) -> int:
    """-1 for a file that is absent, or too large to be worth reading: only its stamp can vouch for it."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _CHECKSUM_LIMIT:
            return -1
        with open(path, "rb") as file:
            return zlib.crc32(file.read())
    except OSError:
        return -1
