"""Running pytest with the plug-in, and reading its stream. A crash names its test, and the rest go on."""

import marshal
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from taskgate.core.process import Finished, Running
from taskgate.core.scratch import scratch_folder
from taskgate.errors import Doubt
from taskgate.inject.taskgate_probe.stream import Reader
from taskgate.project.sides import Side
from taskgate.runners.model import EVERYTHING, Request, Result, Run, Status
from taskgate.runners.opens import Opens
from taskgate.runners.python.interpreter import Interpreter
from taskgate.runners.python.launch import Launch
from taskgate.runners.python.lending import Loans
from taskgate.runners.watchdog import Watchdog

ONLY_COLLECT = Request(EVERYTHING, until=frozenset({"no test"}), is_rerun=True)
_MAX_CRASHES, _MAX_HANGS = 20, 3
_EXIT_SECONDS = 10  # for pytest to end once it is done. A thread or a pool that a test left may keep it for ever
_GRACE_SHARE = 0.1  # of the time limit, for the test in flight to end, so that what has run can be recorded
_NO_TESTS = 5
_FOR_FAILURES = (1, 2)  # the second after errors in collection


class Options(NamedTuple):
    trace: bool = False
    confirm: bool = False  # rerun failures in a fork, where that is possible
    jobs: int | None = 0  # for pytest-xdist. None leaves it to the project's own settings.
    needed_names: dict[str, set[str]] | None = None  # by file, where its tests are known: collect only these
    known_red: frozenset[str] = frozenset()  # failures that are no reason to stop
    watched: tuple[dict[str, list[tuple[int, int]]], set[str]] | None = (
        None  # functions and files whose use must repeat
    )


@dataclass
class EventCollector:
    """Everything that the plug-in said, over the processes of one run."""

    run: Run = field(default_factory=Run)
    listed: dict[str, tuple[str, str]] = field(default_factory=dict)  # key to id and file, in the usual order
    chosen: set[str] = field(default_factory=set)
    collected: set[str] = field(default_factory=set)
    seconds: dict[str, float] = field(default_factory=dict)
    patterns: list[str] = field(default_factory=list)  # of the file names that pytest collects
    sampled: set[str] = field(default_factory=set)  # files of which only some tests were collected
    traces: set[int] = field(default_factory=set)  # as they were recorded
    refitted: set[str] = field(default_factory=set)  # test files with other fixtures, of which not every test ran
    new_state: list[str] = field(default_factory=list)  # left changed for the first time, or by a failure
    kept: str | None = None  # a changed function or file whose result outlived a test
    opened: Counter[str] | None = None  # by any process, where the system tells
    went_beyond: bool = False
    in_order: bool = False
    finished: bool = False
    failed_in_import: set[str] = field(default_factory=set)
    failures: int = 0
    in_flight: dict[str, tuple[str, str]] = field(default_factory=dict)  # by process
    timed: dict[str, str] = field(default_factory=dict)  # by process, the test whose own code is running
    exiting: tuple[int, float] | None = None  # pytest's exit code, and when it said so
    others: list[tuple[str, Any]] = field(default_factory=list)  # records that are not about results

    def hear(self, process: str, record: Any) -> None:
        match record:
            case ("started" | "collecting" as kind, name):
                self.in_flight[process] = (kind, name)
                self.timed |= {process: name} if kind == "started" else {}
            case ("restarted", key):
                self.timed[process] = key
            case ("clock", True) if process in self.in_flight:
                self.timed[process] = self.in_flight[process][1]
            case ("clock", _):
                self.timed.pop(process, None)
            case ("kept", name):
                self.kept = self.kept or name
            case ("exiting", code):
                self.exiting = (code, monotonic())
            case ("result", key, status, message, flaky, seconds, values, subtests):
                del self.in_flight[process]
                self.timed.pop(process, None)
                self.seconds[key] = seconds
                self.failures += status == "failed"
                self.run.results[key] = Result(
                    *self.listed[key], Status(status), message, flaky=flaky, values=values, subtests=subtests
                )
            case ("again", key, status, *_):
                self.timed.pop(process, None)
                if self.run.results[key].isolated_status is not Status.PASSED:
                    self.run.results[key] = self.run.results[key]._replace(isolated_status=Status(status))
            case ("collected", path):
                self.in_flight.pop(process, None)
                self.collected.add(path)
            case ("load_error", path, message):
                self.run.load_errors[path] = message
            case ("listed", tests, chosen, in_order):
                self.listed.update((key, (test_id, file)) for key, test_id, file in tests)
                self.chosen.update(chosen)
                self.in_order = in_order
            case ("configured", patterns, went_beyond):
                self.patterns, self.went_beyond = patterns, went_beyond
            case ("failed_in_import", key):
                self.failed_in_import.add(key)
            case ("finished", stopped):
                self.finished = True
                self.run.stopped |= stopped
            case _:
                self.others.append((process, record))


