"""pytest, which also runs unittest suites."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from taskgate.core.files import is_under
from taskgate.core.paths import (
    PYTEST_CONFIGS,
    is_js_or_go,
    is_pytest_file,
    is_python_test,
    is_python_test_helper,
    is_test_module,
    is_test_path,
)
from taskgate.core.shell import in_folder, shell_words
from taskgate.errors import CannotTell, Doubt, some
from taskgate.project.sides import Change, Side
from taskgate.runners.model import (
    EVERYTHING,
    Coverage,
    Recalled,
    Request,
    Result,
    Results,
    Run,
    Runner,
    Selection,
    Status,
    Targets,
    with_status,
)
from taskgate.runners.python import locks
from taskgate.runners.python.interpreter import Interpreter, find_interpreter
from taskgate.runners.python.pytest.memory import Memory
from taskgate.runners.python.pytest.process import ONLY_COLLECT, EventCollector, Options, Pytest
from taskgate.runners.python.pytest.selector import Selector, configuration, doctested
from taskgate.runners.python.selection.source.graph import ImportGraph
from taskgate.runners.python.selection.traces.cache import Carried, TraceCache
from taskgate.runners.python.selection.traces.impact import FileKinds
from taskgate.runners.python.selection.traces.state import State

_WORTH_WORKERS_SECONDS = 3
_MOSTLY_LOADED = 3000  # of more Python files than this, one suite loads only a part
_TRIED_BY_DOCTOR = 100  # test files, where there are that many


class PytestRunner(Runner):
    name = "pytest"
    isolates_files = False
    splits_by_file = True

    def __init__(self, side: Side, root: str) -> None:
        self.side, self.root = side, root
        self._is_ignored: Callable[[str], bool] = lambda path: False
        self._base_to_warm: Side | None = None
        self._changed: set[str] = set()
        self._selector: Selector | None = None

    @staticmethod
    def detect(side: Side, root: str) -> bool:
        signs = (is_python_test, is_python_test_helper, is_pytest_file)
        if any(is_sign(path) and is_under(path, root) for path in side.files for is_sign in signs):
            return True
        return re.search(r"(?m)^\[(tool[.:])?pytest", configuration(side, root)) is not None

    @cached_property
    def python(self) -> Interpreter:
        python = find_interpreter(self.side, self.root)
        if not python.has("pytest"):
            fix = "Install pytest there, or set review.python or review.test_command in taskgate.toml."
            raise CannotTell(f"pytest is not installed in the project's environment ({python.describe()})", fix)
        return python

    def describe(self) -> str:
        return f"pytest {self.python.distributions.get('pytest', '')} on {self.python.describe()}"

    @cached_property
    def pytest(self) -> Pytest:
        return Pytest(self.root, self.python, lambda key: self.memory.trace_cache.seconds_to_pass(key))

    @cached_property
    def memory(self) -> Memory:
        return Memory(
            TraceCache(self.side.session, self.python, self.root, FileKinds(self._is_bystander, self._is_setting)),
            self.side,
            self.root,
        )

    def _is_bystander(self, path: str) -> bool:
        """A file that matters only to the tests that are seen to read it."""
        if path.endswith(".py") or self._is_setting(path):
            return False
        is_anothers = not self.owns(path) and any(other.owns(path) for other in self.neighbours)
        return self._is_ignored(path) or is_anothers or is_js_or_go(path)

    def _is_setting(self, path: str) -> bool:
        is_near = is_under(path, self.root) or is_under(self.root, posixpath.dirname(path))
        return is_near and (self.is_runner_config(path) or locks.is_python_lock(path))

    def select(self, change: Change) -> Selection:
        self._is_ignored, self._changed = change.is_ignored, set(change.paths)
        is_aside = all(map(self._is_bystander, change.paths))
        nothing = Selection("imports", "no test reads the changed files", (), ())
        try:
            trace_cache = self.memory.trace_cache
        except CannotTell:
            if is_aside and not (change.mentioned(change.paths) or doctested(change.head, self.root, change.paths)):
                return nothing  # so no interpreter is needed
            raise
        has_code = any(path.endswith(".py") and is_under(path, self.root) for path in change.relevant)
        if has_code and change.head.session.will_run and not trace_cache.has_seen(change.head):
            self.pytest.warm_up(change.head)
        self._base_to_warm = change.base
        self.memory.carried[change.head] = carried = trace_cache.carry_to(change.head, likely=change.base.tree.id)
        self._selector = Selector(change, self.root, trace_cache, carried)
        if is_aside and not self._selector.may_be_read():
            return nothing
        return self._selector.select()

    def select_fewer(self, change: Change, selection: Selection) -> Selection | None:
        """What finished in time stands. Of the files that have no record, the importers run."""
        carried = self.memory.of(change.head)
        if not carried.is_cut_short:
            return None
        self.memory.carried[change.head] = carried = Carried(carried.state, is_recorded=True, is_exact=True)
        self._selector = Selector(change, self.root, self.memory.trace_cache, carried)
        return self._selector.select()

    def run(self, side: Side, request: Request) -> Run:
        if request.is_rerun:
            return self.pytest.run(side, request, Options(jobs=self._jobs(side, request))).run
        if request.may_reuse and (known := self.memory.as_at_head(side, request.targets)):
            run = self._run_traced(side, replace(request, skip=frozenset(known))).run
            run.results = {key: known[key] for key in run.left_out & known.keys()} | run.results
            return run
        if seen_again := self._still_pass(side, request):
            return seen_again
        if request.stop_at_failure and (stopped := self._run_likeliest(side, request)):
            return stopped
        state = self.memory.start_run(side, may_be_repeated=request.stop_at_failure)
        has_changed_imports, known_red = bool(state.unconfirmed), state.known_red
        events = self._run_traced(side, request)
        run = events.run
        if not run.stopped:
            self.memory.end_run(side)
        is_narrow = side is self.side and "" not in request.targets and not request.is_override
        if (not is_narrow and not events.kept) or run.stopped or run.timed_out or run.doubt:
            return run
        self.memory.of(side).is_checked = True
        # One import of each changed module was to show that it still imports. If not, any test may feel it.
        unloadable = run.load_errors.keys() - known_red - self._changed
        if events.kept:
            why = f"the result of {events.kept} is kept from one test to the next"
        elif unloadable or (has_changed_imports and (state.unconfirmed or events.failed_in_import - known_red)):
            why = "a changed module no longer imports as it did"
        elif events.refitted:
            why = f"{some(events.refitted)} has other fixtures now"
        elif events.new_state and not self.memory.of(side).is_exact:
            why = f"the tests left {some(events.new_state)} changed, which others may meet"
        elif name := self.memory.dropped(side, events):
            if with_status(run.results, Status.FAILED).keys() - known_red:  # a failing test stops halfway
                state.unconfirmed.add(name)  # so this run leaves no record
                return run
            why = f"these tests no longer use {name}, which may have filled a cache for others"
        else:
            return run
        side.session.progress.stage(f"running every test, since {why}")
        self.memory.carried[side] = Carried(State(side.tree.id, red=state.red, mutable=state.mutable))
        run = self._run_traced(side, Request(EVERYTHING)).run
        run.widened = True
        return run

    def _run_likeliest(self, side: Side, request: Request) -> Run | None:
        for wave in self._selector.waves(request) if self._selector and not request.is_override else ():
            self.memory.start_run(side, may_be_repeated=True)
            if (run := self._run_traced(side, wave, is_ahead=True).run).stopped:
                return run
        return None

    def _still_pass(self, side: Side, request: Request) -> Run | None:
        """Passes on record need only be seen again. If they hold with no other file loaded, that will do."""
        if side is self.side or request.targets or request.collect_all:
            return None
        recorded = self.memory.of(side).state.results("passed") if side in self.memory.carried else {}
        if not request.tests.keys() <= recorded.keys():
            return None
        run = self.pytest.run(side, request, Options()).run
        is_green = request.tests.keys() <= with_status(run.results, Status.PASSED).keys()
        return run if is_green and not (run.doubt or run.load_errors) else None

    def _run_traced(self, side: Side, request: Request, is_ahead: bool = False) -> EventCollector:
        """What runs ahead and passes is run again with the rest, and only then watched for kept results."""
        trace_cache = self.memory.trace_cache
        # The next gate will need outlines, and we would only be waiting.
        blobs = trace_cache.sources(side).blobs if "" in request.targets else {}
        wait = trace_cache.outlines.prepare(blobs.values() if len(blobs) <= _MOSTLY_LOADED else ())
        known_red = self.memory.of(side).state.known_red
        options = Options(True, side is self.side, self._jobs(side, request), known_red=known_red)
        if side is self.side and "" not in request.targets and not (request.is_override or is_ahead):
            options = options._replace(watched=self.memory.of(side).watched)
        needed = self.memory.needed_tests(side, request)
        if spared := self.memory.spared_files(side, request):
            needed, request = needed | {file: set() for file in spared}, replace(request, collect_all=True)
        names = {
            file: {name for key in keys for name in key.partition("[")[0].split("::")} for file, keys in needed.items()
        }
        events = self.pytest.run(side, request, options._replace(needed_names=names), self._warm_up_base)
        found = (keys <= events.listed.keys() or file in events.run.load_errors for file, keys in needed.items())
        if all(found) or events.kept or events.run.doubt or events.run.timed_out:
            self.memory.fill_in(side, events, needed)
        else:  # a plug-in names these tests in its own way
            events = self.pytest.run(side, request, options)
        wait()
        self.memory.learn(side, request, events)
        return events

    def _warm_up_base(self) -> None:
        """A failure means that the base will be asked."""
        base, self._base_to_warm = self._base_to_warm, None
        if base:
            with suppress(CannotTell, OSError):  # it is said when the base is run
                self.pytest.warm_up(base)

    def _jobs(self, side: Side, request: Request) -> int | None:
        jobs, carried = side.session.jobs, self.memory.of(side)
        if jobs and jobs > 1 and not self.python.has("xdist"):
            raise CannotTell("--jobs needs pytest-xdist in the project's environment", "Install it, or drop --jobs.")
        is_brief = carried.is_recorded and carried.cost < _WORTH_WORKERS_SECONDS and "" not in request.targets
        return 0 if jobs == 1 or not request.targets or (is_brief and not jobs) else jobs

    def recall(self, side: Side, targets: Targets) -> Recalled:
        return self.memory.recall(side, targets)

    def keep(self, side: Side) -> None:
        if "memory" in vars(self):  # else there was no interpreter to ask
            self.memory.keep(side)
            self.pytest.loans.keep(side)

    def passed_earlier(self, side: Side) -> Results:
        return self.memory.trace_cache.passed_anywhere(side)

    def coverage(self, change: Change, head: Results) -> Coverage:
        if not with_status(head, Status.PASSED):
            return replace(self.memory.coverage(change, head) or Coverage(), uncovered=frozenset(change.paths))
        coverage = self.memory.coverage(change, head) or self._coverage_by_imports(change, head)
        return replace(coverage, uncovered=frozenset(path for path in coverage.uncovered if not self._is_setting(path)))

    def _coverage_by_imports(self, change: Change, head: Results) -> Coverage:
        """After a crash there are no traces."""
        code = [path for path in change.paths if path.endswith(".py")]
        graph = ImportGraph(self.memory.trace_cache.sources(change.head), code)
        reached = graph.imported_by({test.file for test in with_status(head, Status.PASSED).values()})
        return Coverage(
            frozenset(change.paths) - reached - set(change.mentioned(sorted(set(change.paths) - set(code))))
        )

    def explain(self, change: Change, test: str) -> list[str]:
        return self._selector.explain(test) if self._selector else []

    def is_test_file(self, path: str) -> bool:
        return is_test_path(path) and is_under(path, self.root)

    def is_runner_config(self, path: str) -> bool:
        return posixpath.basename(path) in PYTEST_CONFIGS

    def has_other_fixtures(self, change: Change, file: str) -> bool | None:
        before, now = (self.memory.fixtures(side, file) for side in (change.base, change.head))
        return None if before is None or now is None else now != before

    def shared_inputs(self, change: Change) -> list[str]:
        return locks.shared_inputs(change, self.root, self.python)

    def uninstalled(self, change: Change) -> Doubt | None:
        return locks.uninstalled(change, self.root, self.python)

    def installed(self) -> str:
        return self.python.fingerprint

    def check_ready(self, change: Change) -> None:
        locks.require_synced(change, self.root, self.python)
        self.pytest.loans.hold_to_base(change)

    def diagnose(self, side: Side) -> list[Doubt]:
        events = self._collect_some(side)
        doubts = [doubt for doubt in (events.run.doubt, events.run.wrong_checkout) if doubt]
        if errors := events.run.load_errors:
            fix = "Install what they import, or fix them."
            doubts.append(Doubt(f"pytest cannot load {some(errors)}", fix, next(iter(errors.values()))))
        elif not (doubts or events.listed):
            doubts.append(Doubt("pytest finds no tests", "Check its testpaths and python_files settings."))
        return doubts

    def _collect_some(self, side: Side) -> EventCollector:
        """In a large repository only a sample, spread over it: even looking for the tests takes pytest seconds."""
        files = [path for path in side.files if path.endswith(".py") and is_under(path, self.root)]
        tests = list(filter(is_test_module, files))
        is_large = len(tests) > _TRIED_BY_DOCTOR or len(side.files) > _MOSTLY_LOADED
        sample = tuple(tests[:: len(tests) // _TRIED_BY_DOCTOR + 1]) if is_large else ()
        for targets in filter(None, (sample, EVERYTHING)):
            events = self.pytest.run(side, replace(ONLY_COLLECT, targets=targets), Options())
            if events.listed or events.run.load_errors or events.run.doubt:
                break
        return events

    def rerun_command(self, test: Result) -> str:
        python = self.python.as_typed(self.side, self.root)
        target = test.id if test.file and test.id.startswith(test.file) else test.file or "."
        if re.search(r"\[.*(0x\w{8}|\d\d:\d\d:\d\d|::|\.\.\./)", target):  # such an id will not be the same again
            target = target.partition("[")[0]
        target = target.removeprefix(self.root + "/") if self.root else target
        line = shell_words([python, "-m", "pytest", f"./{target}" if target.startswith(("-", "@")) else target])
        return in_folder(self.root, line)
