"""Changes that reach the tests through the environment, which the base shares with the head."""

import posixpath
from collections.abc import Iterator

from taskgate.core.files import is_under
from taskgate.core.paths import is_lock_file
from taskgate.errors import CannotTell, Doubt, some
from taskgate.project.sides import Change
from taskgate.repo.queries import untracked_files
from taskgate.runners.python.interpreter import Interpreter, canonical
from taskgate.runners.python.requirements import UNREAD, allows, wanted

_SYNC = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm sync", "Pipfile.lock": "pipenv sync"}
_NATIVE = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")


def shared_inputs(change: Change, root: str, python: Interpreter | None) -> list[str]:
    """Changed files because of which the environment may not be one that the base could have had."""

    def is_shared(path: str) -> bool:
        if not names_packages(path):
            return path.endswith(_NATIVE) and _has_built_extension(change, root)
        try:
            return any(python is None or not _suits_base(change, python, *each) for each in _changed(change, path))
        except CannotTell:
            return True

    return [path for path in change.relevant if _concerns(path, root) and is_shared(path)]


def _suits_base(change: Change, python: Interpreter, name: str, before: set[str], after: set[str]) -> bool:
    installed = python.distributions.get(name)
    if installed is None:  # a tool that the tests do without, unless the change took it away
        return name != UNREAD and bool(after)
    return allows(before, installed) and not _was_upgraded(change, python, name)


def _was_upgraded(change: Change, python: Interpreter, name: str) -> bool:
    """Whether it was installed after the base was committed, into an environment from before."""
    times = {
        canonical(path.stem.partition("-")[0]): path.stat().st_mtime
        for path in python.installed
        if path.suffix == ".dist-info"
    }
    return min(times.values(), default=0) < change.times.base + 1 <= times.get(name, 0)


def require_synced(change: Change, root: str, python: Interpreter) -> None:
    for path in (path for path in change.relevant if is_python_lock(path) and _concerns(path, root)):
        installed = python.distributions
        unmet = [n for n, _, after in _changed(change, path) if n in installed and not allows(after, installed[n])]
        if unmet:
            raise CannotTell(*_out_of_sync(path, unmet))


def uninstalled(change: Change, root: str, python: Interpreter) -> Doubt | None:
    for path in (path for path in change.relevant if is_python_lock(path) and _concerns(path, root)):
        added = [name for name, before, _ in _changed(change, path) if name != UNREAD and not before]
        if absent := [name for name in added if name not in python.distributions]:
            return _out_of_sync(path, absent)
    return None


def _out_of_sync(path: str, names: list[str]) -> Doubt:
    command = _SYNC.get(posixpath.basename(path), f"pip install -r {path}")
    return Doubt(f"{path} changed, and the environment does not match it ({some(names)})", f"Run `{command}`.")


def _changed(change: Change, path: str) -> Iterator[tuple[str, set[str], set[str]]]:
    """Each package that the two sides ask for differently, with the base's lines and the head's."""
    try:
        before, after = (wanted(path, side.text(path)) for side in (change.base, change.head))
    except (ValueError, AttributeError, TypeError, KeyError) as error:
        raise CannotTell(f"{path} cannot be read", "Lock the dependencies again.", str(error)) from None
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield name, before.get(name, set()), after.get(name, set())


def _concerns(path: str, root: str) -> bool:
    return is_under(path, root) or is_under(root, posixpath.dirname(path))


def is_python_lock(path: str) -> bool:
    return posixpath.basename(path) in _SYNC or (is_lock_file(path) and path.endswith((".txt", ".toml")))


def names_packages(path: str) -> bool:
    return is_python_lock(path) or posixpath.basename(path) == "pyproject.toml"


def _has_built_extension(change: Change, root: str) -> bool:
    patterns = [f"{root}*.{ending}" for ending in ("so", "pyd")]
    return bool(untracked_files(change.head.session.repo, patterns, outside="site-packages"))
