"""Where the runner starts its search for the tests that import a change. The words here only ever add tests."""

import posixpath
import re

from taskgate.core.paths import is_for_one_language, is_js_mock
from taskgate.project.sides import Change
from taskgate.repo.search import files_with, globs_under, lines_with
from taskgate.runners.inputs import import_name
from taskgate.runners.js.settings import SUFFIXES

_UNSEEN = ("child_process", "worker_threads", "execa", "tinyexec", "cross-spawn", "shelljs", "readdir", "meta.glob")
_CALLS = ("require(", "import(")
_PLAIN_IMPORT = re.compile(r"""\b(from|import)\s*("[^"]*"|'[^']*')|\b(require|import)\(("[^"]*"|'[^']*')\)""")


def starting_points(change: Change) -> list[str] | None:
    """The changed modules, and those that may use them unseen. None if data has changed, which anything may read."""
    head, sources = change.head, globs_under("", SUFFIXES)
    paths = [re.sub(r"__snapshots__/([^/]+)\.snap$", r"\1", path) for path in (*change.relevant, *change.maybe_read)]
    if any(is_js_mock(path) or not (path.endswith(SUFFIXES) or is_for_one_language(path)) for path in paths):
        return None
    repo, names = head.session.repo, [posixpath.basename(path) for path in paths]
    lines = lines_with(repo, head.tree.id, (*names, *_UNSEEN, *_CALLS), sources)
    found = {path for path, line in lines if may_hide_a_use(line, names)}
    gone = [import_name(path) for path in paths if path not in head.files]  # and so in no graph
    return sorted({*paths, *found, *files_with(repo, head.tree.id, gone, sources)} & head.files.keys())


def may_hide_a_use(line: str, names: list[str]) -> bool:
    """Whether a line may start a process, list a folder, import by a computed name, or read one of the named files."""
    rest = _PLAIN_IMPORT.sub("", line)
    return any(word in line for word in _UNSEEN) or any(word in rest for word in (*_CALLS, *names))
