"""What Jest and Vitest share. A test's id is its file and its names: `src/cart.test.ts::total > adds prices`."""

import json
import posixpath
import re
import shutil
from abc import abstractmethod
from functools import cached_property, partial

from taskgate.core.files import Follower, is_under
from taskgate.core.paths import is_test_path
from taskgate.core.process import Finished
from taskgate.core.scratch import scratch_folder, scratch_root
from taskgate.core.shell import in_folder, shell_words
from taskgate.core.store import Record, digest
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.repo.working import file_stamp
from taskgate.runners.by_graph import OUTSIDE, GraphRunner
from taskgate.runners.js import locks
from taskgate.runners.js.manifests import manifests, parse
from taskgate.runners.js.mentions import SUFFIXES
from taskgate.runners.js.package import JsPackage
from taskgate.runners.js.process import FileRun, batches, name_pattern
from taskgate.runners.js.scope import JsScope
from taskgate.runners.js.script import Script, test_scripts
from taskgate.runners.js.settings import is_runner_config, is_suite_config
from taskgate.runners.js.stream import JsEvents
from taskgate.runners.model import Result, Results, Run
from taskgate.runners.reach import Reach
from taskgate.runners.watchdog import Durations, Watchdog

_TEST_FILES = Record[list[str]]("js-tests")


