"""What a change makes doubtful, and why."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from taskgate.core.paths import is_test_path
from taskgate.inject.taskgate_probe import marks
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import Sources
from taskgate.runners.python.selection.traces.state import State
from taskgate.runners.python.selection.traces.touches import Touches

Why = tuple[str, ...]  # a chain of steps, from the change on


class FileKinds(NamedTuple):
    is_bystander: Callable[[str], bool]  # it matters only to the tests that are seen to read it, as a README does
    is_setting: Callable[[str], bool]  # of pytest, or of the environment


class Everything(Exception):
    """The change may reach any test."""

    def __init__(self, why: Why) -> None:
        self.why = why


class Impact:
    def __init__(self, state: State, touches: Touches, sources: Sources) -> None:
        """`state` and `sources` are those of the tree that was recorded."""
        self.state, self.touches, self.sources = state, touches, sources
        self.loaded = state.loaded
        self.traces: dict[int, Why] = {}
        self.whole_files: dict[str, Why] = {}  # test files of which every test must run
        self.collections: dict[str, Why] = {}  # test files that must be collected again
        self.imports: dict[str, Why] = {}  # modules that must be seen to import
        # The run must show that nothing keeps what these give. Functions are known by their keys.
        self.functions: dict[str, set[int]] = {}
        self.files: set[str] = set()

    @cached_property
    def _owners(self) -> dict[int, tuple[str, str]]:
        """For the traces that are not a single test's: the kind, and the file."""
        state = self.state
        owners = {trace: ("module", path) for path, (traces, _) in state.modules.items() for trace in traces}
        owners |= {trace: ("file", path) for path, traces in state.collections.items() for trace in traces}
        owners |= dict.fromkeys(self._fixture_users, ("fixture", ""))
        return owners | dict.fromkeys(state.sessions, ("session", ""))

    @cached_property
    def _fixture_users(self) -> dict[int, list[int]]:
        users: dict[int, list[int]] = {}
        for rows in self.state.tests.values():
            for _, _, _, traces in rows.values():
                for fixture in traces[1:]:
                    users.setdefault(fixture, []).append(traces[0])
        return users

    @cached_property
    def _sharing_a_changed_fixture(self) -> dict[int, set[int]]:
        """For a test's trace, the tests that share with it a fixture whose value tests have been seen to change."""
        names = (name for name in self.state.mutable if name.startswith(marks.FIXTURE))
        sharing: dict[int, set[int]] = {}
        for fixture in {trace for name in names for trace in self.touches.marked(name)}:
            users = self._fixture_users.get(fixture, [])
            for user in users:
                sharing.setdefault(user, set()).update(users)
        return sharing

    def of_single_tests(self, traces: Iterable[int]) -> set[int]:
        return {trace for trace in traces if trace not in self._owners}

    def hit(self, traces: Iterable[int], why: Why, source: str = "") -> None:
        """`source` is the file whose code they ran. Outside a single test, only the tests' own code stays in sight."""
        for trace in set(traces) - self.traces.keys():
            self.traces[trace] = why
            kind, file = self._owners.get(trace, ("test", ""))
            if kind == "test" and (shared := self.touches.sharing_a_file.get(trace)):
                raise Everything((*why, f"the test shares {shared} with others, so it must run in its place"))
            if kind == "test":
                cause = (*why, "a test that runs it may change a fixture for those after it")
                sharing = self._sharing_a_changed_fixture.get(trace, set())
                self.traces |= dict.fromkeys(sharing - self.traces.keys(), cause)
            elif kind == "fixture" and (not source or is_test_path(source)):
                self.hit(self._fixture_users[trace], (*why, "that happens in a fixture that tests share"))
            elif file in self.state.tests and source in ("", file):
                self.whole_files.setdefault(file, (*why, f"that happens while {file} is collected"))
            else:
                moments = {"session": "as pytest starts", "fixture": "in a fixture that tests share"}
                raise Everything((*why, f"that happens {moments.get(kind, f'while {file} is imported')}"))

    def ran(self, path: str, places: list[Place], why: Why) -> None:
        """Whatever ran one of these statements is affected."""
        traces = self.touches.running(path, places)
        if traces and traces <= self.state.stale_traces:
            raise Everything((*why, "only a test that has since changed ran it, and may have filled a cache"))
        self.hit(traces - self.state.stale_traces, why, path)
        functions = (place.function or place.node for place in places)
        keys = {node.key for node in functions if node.kind == "def" and not self.state.is_a_test(path, node.name)}
        if traces and keys:
            self.functions.setdefault(path, set()).update(keys)

    def rerun_tests(self, path: str, name: str, why: Why) -> None:
        """Collect a test file again, and run the tests in or of this name."""
        self.collections.setdefault(path, why)
        for test_id, _, _, traces in self.state.tests.get(path, {}).values():
            if name in test_id.partition("[")[0].split("::"):
                self.hit(traces[:1], why)

    def is_test_file(self, path: str) -> bool:
        return path in self.state.tests or (path not in self.loaded and self.state.is_named_like_a_test(path))
