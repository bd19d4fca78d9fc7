"""Files that stand in for work and hold none. Where in doubt, a file is not hollow."""

import re
from collections.abc import Mapping

from taskgate.core.paths import SOURCE_SUFFIXES, is_lock_file, is_python_test_helper, is_test_module, is_test_path
from taskgate.project.sides import Side
from taskgate.repo.sizes import blob_sizes

_SOURCE_LIMIT = 32 * 1024  # bytes: a larger file holds something
_BLANK_LIMIT = 64
_PLAIN_FILE = ("100644", "100755")
_EMPTY_BY_CONVENTION = re.compile(
    r"(^|/)(__init__\.py|conftest\.py|py\.typed|doc\.go|package-info\.java|BUILD(\.bazel)?|WORKSPACE|\.nojekyll)$"
    r"|\.(pyi|d\.[cm]?ts|keep|gitkeep)$"
)
# Often empty for a reason, though hardly when a task asks for them.
_OFTEN_EMPTY = re.compile(
    r"(^|/)(\.[^/]*|go\.mod)$|\.(s|snap|golden|config\.[cm]?[jt]s)$"
    r"|(^|/)(_?vendor|third_party|dist|testdata|fixtures?|__fixtures__|__mocks__|stubs|[^/]*\.(egg|dist)-info)/"
)


def hollow_files(side: Side, blobs: Mapping[str, str], promised: bool) -> dict[str, str]:
    """Why each hollow one of these files is so. What a task has `promised` is judged even among the tests' data."""
    blobs = {path: blob for path, blob in blobs.items() if not _may_be_empty(path, promised)}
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
    return _may_be_empty(path, promised=True) and _why_hollow(side, path, side.read(path) or b"") is not None


def _may_be_empty(path: str, promised: bool) -> bool:
    if _EMPTY_BY_CONVENTION.search(path):
        return True
    is_test_data = is_test_path(path) and not (is_test_module(path) or is_python_test_helper(path))
    return not promised and (is_test_data or is_lock_file(path) or _OFTEN_EMPTY.search(path) is not None)


def _limit(path: str) -> int:
    return _SOURCE_LIMIT if path.endswith(SOURCE_SUFFIXES) else _BLANK_LIMIT


def _why_hollow(side: Side, path: str, data: bytes) -> str | None:
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if not text.strip():
        return "is empty"
    if path.endswith(".py"):
        from taskgate.checks.hollow import python

        return python.why_hollow(side, path, text)
    if path.endswith(SOURCE_SUFFIXES):
        from taskgate.checks.hollow import others

        return others.why_hollow(side, path, text)
    return None