class _Waiting(NamedTuple):
    """A pytest that has started, and waits for its plan before it loads any of the project."""

    scratch: Path
    launch: Launch
    running: Running


class Pytest:
    def __init__(self, root: str, python: Interpreter, recorded: Callable[[str], float | None]) -> None:
        """`recorded` gives the seconds that a test took to pass."""
        self.root, self.python, self.recorded = root, python, recorded
        self.loans = Loans(
            root, python.fingerprint, lambda side, request: self.run(side, request, Options()).run, ONLY_COLLECT
        )
        self._waiting: dict[Side, _Waiting] = {}

    def warm_up(self, side: Side) -> None:
        """Python and pytest take a while to load, which need not wait until we know what to run."""
        if not side.session.has_setup:  # it would run now, under another side's tests
            self._start(side)

    def _start(self, side: Side) -> None:
        if side not in self._waiting:
            resources = side.resources
            scratch = resources.enter_context(scratch_folder())
            launch = Launch(side, self.root, self.python, scratch, self.loans)
            command = [self.python.executable, "-m", "pytest", "-p", "taskgate_probe.plugin", "-q", "--color=no"]
            command += ["-o", f"cache_dir={scratch / 'cache'}", "-o", "console_output_style=classic"]
            starting = side.session.start(
                side, command, self.root, {**launch.env, "TASKGATE_PLAN": str(scratch / "plan")}
            )
            self._waiting[side] = _Waiting(scratch, launch, resources.enter_context(starting))

    def run(
        self, side: Side, request: Request, options: Options, on_failure: Callable[[], None] = lambda: None
    ) -> EventCollector:
        events = EventCollector()
        for _ in range(_MAX_CRASHES):
            self._start(side)
            plan, watchdog = _plan(side, request, options, events), Watchdog(side.session, self.recorded)
            finished = _run_once(side, self._waiting.pop(side), plan, events, watchdog, on_failure)
            crashed = _blame_in_flight(events, finished, watchdog.hung, side.config.review.timeout)
            if watchdog.hung and crashed and sum(test.hung for test in events.run.results.values()) < _MAX_HANGS:
                finished = finished._replace(timed_out=False)  # the other tests still get their turn
            if finished.timed_out or not crashed or (events.chosen and events.chosen <= events.run.results.keys()):
                break
        if self.loans.was_too_much(side):
            return self.run(side, request, options)
        return _summed_up(events, request, finished, crashed, self.python)


