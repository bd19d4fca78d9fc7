"""Files that stand in for work and hold none. Where in doubt, a file is not hollow."""

from collections.abc import Mapping

from taskgate.core.paths import SOURCE_SUFFIXES, may_be_empty
from taskgate.project.sides import Side
from taskgate.repo.sizes import blob_sizes
lazy from taskgate.checks.hollow import others, python

_SOURCE_LIMIT = 32 * 1024  # bytes: a larger file holds something
_BLANK_LIMIT = 64
_PLAIN_FILE = ("100644", "100755")


def hollow_files(side: Side, blobs: Mapping[str, str], promised: bool) -> dict[str, str]:
    """Why each hollow one of these files is so. What a task has `promised` is judged even among the tests' data."""
    blobs = {path: blob for path, blob in blobs.items() if not may_be_empty(path, promised)}
    if not blobs:
        return {}
    repo = side.session.repo
    sizes = blob_sizes(repo, blobs.values())
    small = {path: blob for path, blob in blobs.items() if blob in sizes and sizes[blob] <= _limit(path)}
    contents = repo.read_many(set(small.values())) if small else {}
    reasons = {path: _why_hollow(side, path, contents[blob]) for path, blob in small.items()}
    return {path: why for path, why in reasons.items() if why and side.files[path].mode in _PLAIN_FILE}


def is_placeholder(side: Side, path: str) -> bool:
    """Empty by convention, and so no sign that its folder holds anything."""
    return may_be_empty(path, promised=True) and _why_hollow(side, path, side.read(path) or b"") is not None


def _limit(path: str) -> int:
    return _SOURCE_LIMIT if path.endswith(SOURCE_SUFFIXES) else _BLANK_LIMIT


def _why_hollow(side: Side, path: str, data: bytes) -> str | None:
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if not text.strip():
        return "is empty"
    if path.endswith(".py"):
        return python.why_hollow(side, path, text)
    if path.endswith(SOURCE_SUFFIXES):
        return others.why_hollow(side, path, text)
    return None
