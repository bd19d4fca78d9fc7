"""Choosing pytest's tests: by traces where there are any, by imports where there are none."""

import posixpath
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from taskgate.core.files import is_under
from taskgate.core.paths import PYTEST_CONFIGS, is_page, is_python_test
from taskgate.inject.taskgate_probe import marks
from taskgate.project.sides import Change, Side
from taskgate.repo.trees import SYMLINK
from taskgate.runners.model import EVERYTHING, Request, Selection, Targets, Within
from taskgate.runners.python.selection.source.cold import Reached, reach
from taskgate.runners.python.selection.source.sources import module_name
from taskgate.runners.python.selection.traces.cache import Carried, TraceCache
from taskgate.runners.python.selection.traces.listings import Listings
from taskgate.runners.python.selection.traces.state import UNKNOWN, State
from taskgate.runners.python.selection.traces.touches import Forgotten

_SECONDS_A_FILE = 0.05
_MOST_SHARE = 0.6  # of the suite's time. Some selected tests run twice, so past this a whole run is quicker
_AHEAD_SHARE = 0.05  # of the suite's time, for the tests that are likeliest to fail
_SECONDS_A_PROCESS = 1
_WAVES = (0, 1, 6)  # with no traces to go by: how many files have been tried after each
_WAVE_SHARE = 4  # a wave is worth its own process if it is under a quarter of the scope
_RUNS_PAGES = re.compile(r"doctest.glob|--markdown|sybil|--codeblocks")


