"""Stored traces, arranged by what was touched, so that a change loads only the rows of its own files."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from posixpath import dirname
from typing import Any

from taskgate.core.store import Key, Record, Store
from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import Node
from taskgate.runners.python.selection.source.outlines import Outlines, Place
from taskgate.runners.python.selection.traces.state import State

RECORDING_SHIFT = 24  # a trace's id is its recording's, then its number in that recording


class Forgotten(Exception):
    """Part of a recording has left the store or git, so nothing can be concluded from the rest."""


def recording_key(recording: int, path: str = "") -> Key[Any]:
    return Record[Any]("traces").at(recording, path)


class Touches:
    def __init__(self, store: Store, outlines: Outlines, state: State) -> None:
        self.store, self.outlines, self.state = store, outlines, state
        self._rows: dict[str, list[tuple[str, list[tuple[tuple[int, ...], set[int]]]]]] = {}

    @cached_property
    def live(self) -> set[int]:
        return self.state.live_traces()

    @cached_property
    def _recordings(self) -> dict[int, tuple[dict[str, str], dict[str, list[int]]]]:
        """For each, the blobs of the files whose code ran, and its traces by mark."""
        wanted = {recording_key(number): number for number in {trace >> RECORDING_SHIFT for trace in self.live}}
        return {wanted[key]: value for key, value in self._whole(wanted).items()}

    def _whole(self, keys: Iterable[Key[Any]]) -> dict[Key[Any], Any]:
        wanted = list(keys)
        found = self.store.get_many(wanted)
        if len(found) < len(wanted):
            raise Forgotten
        return found

    def marked(self, mark: str) -> set[int]:
        return self.live.intersection(
            trace for _, by_mark in self._recordings.values() for trace in by_mark.get(mark, ())
        )

    @cached_property
    def sharing_a_file(self) -> dict[int, str]:
        """Traces that use a file which another writes, or write one which another uses. Each with such a file."""
        written = {mark for _, by_mark in self._recordings.values() for mark in by_mark if mark[0] == marks.WRITTEN}
        paths = sorted(mark[1:] for mark in written)
        ways = {path: (marks.READ + path, marks.LOOKED_FOR + path, marks.LISTED + dirname(path)) for path in paths}
        users = {path: {trace for mark in each for trace in self.marked(mark)} for path, each in ways.items()}
        shared = {path: each | self.marked(marks.WRITTEN + path) for path, each in users.items() if each}
        return {trace: path for path, traces in shared.items() if len(traces) > 1 for trace in traces}

    def marks_of(self, traces: set[int]) -> set[str]:
        by_mark = (item for _, each in self._recordings.values() for item in each.items())
        return {mark for mark, owners in by_mark if not traces.isdisjoint(owners)}

    def has_run(self, path: str) -> bool:
        return path in self.paths

    @cached_property
    def paths(self) -> set[str]:
        return {path for paths, _ in self._recordings.values() for path in paths}

    def rows(self, path: str) -> list[tuple[str, list[tuple[tuple[int, ...], set[int]]]]]:
        """For each version of the file that was recorded: the sets of lines that ran, each with its traces."""
        if path not in self._rows:
            keys = [recording_key(number, path) for number, (paths, _) in self._recordings.items() if path in paths]
            versions = [
                (blob, [(lines, live) for lines, traces in runs.items() if (live := self.live.intersection(traces))])
                for blob, runs in self._whole(keys).values()
            ]
            self._rows[path] = [version for version in versions if version[1]]
        return self._rows[path]

    def running(self, path: str, places: Iterable[Place]) -> set[int]:
        """The traces that ran any line of these statements, in whichever version of the file they were recorded."""
        keys = {place.node.key for place in places}
        found: set[int] = set()
        for blob, runs in self.rows(path) if keys else ():
            outline = self.outlines.get(blob)
            if outline is None:
                raise Forgotten
            lines = {line for key in keys for place in outline.by_key.get(key, ()) for line in _lines(place)}
            for ran, traces in runs:
                if not lines.isdisjoint(ran):
                    found |= traces
        return found


def _lines(place: Place) -> Iterator[int]:
    """Its own lines, and the entries that stand for them where only functions are traced."""
    own = range(place.node.first, place.node.last + 1)
    yield from own
    yield from (-line for line in own)
    functions: list[Node] = [owner for owner in place.owners if owner.kind == "def"]
    if functions:
        yield -functions[-1].first
