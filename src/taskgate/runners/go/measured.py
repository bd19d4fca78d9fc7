"""Which packages are built with coverage."""

import posixpath

from taskgate.core.paths import is_go_code
from taskgate.core.store import Record
from taskgate.repo.search import files_with
from taskgate.runners.go.packages import GoPackage
from taskgate.runners.go.traces import GoGraph

_FEEL_COVERAGE = ("testing.CoverMode", "testing.AllocsPerRun")
_LAST_MEASURED = Record[list[str]]("go-measured")


def choose_measured(graph: GoGraph, root: str, changed: list[str], tested: list[GoPackage]) -> list[str]:
    """The changed ones. Those of the last run stay so where that lets a test program come from go's cache."""
    side, session = graph.side, graph.side.session
    key = _LAST_MEASURED.at(root, str(session.repo.root), side.in_place)
    folders = {posixpath.dirname(path) for path in changed if is_go_code(path)}
    edited = {path for path, package in graph.local.items() if package.folder in folders}
    last = session.store.get(key) if changed and not session.fresh else None
    closures = (graph.closure_paths(package) for package in tested if last and package.test_files)
    kept = {path for closure in closures if edited.isdisjoint(closure) for path in closure.intersection(last or ())}
    measured = sorted(path for path in edited | kept if graph.local[path].targets)
    if measured and files_with(session.repo, side.tree.id, _FEEL_COVERAGE, ["*.go"]):
        measured = []
    session.store.put(key, measured)
    return measured