class Selector:
    def __init__(self, change: Change, root: str, trace_cache: TraceCache, carried: Carried) -> None:
        self.change, self.root, self.trace_cache, self.carried = change, root, trace_cache, carried
        self.reached = Reached()

    @property
    def state(self) -> State:
        return self.carried.state

    def _is_test(self, path: str) -> bool:
        is_named_so = self.state.is_named_like_a_test(path) if self.state.patterns else is_python_test(path)
        return bool(is_named_so) and is_under(path, self.root)

    def test_files(self, targets: Targets = EVERYTHING) -> Targets:
        wanted, passed_over = Within(targets), self.state.passed_over
        return tuple(p for p in self.change.head.files if self._is_test(p) and p not in passed_over and p in wanted)

    def may_be_read(self) -> bool:
        """For a change with no Python and no settings in it: whether any test may be concerned."""
        paths = self.change.paths
        if self.carried.everything and any(step.startswith(path) for step in self.carried.everything for path in paths):
            return True
        if not self.state.tests or self.state.never_collected(self.test_files()):
            return bool(self.change.mentioned(paths) or self._doctested(paths))
        try:
            touches = self.trace_cache.touches(self.state)
            is_read = any(path in self.state.tests or touches.marked(marks.READ + path) for path in paths)
            listings = Listings(self.change.head.files, self.change.files)
            is_listed = any(touches.marked(mark) for file in self.change.files for mark in listings.of(file))
            has_started = touches.marked(marks.STARTED) or touches.marked(marks.IN_CHILD)
            is_possible = is_read or is_listed or (has_started and self.change.mentioned(paths))
        except Forgotten:
            return True
        return bool(is_possible) or any(map(self._is_test, paths))

    def select(self) -> Selection:
        state = self.state
        if self.carried.everything:
            return self._everything("; ".join(self.carried.everything))
        seconds = state.seconds
        if self.carried.watched and seconds > 1 and self.carried.cost > seconds * _MOST_SHARE:
            return self._everything("the change reaches most of them", "traces")
        untraced = [path for path in self.test_files() if path not in state.tests]
        if untraced or not self.carried.is_recorded:
            self.reached = self._by_imports(untraced)
            if self.reached.everything and not state.tests:
                return self._everything(self.reached.everything)
        by_imports = [path for path in untraced if self.reached.everything or path in self.reached.steps]
        if not state.tests and by_imports and len(by_imports) == len(untraced):
            return self._everything("all import the change", "imports")
        # A skip is no pass: what it waited for, such as a database, may be there now.
        stale = state.results(UNKNOWN, "failed", *(() if self.carried.is_exact else ["skipped"]))
        files = {*by_imports, *(test.file for test in stale.values()), *(state.tests.keys() - state.collections.keys())}
        files |= {path for path, rows in state.tests.items() if not (rows or self.carried.is_exact)}  # skipped whole
        files |= {path for path in state.unloadable if self.change.head.has(path)}
        # Without packages, two test files of one name cannot both be collected.
        if new_names := {posixpath.basename(path) for path in by_imports if path not in self.change.base.files}:
            files |= {path for path in self.test_files() if posixpath.basename(path) in new_names}
        gone = [file.path for file in self.change.files if file.new is None and self._is_test(file.path)]
        targets = tuple(sorted(files))
        accounts_for_all = bool(state.tests) and files.issuperset(untraced)
        covers = EVERYTHING if accounts_for_all else tuple(sorted({*targets, *state.tests, *gone}))
        affected = (*by_imports, *(test.id for key, test in stale.items() if key in self.carried.reasons))
        if state.tests:
            source, why = "traces", "the tests whose traces touch the change"
        else:
            source, why = "imports", f"the test files that import the change{self._why_no_traces()}"
        reused = state.results("passed", *(["skipped"] if self.carried.is_exact else ()))
        first = self.likeliest_first(targets)
        is_recorded = self.carried.is_recorded and accounts_for_all
        saved = sum(row[2] for rows in state.tests.values() for key, row in rows.items() if key in reused)
        return Selection(source, why, targets, covers, affected, reused, first, saved if is_recorded else None)

    def _everything(self, why: str, source: str = "full") -> Selection:
        files = self.test_files()
        return Selection(source, f"every test ({why}){self._why_no_traces()}", EVERYTHING, EVERYTHING, files)

    def _why_no_traces(self) -> str:
        return f"; {self.trace_cache.outdated}" if self.trace_cache.outdated and not self.carried.is_recorded else ""

    def _by_imports(self, untraced: list[str]) -> Reached:
        change = self.change
        code = [file for file in change.files if file.path.endswith(".py")]
        if self.state.tests and set(untraced) <= set(change.paths):
            return Reached(steps=dict.fromkeys(untraced))
        others = [path for path in change.paths if not path.endswith(".py")]
        if path := next((p for p in others if not self.trace_cache.kinds.is_bystander(p)), None):
            return Reached(f"{path} changed, and it is not Python")
        if path := next(iter(change.mentioned(others)), None) or self._doctested(others):
            return Reached(f"{path} changed, and a test may read it")
        if not code:
            return Reached()
        links = (path for path, entry in change.head.files.items() if entry.mode == SYMLINK)
        for link in links:
            if module_name(link).isidentifier() and not change.is_ignored(link):
                return Reached(f"{link} is a symbolic link, so a module may have two names")
        if self._has_own_naming():
            return Reached("which files hold tests is not known yet")
        return reach(self.trace_cache.sources(change.head), code, self._is_test, self.root)

    def _doctested(self, paths: list[str]) -> str | None:
        return doctested(self.change.head, self.root, paths)

    def _has_own_naming(self) -> bool:
        settings = "" if self.state.patterns else configuration(self.change.head, self.root)
        return "python_files" in settings or "doctest" in settings

    def waves(self, request: Request) -> list[Request]:
        """Small runs that go ahead of a long one which is to stop at its first failure."""
        recorded = self.carried.origin[0] if self.carried.origin else self.state
        seconds = recorded.seconds * _AHEAD_SHARE
        if "" not in request.targets and self.carried.cost < seconds + _SECONDS_A_PROCESS and self.state.tests:
            return []
        head = self.change.head
        may_split_files = head.session.quick or recorded.seconds >= head.config.review.run_all_under
        likely = self.trace_cache.likeliest(self.carried, head, seconds) if may_split_files else {}
        tests = {
            key: test for key, test in likely.items() if key not in request.skip and test.file in self.change.head.files
        }
        if tests:
            # Of edited files, also the tests that are new.
            edited = tuple(file for file in self.test_files(request.targets) if file in self.change.paths)
            known = frozenset(key for file in edited for key in recorded.tests.get(file, ()))
            first = tuple(dict.fromkeys([*edited, *(test.file for test in tests.values())]))
            return [replace(request, targets=edited, skip=known, tests=tests, first=first, collect_all=True)]
        files = request.first or self.likeliest_first(self.test_files(request.targets))
        parts = (files[start:end] for start, end in pairwise(_WAVES) if len(files) > end * _WAVE_SHARE)
        return [replace(request, targets=part, first=part, collect_all=True) for part in parts]

    def likeliest_first(self, files: Targets) -> Targets:
        """What failed last time, then edited tests, then the best chance of a failure for each second spent."""
        changed = [path for path in self.change.relevant if path.endswith(".py")]
        names = {module_name(path).strip("_") for path in changed}
        folders = {posixpath.dirname(path) for path in changed}
        reasons = self.carried.reasons
        causes = {
            file: Counter(reasons[key] for key in self.state.tests.get(file, ()) if key in reasons) for file in files
        }
        spread = Counter(cause for counted in causes.values() for cause in counted)

        def unlikeliness(file: str) -> tuple[bool, bool, float]:
            rows, name = self.state.tests.get(file, {}).values(), module_name(file)
            # A short chain counts for more than a long one, and so does a cause that few files share.
            weights = ((tests / spread[cause]) ** 0.5 / len(cause) ** 2 for cause, tests in causes[file].items())
            chance = sum(weights) or 0.01
            chance *= 1 + 3 * any(other in name for other in names) + any(is_under(file, f) for f in folders if f)
            seconds = sum(row[2] for row in rows if row[1] == UNKNOWN) + _SECONDS_A_FILE
            return not any(row[1] == "failed" for row in rows), file not in changed, -chance / seconds

        return tuple(sorted(files, key=unlikeliness)) if len(files) > 1 else ()

    def explain(self, test: str) -> list[str]:
        file = test.partition("::")[0]
        rows = self.state.tests.get(file, {})
        keys = [
            key for key, row in rows.items() if test in (row[0], file) or row[0].startswith((test + "[", test + "::"))
        ]
        for key in (*keys, file):
            if why := self.carried.reasons.get(key):
                return [*why, f"{rows[key][0]} runs that" if key in rows else f"{file} is collected again"]
        if any(rows[key][1] not in ("passed", "skipped") for key in keys):
            return ["it has no recorded pass", test]
        return self.reached.chain(file) if file in self.reached.steps and not rows else []


def doctested(side: Side, root: str, paths: list[str]) -> str | None:
    """The first of `paths` that is a page whose examples pytest may run."""
    page = next(filter(is_page, paths), None)
    return page if page and _RUNS_PAGES.search(configuration(side, root)) else None


def configuration(side: Side, root: str) -> str:
    """The text of every file that may hold pytest's settings."""
    paths = (posixpath.join(root, name) for name in PYTEST_CONFIGS)
    return "\n".join(side.text(path) for path in paths if path in side.files)
