"""What is known of each side during one gate: carried over from the store, added to by runs, and stored again."""

from collections.abc import Iterable
from functools import partial

from taskgate.core.files import is_under
from taskgate.core.store import Record
from taskgate.project.sides import Change, Side
from taskgate.repo.trees import ChangedFile
from taskgate.runners.model import (
    EVERYTHING,
    Coverage,
    Recalled,
    Request,
    Results,
    Status,
    Targets,
    Within,
    restricted,
    with_status,
)
from taskgate.runners.python.pytest.process import EventCollector
from taskgate.runners.python.selection.source.graph import ImportGraph
from taskgate.runners.python.selection.traces.cache import Carried, TraceCache
from taskgate.runners.python.selection.traces.coverage import TraceCoverage
from taskgate.runners.python.selection.traces.dropped import dropped_file, dropped_function
from taskgate.runners.python.selection.traces.record import Recording
from taskgate.runners.python.selection.traces.state import UNKNOWN, State
from taskgate.runners.python.selection.traces.touches import Forgotten

_COVERAGE = Record[tuple[set[str], dict[str, list[int]]]]("coverage")  # unreached files, and unrun lines


class Memory:
    def __init__(self, trace_cache: TraceCache, head: Side, root: str) -> None:
        self.trace_cache, self.head, self.root = trace_cache, head, root
        self.carried: dict[Side, Carried] = {}
        self._ran: dict[Side, set[str]] = {}  # keys
        self._before: dict[Side, State] = {}
        self._untraced: set[Side] = set()  # a run there told too little
        self._unusual: set[Side] = set()  # a run there went beyond the usual folders, or may have run other code

    def of(self, side: Side) -> Carried:
        return self.carried.setdefault(side, Carried(State(side.tree.id)))

    def start_run(self, side: Side, may_be_repeated: bool) -> State:
        """A run that did not end is taken back, or what it found out would be no news to the next."""
        carried = self.of(side)
        carried.state = self._before.pop(side, carried.state)
        if may_be_repeated:
            self._before[side] = carried.state.moved_to(side.tree.id)
        return carried.state

    def end_run(self, side: Side) -> None:
        self._before.pop(side, None)

    def needed_tests(self, side: Side, request: Request) -> dict[str, set[str]]:
        """For files whose list of tests still holds, the keys that the request asks for."""
        state, needed = self.of(side).state, {}
        named: dict[str, set[str]] = {}
        for key, test in request.tests.items():
            named.setdefault(test.file, set()).add(key)
        is_plain = "" not in request.targets and not request.explicit and side.session.shard is None
        for file in {*request.targets, *named} & state.collections.keys() if is_plain else ():
            keys = named.get(file, set()) | (
                state.tests[file].keys() - request.skip if file in request.targets else set()
            )
            if keys < state.tests[file].keys():
                needed[file] = keys
        return needed

    def spared_files(self, side: Side, request: Request) -> set[str]:
        """Test files of which nothing is asked. They are imported all the same, as the others may feel that."""
        wanted = Within((*request.targets, *(test.file for test in request.tests.values())))
        named = {target.partition("::")[0] for target in request.targets}
        is_plain = not (request.explicit or request.is_override) and side.session.shard is None
        return {file for file in self.of(side).state.collections if is_plain and not (file in wanted or file in named)}

    def fixtures(self, side: Side, file: str) -> set[str] | None:
        """Those that a test file defines or imports. None unless it was collected as that side has it."""
        state = self.carried[side].state if side in self.carried else None
        return state.fixtures.get(file) if state and file in state.collections else None

    def as_at_head(self, side: Side, targets: Targets) -> Results:
        """The passes that the head reused, and that hold on a side which differs from it in tests alone.

        One that ran at the head does not count: an edited test may have left it what it needed.
        """
        head = self.of(self.head)
        is_narrow = head.is_recorded and not head.everything and self._is_sound(self.head)
        if side in self.carried or side.session.has_setup or not is_narrow:  # a setup may add other inputs
            return {}
        carried = self.trace_cache.carry_from(head.state, side)
        if carried.watched or carried.state.unconfirmed - carried.state.tests.keys():
            return {}
        passed = restricted(carried.state.results("passed"), targets)
        return {key: test for key, test in passed.items() if key not in self._ran.get(self.head, ())}

    def dropped(self, side: Side, events: EventCollector) -> str | None:
        """A function or a file that only the traces which this run has replaced were seen to use."""
        carried = self.of(side)
        state = carried.state.moved_to(side.tree.id)
        state.stale_traces = set()
        state.stale_traces = replaced = carried.earlier - state.live_traces()
        touches, sources = self.trace_cache.touches(state), self.trace_cache.sources(side)
        try:
            function = dropped_function(touches, sources, replaced, events.traces)
            return function or dropped_file(touches, side.files, replaced, events.traces)
        except Forgotten:
            return "what they did"

    def fill_in(self, side: Side, events: EventCollector, files: Iterable[str]) -> None:
        """List the tests that were not even collected."""
        events.sampled = events.collected.intersection(files) - events.run.load_errors.keys()
        for file in events.sampled:
            events.listed |= {
                key: (row[0], file) for key, row in self.of(side).state.tests[file].items() if key not in events.listed
            }
        events.run.left_out = events.listed.keys() - events.chosen

    def learn(self, side: Side, request: Request, events: EventCollector) -> None:
        recording = Recording(side, events)
        events.run.written, events.run.read = recording.written, recording.inputs()
        events.run.lines = partial(recording.lines_of, self.trace_cache.outlines)
        self._ran.setdefault(side, set()).update(events.run.results)
        run, carried = events.run, self.of(side)
        carried.is_checked |= request.targets == EVERYTHING and not (request.skip or run.stopped or run.timed_out)
        # Old passes that await a check must not be mixed with a run that did not get through it.
        is_usable = not run.timed_out or (run.is_too_long and carried.watched is None)
        if recording.is_whole and is_usable and not run.doubt:
            recording.add_to(carried.state, request, self.trace_cache.conditions)
            carried.is_cut_short = run.timed_out
        else:
            self._untraced.add(side)
        if events.went_beyond or events.run.wrong_checkout:
            self._unusual.add(side)

    def _is_sound(self, side: Side) -> bool:
        return side in self.carried and bool(self.of(side).state.tests) and side not in self._untraced | self._unusual

    def keep(self, side: Side) -> None:
        is_checked = self.of(side).is_checked or self.of(side).watched is None
        is_checked &= side not in self._before  # a run that stopped was not looked at for what should widen it
        if self._is_sound(side) and is_checked and (side in self._ran or not self.of(side).is_exact):
            self.trace_cache.save(self.of(side).state)

    def recall(self, side: Side, targets: Targets) -> Recalled:
        if side not in self.carried:
            # The head's fresh traces speak for the base too, wherever they do not touch the change.
            is_usable = self._is_sound(self.head) and not self.of(self.head).state.unconfirmed
            self.carried[side] = self.trace_cache.carry_to(side, also=self.of(self.head).state if is_usable else None)
            if not self.of(side).is_exact:  # the change itself may be why a test was red where it was recorded
                self.of(side).state.red.clear()
        state = self.of(side).state
        if not state.patterns or self.head in self._unusual:
            return Recalled(targets)
        files = {*(state.tests.keys() - state.collections.keys()), *state.never_collected(side.files)}
        files = files - state.unloadable if self.of(side).is_exact else files | state.unloadable
        whole = Within(target for target in targets if "::" not in target)
        unknown = [file for file in sorted(files) if is_under(file, self.root) and file in whole]
        unknown += [target for target in targets if "::" in target and target.partition("::")[0] in files]

        def known(*statuses: str) -> Results:
            return restricted(state.results(*statuses, files=state.collections), targets)

        return Recalled(tuple(unknown), known("passed", "skipped"), known("failed", UNKNOWN), frozenset(state.red))

    def coverage(self, change: Change, head: Results) -> Coverage | None:
        """None if there are no traces to tell by."""
        if change.head not in self.carried or change.head in self._untraced:
            return None
        state, store = self.of(change.head).state, change.head.session.store
        key = _COVERAGE.at(self.root, change.base.tree.id, state.tree, self.trace_cache.conditions.key, len(head))
        if change.head in self._ran or (found := store.get(key)) is None:
            try:
                self.trace_cache.outlines.prepare(
                    b for f in change.files if f.path.endswith(".py") for b in (f.old, f.new) if b
                )()
                reach = TraceCoverage(self.trace_cache.touches(state), self.trace_cache.sources(change.head), head)
                found = ({file.path for file in change.files if not reach.reaches(file)}, reach.unrun)
            except Forgotten:
                return Coverage(frozenset(change.paths))
            store.put(key, found)
        return Coverage(frozenset(found[0]), found[1], lambda: self._unreached(change, state, head))

    def _unreached(self, change: Change, state: State, head: Results) -> set[str]:
        back = self.trace_cache.invalidate(
            state, change.base, [ChangedFile(f.path, f.new, f.old) for f in change.files]
        )
        if back.everything or not back.is_recorded:
            return set()
        importers = ImportGraph(self.trace_cache.sources(change.head), change.paths).reaching(
            change.paths, state.unloadable
        )
        return (with_status(head, Status.FAILED).keys() - back.reasons.keys()) | (state.unloadable - importers.keys())
