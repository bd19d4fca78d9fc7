"""Runners that run whole: those that name their tests through a report, and any other by its exit code."""

import posixpath
from pathlib import Path

from taskgate.core.process import Finished
from taskgate.core.scratch import scratch_folder
from taskgate.core.shell import in_folder
from taskgate.core.store import Record
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.repo.git import GitError
from taskgate.repo.trees import diff
from taskgate.runners.cases import CaseReport
from taskgate.runners.command import ToolRunner
from taskgate.runners.js import locks
from taskgate.runners.js.manifests import dependencies, is_unreadable, manifests, parse
from taskgate.runners.js.package import JsPackage
from taskgate.runners.js.script import REPORTING, Script, by_suite
from taskgate.runners.js.set_up import SetUp
from taskgate.runners.js.settings import is_setting, is_suite_config
from taskgate.runners.js.sorting import test_scripts
from taskgate.runners.js.stream import tidy
from taskgate.runners.js.traces import NodeTrace, tracing
from taskgate.runners.model import Coverage, Result, Results, Run, Status, Targets, with_status
lazy from taskgate.runners.js.tap_reports import READERS
lazy from taskgate.runners.tap import read_tap

_SOME = "the test steps of npm test"
_USED = Record[tuple[str, list[str]]]("js-used")  # by suite: the tree of its last run, and the files that it used


class ScriptRunner(ToolRunner):
    kind = "npm"
    if_not_found = "Install what the package's test script needs."

    def __init__(self, side: Side, root: str) -> None:
        scripts = by_suite(test_scripts(manifests(side).get(root, {}))).get(self.kind) or [Script("npm", "npm test")]
        has_mocha = any(script.runner == "mocha" for script in scripts)
        if has_mocha and _is_before(6, "mocha", side.session.repo.root, root):  # it cannot be told not to bail
            scripts = [script._replace(runner="npm") if script.runner == "mocha" else script for script in scripts]
        self.scripts, self.package = scripts, JsPackage(root)
        super().__init__(side, root, " && ".join(each.line(REPORTING.get(each.runner, "")) for each in scripts))
        names = dict.fromkeys(script.runner.replace("node", "node --test") for script in scripts)
        self.name = " and ".join(names) if self.has_report else _SOME
        self._key = _USED.at(root, self.kind)
        self._used: dict[str, set[str]] = {}  # by tree

    def is_concerned(self, change: Change) -> bool:
        tree, used = self.session.store.get(self._key) or ("", [])
        try:
            since = {file.path for file in diff(self.session.repo, tree, change.base.tree.id)} if tree else None
        except GitError:  # it has been pruned
            since = None
        is_on_record = since is not None and since.isdisjoint(used) and not any(map(self.owns, since))
        return not set(used).isdisjoint(change.paths) or self.package.may_concern(self, change, is_on_record)

    def check_ready(self, change: Change) -> None:
        manifest = posixpath.join(self.root, "package.json")
        if manifest not in change.paths and is_unreadable(change.head, self.root):  # else it is the change's failure
            raise CannotTell(f"{manifest} is not valid JSON", "Run `npm test` there to see where.")
        if dependencies(manifests(self.side).get(self.root, {})) or self.name == "mocha":
            self.package.installed(self.side, "mocha" if self.name == "mocha" else "")
        locks.require_synced(change, self.root)
        self.package.note(change)

    def invocation(self, side: Side) -> object:
        return test_scripts(manifests(side).get(self.root, {}))

    def shared_inputs(self, change: Change) -> list[str]:
        return locks.shared_inputs(change, self.root)

    def installed(self) -> str | None:
        return locks.installed(self.session.repo.root, self.root)

    def is_runner_config(self, path: str) -> bool:
        return is_suite_config(path, self)

    def diagnose(self, side: Side) -> list[Doubt]:
        return []  # the project has no report to ask for

    def rerun_command(self, test: Result) -> str:
        return in_folder(self.root, "npm test")

    def execute(self, side: Side, targets: Targets) -> Run:
        while True:
            try:
                run, used = self._run_scripts(side, targets)
            except CannotTell as error:
                return Run(doubt=error.doubt)
            if not self.package.needs_build(side, used, run):
                break
        self._used[side.tree.id] = used
        run.wrong_checkout = self.package.wrong_checkout(side)
        return run

    def _run_scripts(self, side: Side, targets: Targets) -> tuple[Run, set[str]]:
        """With the files that they used. Where there are reports, a failure does not keep the next from running."""
        run, used, is_there = Run(), set[str](), self.root in manifests(side)
        with SetUp(self.package, side, self.scripts if is_there else ()) as set_up:
            for script in self.scripts:
                if is_there:
                    set_up.reach(script)
                with scratch_folder() as folder:
                    step = _Step(self, side, script, folder).execute(side, targets)
                    used |= NodeTrace(folder).used
                if not self.has_report:
                    run.results.clear()  # the steps are one test
                _add(run, step)
                if not (self.has_report or with_status(step.results, Status.PASSED)):
                    break
            set_up.finish(run)
        return run, used

    def keep(self, side: Side) -> None:
        super().keep(side)
        if side is self.side and side.tree.id in self._used:
            self.session.store.put(self._key, (side.tree.id, sorted(self._used[side.tree.id])))

    def coverage(self, change: Change, head: Results) -> Coverage:
        if not with_status(head, Status.PASSED):
            return Coverage(frozenset(change.paths))
        tree, kept = self.session.store.get(self._key) or ("", [])
        used = self._used.get(change.head.tree.id) or (set(kept) if tree == change.head.tree.id else set())
        # Tests that run outside of Node, as in a browser, leave no trace.
        is_traced = any(map(self.is_test_file, used))
        assumed = (f.path for f in change.files if not (is_traced and f.new) or is_setting(f.path))
        return Coverage(
            frozenset(change.paths) - used - {*filter(self.owns, assumed)} - self.package.built_from(change)
        )


