"""What every runner offers the gate. All paths are relative to the repository root, with forward slashes."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol

from taskgate.core.files import is_under
from taskgate.errors import Doubt
from taskgate.inject.taskgate_probe.shards import in_shard
from taskgate.project.sides import Change, Shard, Side

Targets = tuple[str, ...]  # test files, folders, or ids of the form `file::name`
EVERYTHING: Targets = ("",)
WHOLE_COMMAND = "the test command"  # the one test of a command that writes no report
_ID_JOINTS = ("::", "[", "/", " > ")


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # also errors, hangs and crashes
    SKIPPED = "skipped"  # also expected failures


class Result(NamedTuple):
    id: str  # the runner's own
    file: str  # the file or package that holds the test; empty if the runner does not say
    status: Status
    message: str = ""
    isolated_status: Status | None = None  # for a failure that the runner has already rerun by itself
    flaky: bool = False  # passed on the runner's own retry
    hung: bool = False  # was running when the time ran out
    values: str = ""  # for a failed case whose id is only a number: a hash of its parameters
    subtests: tuple[tuple[str, str], ...] = ()  # of a failed test: names and errors. An empty error is a pass


# By key: the id, with whatever differs from run to run taken out.
Results = dict[str, Result]


@dataclass(frozen=True)
class Request:
    """Run everything in `targets` but `skip`, and `tests`. Running more is allowed; what a side lacks is left out."""

    targets: Targets = ()
    skip: frozenset[str] = frozenset()
    tests: Mapping[str, Result] = field(default_factory=dict)
    explicit: bool = False  # a person named the targets, so look beyond the runner's default folders
    is_override: bool = False  # and they replace the derived scope, so run no more
    first: Targets = ()  # likeliest to fail, for when the run is to stop at a failure
    until: frozenset[str] = frozenset()  # no test after the last of these is needed
    collect_all: bool = False  # load every test file, as an ordinary run does, whatever is run
    stop_at_failure: bool = False
    is_rerun: bool = False  # only a second opinion: learn nothing from it
    may_reuse: bool = False  # a recorded pass with the same inputs will do, as at the head


@dataclass
class Run:
    results: Results = field(default_factory=dict)
    load_errors: dict[str, str] = field(default_factory=dict)  # files or folders that could not be loaded or compiled
    left_out: set[str] = field(default_factory=set)  # keys that exist, and that the request skipped
    doubt: Doubt | None = None  # the run broke down, or its exit code and its report disagree
    timed_out: bool = False
    is_too_long: bool = False  # it timed out between two tests, so nothing hung, and what ran can be kept
    stopped: bool = False  # at a failure, on request
    widened: bool = False  # the runner found that it had to run everything, and reused nothing
    in_context: bool = False  # each test ran after all those that run before it in an ordinary full run
    wrong_checkout: Doubt | None = None  # why another checkout's code may have run
    written: set[str] = field(default_factory=set)  # files that the tests were seen to write
    read: set[str] | None = None  # files that they read, and folders that they listed. None: the runner cannot see
    lines: Callable[[str], Mapping[str, set[int]] | None] = lambda key: None  # by file, those that a test ran, if known


@dataclass(frozen=True)
class Selection:
    source: str  # traces, imports or full
    why: str  # one phrase for the terminal
    targets: Targets  # to run at head
    covers: Targets  # what head and base are compared on: also reused and deleted tests
    affected: Targets = ()  # ids where known, else files: what an override is held against
    reused: Results = field(default_factory=dict)  # passes and skips that still hold at head
    first: Targets = ()
    saved_seconds: float | None = None  # the recorded time of the tests that it would not run. None: there is no record


@dataclass(frozen=True)
class Recalled:
    """What is known of a side without running it."""

    unknown: Targets  # must be run to learn which tests they hold
    results: Results = field(default_factory=dict)  # passes and skips
    stale: Results = field(default_factory=dict)  # known to exist, with no result to reuse
    red: frozenset[str] = frozenset()  # seen to fail in context. A hint only: it excuses nothing.


@dataclass(frozen=True)
class Coverage:
    uncovered: frozenset[str] = frozenset()  # changed files that no passing test reaches
    lines: Mapping[str, list[int]] = field(default_factory=dict)  # changed lines that no test ran
    unreached: Callable[[], Container[str]] = frozenset  # keys of failures at head that do not reach the change


class Runner(Protocol):
    """One suite's tests. Subclass this to get the defaults. Any method may raise CannotTell."""

    name: str
    root: str  # the suite's folder
    isolates_files: bool = True  # a test cannot be affected by the tests of another file or package
    takes_targets: bool = False  # can derive no scope itself, but runs what path groups hand it
    splits_by_file: bool = False  # runs only the files of `session.shard`. Otherwise one shard gets the whole suite
    neighbours: Sequence[Runner] = ()  # the side's other suites

    @staticmethod
    def roots(side: Side) -> list[str]:
        """For a plugin: the folders in which it finds a suite with no configuration."""
        return []

    @property
    def inner(self) -> list[Runner]:
        return [other for other in self.neighbours if other.root != self.root and is_under(other.root, self.root)]

    def owns(self, path: str) -> bool:
        return is_under(path, self.root) and not any(is_under(path, other.root) for other in self.inner)

    def select(self, change: Change) -> Selection:
        """The tests that the change can reach. Where unsure, more."""

    def select_fewer(self, change: Change, selection: Selection) -> Selection | None:
        """For a suite that does not fit in the time limit: less than `selection`, on weaker evidence."""
        return None

    def run(self, side: Side, request: Request) -> Run: ...

    def recall(self, side: Side, targets: Targets) -> Recalled: ...

    def keep(self, side: Side) -> None:
        """Store what this side's runs have shown. The gate calls it once they are known to be trustworthy."""

    def coverage(self, change: Change, head: Results) -> Coverage: ...

    def is_test_file(self, path: str) -> bool:
        """Tests, and the helpers and data that only tests use."""

    def rerun_command(self, test: Result) -> str:
        """A shell line for the repository root. For a file that could not be loaded, `test.id` is its path."""

    def is_runner_config(self, path: str) -> bool:
        return False

    def invocation(self, side: Side) -> object:
        """For a suite with no report: differs when a side starts its tests in another way."""
        return None

    def users_of(self, paths: set[str]) -> set[str] | None:
        """The test files that were seen to load or read one of these. None if the runner does not record that."""
        return None

    def has_other_fixtures(self, change: Change, file: str) -> bool | None:
        """Whether a test file gives its old tests other fixtures at the head. None if the runner cannot tell."""
        return None

    def shared_inputs(self, change: Change) -> list[str]:
        """Changed files, such as lock files, whose effect the base shares with the head."""
        return []

    def uninstalled(self, change: Change) -> Doubt | None:
        """For when the head's tests cannot import something: packages that the change adds, and that are missing."""
        return None

    def installed(self) -> str | None:
        """Differs when the installed packages do. None if the runner cannot tell."""
        return None

    def passed_earlier(self, side: Side) -> Results:
        """The tests recorded as passing on this tree, in whatever environment."""
        return with_status(self.recall(side, EVERYTHING).results, Status.PASSED)

    def check_ready(self, change: Change) -> None:
        """Raise CannotTell if the environment cannot test this change."""
        return

    def describe(self) -> str:
        return self.name

    def diagnose(self, side: Side) -> list[Doubt]:
        """For `doctor`: what would keep a run from giving a verdict, found without running a test."""
        return []

    def explain(self, change: Change, test: str) -> list[str]:
        """The chain from the change to a test file or id, if the runner knows one."""
        return []


