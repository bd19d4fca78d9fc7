"""Maven, read from the reports that Surefire writes anyway. A test's id is its class and its method."""

import os
import posixpath
import re
from functools import lru_cache
from pathlib import Path

from taskgate.core.files import is_under
from taskgate.core.process import Finished
from taskgate.core.shell import in_folder, shell_words
from taskgate.errors import Doubt
from taskgate.project.sides import Side
from taskgate.runners.cases import Case, CaseReport
from taskgate.runners.command import ToolRunner
from taskgate.runners.model import Result, Run
lazy from taskgate.runners.junit import read_report


class MavenRunner(ToolRunner):
    name = "maven"
    suffixes = (".java", ".kt", "pom.xml")
    if_not_found = "Install Maven, or set review.test_command in taskgate.toml."

    def __init__(self, side: Side, root: str) -> None:
        has_wrapper = posixpath.join(root, "mvnw") in side.files
        self.start = ["mvn"] if not has_wrapper else ["mvnw.cmd"] if os.name == "nt" else ["sh", "mvnw"]
        # With failures ignored, later modules still run, and the exit code tells only of a broken build.
        command = shell_words([*self.start, "--batch-mode", "test", "-Dmaven.test.failure.ignore"])
        super().__init__(side, root, command, "**/surefire-reports/TEST-*.xml")

    def _read(self, side: Side, finished: Finished, reports: list[Path]) -> Run:
        has_crashed = "The forked VM terminated" in finished.output  # ignored too, by some versions
        if (finished.code or has_crashed) and not finished.timed_out:
            errors = "\n".join(re.findall(r"(?m)^\[ERROR\] +(\S.*)", finished.output)[:6]) or finished.tail()
            return Run(doubt=Doubt("maven cannot build or finish the tests", "Run `mvn test` to see why.", errors))
        return super()._read(side, finished, reports)

    def _report(self, side: Side, finished: Finished, reports: list[Path]) -> CaseReport:
        # A case that repeats is another test: Surefire keeps retries inside one.
        return CaseReport([case for path in reports for case in read_report(path)])

    def _identify(self, side: Side, case: Case) -> tuple[str, str]:
        owner = case.classname or case.suite
        ending = "/" + owner.partition("$")[0].replace(".", "/")
        sources = _by_class(side).get(posixpath.basename(ending), [])
        files = [path for path in sources if is_under(path, self.root) and path.rpartition(".")[0].endswith(ending)]
        return self._in_suite(f"{owner}::{case.name or '(the class)'}"), files[0] if len(files) == 1 else ""

    def rerun_command(self, test: Result) -> str:
        found = re.search(r"([\w.$]+)::(\w*)[^:]*$", test.id)
        only = [f"-Dtest={found[1]}#{found[2]}".rstrip("#"), "-Dsurefire.failIfNoSpecifiedTests=false"] if found else []
        return in_folder(self.root, shell_words([*self.start, "test", *only]))


@lru_cache(maxsize=2)
def _by_class(side: Side) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in side.files:
        if path.endswith((".java", ".kt", ".groovy", ".scala")):
            found.setdefault(posixpath.basename(path).rpartition(".")[0], []).append(path)
    return found
