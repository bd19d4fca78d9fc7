"""What Jest and Vitest share. A test's id is its file and its names: `src/cart.test.ts::total > adds prices`."""

import json
import posixpath
import re
import shutil
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

from taskgate.core.files import Follower, is_under
from taskgate.core.paths import is_js_mock, is_js_runner_config, is_js_test, is_test_path
from taskgate.core.process import Finished
from taskgate.core.scratch import scratch_folder, scratch_root
from taskgate.core.shell import in_folder, shell_words
from taskgate.core.store import Record, digest
from taskgate.errors import CannotTell, Doubt
from taskgate.inject.taskgate_probe.shards import in_shard
from taskgate.project.sides import Change, Side
from taskgate.repo.ignored import ignored_stamps
from taskgate.repo.trees import ChangedFile
from taskgate.repo.working import file_stamp
from taskgate.runners.by_inputs import OUTSIDE, InputRunner
from taskgate.runners.inputs import Difference, Observations, Span
from taskgate.runners.js import locks
from taskgate.runners.js.manifests import dependencies, manifests, parse
from taskgate.runners.js.package import JsPackage
from taskgate.runners.js.process import FileRun, batches, name_pattern
from taskgate.runners.js.related import starting_points
from taskgate.runners.js.script import Script
from taskgate.runners.js.set_up import SetUp
from taskgate.runners.js.settings import MANIFESTS, SUFFIXES, is_setting, is_suite_config
from taskgate.runners.js.sorting import test_scripts
from taskgate.runners.js.stream import JsEvents
from taskgate.runners.js.traces import NodeTrace, tracing
from taskgate.runners.model import Result, Results, Run
from taskgate.runners.opens import Opens
from taskgate.runners.watchdog import Durations, Watchdog
lazy from taskgate.runners.js.functions import edited_functions

_TEST_FILES = Record[list[str]]("js-tests")


