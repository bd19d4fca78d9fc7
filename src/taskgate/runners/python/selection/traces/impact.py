"""What a change makes doubtful, and why."""

from collections.abc import Iterable
from functools import cached_property

from taskgate.inject.taskgate_probe import marks
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import Sources
from taskgate.runners.python.selection.traces.state import State
from taskgate.runners.python.selection.traces.touches import Touches

Why = tuple[str, ...]  # a chain of steps, from the change on


class Everything(Exception):
    """The change may reach any test."""

    def __init__(self, why: Why) -> None:
        self.why = why


class Impact:
    def __init__(self, state: State, touches: Touches, sources: Sources) -> None:
        """`state` and `sources` are those of the tree that was recorded."""
        self.state, self.touches, self.sources = state, touches, sources
        self._loaded = state.loaded
        self.traces: dict[int, Why] = {}
        self.whole_files: dict[str, Why] = {}  # test files of which every test must run
        self.collections: dict[str, Why] = {}  # test files that must be collected again
        self.imports: dict[str, Why] = {}  # modules that must be seen to import
        self.changed_imports: list[tuple[str, Why]] = []  # modules whose import ran changed code: yet to be followed up
        self.changed_code: set[tuple[str, int]] = set()  # the functions that hold affected statements
        self.stale_traces: set[int] = set()  # affected traces that may be the only record of how a cache is filled
        self.leaks = False  # tests may now affect each other, so their order must stay
        self.unplaced: set[int] = set()  # affected by a file or a process, with no telling through which code

    @cached_property
    def _owners(self) -> dict[int, tuple[str, str]]:
        state = self.state
        owners = {trace: ("module", path) for path, (traces, _) in state.modules.items() for trace in traces}
        owners |= {trace: ("file", path) for path, traces in state.collections.items() for trace in traces}
        return owners | dict.fromkeys(state.sessions, ("session", ""))

    @cached_property
    def fixture_users(self) -> dict[int, list[int]]:
        users: dict[int, list[int]] = {}
        for rows in self.state.tests.values():
            for row in rows.values():
                for fixture in row[3][1:]:
                    users.setdefault(fixture, []).append(row[3][0])
        return users

    @cached_property
    def _changed_fixtures(self) -> dict[int, set[int]]:
        """For a test's trace, the tests that share with it a fixture whose value tests have been seen to change."""
        names = (name for name in self.state.mutable if name.startswith(marks.FIXTURE))
        sharing: dict[int, set[int]] = {}
        for fixture in {trace for name in names for trace in self.touches.marked(name)}:
            users = self.fixture_users.get(fixture, [])
            for user in users:
                sharing.setdefault(user, set()).update(users)
        return sharing

    def is_of_a_test(self, trace: int) -> bool:
        """Or of a fixture: as opposed to an import, a collection or pytest's start."""
        return trace not in self._owners

    def hit(self, traces: Iterable[int], why: Why) -> None:
        for trace in set(traces) - self.traces.keys():
            self.traces[trace] = why
            kind, name = self._owners.get(trace, ("test", ""))
            if kind == "session":
                raise Everything((*why, "pytest's start-up depends on it"))
            if kind == "module":
                self.changed_imports.append((name, (*why, f"that happens while {name} is imported")))
            elif kind == "file":
                self.whole_files.setdefault(name, (*why, f"that happens while {name} is collected"))
            elif trace in self._changed_fixtures:
                cause = (*why, "a test that runs it may change a fixture for those after it")
                self.traces |= dict.fromkeys(self._changed_fixtures[trace] - self.traces.keys(), cause)
            if trace in self.fixture_users:
                self.hit(self.fixture_users[trace], (*why, "that happens in a fixture that tests share"))

    def ran(self, path: str, places: list[Place], why: Why) -> None:
        """Whatever ran one of these statements is affected."""
        self.changed_code.update((path, (place.function or place.node).key) for place in places)
        classes = (place for place in places if place.node.kind == "class")
        self.changed_code.update((path, inner.node.key) for place in classes for inner in place.inside())
        self.hit(self.touches.running(path, places), why)

    def collect_again(self, path: str, names: Iterable[str], why: Why) -> None:
        """A test file's marks and parameters may differ: for tests under these names, and any that is skipped."""
        is_first, wanted = path not in self.collections, set(names)
        self.collections.setdefault(path, why)
        for row in self.state.tests[path].values():
            if (is_first and row[1] == "skipped") or not wanted.isdisjoint(row[0].partition("[")[0].split("::")):
                self.hit(row[3][:1], why)

    def is_test_file(self, path: str) -> bool:
        return path in self.state.tests or (not self.is_loaded(path) and self.state.is_named_like_a_test(path))

    def is_loaded(self, path: str) -> bool:
        return path in self._loaded
