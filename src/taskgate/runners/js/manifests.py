"""package.json files, as a side has them."""

import json
import posixpath
from functools import lru_cache
from typing import Any

from taskgate.project.sides import Side

Manifest = dict[str, Any]


@lru_cache(maxsize=4)
def manifests(side: Side) -> dict[str, Manifest]:
    """By folder. One that cannot be read counts as empty."""
    paths = [path for path in side.files if posixpath.basename(path) == "package.json" and "node_modules/" not in path]
    blobs = side.session.repo.read_many(side.files[path].blob for path in paths) if paths else {}
    return {posixpath.dirname(path): parse(blobs.get(side.files[path].blob)) for path in paths}


def package_of(side: Side, path: str) -> str:
    """The folder of the nearest package.json, or else the root."""
    while path and (path := posixpath.dirname(path)) not in manifests(side):
        pass
    return path


def is_unreadable(side: Side, folder: str) -> bool:
    """Whether the folder's package.json seems to have a test script, and is not JSON."""
    return not manifests(side).get(folder) and '"test"' in side.text(posixpath.join(folder, "package.json"))


def parse(data: bytes | None) -> Manifest:
    try:
        value = json.loads(data or b"")
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def table(manifest: Manifest, *names: str) -> dict[str, Any]:
    return {
        key: value for name in names if isinstance(manifest.get(name), dict) for key, value in manifest[name].items()
    }


def dependencies(manifest: Manifest) -> dict[str, Any]:
    return table(manifest, "dependencies", "devDependencies")


def strings(value: Any) -> list[str]:
    """Every string among the values, however deep."""
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings(item)]
    return [value] if isinstance(value, str) else []
