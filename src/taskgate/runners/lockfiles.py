"""What a lock file says of other people's packages. A release rewrites the project's own entry, and no more."""

import json
import posixpath
import re
import tomllib
from typing import Any

from taskgate.project.sides import Change

Locked = dict[str, Any]


def locked_packages(path: str, text: str) -> list[Locked]:
    """For Python's lock files and Cargo's. Raises ValueError."""
    if path.endswith("Pipfile.lock"):
        groups = json.loads(text or "{}")
        return [{"name": n, **p} for g in ("default", "develop") for n, p in groups.get(g, {}).items()]
    lock = tomllib.loads(text)
    packages = lock.get("package") or lock.get("packages") or []
    if path.endswith("Cargo.lock"):
        return [package for package in packages if "source" in package]
    return [
        package for package in packages if not {"editable", "virtual", "directory"} & set(package.get("source", ()))
    ]


def changes_packages(change: Change, path: str) -> bool:
    try:
        return _packages(path, change.base.text(path)) != _packages(path, change.head.text(path))
    except ValueError, AttributeError, TypeError:  # not of the shape that its name promises
        return True


def _packages(path: str, text: str) -> object:
    name = posixpath.basename(path)
    if name in ("package-lock.json", "npm-shrinkwrap.json"):
        lock = json.loads(text)
        installed = {place: package for place, package in lock.get("packages", {}).items() if "node_modules/" in place}
        return installed or lock.get("dependencies")
    if name in ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "Cargo.lock") or name.startswith("pylock."):
        return locked_packages(path, text)
    return re.sub(r"(?m)(^|\s)#[^\r\n]*", "", text).split() if name.endswith(".txt") else text
