"""The rule for edited tests.

| Old test, new code                  | New test, old code | Finding           |
| passes                              |                    | none, or moved    |
| fails only for a removed name       |                    | removed_with_code |
| fails                               | fails              | updated           |
| fails                               | passes             | weakened          |
| fails                               | there is none      | removed           |
| fails, as it did at the base        | passes             | edited_to_pass    |
"""

from dataclasses import replace

from taskgate.core.paths import SOURCE_SUFFIXES
from taskgate.errors import CannotTell, Doubt
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.rules.contract.edited import borrowed_by_tests, test_side_files
from taskgate.gate.rules.contract.names import Names, lacks_an_argument
from taskgate.gate.rules.contract.new_tests import NewTests
from taskgate.gate.rules.contract.old_tests import OldResults, OldTests
from taskgate.gate.verdict import MOVED, Finding, Kind
from taskgate.repo.hunks import file_diff
from taskgate.runners.model import WHOLE_COMMAND, Result, Results, Status, restricted, with_status

_BOTH_FAIL = Doubt(
    "each side's tests fail on the other's code, with no report to say which", "Have the command write JUnit XML."
)


def hold_to_old_tests(findings: list[Finding], context: RuleContext) -> list[Finding]:
    comparison = context.comparison
    suite, change, seen = comparison.suite, comparison.change, comparison.seen
    lost = {finding.key: finding.test for finding in findings if finding.kind is Kind.REMOVED}
    if not lost and (comparison.is_partial or not seen.head):
        return findings
    holders = {test.file for test in (*seen.base.values(), *seen.head.values())}
    pages = [path for path in change.paths if path in holders and not path.endswith(SOURCE_SUFFIXES)]  # with doctests
    tests = [*dict.fromkeys([*test_side_files((suite.base, suite.head), change), *pages])]
    borrowed = [] if lost else borrowed_by_tests(change, tests)
    helpers = [path for path in borrowed if path.endswith(SOURCE_SUFFIXES)]
    revised: dict[str, Finding] = {}
    if len(helpers) < len(borrowed):  # such data may be what the tests check, so it is shown and not refused
        with_data = _compare(Names(change, [*tests, *borrowed]), findings, lost, context)
        revised = {key: replace(f, kind=Kind.UPDATED) if f.is_new_failure else f for key, f in with_data.items()}
    if helpers or not borrowed:
        revised |= _compare(Names(change, [*tests, *helpers]), findings, lost, context)
    parents = {key.rpartition("/")[0] for key, finding in revised.items() if finding.test.file.endswith(".go")}
    kept = [finding for finding in findings if finding.key not in revised]
    return kept + [finding for key, finding in revised.items() if key not in parents]  # a subtest says it all


def _compare(names: Names, findings: list[Finding], lost: Results, context: RuleContext) -> dict[str, Finding]:
    comparison = context.comparison
    failing = {*with_status(comparison.seen.head, Status.FAILED), *(f.key for f in findings if f.kind is Kind.MISSING)}
    try:
        old = OldTests(comparison, names, lost, failing).sort()
        return _findings(old, NewTests(comparison, names), {f.key: f for f in findings})
    except CannotTell as error:
        context.doubt(error.doubt._replace(cause=f"edited tests could not be compared: {error.doubt.cause}"))
        return {key: Finding(Kind.UNVERIFIED, key, test) for key, test in with_status(lost, Status.PASSED).items()}


def _findings(old: OldResults, new: NewTests, earlier: dict[str, Finding]) -> dict[str, Finding]:
    found = _moved_red_tests(old.red, new, earlier)

    def note(kind: Kind, key: str, test: Result) -> None:
        found[key] = Finding(kind, key, test, diff=_diff(new.names, test))

    for key, test in old.passing.items():
        twin = new.twin(test, new.added)
        excuse = MOVED + new.added[twin].id if twin else "its old version passes on the new code"
        found[key] = Finding(Kind.REMOVED, key, test, excuse)
    for key, test in old.went_with_code.items():
        moved_to = new.names.moves.get(test.file, "")
        is_same = moved_to and new.change.head.read(moved_to) == new.change.base.read(test.file)
        if is_same and (twin := new.twin(test, restricted(new.added, (moved_to,)))):  # with its code, as a package
            found[key] = Finding(Kind.REMOVED, key, test, MOVED + new.added[twin].id)
        elif lacks_an_argument(test.message) and key not in new.comparison.seen.head and not new.versions(key, test):
            note(Kind.REMOVED, key, test)
        else:
            note(Kind.REMOVED_WITH_CODE, key, test)
    now_passing = {key: test for key, test in old.red.items() if key in new.passing}
    if old.run:
        new.run_on_old_code(old.broken | now_passing)
    for key, test in old.broken.items():
        if old.run and new.is_pinned(key, test, old.run.lines(key)):
            if key == WHOLE_COMMAND:
                raise CannotTell(*_BOTH_FAIL)
            note(Kind.UPDATED, key, test)
        elif old.run and new.versions(key, test):
            note(Kind.WEAKENED, key, test)
        else:
            gone = earlier[key].test.message if key in earlier else "deleted or deselected"
            note(Kind.REMOVED, key, test._replace(message=f"{gone}\n{test.message}".strip()))
    for key, test in now_passing.items():
        if (result := new.on_old_code(key, test)) and result.status is Status.PASSED:
            note(Kind.EDITED_TO_PASS, key, test)
    return found


def _moved_red_tests(red: Results, new: NewTests, earlier: dict[str, Finding]) -> dict[str, Finding]:
    """One that was only renamed or moved, and fails as it did, is no new failure."""
    comparison, moved = new.comparison, dict[str, Finding]()
    added = {key: f.test for key, f in earlier.items() if f.kind is Kind.ADDED and key not in comparison.base_keys}
    for test in (test for key, test in red.items() if key not in comparison.seen.head):
        error = test.message.partition("\n")[0]
        alike = {key: t for key, t in added.items() if key not in moved and t.message.partition("\n")[0] == error}
        if twin := new.twin(test, alike):
            moved[twin] = replace(earlier[twin], kind=Kind.PRE_EXISTING)
    return moved


def _diff(names: Names, test: Result) -> str:
    base, head = names.change.base, names.change.head
    files = [test.file] if test.file in names.tests else list(names.tests)[:5]
    return "".join(f"{path}\n{file_diff(head.session.repo, base.tree.id, head.tree.id, path)}" for path in files)
