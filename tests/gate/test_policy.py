"""From a verdict to a decision, under each policy."""

import pytest

from taskgate.checks.result import Checked, CheckStatus, Report
from taskgate.config.options import CheckOptions, Config, ReviewOptions
from taskgate.gate.verdict import Outcome, Verdict
from taskgate.workflow.policy import Policy, decide

KEYS = (None, "fail_on_pre_review_regression", "fail_on_inconclusive", "fail_on_unverified")
TABLE = {
    "new_failures": ("allow", "refuse", "refuse", "refuse"),
    "run_failed": ("allow", "loud", "refuse", "refuse"),
    "unverified_baseline": ("allow", "loud", "refuse", "refuse"),
    "no_coverage": ("allow", "loud", "loud", "refuse"),
    "no_new_failures": ("allow", "allow", "allow", "allow"),
    "skipped": ("allow", "allow", "allow", "allow"),
}
GREEN = Verdict(Outcome.NO_NEW_FAILURES)


def config(key):
    return Config(review=ReviewOptions(**{key: True} if key else {}))


def reaction(verdict, key, force=False, **options):
    decision = decide(verdict, Policy.strictest(config(key)), force, **options)
    names = {"refuse": decision.refused, "override": decision.overridden, "loud": decision.loud}
    return "+".join(name for name, holds in names.items() if holds) or "allow"


@pytest.mark.parametrize("outcome", Outcome)
def test_the_policy_table(outcome):
    assert tuple(reaction(Verdict(outcome), key) for key in KEYS) == TABLE[outcome]


@pytest.mark.parametrize("outcome", Outcome)
def test_force_overrides_only_a_refusal(outcome):
    forced = [reaction(Verdict(outcome), key, force=True) for key in KEYS]
    assert forced == [usual.replace("refuse", "override") for usual in TABLE[outcome]]


def test_a_change_with_nothing_to_test_is_allowed_quietly():
    assert {reaction(Verdict(Outcome.NO_COVERAGE, nothing_to_test=True), key) for key in KEYS} == {"allow"}


def test_the_caller_may_insist_on_a_refusal():
    assert [reaction(GREEN, None, force, must_refuse=True) for force in (False, True)] == ["refuse", "override"]


@pytest.mark.parametrize(
    ("level", "status", "key", "expected"),
    [
        ("block", "failed", None, "refuse"),
        ("block", "passed", "fail_on_unverified", "allow"),
        ("block", "unverified", "fail_on_pre_review_regression", "allow"),
        ("block", "unverified", "fail_on_unverified", "refuse"),
        ("warn", "failed", "fail_on_unverified", "allow"),
    ],
)
def test_a_check_refuses_only_at_the_level_block(level, status, key, expected):
    assert reaction(GREEN, key, checks=[Checked("breadth", level, Report(CheckStatus(status)))]) == expected


@pytest.mark.parametrize("key", [*KEYS[1:], "require_force_reason"])
def test_either_side_can_turn_a_rule_on(key):
    on, off = config(key), config(None)
    assert Policy.strictest(on, off) == Policy.strictest(off, on) == Policy.strictest(on) != Policy.strictest(off)


def test_checks_take_the_higher_level_and_the_lower_limit():
    base = CheckOptions(breadth="block", reproduction="off", max_changed_files=9, plugins={"news": "off"})
    head = CheckOptions(breadth="off", reproduction="off", max_changed_files=30, max_changed_lines=5)
    checks = Policy.strictest(Config(checks=base), Config(checks=head)).checks
    assert [checks.level(name) for name in ("breadth", "reproduction", "news")] == ["block", "off", "warn"]
    assert (checks.max_changed_files, checks.max_changed_lines) == (9, 5)
