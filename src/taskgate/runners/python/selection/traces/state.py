"""What is known of one suite on one tree."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, fields
from fnmatch import translate
from functools import cached_property
from typing import Any

from taskgate.runners.model import Result, Results, Status

UNKNOWN = "unknown"  # the test exists, and has no result that holds
# Plain tuples, since there may be 50,000: id, status, seconds, and the traces of the test and its wide fixtures.
Row = tuple[str, str, float, tuple[int, ...]]
_STATUS = {status.value: status for status in Status}


@dataclass
class State:
    tree: str
    tests: dict[str, dict[str, Row]] = field(default_factory=dict)  # by file, then key
    collections: dict[str, tuple[int, ...]] = field(default_factory=dict)  # files whose list of tests holds
    modules: dict[str, tuple[tuple[int, ...], str]] = field(default_factory=dict)  # traces, and who imported it
    sessions: tuple[int, ...] = ()
    stale_traces: set[int] = field(default_factory=set)  # of replaced tests, which may have filled a cache for others
    mutable: set[str] = field(default_factory=set)  # names of long-lived state that tests have been seen to change
    red: set[str] = field(default_factory=set)  # keys seen to fail in their usual order
    unloadable: set[str] = field(default_factory=set)
    passed_over: set[str] = field(default_factory=set)  # named like tests, and not collected by pytest
    # Modules that were loaded by name or path, with the names that were fetched where no statement spells them.
    dynamically_loaded: dict[str, set[str]] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)  # the names of the other modules that were loaded
    patterns: list[str] = field(default_factory=list)  # of the names of test files
    inputs: dict[str, tuple[str, int]] = field(default_factory=dict)  # files outside the tree: stamp and checksum
    variables: dict[str, str] = field(default_factory=dict)  # those that were read, hashed
    all_variables: dict[str, str] = field(default_factory=dict)
    unconfirmed: set[str] = field(default_factory=set)  # modules that have not been seen to import since they changed
    fixtures: dict[str, set[str]] = field(default_factory=dict)  # by test file, those that it defines or imports
    opened: set[str] | None = field(default_factory=set)  # files opened where no trace saw it. None: could not tell

    def dump(self) -> tuple[Any, ...]:
        return tuple(getattr(self, part.name) for part in fields(self))

    def moved_to(self, tree: str) -> State:
        """A copy. The rows of each file are shared, so replace them and do not change them."""
        return State(tree, *(value.copy() if hasattr(value, "copy") else value for value in self.dump()[1:]))

    def results(self, *statuses: str, files: Container[str] | None = None) -> Results:
        return {
            key: Result(row[0], file, _STATUS.get(row[1], Status.SKIPPED))
            for file, rows in self.tests.items()
            if files is None or file in files
            for key, row in rows.items()
            if row[1] in statuses
        }

    @property
    def loaded(self) -> set[str]:
        return {*self.modules, *self.dynamically_loaded, *self.tests}

    @property
    def seconds(self) -> float:
        return sum(row[2] for rows in self.tests.values() for row in rows.values())

    @property
    def known_red(self) -> frozenset[str]:
        return frozenset(self.red | self.unloadable)

    def live_traces(self) -> set[int]:
        traces = {trace for rows in self.tests.values() for row in rows.values() for trace in row[3]}
        traces.update(
            self.sessions,
            self.stale_traces,
            *(traces for traces, _ in self.modules.values()),
            *self.collections.values(),
        )
        return traces

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(translate(pattern.rpartition("/")[2]) for pattern in self.patterns) or ".")

    def is_named_like_a_test(self, path: str) -> bool:
        return self._pattern.match(path.rpartition("/")[2]) is not None

    def is_a_test(self, path: str, name: str) -> bool:
        return any(key.partition("[")[0].endswith(f"::{name}") for key in self.tests.get(path, ()))

    def never_collected(self, paths: Iterable[str]) -> list[str]:
        known = self.tests.keys() | self.passed_over
        return [path for path in paths if path not in known and self.is_named_like_a_test(path)]
