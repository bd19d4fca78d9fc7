"""Adding a traced run to what is known of a tree."""

import os
from collections import Counter
from typing import Any

from taskgate.inject.taskgate_probe import marks
from taskgate.project.sides import Side
from taskgate.repo.trees import GITLINK, SYMLINK
from taskgate.runners.model import Request, Status, Within
from taskgate.runners.python.pytest.process import EventCollector
from taskgate.runners.python.selection.source.outlines import Outlines
from taskgate.runners.python.selection.source.sources import python_blobs
from taskgate.runners.python.selection.traces.conditions import Conditions
from taskgate.runners.python.selection.traces.state import UNKNOWN, Row, State
from taskgate.runners.python.selection.traces.touches import RECORDING_SHIFT, recording_key


class Recording:
    def __init__(self, side: Side, events: EventCollector) -> None:
        self.side, self.events = side, events
        self.number = int.from_bytes(os.urandom(4), "big")
        self.ids: dict[tuple[str, int], int] = {}
        self.by_owner: dict[tuple[str, str], tuple[int, ...]] = {}  # by kind and name
        self.importers: dict[str, str] = {}
        self.lines: dict[str, dict[tuple[int, ...], list[int]]] = {}
        self.marks: dict[str, list[int]] = {}
        self.libraries: set[str] = set()
        self.loaded: set[str] = set()
        self.variables: set[str] = set()
        self.written: set[str] = set()
        self.fetched: dict[str, set[str]] = {}
        self.left_by_failure: dict[str, set[str]] = {}
        self.left: set[tuple[str, ...]] = set()
        self.opens: Counter[str] = Counter()
        self.fixtures: dict[str, set[str]] = {}
        unfinished = {process for process, record in events.others if record[0] == "trace"}
        for process, record in events.others:
            if record[0] == "trace":
                self._add_trace(process, *record[1:])
            elif record[0] == "left":
                self.left |= record[1]
            elif record[0] == "left_by_failure":
                self.left_by_failure[record[1]] = record[2]
            elif record[0] == "fixtures":
                self.fixtures[record[1]] = record[2]
            elif record[0] == "fetched":
                self.fetched = _joined(self.fetched, record[1])
            elif record[0] == "opens":
                self.opens.update(record[1])
            elif record[0] == "inputs":
                unfinished.discard(process)
                for ours, theirs in zip(
                    (self.loaded, self.variables, self.written, self.libraries),
                    record[1:],
                    strict=True,
                ):
                    ours.update(theirs)
        self.is_whole = not unfinished and bool(self.ids)  # a process that crashed has not told all that it used

    def lines_of(self, outlines: Outlines, key: str) -> dict[str, set[int]] | None:
        """Where only functions are traced, all the lines of each."""
        if not (traces := set(self.by_owner.get(("test", key), ()))):
            return None
        found: dict[str, set[int]] = {}
        for path in self.lines.keys() & self.side.files.keys():
            ran = {
                line for lines, owners in self.lines[path].items() if not traces.isdisjoint(owners) for line in lines
            }
            outline = outlines.get(self.side.files[path].blob) if min(ran, default=0) < 0 else None
            functions = (node for node in outline.module.descendants() if -node.first in ran) if outline else ()
            found[path] = ran | {line for node in functions for line in range(node.first, node.last + 1)}
        return found

    def inputs(self) -> set[str] | None:
        """The files that the run read or loaded, and the folders that it listed. None if it may have read more."""
        if not self.is_whole or self.marks.keys() & {marks.STARTED, marks.IN_CHILD, marks.UNSEEN}:
            return None
        read = {mark[1:] for mark in self.marks if mark.startswith((marks.READ, marks.LISTED, marks.LOOKED_FOR))}
        return read | self.importers.keys() | self.lines.keys() | self.events.collected

    def _id(self, process: str, number: int) -> int:
        return self.ids.setdefault((process, number), (self.number << RECORDING_SHIFT) + len(self.ids))

    def _add_trace(
        self, process: str, number: int, kind: str, name: str, lines: Any, marked: Any, parents: Any, importer: str
    ) -> None:
        trace = self._id(process, number)
        earlier = self.by_owner.get((kind, name), ())
        self.by_owner[kind, name] = (*earlier, trace, *(self._id(process, parent) for parent in parents))
        if kind == "module":
            self.importers.setdefault(name, importer)
        for path, ran in lines.items():
            self.lines.setdefault(path, {}).setdefault(ran, []).append(trace)
        for mark in marked:
            self.marks.setdefault(mark, []).append(trace)

    def add_to(self, state: State, request: Request, conditions: Conditions) -> None:
        events, files = self.events, self.side.files
        self._store()
        state.patterns = events.patterns
        # A narrow run's start-up does not pass through all that a wide one's did, so the old traces stay.
        state.sessions = tuple(
            {*(() if "" in request.targets else state.sessions), *self._doing_something("session", "")}
        )
        for path, importer in self.importers.items():
            state.modules[path] = (self.by_owner["module", path], importer)
        is_narrow = "" not in request.targets  # then its first importer may have caught the error, unlike the others
        state.unconfirmed -= {p for p in self.importers if not (is_narrow and marks.UNLOADED + p in self.marks)}
        events.traces = set(self.ids.values())
        if events.run.in_context and not (request.until or events.run.timed_out):
            state.stale_traces.clear()
        events.new_state = sorted(min(names) for names in self.left if state.mutable.isdisjoint(names))
        abandoned = {name for key, names in self.left_by_failure.items() if key not in state.red for name in names}
        events.new_state += sorted(name for name in abandoned if marks.COUNTER + name not in state.mutable)
        state.mutable.update(*self.left)
        state.dynamically_loaded = _joined(state.dynamically_loaded, self.fetched)
        state.libraries |= self.libraries
        self._add_tests(state)
        wanted = Within((*request.targets, *(test.file for test in request.tests.values())))
        errors = Within(events.run.load_errors)
        unseen = [p for p in files if p not in events.collected and state.is_named_like_a_test(p) and p in wanted]
        for path in unseen:
            state.tests.pop(path, None)
            state.collections.pop(path, None)
        state.passed_over = (state.passed_over - events.collected) | {path for path in unseen if path not in errors}
        state.unloadable = {path for path in state.unloadable if path not in wanted} | events.run.load_errors.keys()
        read = {mark[1:] for mark in self.marks if mark.startswith(marks.READ)} - self.written
        opened, data = (
            events.opened,
            (p for p in read & files.keys() if not p.endswith(".py") and files[p].mode != SYMLINK),
        )
        if state.opened is None or not opened or not opened.keys() >= set(data):
            state.opened = None  # some file systems tell nothing
        else:
            state.opened |= {path for path in (opened - self.opens).keys() & files.keys() if not path.endswith(".py")}
            state.opened |= {
                path for path, entry in files.items() if entry.mode in (SYMLINK, GITLINK)
            }  # passed through
        looked_for = {mark[1:] for mark in self.marks if mark.startswith(marks.LOOKED_FOR)} - self.written
        absent = {path for path in looked_for if not os.path.lexists(self.side.root / path)}  # git may ignore it
        conditions.note(state, self.side, self.loaded, read | absent, self.variables)

    def _doing_something(self, kind: str, name: str) -> set[int]:
        traces = set(self.by_owner.get((kind, name), ()))
        busy = {t for runs in self.lines.values() for each in runs.values() for t in each if t in traces}
        return busy | {t for each in self.marks.values() for t in each if t in traces}

    def _add_tests(self, state: State) -> None:
        events = self.events
        listed: dict[str, dict[str, Row]] = {file: {} for file in events.collected}
        refitted = {file for file, now in self.fixtures.items() if state.fixtures.get(file, now) != now}
        state.fixtures |= self.fixtures
        for key, (test_id, file) in events.listed.items():
            row = state.tests.get(file, {}).get(key) or (test_id, UNKNOWN, 0.0, ())
            if file in refitted and row[1] == "passed" and key not in events.run.results:
                events.refitted.add(file)
                state.stale_traces.update(row[3][:1])
                row = (row[0], UNKNOWN, row[2], ())
            if (result := events.run.results.get(key)) and ("test", key) in self.by_owner:
                row = (test_id, result.status.value, events.seconds.get(key, 0.0), self.by_owner["test", key])
                if result.status is Status.FAILED and events.run.in_context:
                    state.red.add(key)
                elif result.status is not Status.FAILED:
                    state.red.discard(key)
            listed.setdefault(file, {})[key] = (key if row[0] == key else row[0], *row[1:])  # stored once if equal
        for file, rows in listed.items():
            if events.run.timed_out and file not in state.tests and any(row[1] == UNKNOWN for row in rows.values()):
                state.stale_traces.update(trace for row in rows.values() for trace in row[3])
                continue  # it stays without a record, so its imports say whether it runs
            state.tests[file] = rows
            if file not in events.sampled:
                state.collections[file] = self.by_owner.get(("file", file), ())
        for path in events.run.load_errors:
            state.collections.pop(path, None)

    def _store(self) -> None:
        files, store = self.side.files, self.side.session.store
        paths = self.lines.keys() & python_blobs(files).keys()
        for path in paths:
            store.put(recording_key(self.number, path), (files[path].blob, self.lines[path]))
        store.put(recording_key(self.number), ({path: files[path].blob for path in paths}, self.marks))


def _joined(one: dict[str, set[str]], other: dict[str, set[str]]) -> dict[str, set[str]]:
    return one | {path: names | one.get(path, set()) for path, names in other.items()}
