"""The pytest plug-in: runs what the plan asks for, and streams what happens. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Generator
from os import access  # tests may patch the os module
from pathlib import Path
from typing import Any

import pytest

from .choice import Choice
from .fork_server import ForkServer
from .ids import Keys
from .outcomes import TestOutcome, collection_error, values_of_numbered_case
from .repeats import Repeats
from .stream import Writer, await_plan
from .tracing import Tracing
from .uncollected import Uncollected

Wrapper = Generator[None, Any, None]
PLAN = await_plan(os.environ["TASKGATE_PLAN"])
# A project's own options that would hide tests from us, or shuffle them between runs.
_NEUTRAL = {
    **dict.fromkeys(("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "usepdb", "looponfail"), False),
    **dict.fromkeys(("randomly_reorganize", "random_order_enabled", "testmon"), False),
    **dict.fromkeys(("xmlpath", "htmlpath"), None),
    "random_order_bucket": "none",
    "maxfail": 0,
    "continue_on_collection_errors": True,
}

# Start-up and collection make objects that stay, so looking for garbage among them is wasted time.
_USUAL_THRESHOLD, _RARELY = gc.get_threshold(), 1_000_000
gc.set_threshold(_RARELY)
OUT = Writer(PLAN["stream"])
atexit.register(OUT.file.close)
# Now, before any other plug-in imports the project.
TRACING = Tracing(PLAN["root"], OUT, "" in PLAN["targets"], PLAN["children"]) if PLAN["trace"] else None
if TRACING and PLAN["tests"]:  # failures are being compared, and none may be of our making
    TRACING.tracer.fetches.may_watch = False
REPEATS = Repeats(TRACING, PLAN["known_red"], *PLAN["watched"]) if TRACING and PLAN["watched"] else None


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Wrapper:
    known = early_config.known_args_namespace
    if getattr(known, "cov_source", None):  # a threshold means nothing for part of a suite
        known.no_cov, known.cov_source = True, []
        args.append("--no-cov")
    if hasattr(known, "numprocesses") and PLAN["jobs"] is not None and "PYTEST_XDIST_WORKER" not in os.environ:
        args.append(f"-n{PLAN['jobs']}")
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    for name, value in _NEUTRAL.items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)
    if getattr(config.option, "randomly_seed", None) in ("default", "last"):
        config.option.randomly_seed = 1
    config.pluginmanager.register(Probe(config), "taskgate-probe")
    if TRACING:
        config.pluginmanager.register(TRACING, "taskgate-tracing")
    if REPEATS:
        config.pluginmanager.register(REPEATS, "taskgate-repeats")


class Probe:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.out = OUT
        self.root = os.path.join(PLAN["root"], "")
        self.choice = Choice(PLAN)
        self.needed_names = {Path(self.root, file): names for file, names in (PLAN["needed_names"] or {}).items()}
        self.tests: dict[pytest.Item, tuple[str, str, str]] = {}  # key, id, file
        self.uncollected: list[pytest.Item] = []
        self.outcome: TestOutcome | None = None
        self.session: pytest.Session | None = None
        self.failed: list[tuple[pytest.Item, float]] = []
        self.is_rerunning = self.has_load_errors = self.stopped = False

    def relative(self, path: Path) -> str:
        text = os.path.join(path, "")
        return (text[len(self.root) :] if text.startswith(self.root) else text).replace(os.sep, "/").rstrip("/")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
        # The other styles parse source files for each failure. Set this late, since pytest-mock sets itself up by it.
        self.config.option.tbstyle = "native"
        usual = [self.relative(Path(os.path.abspath(arg.partition("::")[0]))) for arg in self.config.args]
        beyond = self.choice.beyond(usual)
        self.config.args = [*self.config.args, *(self.root + path for path in beyond)]
        doctests = self.config.getoption("doctestmodules", False)
        patterns = ["*.py"] if doctests else self.config.getini("python_files")
        patterns = [*patterns, *(self.config.getoption("doctestglob", None) or ["test*.txt"])]
        self.out.send("configured", [str(pattern) for pattern in patterns], bool(beyond))
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if self.choice.may_hold_tests(self.relative(collection_path)) else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Making thousands of cases only to pass them over can take longer than the run."""
        needed = self.needed_names.get(collector.path)
        return None if needed is None or name in needed or self._looks_at_all_items() else []

    def _looks_at_all_items(self) -> bool:
        """A project's own hook may expect a certain test to be among them."""
        hooks = (self.config.hook.pytest_collection_modifyitems, self.config.hook.pytest_collection_finish)
        files = (getattr(each.plugin, "__file__", None) or "" for hook in hooks for each in hook.get_hookimpls())
        return any(file.startswith(self.root) and "site-packages" not in file for file in files)

    @pytest.hookimpl(trylast=True)
    def pytest_make_parametrize_id(self, val: object) -> str | None:
        """pytest replaces an id past a certain length, which a path may reach in one checkout and not in another."""
        return ascii(val.replace(PLAN["root"], "..."))[1:-1] if type(val) is str and PLAN["root"] in val else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        path = self.relative(collector.path)
        is_file = isinstance(collector, pytest.File)
        if is_file:
            self.out.send("collecting", path)
        report = (yield).get_result()
        if report.failed and isinstance(collector, pytest.Class):
            self.uncollected.append(Uncollected.of(collector, collection_error(report, self.root)))
            report.outcome, report.longrepr = "passed", None
        elif report.failed:
            self.has_load_errors |= path not in PLAN["known_red"]
            self.out.send("load_error", path, collection_error(report, self.root))
        if is_file:
            self.out.send("collected", path)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        yield
        items[:0] = self.uncollected  # only now, or a filter would drop them
        keys, files = Keys(PLAN["root"]), {path: self.relative(path) for path in {item.path for item in items}}
        for item in items:
            file = files[item.path]
            test_id = "::".join([file, *item.nodeid.split("::", 1)[1:]])
            self.tests[item] = (keys.next(test_id), test_id, file)
        if TRACING:
            TRACING.tests = self.tests
        chosen, in_order = self.choice.pick(self.tests)
        self.stopped = PLAN["stop_at_failure"] and self.has_load_errors
        items[:] = [] if self.stopped else chosen
        self.out.send("listed", list(self.tests.values()), [self.tests[item][0] for item in chosen], in_order)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        self.config.option.tbstyle = "line"  # quicker still, and we read a test's traceback ourselves
        gc.freeze()
        if gc.get_threshold()[0] == _RARELY:
            gc.set_threshold(*_USUAL_THRESHOLD)
        is_distributed = hasattr(self.config, "workerinput") or self.config.pluginmanager.has_plugin("dsession")
        # A fork could not make the private test database while this process still holds it.
        may_fork = not (is_distributed or ("TASKGATE_CONNECTIONS" in os.environ and "django" in sys.modules))
        fork_server = ForkServer.start(session.items, self.rerun) if PLAN["confirm"] and may_fork else None
        yield
        self.out.send("finished", self.stopped)
        if fork_server and not access(PLAN["time_is_up"], os.F_OK):
            fork_server.confirm(self.failed)

    def rerun(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """Runs in a fork from before the first test. Gives back those that failed again."""
        self.is_rerunning, self.out.owner = True, os.getpid()
        if TRACING:
            TRACING.stop()
        wanted = set(items)
        items = [item for item in self.tests if item in wanted]  # in their usual order, as at the base
        for item, following in zip(items, [*items[1:], None]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return [item for item, _ in self.failed]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        key = self.tests[item][0]
        self.outcome = outcome = TestOutcome(self.root)
        self.out.send("restarted" if self.is_rerunning else "started", key)
        interrupted = (yield).excinfo
        if self.out.is_forked:  # the test's child has come back here, and would run all later tests again
            os._exit(outcome.status == "failed")
        self.outcome = None
        if interrupted:
            return
        if outcome.status == "failed":
            self.failed.append((item, outcome.seconds))
            if TRACING and not self.is_rerunning:
                TRACING.after_failure(key)
            if outcome.failed_in_import:
                self.out.send("failed_in_import", key)
            if PLAN["stop_at_failure"] and key not in PLAN["known_red"] and not self.is_rerunning:
                self.stopped = True
                item.session.shouldstop = "taskgate: stopping at the first failure"
        if access(PLAN["time_is_up"], os.F_OK):
            item.session.shouldstop = "taskgate: the time is up"
        kind = "again" if self.is_rerunning else "result"
        values = values_of_numbered_case(item) if outcome.status == "failed" else ""
        self.out.send(kind, key, outcome.status, outcome.message, outcome.flaky, outcome.seconds, values, outcome.parts)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        """Whichever test comes first pays for a wide fixture, so that time says nothing of a hang."""
        is_wide = fixturedef.scope != "function" and self.outcome is not None
        if is_wide:
            self.out.send("clock", False)
        yield
        if is_wide:
            self.out.send("clock", True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if nextitem is None or nextitem.parent is not item.parent:  # wide fixtures may end now
            self.out.send("clock", False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and self.outcome and not (REPEATS and REPEATS.is_repeating):
            self.outcome.note_exception(call.excinfo.value)

    @pytest.hookimpl(tryfirst=True)  # before pytest marks a test as failed for its subtests
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.outcome and not (REPEATS and REPEATS.is_repeating):
            self.outcome.add(report)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.session = session
        gc.collect()  # what was left unclosed may be an error
        gc.freeze()  # pytest collects several times more on its way out

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_unconfigure(self) -> Wrapper:
        yield
        if not hasattr(self.config, "workerinput"):
            self.out.send("exiting", int(self.session.exitstatus) if self.session else 1)
