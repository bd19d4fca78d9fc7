"""Finding the project's own interpreter. taskgate usually lives in another environment."""

import ast
import os
import posixpath
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from taskgate.core.store import Record, digest
from taskgate.errors import CannotTell
from taskgate.project.sides import Side
from taskgate.repo.working import file_stamp

_PROBE = (
    "import site, sys\n"
    "user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []\n"
    "print(ascii((sys.executable, tuple(sys.version_info[:3]), user + site.getsitepackages())))"
)
_OLDEST = (3, 9)
_MANAGED = Record[str]("environment")
_PROBED = Record[tuple[str, tuple[int, ...], list[str]]]("python")


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: tuple[int, ...]
    site_folders: list[str]
    found_by: str

    @cached_property
    def installed(self) -> list[Path]:
        """Everything directly in site-packages."""
        return sorted(path for folder in map(Path, self.site_folders) if folder.is_dir() for path in folder.iterdir())

    @cached_property
    def distributions(self) -> dict[str, str]:
        named = (path.stem.partition("-") for path in self.installed if path.suffix in (".dist-info", ".egg-info"))
        return {canonical(name): version.partition("-py")[0] for name, _, version in named}

    @cached_property
    def fingerprint(self) -> str:
        """The same for an environment rebuilt elsewhere from the same versions."""
        return digest(sys.platform, self.version, [path.name for path in self.installed if path.name != "__pycache__"])

    @cached_property
    def environment(self) -> Path | None:
        """The folder of its virtual environment."""
        folder = Path(self.executable).parent.parent
        return folder if (folder / "pyvenv.cfg").exists() else None

    def moved_to(self, copy: Path) -> Interpreter:
        paths = [path.replace(str(self.environment), str(copy), 1) for path in (self.executable, *self.site_folders)]
        return Interpreter(paths[0], self.version, paths[1:], self.found_by)

    def has(self, module: str) -> bool:
        return any(path.name == module for path in self.installed) or module in self.distributions

    def as_typed(self, side: Side, root: str) -> str:
        """How a person in the suite's folder would name it."""
        home = side.session.repo.root
        is_inside = Path(self.executable).is_relative_to(home)
        return os.path.relpath(self.executable, home / root) if is_inside else self.executable

    def describe(self) -> str:
        return f"Python {'.'.join(map(str, self.version))} from {self.found_by}"


def canonical(distribution: str) -> str:
    return distribution.lower().replace("-", "_").replace(".", "_")


def find_interpreter(side: Side, root: str, needs: str = "pytest") -> Interpreter:
    """The first that has `needs` installed, else the first there is. PATH is only for a project with no environment."""
    if configured := side.config.review.python:
        places = [str(folder / os.path.expanduser(configured)) for folder in side.session.repo.worktrees]
        for place in (*places, shutil.which(configured)):
            if place and (found := _probe(side, _python_in(place), "review.python")):
                return found
        raise CannotTell("review.python does not name a Python that runs", "Correct it in taskgate.toml.", configured)
    usable: list[Interpreter] = []
    for place, found_by in _candidates(side, root):
        if found_by == "PATH" and any(other.found_by not in ("PATH", "the active environment") for other in usable):
            break
        if place and (found := _probe(side, _python_in(place), found_by)):
            if found.has(needs):
                return found
            usable.append(found)
    if not usable:
        raise CannotTell("no Python 3.9 or later was found", "Create .venv, or set review.python in taskgate.toml.")
    return next((found for found in usable if found.found_by != "the active environment"), usable[0])


def _candidates(side: Side, root: str) -> Iterator[tuple[str | None, str]]:
    repo, env = side.session.repo, side.session.repo.test_environment()
    conda = env.get("CONDA_PREFIX") if env.get("CONDA_DEFAULT_ENV") != "base" else None
    yield env.get("VIRTUAL_ENV") or conda, "the active environment"
    inner = [Path(root), *Path(root).parents]
    for name in (".venv", "venv", "env", env.get("UV_PROJECT_ENVIRONMENT")):
        for folder in inner if name else ():
            if (repo.root / folder / str(name) / "pyvenv.cfg").exists():
                yield str(repo.root / folder / str(name)), (folder / str(name)).as_posix()
    # A linked worktree often has no environment of its own.
    for folder in inner:
        for name in (".venv", "venv"):
            if (repo.common_dir.parent / folder / name / "pyvenv.cfg").exists():
                yield str(repo.common_dir.parent / folder / name), f"the main checkout's {name}"
    names_poetry = "poetry" in side.text(posixpath.join(root, "pyproject.toml"))  # a library often has no lock file
    markers = {
        "poetry env info --path": "pyproject.toml" if names_poetry else "poetry.lock",
        "pipenv --venv": "Pipfile",
    }
    for command, marker in markers.items():
        for checkout in dict.fromkeys((repo.root, repo.common_dir.parent)):
            if (checkout / root / marker).exists():
                yield _managed_environment(side, checkout / root, command), command.split()[0]
    script = shutil.which("pytest", path=env.get("PATH"))
    yield script and shutil.which("python", path=os.path.dirname(script)), "PATH"
    for name in ("python", "python3"):
        yield shutil.which(name, path=env.get("PATH")), "PATH"


def _managed_environment(side: Side, folder: Path, command: str) -> str | None:
    """Asking takes a second, so the answer is kept for as long as that environment exists."""
    store, key = side.session.store, _MANAGED.at(folder, command, file_stamp(folder / "pyproject.toml"))
    known = store.get(key)
    if known is None or not os.path.isdir(known):
        tool, *arguments = command.split()
        if (program := shutil.which(tool)) is None:
            return None
        env = {name: value for name, value in side.session.repo.test_environment().items() if name != "VIRTUAL_ENV"}
        known = subprocess.run(
            [program, *arguments], cwd=folder, env=env, capture_output=True, text=True
        ).stdout.strip()
        store.put(key, known)
    return str(known) or None


def _python_in(place: str) -> str:
    inside = (os.path.join(place, name) for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next(filter(os.path.exists, inside), place)


def _probe(side: Side, executable: str, found_by: str) -> Interpreter | None:
    # A shim may lead anywhere from one call to the next, so only a virtual environment's answer is kept.
    marker = Path(executable).parent.parent / "pyvenv.cfg"
    store, key = side.session.store, _PROBED.at(executable, file_stamp(marker), file_stamp(executable))
    answer = store.get(key) if marker.exists() else None
    if answer is None:
        try:
            said = subprocess.run([executable, "-c", _PROBE], cwd=side.session.repo.root, capture_output=True).stdout
            answer = ast.literal_eval(said.splitlines()[-1].decode())
        except OSError, IndexError, SyntaxError, ValueError:
            return None
        if marker.exists():
            store.put(key, answer)
    return Interpreter(answer[0], answer[1], answer[2], found_by) if answer[1] >= _OLDEST else None