class JsRunner(InputRunner):
    suffixes, companions = SUFFIXES, MANIFESTS
    once = ""  # the word that keeps the runner from watching

    def __init__(self, side: Side, root: str) -> None:
        super().__init__(side, root)
        self.package = JsPackage(root)
        self._edits: dict[ChangedFile, list[Span] | None] = {}
        self._listings: dict[tuple[Side, Script], list[str]] = {}

    @abstractmethod
    def ask(self, side: Side, script: Script, importing: Sequence[str] = ()) -> list[str]:
        """The runner's own list of its test files, or of those that import one of some files."""

    @abstractmethod
    def arguments(self, files: list[str], name_filter: str) -> list[str]:
        """For a run."""

    def scripts(self, side: Side) -> list[Script]:
        if not side.has(self.root):
            return []
        found = [script for script in test_scripts(manifests(side).get(self.root, {})) if script.runner == self.name]
        return found or [Script(self.name, self.name)]

    @cached_property
    def version(self) -> str:
        is_wrapped = any(script.program.endswith(" test") for script in self.scripts(self.side))  # react-scripts
        manifest = self.package.installed(self.side, "" if is_wrapped else self.name) / "package.json"
        return str(parse(manifest.read_bytes()).get("version", "")) if manifest.exists() else ""

    def environment(self) -> object:
        return self.version, file_stamp(shutil.which("node") or "")

    def describe(self) -> str:
        return f"{self.name} {self.version}".strip()

    def may_concern(self, change: Change) -> bool:
        return self.package.may_concern(self, change, is_on_record=not self.ledger.is_empty)

    def is_setting(self, path: str) -> bool:
        return is_setting(path) and (self.owns(path) or is_under(self.root, posixpath.dirname(path)))

    def affects_all(self, file: ChangedFile) -> bool:
        """A file may be named, and never loaded, as when it is mocked. Jest finds `__mocks__` by itself."""
        is_gone = not (file.new or is_js_test(file.path) or file.path.endswith(".snap"))
        is_built = any(script.is_built for script in self.scripts(self.side))
        return is_gone or is_built or is_setting(file.path) or (not file.old and is_js_mock(file.path))

    def related(self, change: Change, difference: Difference) -> set[str] | None:
        head, scripts = change.head, self.scripts(change.head)
        if self._has_build(head) or not (starts := starting_points(change)):
            return None
        groups = list(batches([str(head.root / path) for path in starts]))
        return {file for script in scripts for group in groups for file in self.ask(head, script, group)}

    def _has_build(self, side: Side) -> bool:
        return bool(self.package.to_build) or any(script.is_built for script in self.scripts(side))

    def edited_functions(self, file: ChangedFile) -> list[Span] | None:
        if file not in self._edits:
            texts = list(self.session.repo.read_many([file.old or "", file.new or ""]).values())
            is_known = len(texts) == 2 and file.path.endswith(SUFFIXES)
            is_private = self._keeps_names_private
            self._edits[file] = edited_functions(file.path, texts[0], texts[1], is_private) if is_known else None
        return self._edits[file]

    @cached_property
    def _keeps_names_private(self) -> bool:
        """babel-plugin-rewire hands a module's own names to tests."""
        return not any("rewire" in name for each in manifests(self.side).values() for name in dependencies(each))

    def built_from(self, change: Change) -> set[str]:
        return self.package.built_from(change)

    def test_files(self, side: Side) -> list[str]:
        """A file that an inner suite runs too is that suite's, so that no id is in two."""
        files = self._own_files(side)
        for inner in self.inner:
            if isinstance(inner, JsRunner) and any(is_under(file, inner.root) for file in files):
                files = sorted(set(files) - set(inner._own_files(side)))
        return files

    def _own_files(self, side: Side) -> list[str]:
        return sorted({file for script in self.scripts(side) for file in self._listed_by(side, script)})

    def _listed_by(self, side: Side, script: Script) -> list[str]:
        if (side, script) not in self._listings:
            key = _TEST_FILES.at(digest(self.root, script, self.version, self._layout(side, script)))
            files = None if self.session.fresh else self.session.store.get(key)
            if files is None:
                self.session.store.put(key, files := self._list(side, script))
            self._listings[side, script] = files
        return self._listings[side, script]

    def _list(self, side: Side, script: Script) -> list[str]:
        if not script.is_built:
            return self.ask(side, script)
        with SetUp(self.package, side, self.scripts(side)) as set_up:
            set_up.reach(script)
            return self.ask(side, script)

    def _layout(self, side: Side, script: Script) -> object:
        """What the list depends on: the names of the files, and what the runner reads as it starts."""
        read = self.ledger.shared(each[0] for each in self.ledger.entries().values()).reads
        line = script.line()
        settings = [
            (path, entry.blob) for path, entry in side.files.items() if path in read or _may_configure(path, line)
        ]
        return settings, [path for path in side.files if is_under(path, self.root) or is_js_test(path)]

    def untracked_targets(self, side: Side) -> list[str]:
        is_built = any(script.is_built for script in self.scripts(side))
        return [file for file in self.test_files(side) if file not in side.files] if is_built else []

    def run_files(self, side: Side, files: list[str], only: Results, seen: Observations | None) -> Run:
        ignored = ignored_stamps(self.session.repo).files if seen else {}
        while True:
            with scratch_folder() as folder, Opens(side, seen is not None, ignored) as opens:
                starts: Counter[str] = Counter()
                run = self._run_scripts(side, files, folder if seen else None, starts, opens)
                trace = NodeTrace(folder)
            if not (seen and self.package.needs_build(side, trace.used, run)):
                break
        if seen:
            trace.add_to(seen, side, starts)
            seen.opened = self._opened(side, opens, starts, ignored, trace.crawled)
        return run

    def _opened(
        self, side: Side, opens: Opens, starts: Counter[str], ignored: Iterable[str], crawled: Counter[str]
    ) -> set[str] | None:
        """Some file systems tell nothing, and a build may skip what it has done before."""
        if self._has_build(side) or not opens.paths or opens.paths.keys().isdisjoint(starts):
            return None
        # Jest keeps each package's name in a cache of its own.
        cached = {posixpath.join(folder, "package.json") for folder in manifests(side) if self.name == "jest"}
        # Its crawler opens every script that has changed, whether or not a test uses it.
        untracked = {path for path in ignored if opens.paths[path] > crawled[path]}
        return opens.paths.keys() & {*side.files, *untracked} | cached

    def _run_scripts(self, side: Side, files: list[str], trace: Path | None, starts: Counter[str], opens: Opens) -> Run:
        def start(script: Script, files: list[str], name_filter: str) -> tuple[JsEvents, Finished]:
            arguments = self.arguments([str(side.root / file) for file in files], name_filter)
            env = tracing(self.package.environment(side), side, self.name, trace) if trace else {}
            events, finished = self.start(side, script.line(self.once, shell_words(arguments)), opens.look, **env)
            starts.update(file for file, _ in events.files)
            return events, finished

        run, scripts = Run(), self.scripts(side)
        each = [files] if len(scripts) == 1 else [sorted({*self._listed_by(side, s)} & {*files}) for s in scripts]
        is_whole = any(script.may_swap for script in scripts) and self._are_all(side, files)
        with SetUp(self.package, side, scripts) as set_up:
            for script, own in zip(scripts, each, strict=True):
                set_up.reach(script)
                part = FileRun(side, self.name, partial(start, script)).of(own)
                # A file that two scripts run has one result for each test: the worse.
                run.results |= {k: test for k, test in part.results.items() if k not in run.results or test.message}
                run.load_errors |= part.load_errors
                run.doubt, run.timed_out = run.doubt or part.doubt, run.timed_out or part.timed_out
            set_up.finish(run, is_whole)
        run.wrong_checkout = self.package.wrong_checkout(side)
        return run

    def _are_all(self, side: Side, files: list[str]) -> bool:
        return {file for file in self.test_files(side) if in_shard(file, self.session.shard)}.issubset(files)

    def start(
        self, side: Side, line: str, tick: Callable[[], None] = lambda: None, /, **env: str
    ) -> tuple[JsEvents, Finished]:
        with scratch_folder() as scratch:
            env = {**self.package.environment(side), **env, "TASKGATE_STREAM": str(scratch / "stream")}
            env["TASKGATE_PACKAGES"] = "" if side.in_place else json.dumps([scratch_root().as_posix()])
            events, stream = JsEvents(), Follower(scratch / "stream")
            durations = Durations(self.session, self.name, self.root)
            watchdog = Watchdog(self.session, durations.of)

            def listen() -> bool:
                tick()
                for line in stream.new_lines():
                    events.hear(json.loads(line), side.root)
                return watchdog.see(events.in_flight())

            finished = self.session.run(side, line, self.root, env, listen)
            listen()
            durations.note(events.passed(), watchdog)
            return events, finished

    def cannot_list(self, finished: Finished) -> CannotTell:
        fix = "Run the package's tests by hand to see why."
        return CannotTell(f"{self.name} cannot list its tests in {self.root or 'the repository'}", fix, finished.tail())

    def check_ready(self, change: Change) -> None:
        self.environment()
        locks.require_synced(change, self.root)
        self.package.note(change)

    def shared_inputs(self, change: Change) -> list[str]:
        return locks.shared_inputs(change, self.root)

    def installed(self) -> str | None:
        return locks.installed(self.session.repo.root, self.root)

    def is_test_file(self, path: str) -> bool:
        return is_test_path(path) and is_under(path, self.root)

    def is_runner_config(self, path: str) -> bool:
        return is_suite_config(path, self)

    def diagnose(self, side: Side) -> list[Doubt]:
        return [] if self.test_files(side) else [Doubt(f"{self.name} finds no tests", "Check its configuration.")]

    def rerun_command(self, test: Result) -> str:
        name = "" if test.id.endswith(OUTSIDE) else re.sub(r"(?<=\S)\[[^\[\]]*\]$", "", test.id.partition("::")[2])
        words = ["-t", name_pattern([name.split(" > ")]).replace("(?:> )?", ".*")] if name else []
        file = [posixpath.relpath(test.file, self.root or ".")] if test.file.endswith(SUFFIXES) else []
        script = next(iter(self.scripts(self.side)), Script(self.name, self.name))
        found_by_npx = re.sub(r"^((?:.*&& )?(?:\w+=\S*\s+)*)(?=[a-z])(?!node )", r"\1npx ", script.program)
        file = [f"./{path}" if path.startswith("-") else path for path in file]
        return in_folder(self.root, script._replace(program=found_by_npx).line(self.once, shell_words([*words, *file])))


def _may_configure(path: str, command: str) -> bool:
    name = posixpath.basename(path)
    return name == "package.json" or "config" in path or is_js_runner_config(path) or name in command
