"""Tests that passed at the base and are gone or skipped: the three reasons why that may be fine."""

import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from taskgate.core import globs
from taskgate.core.paths import SOURCE_SUFFIXES
from taskgate.errors import CannotTell
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.shards import new_in_other_shards
from taskgate.gate.verdict import RETIRED, Finding, Kind
from taskgate.project.sides import Change, Side
from taskgate.repo.trees import Tree, graft
from taskgate.runners.model import (
    Request,
    Result,
    Results,
    Run,
    Runner,
    Status,
    case_name,
    short_name,
    with_status,
    within,
)

STILL_PASSES = "its base version passes on the head's code"
_TOKEN = re.compile(r"""\w+|"[^"\n]*"|'[^'\n]*'|\S""")
_PROSE = re.compile(r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"[^"\n]*"|\'[^\'\n]*\'|/\*[\s\S]*?\*/|(?:#|//) .*''')


def excuse_removed(findings: list[Finding], context: RuleContext) -> list[Finding]:
    if all(finding.kind is not Kind.REMOVED for finding in findings):
        return findings
    comparison, retires, mask = context.comparison, context.retires, context.project.secrets.mask
    findings = _with_moved_failures(findings, comparison)
    removed = {f.key: f.test for f in findings if f.kind is Kind.REMOVED and f.is_new_failure}
    if not removed:
        return findings
    spellings = {key: (test, test._replace(id=mask(test.id))) for key, test in removed.items()}
    excuses = {
        key: RETIRED for key in removed if any(is_retired(t, entry) for t in spellings[key] for entry in retires)
    }
    for find in (_renamed, _still_passing):
        if remaining := {key: test for key, test in removed.items() if key not in excuses}:
            excuses |= find(remaining, comparison)
    if (
        comparison.is_base_down
    ):  # as after a change of runner: their old versions cannot be run, and their ids may differ
        unknown_at_base = removed.keys() - excuses.keys()
        findings = [replace(f, kind=Kind.UNVERIFIED) if f.key in unknown_at_base else f for f in findings]
    return [replace(f, excuse=excuses[f.key]) if f.key in excuses else f for f in findings]


def _with_moved_failures(findings: list[Finding], comparison: SuiteComparison) -> list[Finding]:
    """A test that was red, and has only been renamed or moved, is no new failure."""
    red = {f.key: f.test for f in findings if f.kind is Kind.REMOVED and f.test.status is Status.FAILED}
    added = [f.test for f in findings if f.kind is Kind.ADDED and f.key not in comparison.base_keys]
    moved = {twin.id for twin in _twins(red, added, comparison).values()}
    return [replace(f, kind=Kind.PRE_EXISTING) if f.kind is Kind.ADDED and f.test.id in moved else f for f in findings]


def is_retired(test: Result, entry: str) -> bool:
    target = globs.clean_path(entry) if "::" not in entry else entry.strip().removeprefix("./")
    if not target:
        return False
    if "::" in target or not test.file:
        return within(test.id, test.file, (target,)) or fnmatchcase(test.id, target)
    return globs.names_path(target, test.file)


def _renamed(removed: dict[str, Result], comparison: SuiteComparison) -> dict[str, str]:
    new = [
        test
        for key, test in with_status(comparison.seen.head, Status.PASSED).items()
        if key not in comparison.base_keys
    ]
    twins = _twins(removed, new + new_in_other_shards(comparison.suite, comparison.change), comparison)
    return {key: f"renamed or moved to {twin.id}" for key, twin in twins.items()}


def _twins(removed: dict[str, Result], new: list[Result], comparison: SuiteComparison) -> dict[str, Result]:
    """Pairs each with a new test that has the same code, but for names that went away."""
    if not (removed and new):
        return {}
    change = comparison.change
    changed = change.head.session.repo.read_many(
        f.new for f in change.files if f.new and f.path.endswith(SOURCE_SUFFIXES)
    )
    names_in_use = set(re.findall(r"\w+", _PROSE.sub("", b"\n".join(changed.values()).decode(errors="replace"))))

    @cache
    def code(side: Side, test: Result) -> tuple[str, ...]:
        sources = [path for path in side.files if test.file in (path, path.rpartition("/")[0])] if test.file else []
        return next(
            filter(None, (code_of(_from_its_class(side.text(path), test), short_name(test)) for path in sources)), ()
        )

    def is_same(old: Result, candidate: Result) -> bool:
        if case_name(old) != case_name(candidate):
            return False
        before, after = code(change.base, old), code(change.head, candidate)
        if not (before and after):  # no source to compare, so only the name can tell
            return short_name(old) == short_name(candidate)
        differing = {was for was, now in zip(before, after, strict=False) if was != now}
        return len(before) == len(after) and all(was.isidentifier() and was not in names_in_use for was in differing)

    twins = {}
    for key, old in removed.items():
        if key not in comparison.seen.head and (twin := next((test for test in new if is_same(old, test)), None)):
            new.remove(twin)
            twins[key] = twin
    return twins


