"""Mocha, borp and `node --test` through their JUnit reporters, and any other runner by its exit code."""

import posixpath
import re
from pathlib import Path
from typing import TYPE_CHECKING

from taskgate.core.process import Finished
from taskgate.core.shell import in_folder
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Change, Side
from taskgate.runners.command import CommandRunner
from taskgate.runners.js import locks
from taskgate.runners.js.manifests import dependencies, is_unreadable, manifests
from taskgate.runners.js.package import JsPackage
from taskgate.runners.js.scope import JsScope
from taskgate.runners.js.script import REPORTING, UNKNOWN, Script, by_suite, test_scripts
from taskgate.runners.js.settings import is_suite_config
from taskgate.runners.js.stream import tidy
from taskgate.runners.model import Coverage, Request, Result, Results, Run, Status, with_status

if TYPE_CHECKING:
    from taskgate.runners.junit import Case

_SOME = "the test steps of npm test"
# Node's report says no more than "test failed" of a file that cannot be loaded. The error is in the output.
_THROWN = re.compile(r"(?m)(?:^\S+:\d+\n(?:.*\n){1,3})?^\w*Error\b.*")


class ScriptRunner(CommandRunner):
    kind, scope = "npm", "every test"
    if_not_found = "Install what the package's test script needs."

    def __init__(self, side: Side, root: str) -> None:
        suites = by_suite(test_scripts(manifests(side).get(root, {})))
        scripts = suites.get(self.kind) or [Script("npm", "npm test")]
        self.scripts, self.package = scripts, JsPackage(root)
        script = scripts[-1]  # its build steps take in those of the others
        is_known = len(scripts) == 1 and script.runner in REPORTING
        # A step that we do not know may be one that the tests need, unless other suites have steps too.
        is_whole = UNKNOWN in suites and suites.keys() <= {"npm", UNKNOWN}
        plain = "npm test" if is_whole else " && ".join(script.line() for script in scripts)
        super().__init__(side, root, script.line(REPORTING[script.runner]) if is_known else plain)
        self.name = script.runner.replace("node", "node --test") if is_known else "npm test" if is_whole else _SOME
        self.script = script if is_known or not is_whole else Script("npm", self.command)
        self.python = None

    def describe(self) -> str:
        return self.name + ("" if self.has_report else ", judged by its exit code")

    def _scope(self, change: Change) -> JsScope:
        return JsScope(change, self.root, self.owns, self.scripts)

    def is_concerned(self, change: Change) -> bool:
        return self._scope(change).is_concerned

    def check_ready(self, change: Change) -> None:
        manifest = posixpath.join(self.root, "package.json")
        if manifest not in change.paths and is_unreadable(change.head, self.root):  # else it is the change's failure
            raise CannotTell(f"{manifest} is not valid JSON", "Run `npm test` there to see where.")
        if dependencies(manifests(self.side).get(self.root, {})) or self.name == "mocha":
            self.package.installed(self.side, "mocha" if self.name == "mocha" else "")
        locks.require_synced(change, self.root)
        self.package.to_build = self._scope(change).built_packages()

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

    def variables(self, side: Side, env: dict[str, str]) -> dict[str, str]:
        keep_from_watching = {} if self.has_report else {"CI": "true"}
        return keep_from_watching | self.package.environment(side)

    def run(self, side: Side, request: Request) -> Run:
        try:
            if self.root in manifests(side):
                self.package.prepare(side, self.script)
        except CannotTell as error:
            return Run(doubt=error.doubt)
        run = super().run(side, request)
        run.wrong_checkout = run.wrong_checkout or self.package.wrong_checkout(side)
        return run

    def _read(self, side: Side, finished: Finished, reports: list[Path]) -> Run:
        run = super()._read(side, finished, reports)
        for file in (file for file, message in run.load_errors.items() if "cause: 'test failed'" in message):
            if thrown := _THROWN.findall(finished.output.partition(posixpath.basename(file) + " (")[0]):
                run.load_errors[file] = tidy(thrown[-1], side.root)
        return run

    def _identify(self, side: Side, case: "Case") -> tuple[str, str]:
        test_id, file = super()._identify(side, case)
        return test_id.replace("&quot;", '"'), file  # Node 20 escapes it twice

    def coverage(self, change: Change, head: Results) -> Coverage:
        scope, passing = self._scope(change), with_status(head, Status.PASSED).values()
        files = {test.file for test in passing}
        if "" in files or not files <= change.head.files.keys():
            files = scope.likely_tests
        covered = scope.reach.needed_by(files) | scope.reach.used_by_all if passing else set()
        return Coverage(frozenset(change.paths) - covered)


class RestRunner(ScriptRunner):
    kind = "npm-rest"
