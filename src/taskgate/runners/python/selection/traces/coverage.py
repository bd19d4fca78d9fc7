"""Which changed files a passing test reaches, and which changed lines no test ran."""

from functools import cached_property

from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import INERT
from taskgate.repo.trees import ChangedFile
from taskgate.runners.model import Results, Status
from taskgate.runners.python.selection.source.edits import Edits, compare
from taskgate.runners.python.selection.source.graph import ImportGraph
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline, Place
from taskgate.runners.python.selection.source.sources import Sources, module_name
from taskgate.runners.python.selection.traces.touches import Touches


class TraceCoverage:
    def __init__(self, touches: Touches, sources: Sources, head: Results) -> None:
        """`touches` is of the head's state."""
        self.touches, self.sources, self.state = touches, sources, touches.state
        passing = {key: test.file for key, test in head.items() if test.status is Status.PASSED}
        self.passing_files = set(passing.values())
        self.has_other_files = any(test.file not in self.passing_files for test in head.values())
        rows = [(key, row) for rows in self.state.tests.values() for key, row in rows.items()]
        of_tests = {trace for _, row in rows for trace in row[3]}
        # Imports and collection are on the way to every test, so they count if any passes.
        self.counted = {trace for key, row in rows if key in passing for trace in row[3]}
        self.counted |= touches.live - of_tests - self.state.stale_traces if passing else set()
        self.unrun: dict[str, list[int]] = {}

    def reaches(self, file: ChangedFile) -> bool:
        path = file.path
        if file.new is None or (path in self.passing_files and not path.endswith(".py")):
            return bool(self.passing_files)  # what is gone needs no test of its own
        is_seen = self._is_marked(marks.READ + path) or self._is_started(path)
        is_imported_by_child = self._is_marked(marks.IN_CHILD + path)
        if not path.endswith(".py"):
            return is_seen or (not file.old and self._is_marked(marks.LISTED + path.rpartition("/")[0]))
        old, new = self.sources.outlines.get(file.old), self.sources.outlines.get(file.new)
        if new is None:
            return is_seen
        edits = compare(old or Outline(EMPTY), new)
        if self._is_started(path) and not self.touches.has_run(path):
            return True  # its lines ran, if at all, where no trace goes
        statements = _function_statements(edits)
        runs = [(place, self.touches.running(path, [place]) - self.state.stale_traces) for place in statements]
        self.unrun[path] = sorted({line for place, traces in runs if not traces for line in _own_lines(place)})
        if any(not self.counted.isdisjoint(traces) for _, traces in runs) or self._is_started(path):
            return True
        # A new definition runs at import, though its body may not. Those lines are still named.
        return (not runs or edits.at_import) and (is_seen or is_imported_by_child or self._is_imported(path))

    def _is_marked(self, mark: str) -> bool:
        return not self.counted.isdisjoint(self.touches.marked(mark))

    def _is_started(self, path: str) -> bool:
        """Whether a test ran a command that names this file, or its package."""
        package = path.removeprefix("src/").partition("/")[0] if path.endswith(".py") and "/" in path else None
        names = {module_name(path).partition(".")[0], package} - {None, "tests", "test"}
        return any(self._is_marked(f"{marks.STARTED}{name}") for name in names)

    @cached_property
    def _graph(self) -> ImportGraph:
        sources, used = self.sources, {*self.state.loaded, *self.state.tests}
        return ImportGraph(
            Sources(sources.outlines, sources.tree, {p: b for p, b in sources.blobs.items() if p in used})
        )

    def _is_imported(self, path: str) -> bool:
        if path in self.state.tests or not self.passing_files:
            return path in self.passing_files
        if path not in self.state.modules and path not in self.state.dynamically_loaded:
            return False
        if not self.has_other_files or path in self.state.dynamically_loaded:
            return True
        importers = self._graph.reaching([path], self.state.tests).keys()
        return not importers.isdisjoint(self.passing_files) or importers.isdisjoint(self.state.tests)


def _function_statements(edits: Edits) -> list[Place]:
    """The new version's changed statements in functions. For a function that only lost some, the function."""
    written = [*edits.written, *edits.added]
    places = [inner for place in written for inner in (place, *place.inside()) if inner.function]
    places = [place for place in places if not place.node.flags & INERT]
    with_new_lines = {place.function.key for place in places if place.function}
    return places + [now for _, now in edits.functions if now.node.key not in with_new_lines]


def _own_lines(place: Place) -> range:
    node = place.node
    if node.kind == "def" and place.function is None:
        return range(0)
    return range(node.first, (node.first if node.blocks else node.last) + 1)
