"""Tests of a package's types, such as tsd's: one test, judged by its exit code."""

import re

from taskgate.core.paths import is_type_test
from taskgate.core.shell import in_folder, shell_words
from taskgate.project.sides import Change, Side
from taskgate.runners.js.other import ScriptRunner
from taskgate.runners.model import Coverage, Result, Results, Status, with_status

_DECLARATION = re.compile(r"\.d\.[cm]?ts$")


class TypeTestRunner(ScriptRunner):
    kind, whole = "types", "the type tests"

    def __init__(self, side: Side, root: str) -> None:
        super().__init__(side, root)
        self.name = "type tests"

    def is_test_file(self, path: str) -> bool:
        return self.owns(path) and is_type_test(path)

    def coverage(self, change: Change, head: Results) -> Coverage:
        typed = {p for p in change.paths if self.is_test_file(p) or (self.owns(p) and _DECLARATION.search(p))}
        return Coverage(frozenset(change.paths) - (typed if with_status(head, Status.PASSED) else set()))

    def rerun_command(self, test: Result) -> str:
        return in_folder(self.root, shell_words(["npm", "exec", "-c", self.command]))
