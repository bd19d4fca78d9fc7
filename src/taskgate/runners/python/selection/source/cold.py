"""Selecting by imports, where there is no trace to go by."""

import posixpath
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from taskgate.core.files import is_under
from taskgate.core.paths import is_conftest, is_python_test, is_test_path
from taskgate.inject.taskgate_probe.nodes import ACTS
from taskgate.repo.trees import ChangedFile
from taskgate.runners.python.selection.source.edits import compare
from taskgate.runners.python.selection.source.graph import ImportGraph, worth_reading
from taskgate.runners.python.selection.source.sources import Sources, module_name


@dataclass
class Reached:
    everything: str | None = None  # why the graph cannot be trusted for this change
    steps: dict[str, str | None] = field(default_factory=dict)

    def chain(self, path: str) -> list[str]:
        files = [path]
        while following := self.steps.get(files[-1]):
            files.append(following)
        files.reverse()
        return [f"{files[0]} changed", *(f"{file} imports it, or may load it" for file in files[1:])]


def reach(sources: Sources, changed: list[ChangedFile], is_test: Callable[[str], bool], root: str) -> Reached:
    """`sources` is the head's, and `changed` holds Python files only."""
    sources.outlines.prepare(blob for file in changed for blob in (file.old, file.new) if blob)()
    for file in changed:
        if is_under(file.path, root) and (
            why := changes_the_setting(file, sources) or _reaches_past_imports(file, sources)
        ):
            return Reached(why)
    paths = [file.path for file in changed]
    graph = ImportGraph(sources, paths)
    tests = set(filter(is_test, graph.paths))
    if why := graph.unexplained(paths, tests, root):
        return Reached(why)
    limit = worth_reading(len(tests))
    if len(graph.imported_by(tests, enough=limit)) > limit:
        return Reached("the tests may import too many modules to follow them")
    return Reached(None, graph.reaching(paths, tests, with_dynamic=not tests.issuperset(paths)))


def changes_the_setting(file: ChangedFile, sources: Sources) -> str | None:
    """A file whose coming or going changes how other files are found."""
    if file.old and file.new:
        return None
    folder, name = posixpath.split(file.path)
    if name == "__init__.py":
        neighbours = {path for path in sources.blobs if posixpath.dirname(path) == folder} - {file.path}
        return f"{file.path} came or went" if any(map(is_test_path, neighbours)) else None
    is_top_level = posixpath.join(folder, "__init__.py") not in sources.blobs
    is_taken = module_name(name) in sys.stdlib_module_names or sources.outlines.python.has(module_name(name))
    return (
        f"{file.path} may shadow another module" if (is_top_level and is_taken) or name == "sitecustomize.py" else None
    )


def _reaches_past_imports(file: ChangedFile, sources: Sources) -> str | None:
    if is_conftest(file.path):
        return f"{file.path} changed"
    old, new = sources.outlines.get(file.old), sources.outlines.get(file.new)
    if old is None or new is None:
        return None  # it does not compile, which its importers will show
    edits = compare(old, new)
    for place in edits.removed + edits.added:
        if place.node.flags & ACTS and (place.node.kind == "statement" or not is_python_test(file.path)):
            return f"{file.path}:{place.node.first} acts when it is imported"
    return None
