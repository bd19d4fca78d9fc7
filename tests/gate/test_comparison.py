"""Telling a real failure from a flake, an accident of order, a hang or a broken run."""

from functools import partial

import pytest

from taskgate.errors import Doubt
from taskgate.gate.base_results import SAMPLE
from tests.gate.scripted import FAIL, HANG, PASS, SKIP, Compared, ScriptedRunner, in_turn, needs, result, spoiled_by

A, B, C = "a::one", "b::two", "c::three"
GREEN = {A: PASS, B: PASS}
DOWN = {"doubt": Doubt("the runner crashed"), "results": {}}


@pytest.fixture
def compare(shop):
    shop.touch_total()
    return partial(Compared, shop)


@pytest.fixture(params=["cold", "recorded"])
def green_base(request):
    return ScriptedRunner(GREEN, GREEN if request.param == "recorded" else None)


@pytest.mark.parametrize(
    ("head", "kinds"),
    [
        (GREEN, {}),
        ({A: FAIL, B: PASS}, {A: "broken"}),
        ({A: SKIP, B: PASS}, {A: "removed"}),
        ({B: PASS}, {A: "removed"}),
        ({**GREEN, C: FAIL}, {C: "added"}),
        ({"a": "ImportError", **GREEN}, {A: "missing"}),
        ({"c": "SyntaxError", **GREEN}, {"c": "added"}),
    ],
)
def test_against_a_green_base(compare, green_base, head, kinds):
    compared = compare(green_base, head)
    assert (compared.kinds, compared.doubts) == (kinds, {})


def test_a_green_head_and_a_recorded_base_take_one_run(compare):
    compared = compare(ScriptedRunner(GREEN, GREEN), GREEN)
    assert (len(compared.head.requests), compared.base.requests) == (1, [])


@pytest.mark.parametrize("recorded", [None, {A: FAIL, B: PASS}])
def test_an_old_failure_is_seen_at_the_base_before_it_is_excused(compare, recorded):
    compared = compare(ScriptedRunner({A: FAIL, B: PASS}, recorded), {A: FAIL, B: PASS})
    assert (compared.kinds, compared.doubts) == ({A: "pre-existing"}, {})
    assert A in compared.base.requests[0].tests


def test_a_recorded_failure_excuses_nothing(compare):
    assert compare(ScriptedRunner(GREEN, {A: FAIL, B: PASS}), {A: FAIL, B: PASS}).kinds == {A: "broken"}


def test_a_recorded_pass_that_now_fails_at_the_base_is_neither_blamed_nor_excused(compare):
    compared = compare(ScriptedRunner({A: FAIL, B: PASS}, GREEN), {A: FAIL, B: PASS})
    assert compared.kinds == {A: "unverified"}
    assert "passed at the base before" in compared.doubts["unverified_baseline"]


@pytest.mark.parametrize(("recorded", "kind"), [(None, "unverified"), (GREEN, "broken")])
def test_after_an_upgrade_only_a_record_knows_the_base(compare, recorded, kind):
    red = {A: FAIL, B: PASS}
    assert compare(ScriptedRunner(red, recorded), ScriptedRunner(red, shared=["uv.lock"])).kinds == {A: kind}


@pytest.mark.parametrize("failures", [1, 2])
def test_a_flake_is_not_blamed(compare, green_base, failures):
    assert compare(green_base, {A: in_turn(*[FAIL] * failures, PASS), B: PASS}).kinds == {A: "flaky"}


def test_state_that_the_change_leaks_is_no_flake_and_the_passes_are_not_kept(compare, green_base):
    compared = compare(green_base, {A: PASS, B: spoiled_by(A)})
    assert (compared.kinds, compared.comparison.is_reusable) == ({B: "broken"}, False)


def test_state_that_the_base_leaked_too_is_not_blamed(compare):
    script = {A: PASS, B: spoiled_by(A)}
    assert compare(script, script).kinds == {B: "pre-existing"}


@pytest.mark.parametrize("targets", [("",), ("b",)])
@pytest.mark.parametrize(("at_head", "kinds"), [(needs(A), {}), (FAIL, {B: "broken"})])
def test_a_test_that_needs_an_earlier_one_is_judged_in_order(compare, targets, at_head, kinds):
    assert compare({A: PASS, B: needs(A)}, {A: PASS, B: at_head}, targets).kinds == kinds


def test_a_test_that_needs_a_broken_one_is_not_blamed_with_it(compare):
    compared = compare({A: PASS, B: needs(A)}, {A: FAIL, B: needs(A)})
    assert compared.kinds == {A: "broken"}


def test_a_new_test_may_rely_on_what_other_files_load(compare):
    assert compare(GREEN, {**GREEN, C: needs("a")}, ("c",)).kinds == {}


def test_a_file_that_loads_at_the_second_try_is_a_flake(compare):
    assert compare(GREEN, {"a": in_turn("OSError: busy", None), **GREEN}).kinds == {A: "flaky"}


