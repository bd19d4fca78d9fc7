"""Tests that the task, or a commit's trailer, declares to be meant to go or to change."""

from dataclasses import replace
from fnmatch import fnmatchcase

from taskgate.core import globs
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.verdict import BEHAVIOUR_CHANGES, RETIRED, Finding, Kind
from taskgate.runners.model import WHOLE_COMMAND, Result, within

_DECLARABLE = (Kind.REMOVED, Kind.WEAKENED, *BEHAVIOUR_CHANGES)


def excuse_retired(findings: list[Finding], context: RuleContext) -> list[Finding]:
    comparison, mask = context.comparison, context.project.secrets.mask

    def is_named(test: Result) -> bool:
        return any(_names(entry, t) for t in (test, test._replace(id=mask(test.id))) for entry in context.retires)

    def is_retired(finding: Finding) -> bool:
        if finding.excuse or finding.kind not in _DECLARABLE:
            return False
        if finding.key != WHOLE_COMMAND:
            return is_named(finding.test)
        change = comparison.change  # with no report, only the edited files can be named
        files = [f.path for f in change.files if f.old and comparison.suite.base.is_test_file(f.path)]
        return is_named(finding.test) or bool(
            files and all(is_named(finding.test._replace(id=f, file=f)) for f in files)
        )

    return [replace(finding, excuse=RETIRED) if is_retired(finding) else finding for finding in findings]


def _names(entry: str, test: Result) -> bool:
    target = globs.clean_path(entry) if "::" not in entry else entry.strip().removeprefix("./")
    if not target:
        return False
    if "::" in target or not test.file:
        return within(test.id, test.file, (target,)) or fnmatchcase(test.id, target)
    return globs.names_path(target, test.file)
