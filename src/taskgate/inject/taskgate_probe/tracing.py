"""The pytest hooks that tell the tracer whose turn it is."""

from __future__ import annotations

import gc
import sys
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.fixtures import FixtureDef

from . import marks
from .children import Children
from .fixtures import fixtures_in
from .importlib_bootstrap import watch_reloads
from .io_tracer import IOTracer
from .leak_detector import LeakDetector
from .redirect import module_file
from .stream import Writer
from .tracer import Tracer

Wrapper = Generator[None, Any, None]
_FAILURES_LOOKED_AT = 50


class Tracing:
    def __init__(self, root: str, out: Writer, is_whole: bool, children: str) -> None:
        self.out, self.is_whole = out, is_whole
        self.failures = 0
        self.leak_detector: LeakDetector | None = None
        self.tracer = Tracer(root, out)
        self.children = Children(self.tracer, children)
        self.io_tracer = IOTracer(self.tracer, self.children)
        self.tests: dict[Any, tuple[str, str, str]] = {}
        self.fixtures: dict[Any, int] = {}  # those that outlive a test, with the trace of their set-up
        self.asked_for: dict[Any, set[str]] = {}
        self.used: tuple[int, ...] = ()
        self._watch_teardowns()
        self._watch_items()
        watch_reloads(self._after_reload)

    def _watch_items(self) -> None:
        """A test that checks the other tests depends on them all."""

        def get(session: Any) -> Any:
            if self.tracer.stack[-1].kind != "session" and self.tracer.relative(sys._getframe(1).f_code.co_filename):
                self.tracer.mark(marks.ALL_TESTS)
            return vars(session)["items"]

        session: Any = pytest.Session
        session.items = property(get, lambda session, items: vars(session).update(items=items))

    def _watch_teardowns(self) -> None:
        """A wide fixture ends in whichever test comes last, and that test may not even use it."""
        finish: Any = FixtureDef.finish

        def traced(fixturedef: Any, *arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            if fixturedef not in self.fixtures:
                return finish(fixturedef, *arguments, **options)
            self.tracer.enter("fixture", fixturedef.argname, self.fixtures[fixturedef])
            try:
                return finish(fixturedef, *arguments, **options)
            finally:
                self.tracer.leave()

        FixtureDef.finish = traced  # type: ignore[method-assign, assignment]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        is_in_file = any(isinstance(node, pytest.File) for node in collector.listchain())
        path = is_in_file and self.tracer.relative(str(collector.path))
        if path:
            self.tracer.enter("file", path)
        yield
        if path:
            self.tracer.leave()
            module: Any = getattr(collector, "_obj", None)
            if self.tracer.fetches.is_plain(module):
                self.out.send("fixtures", path, fixtures_in(module))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        is_wide = fixturedef.scope != "function"
        before = set(request.fixturenames) if is_wide else set()
        if is_wide:
            self.fixtures[fixturedef] = self.tracer.enter("fixture", fixturedef.argname).number
        yield
        if is_wide:
            if fixturedef.scope in ("module", "class") and fixturedef.cached_result and self.leak_detector:
                self._watch_fixture(fixturedef, self.leak_detector)
            self.tracer.leave()
            self.asked_for[fixturedef] = set(request.fixturenames) - before  # later tests do not see it ask again

    def _watch_fixture(self, fixturedef: Any, all_leaks: LeakDetector) -> None:
        name, own = marks.FIXTURE + fixturedef.argname, LeakDetector()
        own.watch({name: fixturedef.cached_result[0]})
        self.tracer.mark(name)

        def before_teardown() -> None:
            if own.has_changed_inside():
                all_leaks.changed.add((name,))

        fixturedef.addfinalizer(before_teardown)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Wrapper:
        self.leak_detector = LeakDetector()
        self.tracer.after_import = self._watch_new_modules
        self._watch_new_modules()
        self.io_tracer.open_files.look()
        yield
        self.leak_detector.look()
        counters = {(marks.COUNTER + name,) for name in self.leak_detector.counters if self.is_whole}
        rebound = {(name,) for name in self.leak_detector.rebound}
        self.out.send("left", self.leak_detector.changed | rebound | counters)

    def _after_reload(self, module: Any) -> None:
        if self.leak_detector and self.tracer.fetches.is_plain(module):
            self.leak_detector.watch_again(module)

    def _watch_new_modules(self) -> None:
        if self.leak_detector and not any(trace.kind == "module" for trace in self.tracer.stack):
            imported, self.tracer.imported = self.tracer.imported, []
            test_files = {test[2] for test in self.tests.values()} if imported else set()
            for name, path in imported:
                module: Any = sys.modules.get(name)
                if self.tracer.fetches.is_plain(module):
                    self.leak_detector.watch_module(module, path in test_files or path.endswith("conftest.py"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        self.io_tracer.open_files.look()
        # Only now is it known which fixtures the test asked for by getfixturevalue.
        names = getattr(getattr(item, "_request", None), "fixturenames", None) or getattr(item, "fixturenames", ())
        further = (self.asked_for.get(fixture, ()) for fixture in self.fixtures if fixture.argname in names)
        wanted = set(names).union(*further)
        self.used = tuple(number for fixture, number in self.fixtures.items() if fixture.argname in wanted)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        self.fixtures.pop(fixturedef, None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        key, _, file = self.tests[item]
        self.tracer.enter("test", key)
        self.used = ()
        if not isinstance(item, pytest.Function):
            self.tracer.mark(marks.READ + file)
            self.tracer.mark(marks.ANY_NAME)
        yield
        self.io_tracer.note_running_workers()
        self.children.collect()
        self.tracer.leave(self.used)
        if self.is_whole and self.leak_detector:  # to learn all that tests are in the habit of changing
            self.leak_detector.look_if_due()

    def stop(self) -> None:
        """The leak detector keeps objects alive, which may be all that a test fails for."""
        self.tracer.is_on, self.tracer.is_rerun, self.leak_detector = False, True, None
        self.tracer.fetches.stop()
        gc.unfreeze()

    def after_failure(self, key: str) -> None:
        """A test that fails halfway does not put back what it had set."""
        self.failures += 1
        if self.leak_detector and not self.is_whole and self.failures <= _FAILURES_LOOKED_AT:
            self.leak_detector.look(in_passing=True)
            self.out.send("left_by_failure", key, self.leak_detector.settings)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager.get_plugins()  # pytest reads their names, as it does a conftest.py's
        paths = {self.tracer.relative(module_file(each) or "") for each in plugins}
        for path in paths:
            if path and not path.endswith("conftest.py"):
                self.tracer.fetches.add(path, [marks.ALL_NAMES])
        self._note_warning_classes(session.config)
        self.tracer.finish()

    def _note_warning_classes(self, config: pytest.Config) -> None:
        """pytest fetches the class that a filter names from its module."""
        filters = [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings", None) or ())]
        filters += (text for item in self.tests for mark in item.iter_markers("filterwarnings") for text in mark.args)
        for text in {text for text in filters if isinstance(text, str)}:
            module, _, name = f"{text}::".split(":")[2].strip().rpartition(".")
            if path := self.tracer.relative(module_file(sys.modules.get(module)) or ""):
                self.tracer.fetches.add(path, [name])