def _summed_up(
    events: EventCollector, request: Request, finished: Finished, crashed: bool, python: Interpreter
) -> EventCollector:
    unrun = events.chosen - events.run.results.keys()
    run = events.run
    run.timed_out = finished.timed_out and not (events.finished and not unrun)
    run.is_too_long = run.timed_out and bool(events.exiting) and not crashed
    run.left_out = events.listed.keys() - events.chosen
    run.in_context = events.in_order and "" in request.targets
    is_red = bool(events.failures or run.load_errors)
    is_explained = finished.code in (0, _NO_TESTS) or (is_red and (crashed or finished.code in _FOR_FAILURES))
    if run.timed_out or run.stopped or events.kept:
        return events
    if unrun or not (events.finished or crashed):
        run.doubt = Doubt(f"pytest stopped early, with exit code {finished.code}", _fix(python), finished.tail())
    elif not is_explained:
        cause = f"pytest exited with {finished.code}, " + (
            "which no failure explains" if is_red else "though no test failed"
        )
        run.doubt = Doubt(cause, _fix(python), finished.tail())
    return events


def _fix(python: Interpreter) -> str:
    return f"Run `python -m pytest` with the Python from {python.found_by} to see why."


def _plan(side: Side, request: Request, options: Options, events: EventCollector) -> dict[str, Any]:
    return {
        "root": str(side.root),
        "targets": request.targets,
        "tests": request.tests.keys() - events.run.results.keys(),
        "skip": request.skip | events.run.results.keys(),
        "avoid": set(events.run.load_errors),
        "explicit": request.explicit,
        "first": request.first if request.stop_at_failure else (),
        "collect_all": request.collect_all,
        "shard": side.session.shard,
        "until": request.until,
        "stop_at_failure": request.stop_at_failure,
        **options._asdict(),
    }


def _run_once(
    side: Side,
    pytest: _Waiting,
    plan: dict[str, Any],
    events: EventCollector,
    watchdog: Watchdog,
    on_failure: Callable[[], None],
) -> Finished:
    stream = pytest.scratch / "stream"
    stream.mkdir()
    opens = Opens(side, plan["trace"])
    limit, time_is_up = side.config.review.timeout, pytest.scratch / "stop"
    paths = {"stream": stream, "children": pytest.launch.children, "time_is_up": time_is_up}
    (pytest.scratch / "draft").write_bytes(marshal.dumps(plan | {key: str(path) for key, path in paths.items()}, 4))
    (pytest.scratch / "draft").rename(pytest.scratch / "plan")
    reader, events.finished, events.exiting, events.timed = Reader(stream), False, None, {}
    deadline = monotonic() + limit

    def listen() -> bool:
        if monotonic() > deadline:
            time_is_up.touch()
        opens.look()
        for process, record in reader.news():
            events.hear(f"{pytest.scratch.name}/{process}", record)
        side.session.progress.count(len(events.run.results), len(events.chosen), events.failures)
        if events.failures or events.run.load_errors:
            on_failure()
        return watchdog.see(events.timed.values()) or bool(
            events.exiting and monotonic() > events.exiting[1] + _EXIT_SECONDS
        )

    try:
        finished = side.session.wait(side, pytest.running, listen, grace=max(1, limit * _GRACE_SHARE))
        was_late = time_is_up.exists()
        listen()
        events.opened = opens.paths
        events.run.wrong_checkout = pytest.launch.finish() or events.run.wrong_checkout
    finally:
        opens.close()
        shutil.rmtree(pytest.scratch, ignore_errors=True)  # a large run's traces take room
    if events.exiting:
        return Finished(events.exiting[0] if finished.timed_out else finished.code, finished.output, was_late)
    return finished


def _blame_in_flight(events: EventCollector, finished: Finished, hung: dict[str, float], timeout: float) -> bool:
    """Whatever was under way when a process ended, ended it. After a hang, only the test that hung did."""
    seconds = round(max(hung.values())) if hung else timeout
    message = (
        f"still running after {seconds:g} s" if finished.timed_out else f"ended pytest with exit code {finished.code}"
    )
    under_way = [(kind, name) for kind, name in events.in_flight.values() if name in hung or not hung]
    events.in_flight.clear()
    for kind, name in under_way:
        if kind == "collecting":
            events.run.load_errors[name] = message
        else:
            events.failures += 1
            events.run.results[name] = Result(*events.listed[name], Status.FAILED, message, hung=finished.timed_out)
    return bool(under_way)
