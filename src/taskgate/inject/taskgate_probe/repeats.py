"""Finding out whether a changed function's result is kept, so that tests which never run it may still depend on it.

A test that reaches it in a new way is run again in the same process. Whatever does not happen again was kept.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Generator
from time import perf_counter
from traceback import walk_tb
from types import CodeType, FrameType
from typing import Any

import pytest

from .keepers import cached_among, watch_pickling, writer_among
from .tracer import is_library
from .tracing import Tracing

_PROBE = os.path.dirname(__file__)
_MOST_CALLS = 300  # of one function in one test, whose callers are looked at
_SECONDS_BETWEEN_LOOKS = 1  # for a keeper: once one is found, the rest of a narrow run is wasted
Step = tuple[Any, ...]  # starts with a name for people


class Repeats:
    def __init__(
        self, tracing: Tracing, red: frozenset[str], functions: dict[str, list[tuple[int, int]]], files: set[str]
    ) -> None:
        """`functions` are ranges of lines. `red` are the tests that failed before the change."""
        self.tracing, self.functions, self.files, self.red = tracing, functions, files, red
        self.tracer = tracer = tracing.tracer
        # Outside the test's file: all that may have been handed a result, with their globals.
        self.callers: dict[CodeType, dict[str, Any]] = {}
        self.steps: set[Step] = set()  # of the test in flight
        self.routes: set[Step] = set()  # the same, without the test's own frames and with the libraries'
        self.known_routes: set[Step] = set()
        self.calls: dict[CodeType, int] = {}
        self.watched: set[CodeType] = set()
        self.item: Any = None
        self.will_repeat = self.is_repeating = self.has_raised_inside = False
        self.kept: str | None = None
        self.next_look = 0.0
        self.monitoring: Any = getattr(sys, "monitoring", None)
        tracer.on_code, tracer.on_read = self._add, self._on_read
        watch_pickling(self._on_pickle)
        if self.monitoring:
            self.tool = next(tool for tool in (3, 5, 2, 1) if self.monitoring.get_tool(tool) is None)
            self.monitoring.use_tool_id(self.tool, "taskgate-repeats")
            self.monitoring.register_callback(self.tool, self.monitoring.events.PY_START, self._on_start)
            self.monitoring.register_callback(self.tool, self.monitoring.events.LINE, self._on_line)

    def _add(self, code: CodeType) -> None:
        ranges = self.functions.get(self.tracer.relative(code.co_filename) or "", ())
        for inner in (constant for constant in code.co_consts if type(constant) is CodeType) if ranges else ():
            # Python keeps what `__annotate__` gives. An edit of annotations is followed to those who hold them.
            if inner.co_name != "__annotate__" and any(first <= inner.co_firstlineno <= last for first, last in ranges):
                self.watched.add(inner)
                if self.monitoring:
                    events = self.monitoring.events
                    self.monitoring.set_local_events(self.tool, inner, events.PY_START | events.LINE)
            self._add(inner)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        return None if self._note_call(sys._getframe(1)) else self.monitoring.DISABLE

    def _on_line(self, code: CodeType, line: int) -> Any:
        self._note((code.co_name, code, line))
        return self.monitoring.DISABLE

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        """Before Python 3.12."""
        if event == "line":
            self._note((frame.f_code.co_name, frame.f_code, frame.f_lineno))
        elif event == "call" and not (frame.f_code in self.watched and self._note_call(frame)):
            return None
        return self._trace

    def _on_read(self, path: str) -> None:
        if path in self.files:
            self._note_callers(path, sys._getframe(1))

    def _on_pickle(self) -> None:
        if self.item and self.steps and is_library(sys._getframe(2).f_code.co_filename):
            self.kept = self.kept or next(iter(self.steps))[0]

    def _note(self, step: Step) -> None:
        self.steps.add(step)
        self.routes.add(step)

    def _note_call(self, frame: FrameType) -> bool:
        code = frame.f_code
        self.calls[code] = self.calls.get(code, 0) + 1
        self.callers[code] = frame.f_globals
        self._note_callers(code.co_name, frame.f_back)
        return self.calls[code] < _MOST_CALLS

    def _note_callers(self, name: str, frame: FrameType | None) -> None:
        own, route, test_file = set(), set(), str(getattr(self.item, "path", ""))
        while frame and (code := frame.f_code).co_name not in ("pytest_runtest_call", "pytest_runtest_setup"):
            is_own = self.tracer.relative(code.co_filename) is not None
            own.add((code, frame.f_lineno) if is_own else None)
            is_the_test = code.co_filename == test_file and code.co_name == getattr(self.item, "originalname", "")
            route.add(None if is_the_test else (code, is_own and frame.f_lineno))
            if code.co_filename != test_file and not code.co_filename.startswith(_PROBE):
                self.callers[code] = frame.f_globals
            frame = frame.f_back
        self.steps.add((name, frozenset(own)))
        self.routes.add((name, frozenset(route)))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        state, tear_down = session._setupstate, session._setupstate.teardown_exact

        def teardown_exact(following: Any) -> None:
            """Wide fixtures must last for the second run, since they may be what keeps the result."""
            is_new = self.item is not None and not self.routes <= self.known_routes
            self.will_repeat = is_new and not (self.is_repeating or self.kept)
            tear_down(self.item.parent if self.will_repeat else following)

        state.teardown_exact = teardown_exact
        if self.steps:  # it has run before any test
            self.kept = next(iter(self.steps))[0]
        if not self.monitoring:
            threading.settrace(self._trace)
        self.next_look = perf_counter() + _SECONDS_BETWEEN_LOOKS
        yield
        self.tracer.out.send("kept", self.kept or self._keeper(in_passing=False))

    def _keeper(self, in_passing: bool) -> str | None:
        started = perf_counter()
        found = cached_among(self.callers) or self._writer(in_passing)
        self.next_look = perf_counter() + max(_SECONDS_BETWEEN_LOOKS, (perf_counter() - started) * 20)
        return found

    def _writer(self, in_passing: bool) -> str | None:
        if not (self.callers and (detector := self.tracing.leak_detector)):
            return None
        detector.look(in_passing)
        ours = (code for code in self.callers if self.tracer.relative(code.co_filename) or _may_be_a_decorator(code))
        return writer_among({code: self.callers[code] for code in ours}, detector)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        from _pytest.runner import runtestprotocol

        if not self.tracer.is_on:
            yield
            return
        self._begin(item)
        interrupted = (yield).excinfo
        first, is_red = self.steps, self.has_raised_inside and any(key.endswith(item.nodeid) for key in self.red)
        self.known_routes |= self.routes
        if self.will_repeat and not (interrupted or self.tracer.out.is_forked):
            self.is_repeating = True
            self._begin(item)
            *_, teardown = runtestprotocol(item, log=False, nextitem=nextitem)
            self.kept = self.kept or (item.name if teardown.failed else None)  # wide fixtures ended only now
            self.kept = self.kept or next((step[0] for step in first - self.steps), None)
            self.is_repeating = False
        if is_red:  # so it filled no cache, though it may have before the change
            self.kept = self.kept or item.name
        if not (self.kept or interrupted) and perf_counter() > self.next_look:
            self.kept = self._keeper(in_passing=True)
        if self.kept:
            item.session.shouldstop = "taskgate: every test must run"
        self.item = None

    def _begin(self, item: Any) -> None:
        self.item, self.steps, self.routes, self.calls = item, set(), set(), {}
        self.will_repeat = self.has_raised_inside = False
        if self.monitoring:
            self.monitoring.restart_events()
        else:
            sys.settrace(self._trace)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        frames = walk_tb(call.excinfo.value.__traceback__) if call.excinfo else ()
        self.has_raised_inside |= any(frame.f_code in self.watched for frame, _ in frames)


def _may_be_a_decorator(code: CodeType) -> bool:
    """A library's may keep a cache in a closure, or in a callable object. `__class__` is only for `super()`."""
    return code.co_freevars not in ((), ("__class__",)) or code.co_name == "__call__"
