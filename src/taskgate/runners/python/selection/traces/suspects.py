"""The recorded tests that a change most likely broke. This only decides what `--fail-fast` tries first."""

from collections import Counter
from collections.abc import Iterator

from taskgate.inject.taskgate_probe import marks
from taskgate.repo.trees import ChangedFile
from taskgate.runners.model import Results
from taskgate.runners.python.selection.source.edits import compare
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import Sources
from taskgate.runners.python.selection.traces.touches import Touches

_SECONDS_A_TEST = 0.005  # pytest's own
_FOR_A_USER = 0.3  # the weight of a function that names what changed, where a changed statement has 1


def likeliest_tests(touches: Touches, sources: Sources, changed: list[ChangedFile], seconds: float) -> Results:
    """As many as fit in the time, likeliest first. The fewer tests ran a statement, the more it points at each."""
    if touches.sharing_a_file:  # out of its place, a test may leave what another should have cleared away
        return {}
    state, chances = touches.state, Counter[int]()
    for weight, traces in _clues(touches, sources, changed):
        chances.update(dict.fromkeys(traces, weight / max(len(traces), 1)))
    passed = state.results("passed")
    rows = {key: state.tests[test.file][key] for key, test in passed.items()}
    costs = {key: row[2] + _SECONDS_A_TEST for key, row in rows.items()}
    worth = {key: chance / costs[key] for key, row in rows.items() if (chance := sum(chances[t] for t in row[3]))}
    chosen: Results = {}
    for key in sorted(worth, key=lambda key: -worth[key]):
        if costs[key] <= seconds:
            chosen[key] = passed[key]
            seconds -= costs[key]
    return chosen


def _clues(touches: Touches, sources: Sources, changed: list[ChangedFile]) -> Iterator[tuple[float, set[int]]]:
    """Weights, each with the traces that touched one edit."""
    for file in changed:
        yield 1, touches.marked(marks.READ + file.path)
        old, new = (touches.outlines.get(blob) if touches.has_run(file.path) else None for blob in (file.old, file.new))
        if old is None or new is None:
            continue
        edits = compare(old, new)
        outer = [*edits.removed, *(place for place, _ in edits.headers if place.node.kind != "module")]
        for place in (*edits.triggers, *outer):
            yield 1, touches.running(file.path, [place])
        for name in {name for place in outer for name in place.node.binds}:
            yield _FOR_A_USER, {trace for user in _users(sources, name) for trace in touches.running(*user)}


def _users(sources: Sources, name: str) -> Iterator[tuple[str, list[Place]]]:
    by_file: dict[str, list[Place]] = {}
    for path, place in (user for how in ("globals", "attributes") for user in sources.mentioning(how, name)):
        by_file.setdefault(path, []).append(place)
    yield from by_file.items()