def holds_tests(target: str) -> bool:
    """As opposed to sources that need only compile, such as `cmd/*.go`."""
    return not target.partition("::")[0].rpartition("/")[2].startswith("*.")


def within(test_id: str, file: str, targets: Targets) -> bool:
    return any(
        is_under(file, target) or test_id == target or test_id.startswith(tuple(target + end for end in _ID_JOINTS))
        for target in targets
    )


class Within:
    """The files that some targets lie in or take in, without trying each target on each file."""

    def __init__(self, targets: Iterable[str]) -> None:
        self.paths = {target.partition("::")[0] for target in targets}

    def __contains__(self, path: str) -> bool:
        while path and path not in self.paths:
            path = path.rpartition("/")[0]
        return path in self.paths


def restricted(results: Mapping[str, Result], targets: Targets) -> Results:
    """The results that lie within `targets`."""
    if "" in targets or not targets:
        return dict(results) if targets else {}
    whole, ids = Within(t for t in targets if "::" not in t), tuple(t for t in targets if "::" in t)
    files = {file for file in {result.file for result in results.values()} if file in whole}
    return {key: r for key, r in results.items() if r.file in files or (ids and within(r.id, r.file, ids))}


def with_status(results: Mapping[str, Result], status: Status) -> Results:
    return {key: result for key, result in results.items() if result.status is status}


def of_shard(results: Mapping[str, Result], shard: Shard | None) -> Results:
    ours = {file for file in {result.file for result in results.values()} if in_shard(file, shard)}
    return {key: result for key, result in results.items() if result.file in ours}


def short_name(test: Result) -> str:
    """The name as it stands in the source: no file, class, parameters or subtest."""
    return _name_and_case(test)[0].rpartition("::")[2].rpartition(" > ")[2]


def case_name(test: Result) -> str:
    """The parameters or the subtest."""
    return _name_and_case(test)[1]


def _name_and_case(test: Result) -> list[str]:
    return [*test.id.removeprefix(test.file).split("/" if test.file.endswith(".go") else "[", 1), ""]


def joined_reads(reads: Iterable[set[str] | None]) -> set[str] | None:
    each = list(reads)
    return None if None in each else {path for read in each for path in read or ()}