def test_a_file_with_a_syntax_error_is_not_loaded_again(compare):
    assert len(compare(GREEN, {"a": "SyntaxError", **GREEN}).head.requests) == 1


def test_a_file_that_never_loaded_is_pre_existing(compare):
    script = {"c": "ImportError", **GREEN}
    assert compare(script, script).kinds == {"c": "pre-existing"}


def test_a_test_that_hangs_again_is_broken_and_those_after_it_are_not_removed(compare, green_base):
    compared = compare(green_base, {A: HANG, B: PASS})
    assert (compared.kinds, compared.comparison.is_reusable) == ({A: "broken"}, False)


def test_a_limit_that_is_too_short_blames_no_test(compare, green_base):
    compared = compare(green_base, {A: in_turn(HANG, PASS), B: PASS})
    assert (compared.kinds, list(compared.doubts)) == ({}, ["run_failed"])


def test_a_run_that_stops_at_a_failure_removes_no_test(compare, green_base):
    compared = compare(green_base, {A: FAIL, B: PASS}, fail_fast=True)
    assert (compared.kinds, compared.comparison.is_partial) == ({A: "broken"}, True)


@pytest.mark.parametrize(
    ("base", "head", "kinds", "doubts"),
    [
        pytest.param([{}], [DOWN], {A: "missing", B: "missing"}, [], id="only at head"),
        pytest.param([{}], [DOWN, {}], {}, ["run_failed"], id="once"),
        pytest.param([DOWN], [DOWN], {}, ["run_failed"], id="on both sides"),
        pytest.param([{}], [{"wrong_checkout": Doubt("another copy")}], {}, ["run_failed"], id="another checkout"),
    ],
)
def test_a_run_that_breaks_down(compare, base, head, kinds, doubts):
    compared = compare(ScriptedRunner(GREEN, troubles=base), ScriptedRunner(GREEN, troubles=head))
    assert (compared.kinds, list(compared.doubts), compared.comparison.is_reusable) == (kinds, doubts, False)


def test_a_bad_exit_code_is_not_blamed_where_an_old_failure_could_hide_it_at_the_base(compare):
    red = {A: FAIL, B: PASS}
    compared = compare(red, ScriptedRunner(red, troubles=[{"doubt": Doubt("exit code 3")}]))
    assert (compared.kinds, compared.doubts) == ({}, {"run_failed": "exit code 3"})


@pytest.mark.parametrize(
    "trouble",
    [DOWN, {"timed_out": True, "results": {}}, {"stopped": True, "results": {}}, {"wrong_checkout": Doubt("a copy")}],
    ids=lambda trouble: next(iter(trouble)),
)
def test_a_base_that_cannot_be_believed_excuses_nothing(compare, trouble):
    red = {A: FAIL, B: PASS}
    compared = compare(ScriptedRunner(red, troubles=[trouble]), red)
    assert (compared.kinds, list(compared.doubts)) == ({A: "unverified"}, ["unverified_baseline"])


def test_a_pass_is_reused_only_for_a_test_that_is_still_there(compare, green_base):
    compared = compare(green_base, {B: FAIL}, reused=[A, B])
    assert (compared.kinds, compared.comparison.ran) == ({A: "removed"}, set())


def test_a_run_that_the_runner_widens_reuses_nothing_and_is_compared_whole(compare, green_base):
    whole = {"widened": True, "results": {B: result(B, PASS)}, "left_out": set()}
    compared = compare(green_base, ScriptedRunner({B: PASS}, troubles=[whole]), ("b",), reused=[A])
    assert compared.kinds == {A: "removed"}


def test_an_empty_selection_runs_nothing(compare):
    compared = compare(GREEN, GREEN, ())
    assert (compared.head.requests, compared.base.requests) == ([], [])


def test_of_a_wide_break_only_a_sample_is_run_again(compare):
    keys = [f"a::case[{number}]" for number in range(4 * SAMPLE)]
    green = dict.fromkeys(keys, PASS)
    compared = compare(ScriptedRunner(green, green), dict.fromkeys(keys, FAIL))
    assert compared.kinds == dict.fromkeys(keys, "broken")
    assert {len(request.tests) for request in (*compared.head.requests[1:], *compared.base.requests)} == {SAMPLE}


def test_if_the_sample_fails_at_the_base_too_no_record_is_believed(compare):
    keys = [f"a::case[{number}]" for number in range(2 * SAMPLE)]
    red = dict.fromkeys(keys, FAIL)
    assert compare(ScriptedRunner(red, dict.fromkeys(keys, PASS)), red).kinds == dict.fromkeys(keys, "unverified")


@pytest.mark.parametrize(("again", "kinds"), [("boom", {A + "[y]": "broken"}), ("", {})])
def test_a_subtest_that_fails_beside_an_old_failure_is_confirmed(compare, again, kinds):
    def with_y(error):
        return result(A, FAIL, subtests=(("", ""), ("[x]", "old"), ("[y]", error)))

    compared = compare({A: with_y("")}, {A: in_turn(with_y("boom"), with_y(again))})
    assert compared.kinds == {A: "pre-existing", **kinds}