class RestRunner(ScriptRunner):
    kind = "npm-rest"


class _Step(ToolRunner):
    """One start of a runner."""

    def __init__(self, suite: ScriptRunner, side: Side, script: Script, trace: Path) -> None:
        self.suite, self.runner, self.trace = suite, script.runner, trace
        self.name, self.whole, self.if_not_found = suite.name, suite.whole, suite.if_not_found
        flags = self._without_coverage(side) if script.runner == "tap" else ""
        super().__init__(side, suite.root, script.line(f"{flags} {REPORTING.get(script.runner, '')}".strip()))

    def _without_coverage(self, side: Side) -> str:
        """tap fails a run for incomplete coverage, and renamed its flags in version 18."""
        is_early = _is_before(18, "tap", side.root, self.suite.root)
        return "--no-coverage --no-check-coverage" if is_early else "--disable-coverage --allow-empty-coverage"

    def variables(self, side: Side, env: dict[str, str]) -> dict[str, str]:
        keep_from_watching = {} if self.has_report else {"CI": "true"}
        return tracing(keep_from_watching | self.suite.package.environment(side), side, self.runner, self.trace)

    def _report(self, side: Side, finished: Finished, reports: list[Path]) -> CaseReport:
        if self.runner not in READERS:
            return super()._report(side, finished, reports)
        files = [posixpath.relpath(file, self.root or ".") for file in sorted(set(NodeTrace(self.trace).ava_files))]
        report = READERS[self.runner](read_tap(reports[0].read_text("utf-8", "replace")), files)
        return report._replace(cases=[case._replace(message=tidy(case.message, side.root)) for case in report.cases])


def _is_before(major: int, package: str, checkout: Path, root: str) -> bool:
    """Whether an earlier version of it is installed."""
    found = (folder / package / "package.json" for folder in locks.module_folders(checkout, root))
    version = next((str(parse(path.read_bytes()).get("version")) for path in found if path.exists()), "")
    return version.partition(".")[0].isdigit() and int(version.partition(".")[0]) < major


def _add(run: Run, step: Run) -> None:
    for key, test in step.results.items():
        while key in run.results:  # two steps have a test of that name
            key += "+"
        run.results[key] = test
    run.load_errors |= step.load_errors
    run.written |= step.written
    run.doubt, run.timed_out, run.stopped = (
        run.doubt or step.doubt,
        run.timed_out or step.timed_out,
        run.stopped or step.stopped,
    )
