"""One suite's recorded states, and carrying the nearest of them over to the tree at hand."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from taskgate.core.store import Record
from taskgate.project.sides import Session, Side
from taskgate.repo import trees
from taskgate.repo.git import GitError
from taskgate.repo.trees import ChangedFile
from taskgate.runners.model import Results
from taskgate.runners.python.interpreter import Interpreter
from taskgate.runners.python.selection.source.graph import ImportGraph, worth_reading
from taskgate.runners.python.selection.source.outlines import Outlines
from taskgate.runners.python.selection.source.sources import Sources, module_name, python_blobs
from taskgate.runners.python.selection.traces.conditions import Conditions
from taskgate.runners.python.selection.traces.impact import Everything, FileKinds, Impact, Why
from taskgate.runners.python.selection.traces.listings import Listings
from taskgate.runners.python.selection.traces.state import UNKNOWN, State
from taskgate.runners.python.selection.traces.touches import RECORDING_SHIFT, Forgotten, Touches
lazy from taskgate.runners.python.selection.traces.assess import Assessor
lazy from taskgate.runners.python.selection.traces.suspects import likeliest_tests

_FORMAT = 15
_REMEMBERED = 64
_CONSIDERED = 3
_MAX_RECORDINGS = 150  # past this a state is slow to use, and a fresh start is cheaper
_WORTH_ANOTHER_LOOK_SECONDS = 0.5
_INDEX = Record[list[tuple[str, str]]](f"states:{_FORMAT}")
_STATES = Record[tuple[Any, ...]](f"state:{_FORMAT}")


@dataclass
class Carried:
    """A state for a tree, with every result that may not hold there set to unknown."""

    state: State
    is_recorded: bool = False  # it came from traces, as opposed to knowing nothing
    is_exact: bool = False  # it was recorded on this very tree
    everything: Why | None = None
    reasons: dict[str, Why] = field(default_factory=dict)  # by test key or file
    cost: float = 0.0  # recorded seconds of the tests that must run again
    # Functions, as ranges of lines, and files. The reuse holds once a run has shown that nothing keeps their results.
    watched: tuple[dict[str, list[tuple[int, int]]], set[str]] | None = None
    earlier: set[int] = field(default_factory=set)  # the traces that held where it was recorded
    origin: tuple[State, list[ChangedFile]] | None = None  # the recorded state, and what has changed since
    is_checked: bool = False
    is_cut_short: bool = False  # it holds a run on this tree that went past the time limit


class TraceCache:
    def __init__(self, session: Session, python: Interpreter, root: str, kinds: FileKinds) -> None:
        self.session, self.kinds = session, kinds
        self.outlines = Outlines(session, python)
        self.conditions = Conditions(session.repo, python, root)
        self.root, self._index_key = root, _INDEX.at(root)
        self.outdated: str | None = None  # why a state that was found could not be used
        self._loaded: dict[str, State | None] = {}

    def sources(self, side: Side) -> Sources:
        return Sources(self.outlines, side.tree.id, python_blobs(side.files))

    def touches(self, state: State) -> Touches:
        return Touches(self.session.store, self.outlines, state)

    @cached_property
    def _index(self) -> list[tuple[str, str]]:
        """Trees and conditions, newest first."""
        return list(self.session.store.get(self._index_key) or ())

    def _load(self, tree: str, conditions: str) -> State | None:
        stored = self.session.store.get(_STATES.at(self.root, conditions, tree))
        return State(*stored) if stored else None

    def _valid(self, tree: str) -> State | None:
        if tree not in self._loaded:
            state = None if self.session.fresh else self._load(tree, self.conditions.key)
            difference = state and self.conditions.difference(state)
            self._loaded[tree], self.outdated = None if difference else state, difference or self.outdated
        return self._loaded[tree]

    def has_seen(self, side: Side) -> bool:
        return self._valid(side.tree.id) is not None

    def save(self, state: State) -> None:
        recordings = {trace >> RECORDING_SHIFT for trace in state.live_traces()}
        if state.unconfirmed or len(recordings) > _MAX_RECORDINGS:
            return
        entry = (state.tree, self.conditions.key)
        self.session.store.put(_STATES.at(self.root, self.conditions.key, state.tree), state.dump())
        self._index = [entry, *(other for other in self._index if other != entry)][:_REMEMBERED]
        self.session.store.put(self._index_key, self._index)

    def passed_anywhere(self, side: Side) -> Results:
        states = (self._load(*entry) for entry in self._index if entry[0] == side.tree.id)
        return {key: test for state in states if state for key, test in state.results("passed").items()}

    def seconds_to_pass(self, key: str) -> float | None:
        """By the newest record in which the test passed."""
        states = (self._load(*entry) for entry in self._index)
        rows = (state.tests.get(key.partition("::")[0], {}).get(key) for state in states if state)
        return next((row[2] for row in rows if row and row[1] == "passed"), None)

    def carry_to(self, side: Side, likely: str | None = None, also: State | None = None) -> Carried:
        """`likely` is a tree that is worth trying, and `also` a state that has not been stored."""
        tree = side.tree.id
        if exact := self._valid(tree):
            return self.invalidate(exact, side, [])
        recent = [entry[0] for entry in self._index if entry[1] == self.conditions.key][:_CONSIDERED]
        candidates = dict.fromkeys(filter(None, (also.tree if also else None, likely, *recent)))
        distances = {other: changed for other in candidates if (changed := self._diff(other, tree)) is not None}
        best: Carried | None = None
        tried = 0
        for other in sorted(distances, key=lambda other: len(distances[other])):
            state = also if also and other == also.tree else self._valid(other)
            if state is None:
                continue
            carried = self.invalidate(state, side, distances[other])
            carried.origin = (state, distances[other])
            if best is None or carried.cost < best.cost:
                best = carried
            if (tried := tried + 1) == 2 or best.cost < _WORTH_ANOTHER_LOOK_SECONDS:
                break
        return best or Carried(State(tree))

    def carry_from(self, state: State, side: Side) -> Carried:
        changed = self._diff(state.tree, side.tree.id)
        return Carried(State(side.tree.id)) if changed is None else self.invalidate(state, side, changed)

    def likeliest(self, carried: Carried, side: Side, seconds: float) -> Results:
        if carried.origin is None:
            return {}
        state, changed = carried.origin
        try:
            sources = _recorded_sources(state, self.sources(side), changed)
            return likeliest_tests(self.touches(state), sources, changed, seconds)
        except Everything, Forgotten:  # then no test is known to be likelier than another
            return {}

    def _diff(self, old: str, new: str) -> list[ChangedFile] | None:
        try:
            return trees.diff(self.session.repo, old, new)
        except GitError:
            return None  # a working tree of long ago, or of another clone

    def invalidate(self, state: State, side: Side, changed: list[ChangedFile]) -> Carried:
        carried = Carried(state.moved_to(side.tree.id), is_recorded=True, is_exact=state.tree == side.tree.id)
        variables = {name for name, _ in state.all_variables.items() ^ self.conditions.all_variables.items()}
        carried.state.all_variables = self.conditions.all_variables
        if not (changed or variables):
            return carried

        new = self.sources(side)
        try:
            impact = Impact(state, self.touches(state), _recorded_sources(state, new, changed))
            Assessor(impact, new, self.kinds, changed, Listings(side.files, changed)).assess(variables)
        except Everything as everything:
            nothing = State(side.tree.id, red=set(state.red), unloadable=set(state.unloadable))
            return Carried(nothing, is_recorded=True, everything=everything.why, cost=float("inf"))
        except RecursionError:
            return Carried(
                State(side.tree.id), True, everything=("the change reaches too far to follow",), cost=float("inf")
            )
        except Forgotten:
            return Carried(State(side.tree.id), cost=float("inf"))
        carried.state.unconfirmed |= impact.imports.keys() & state.modules.keys()
        if side.name != "head":  # another side is only asked which tests it has
            impact.imports.clear()
        _apply(impact, carried, {file.path for file in changed if file.new is None})
        carried.earlier = impact.touches.live - state.stale_traces
        ranges = {
            path: [
                (place.node.first, place.node.last) for key in keys for place in new.outline(path).by_key.get(key, ())
            ]
            for path, keys in impact.functions.items()
        }
        carried.watched = (ranges, impact.files) if ranges or impact.files else None
        carried.state.passed_over -= {file.path for file in changed}
        return carried


def _recorded_sources(state: State, new: Sources, changed: list[ChangedFile]) -> Sources:
    """A module that no test loaded, and that the change does not bring in, has no say. Most of a monorepo is such."""
    before = {file.path: file.old for file in changed if file.path.endswith(".py")}
    blobs = {path: blob for path, blob in {**new.blobs, **before}.items() if blob}
    loaded = state.loaded
    entries = [p for p in before if p in loaded or state.is_named_like_a_test(p) or module_name(p) == "conftest"]
    limit = len(entries) + worth_reading(len(state.tests))
    brought = ImportGraph(new).imported_by(entries, loaded, limit)
    if len(brought) > limit:
        raise Everything(("the change may import too many modules that no test has loaded",))
    return Sources(new.outlines, state.tree, blobs, {*loaded, *entries, *brought})


def _apply(impact: Impact, carried: Carried, deleted: set[str]) -> None:
    state, reasons = carried.state, carried.reasons
    if not deleted.isdisjoint(state.tests) and (rest := state.tests.keys() - deleted):
        reasons[min(rest)] = ("a test file went, and the others must load without it",)
    for path in deleted:
        state.stale_traces |= {trace for row in state.tests.get(path, {}).values() for trace in row[3]}
        for table in (state.tests, state.collections, state.modules):
            table.pop(path, None)
    for module, why in impact.imports.items():
        if module in state.modules:  # one import shows whether it still imports, and traces it anew
            importer = state.modules[module][1]
            file = importer.partition("::")[0]
            if file not in state.tests:
                folder = module.rpartition("/")[0]
                file = min(
                    state.tests, key=lambda path: (not path.startswith(folder), len(state.tests[path])), default=""
                )
            reasons.setdefault(
                importer if importer in state.tests.get(file, ()) else file, (*why, f"it imports {module}")
            )
    reasons |= impact.collections | impact.whole_files
    for file, rows in state.tests.items():
        if file in reasons:
            state.collections.pop(file, None)
        whole, stale = impact.whole_files.get(file), {}
        for key, row in rows.items():
            if cause := whole or next(filter(None, map(impact.traces.get, row[3])), None) or reasons.get(key):
                reasons[key], stale[key] = cause, (row[0], UNKNOWN, row[2], ())
                carried.cost += row[2] + 0.001
                state.stale_traces.update(row[3][:1])
        if stale:
            state.tests[file] = rows | stale