def _from_its_class(source: str, test: Result) -> str:
    """Another class or `describe` of the file may have a test of the same name."""
    for group in re.split(r"::| > ", test.id.removeprefix(test.file).partition("[")[0])[1:-1]:
        if found := re.search(rf"""(class |[(]["'`]){re.escape(group)}(?!\w)""", source):
            source = source[found.end() :]
    return source


def code_of(source: str, name: str) -> tuple[str, ...]:
    """The tokens indented under the line that names the test. That holds in Python, Go and JavaScript alike."""
    heading = re.search(rf"(?m)^([ \t]*)(?:(?:async )?def |func |.*[(][\"'`]){re.escape(name)}(?![\w ]).*$", source)
    if heading is None or not name:
        return ()
    body = re.match(rf"(?:\n(?:{heading[1]}[ \t)].*|[ \t\r]*(?=\n)))*", source[heading.end() :])
    own_line = heading[0].partition(name)[2]
    return tuple(_TOKEN.findall(re.sub(r"\bself\b,?", "", own_line + (body[0] if body else ""))))


def _still_passing(removed: dict[str, Result], comparison: SuiteComparison) -> dict[str, str]:
    change, files = comparison.change, {test.file for test in removed.values()}
    pages = [path for path in change.paths if path in files and not path.endswith(SOURCE_SUFFIXES)]  # with doctests
    side = tests_on_code(comparison.suite.base, change, change.base, change.head, "removed", pages)
    if side.tree.id == comparison.change.head.tree.id and comparison.suite.base is comparison.suite.head:
        return {}  # the tests did not change, so it is the code that took these away
    side.session.progress.stage(f"running the base's version of {len(removed)} removed on the head's code")
    # Cases that are told apart only by their order are judged together.
    families = {_family(key) for key in removed}
    siblings = {
        key: test for key, test in with_status(comparison.seen.base, Status.PASSED).items() if _family(key) in families
    }
    try:
        run = _run_old_tests(siblings, side, comparison)
    except CannotTell:
        return {}  # so they stay removed, and unexcused
    passed = with_status(run.results, Status.PASSED) if not (run.doubt or run.wrong_checkout) else {}
    failing = {_family(key) for key in siblings if key not in passed}
    return {key: STILL_PASSES for key in removed if _family(key) not in failing}


def _run_old_tests(tests: Results, side: Side, comparison: SuiteComparison) -> Run:
    """By themselves; but in their usual order if, at the base too, some fail without the tests before them."""
    runner, isolated_status = (
        comparison.suite.base,
        Request(tests=tests, explicit=comparison.suite.explicit, is_rerun=True),
    )
    run = runner.run(side, isolated_status)
    failed = with_status(run.results, Status.FAILED).keys() & tests
    if failed and not run.in_context:
        at_base = runner.run(comparison.change.base, isolated_status)
        if not failed.isdisjoint(with_status(at_base.results, Status.FAILED)):
            return runner.run(side, replace(comparison.in_order(tests), is_rerun=True))
    return run


def _family(key: str) -> str:
    return re.sub(r"#\d+$", "", key)


def tests_on_code(runner: Runner, change: Change, tests: Side, code: Side, name: str, also: Iterable[str] = ()) -> Side:
    """One side's tests and runner configuration on the other's code. `also`: more files to take for tests."""
    paths = [path for path in change.paths if runner.is_test_file(path) or runner.is_runner_config(path)]
    return with_files_of(tests, code, name, [*paths, *also])


def with_files_of(tests: Side, code: Side, name: str, paths: list[str]) -> Side:
    repo = code.session.repo
    tree = Tree(*(graft(repo, ours, theirs, paths) for ours, theirs in zip(code.tree, tests.tree, strict=True)))
    return Side(code.session, name, tree, code.commit, tests.config)
