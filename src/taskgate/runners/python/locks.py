"""Changes that reach the tests through the environment, which the base shares with the head."""

import posixpath
import re
import tomllib
from contextlib import suppress
from typing import NamedTuple

from taskgate.errors import CannotTell, some
from taskgate.files import is_under
from taskgate.runners.conventions import is_lock_file
from taskgate.runners.lockfiles import changes_packages, locked_packages
from taskgate.runners.python.interpreter import Interpreter, canonical
from taskgate.sides import Change

_SYNC = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm sync", "Pipfile.lock": "pipenv sync"}
_NATIVE = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")
_PIN = re.compile(r"^[ \t]*(\w[\w.-]*)(?:\[[^\]]*\])?[ \t]*==[ \t]*([\w.!+]+)(?![\w.!+*])([ \t]*;)?", re.MULTILINE)


class Pin(NamedTuple):
    name: str
    version: str
    required: bool  # a lock file also holds packages for other platforms and groups


def shared_inputs(change: Change, root: str) -> list[str]:
    def is_shared(path: str) -> bool:
        if posixpath.basename(path) == "pyproject.toml":
            return _dependencies(change.base.text(path)) != _dependencies(change.head.text(path))
        if is_python_lock(path):
            return changes_packages(change, path)
        return path.endswith(_NATIVE) and _has_built_extension(change, root)

    return [path for path in change.relevant if _concerns(path, root) and is_shared(path)]


def require_synced(change: Change, root: str, python: Interpreter) -> None:
    for path in (path for path in change.relevant if is_python_lock(path) and _concerns(path, root)):
        before, pins = _pins(path, change.base.text(path)), _pins(path, change.head.text(path))
        unmet = sorted({pin.name for pin in pins - before if not _is_met(pin, pins, python, path)})
        if unmet:
            command = _SYNC.get(posixpath.basename(path), f"pip install -r {path}")
            raise CannotTell(
                f"{path} changed, and the environment does not match it ({some(unmet)})", f"Run `{command}`."
            )


def _concerns(path: str, root: str) -> bool:
    return is_under(path, root) or is_under(root, posixpath.dirname(path))


def is_python_lock(path: str) -> bool:
    return posixpath.basename(path) in _SYNC or (is_lock_file(path) and path.endswith((".txt", ".toml")))


def _has_built_extension(change: Change, root: str) -> bool:
    patterns = [f"{root}*.{ending}" for ending in ("so", "pyd")]
    found = change.head.session.repo.fields("ls-files", "-z", "-o", "--exclude=site-packages", "--", *patterns)
    return bool(found)


def _is_met(pin: Pin, pins: set[Pin], python: Interpreter, path: str) -> bool:
    from packaging.version import InvalidVersion, Version

    installed = python.distributions.get(pin.name)
    if installed is None:
        # A file of which nothing else is installed, such as one for the docs, is not this environment's.
        in_use = posixpath.basename(path) == "requirements.txt" and "doc" not in path
        return not (pin.required and in_use)
    with suppress(InvalidVersion):
        return any(Version(other.version).public == Version(installed).public for other in pins if other[0] == pin[0])
    return True


def _pins(path: str, text: str) -> set[Pin]:
    if path.endswith(".txt"):
        return {Pin(canonical(name), version, not marker) for name, version, marker in _PIN.findall(text)}
    try:
        packages = locked_packages(path, text)
    except ValueError as error:
        raise CannotTell(f"{path} cannot be read", "Lock the dependencies again.", str(error)) from None
    return {Pin(canonical(p["name"]), p["version"].lstrip("="), False) for p in packages if "version" in p}


def _dependencies(text: str) -> object:
    try:
        document = tomllib.loads(text)
    except ValueError:
        return text
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    tables = (project.get("dependencies"), project.get("optional-dependencies"), document.get("dependency-groups"))
    return [table or None for table in (*tables, poetry.get("dependencies"), poetry.get("group"))]
