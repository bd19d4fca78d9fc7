"""Functions and files that the replaced traces used, and that a narrow run did not.

One of them may have filled a cache. A reused test fills it now, and its trace does not show that.
"""

from collections.abc import Container, Iterable

from taskgate.inject.taskgate_probe import marks
from taskgate.runners.python.selection.source.outlines import Outline
from taskgate.runners.python.selection.source.sources import Sources
from taskgate.runners.python.selection.traces.touches import Touches


def dropped_file(touches: Touches, files: Container[str], replaced: set[int], fresh: set[int]) -> str | None:
    lost = touches.marks_of(replaced) - touches.marks_of(fresh)
    return min((mark[1:] for mark in lost if mark.startswith(marks.READ) and mark[1:] in files), default=None)


def dropped_function(touches: Touches, sources: Sources, replaced: set[int], fresh: set[int]) -> str | None:
    """The first of them. `replaced` and `fresh` are traces."""
    for path in sorted(touches.paths & sources.blobs.keys()) if replaced else ():
        before, after = (_lines(touches, path, traces) for traces in (replaced, fresh))
        if all(lines <= after.get(blob, set()) for blob, lines in before.items()):
            continue
        was, now = (
            {key: name for blob, lines in each.items() for key, name in _entered(sources.outlines.get(blob), lines)}
            for each in (before, after)
        )
        for key in sorted(was.keys() - now.keys()):
            if key in sources.outline(path).by_key and not touches.state.is_a_test(path, was[key]):
                return was[key]
    return None


def _lines(touches: Touches, path: str, traces: set[int]) -> dict[str, set[int]]:
    """By the file's version."""
    found: dict[str, set[int]] = {}
    for blob, runs in touches.rows(path):
        for lines, owners in runs:
            if not traces.isdisjoint(owners):
                found.setdefault(blob, set()).update(map(abs, lines))
    return found


def _entered(outline: Outline | None, lines: set[int]) -> Iterable[tuple[int, str]]:
    places = (place for place in outline.places if place.node.kind == "def") if outline else ()
    return ((place.node.key, place.node.name) for place in places if not place.function and place.node.first in lines)