class JsRunner(GraphRunner):
    suffixes = SUFFIXES
    once = ""  # the word that keeps the runner from watching

    def __init__(self, side: Side, root: str) -> None:
        super().__init__(side, root)
        self.package = JsPackage(root)
        self._scopes: dict[Side, JsScope] = {}
        self._listings: dict[Side, str] = {}
        self._asked: set[str] = set()

    @abstractmethod
    def ask(self, side: Side, script: Script, related_to: list[str]) -> list[str]:
        """The runner's own list of its test files: all, or those related to some files."""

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

    def scope(self, change: Change) -> JsScope:
        if change.base not in self._scopes:
            self._scopes[change.base] = JsScope(change, self.root, self.owns, self.scripts(change.head))
        return self._scopes[change.base]

    def find_reach(self, change: Change) -> Reach:
        scope = self.scope(change)
        if not scope.is_concerned:
            return Reach()
        self.check_ready(change)
        if not scope.reach.widening:
            try:
                if elsewhere := [file for file in self.test_files(change.head) if not is_under(file, self.root)]:
                    scope = JsScope(change, self.root, self.owns, self.scripts(change.head), elsewhere)
                    self._scopes[change.base] = scope
                self._add_related(change, scope)
            except CannotTell:  # the run will show whether the change is the cause
                scope.reach.widening = change.paths
        return scope.reach

    def _add_related(self, change: Change, scope: JsScope) -> None:
        head, reach, tests = change.head, scope.reach, self.test_files(change.head)
        if not head.files.keys() >= set(tests):  # compiled tests, whose sources cannot be told
            reach.widening, reach.used_by_all = change.paths, {path for path in change.paths if self.owns(path)}
            return
        sources = [path for path in change.relevant if path in head.files and path not in tests]
        unreached = set(sources) - reach.needed_by(tests)
        if not (sources and scope.is_rewired) or (scope.affected.keys() >= set(tests) and not unreached):
            return
        for test in self._listed(head, sources, head.tree.id):
            reach.may_use[test].update(sources)
            reach.uses[test] |= unreached if len(sources) == 1 or test not in scope.affected else set()

    def test_files(self, side: Side) -> list[str]:
        """A file that an inner suite runs too is that suite's, so that no id is in two."""
        files = self._own_files(side)
        for inner in self.inner:
            if isinstance(inner, JsRunner) and any(is_under(file, inner.root) for file in files):
                files = sorted(set(files) - set(inner._own_files(side)))
        return files

    def _own_files(self, side: Side) -> list[str]:
        # The list depends on the names of the files and on the configuration, not on the code.
        if side not in self._listings:
            named = " ".join(script.line() for script in self.scripts(side))
            settings = [(path, entry.blob) for path, entry in side.files.items() if _may_configure(path, named)]
            self._listings[side] = digest(settings, [path for path in side.files if is_under(path, self.root)])
        return self._listed(side, [], self._listings[side])

    def _listed(self, side: Side, related_to: list[str], *inputs: object) -> list[str]:
        return sorted({file for s in self.scripts(side) for file in self._listed_by(side, s, related_to, *inputs)})

    def _listed_by(self, side: Side, script: Script, related_to: list[str], *inputs: object) -> list[str]:
        key = _TEST_FILES.at(digest(self.root, script, self.version, related_to, inputs))
        is_suspect = self.session.fresh or any(scope.reach.widening for scope in self._scopes.values())
        files = None if is_suspect and key not in self._asked else self.session.store.get(key)
        if files is None:
            self._asked.add(key)
            if script.prepare:
                self.package.prepare(side, script)
            files = [file for some in list(batches(related_to)) or [[]] for file in self.ask(side, script, some)]
            self.session.store.put(key, files)
        return list(files)

    def lost_files(self, change: Change) -> list[str]:
        deleted = [f.path for f in change.files if not f.new and f.path.endswith(SUFFIXES) and self.owns(f.path)]
        return [path for path in deleted if re.search(r"\b(test|it|describe)[(.]", change.base.text(path))]

    def untracked_targets(self, side: Side) -> list[str]:
        is_built = any(script.prepare for script in self.scripts(side))
        return [file for file in self.test_files(side) if file not in side.files] if is_built else []

    def run_files(self, side: Side, files: list[str], only: Results) -> Run:
        run, scripts = Run(), self.scripts(side)
        for script in scripts:
            self.package.prepare(side, script)
            own = files if len(scripts) == 1 else sorted({*self._listed_by(side, script, [], side.tree.id)} & {*files})
            part = FileRun(side, self.name, partial(self._run, side, script)).of(own)
            # A file that two scripts run has one result for each test: the worse.
            run.results |= {k: test for k, test in part.results.items() if k not in run.results or test.message}
            run.load_errors |= part.load_errors
            run.doubt, run.timed_out = run.doubt or part.doubt, run.timed_out or part.timed_out
        run.wrong_checkout = self.package.wrong_checkout(side)
        return run

    def _run(self, side: Side, script: Script, files: list[str], name_filter: str) -> tuple[JsEvents, Finished]:
        return self.start(side, script, self.once, self.arguments([str(side.root / f) for f in files], name_filter))

    def start(self, side: Side, script: Script, first: str, last: list[str], **env: str) -> tuple[JsEvents, Finished]:
        with scratch_folder() as scratch:
            env = {**self.package.environment(side), **env, "TASKGATE_STREAM": str(scratch / "stream")}
            env["TASKGATE_PACKAGES"] = "" if side.in_place else json.dumps([scratch_root().as_posix()])
            events, stream = JsEvents(), Follower(scratch / "stream")
            durations = Durations(self.session, self.name, self.root)
            watchdog = Watchdog(self.session, durations.of)

            def listen() -> bool:
                for line in stream.new_lines():
                    events.hear(json.loads(line), side.root)
                return watchdog.see(events.in_flight())

            finished = self.session.run(side, script.line(first, shell_words(last)), self.root, env, listen)
            listen()
            durations.note(events.passed(), watchdog)
            return events, finished

    def cannot_list(self, finished: Finished) -> CannotTell:
        fix = "Run the package's tests by hand to see why."
        return CannotTell(f"{self.name} cannot list its tests in {self.root or 'the repository'}", fix, finished.tail())

    def check_ready(self, change: Change) -> None:
        self.environment()
        locks.require_synced(change, self.root)
        self.package.to_build = self.scope(change).built_packages()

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
    return name == "package.json" or "config" in path or is_runner_config(path) or name in command
