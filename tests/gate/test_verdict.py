"""The verdict table and the outcome table, row by row."""

from itertools import combinations

import pytest

from taskgate.errors import Doubt
from taskgate.gate.verdict import UNREACHED, Finding, Kind, Observed, Outcome, Verdict, classify, conclude
from tests.gate.scripted import FAIL, PASS, SKIP, result

KEY = "tests/a.py::one"
UNLOADED = "its file does not load"
NEW = ("broken", "missing", "added", "removed", "weakened")


def observed(base, head, **more):
    sides = [{KEY: result(KEY, status)} if status in (PASS, FAIL, SKIP) else {} for status in (head, base)]
    return Observed(*sides, head_errors={"tests/a.py": "ImportError"} if head == UNLOADED else {}, **more)


def found(seen):
    return [(finding.kind.value, finding.is_new_failure) for finding in classify(seen)]


@pytest.mark.parametrize(
    ("base", "head", "kind", "is_new"),
    [
        (PASS, PASS, None, False),
        (PASS, FAIL, "broken", True),
        (PASS, SKIP, "removed", True),
        (PASS, None, "removed", True),
        (PASS, UNLOADED, "missing", True),
        (FAIL, PASS, "fixed", False),
        (FAIL, FAIL, "pre-existing", False),
        (FAIL, SKIP, "removed", False),
        (FAIL, None, "removed", False),
        (SKIP, PASS, None, False),
        (SKIP, FAIL, "added", True),
        (SKIP, SKIP, None, False),
        (SKIP, None, None, False),
        (SKIP, UNLOADED, "added", True),
        (None, PASS, None, False),
        (None, FAIL, "added", True),
        (None, SKIP, None, False),
        (None, UNLOADED, "added", True),
    ],
)
def test_the_verdict_table(base, head, kind, is_new):
    assert found(observed(base, head)) == ([(kind, is_new)] if kind else [])


@pytest.mark.parametrize(("base", "head"), [(FAIL, FAIL), (None, FAIL), (FAIL, None), (FAIL, SKIP), (None, UNLOADED)])
def test_what_the_base_cannot_tell_is_neither_blamed_nor_excused(base, head):
    assert found(observed(base, head, unknown_at_base={KEY, "tests/a.py"})) == [("unverified", False)]


def test_a_flake_is_named_whoever_saw_it():
    assert found(observed(PASS, PASS, flaky={KEY})) == [("flaky", False)]
    assert found(Observed({KEY: result(KEY, PASS, flaky=True)})) == [("flaky", False)]
    assert found(Observed({KEY: result(KEY, FAIL, flaky=True)})) == [("added", True)]


@pytest.mark.parametrize(("head", "kind"), [(PASS, "fixed"), (FAIL, "added")])
def test_a_recorded_failure_shows_a_fix_and_excuses_nothing(head, kind):
    assert found(observed(None, head, recorded_failures=frozenset({KEY}))) == [(kind, kind in NEW)]


@pytest.mark.parametrize(("path", "kinds"), [("tests", ["missing"]), ("", ["missing"]), ("test", ["removed", "added"])])
def test_a_folder_that_does_not_load_takes_its_tests_with_it(path, kinds):
    seen = Observed(base={KEY: result(KEY, PASS)}, head_errors={path: "ImportError"})
    assert found(seen) == [(kind, True) for kind in kinds]


@pytest.mark.parametrize(
    ("at_base", "kind"), [("tests/a.py", "pre-existing"), ("tests", "pre-existing"), ("b", "added")]
)
def test_a_file_that_did_not_load_at_the_base_either(at_base, kind):
    assert found(observed(None, UNLOADED, base_errors={at_base: "ImportError"})) == [(kind, kind in NEW)]


@pytest.mark.parametrize(
    ("before", "now", "new"),
    [
        ({"": "", "[x]": "no"}, {"[x]": "still no"}, {}),
        ({"": "", "[x]": "no", "[y]": ""}, {"[x]": "no", "[y]": "no"}, {"[y]": "broken"}),
        ({"": "", "[x]": "no"}, {"[x]": "no", "[y]": "no"}, {"[y]": "added"}),
        ({"": "no", "[x]": ""}, {"": "no", "[y]": "no"}, {}),  # the base may never have got to [y]
        ({"": "", "[x]": "no"}, {}, {"": "broken"}),  # the test's own code now fails
        ({}, {"[x]": "no"}, {}),
    ],
)
def test_subtests_of_an_old_failure(before, now, new):
    head, base = ({KEY: result(KEY, FAIL, subtests=tuple(subtests.items()))} for subtests in (now, before))
    blamed = [finding for finding in classify(Observed(head, base)) if finding.is_new_failure]
    assert {finding.key.removeprefix(KEY): finding.kind for finding in blamed} == new


DOUBTFUL = (Outcome.RUN_FAILED, Outcome.UNVERIFIED_BASELINE, Outcome.NO_COVERAGE)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("excuse", [None, "retired"])
def test_a_new_failure_outranks_every_doubt(kind, excuse):
    doubts = [(outcome, Doubt("why")) for outcome in DOUBTFUL]
    verdict = conclude([Finding(kind, KEY, result(KEY, FAIL), excuse)], doubts, True, False)
    assert verdict.outcome == ("new_failures" if kind in NEW and not excuse else "run_failed")


@pytest.mark.parametrize(("higher", "lower"), list(combinations(DOUBTFUL, 2)))
def test_the_first_doubt_of_the_highest_rank_decides(higher, lower):
    doubts = [(lower, Doubt("lower")), (higher, Doubt("first")), (higher, Doubt("second"))]
    assert conclude([], doubts, True, False) == Verdict(higher, Doubt("first"))


def test_green_needs_a_passing_test_that_reaches_the_change():
    assert conclude([], [], is_reached=True, only_ignored=False) == Verdict(Outcome.NO_NEW_FAILURES)
    assert conclude([], [], is_reached=False, only_ignored=False) == Verdict(Outcome.NO_COVERAGE, UNREACHED)
    calm = conclude([], [], is_reached=False, only_ignored=True)
    assert (calm.outcome, calm.nothing_to_test) == ("no_coverage", True)


def test_a_file_of_red_tests_that_does_not_load_is_new_unless_it_did_not_at_the_base():
    assert found(observed(FAIL, UNLOADED)) == [("pre-existing", False), ("added", True)]
    assert not any(is_new for _, is_new in found(observed(FAIL, UNLOADED, base_errors={"tests/a.py": "ImportError"})))
