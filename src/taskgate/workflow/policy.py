"""From a verdict to a decision. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from taskgate.checks.result import Checked, CheckStatus, strictest_checks
from taskgate.config.options import CheckOptions, Config
from taskgate.gate.verdict import Outcome, Verdict

_INCONCLUSIVE = (Outcome.RUN_FAILED, Outcome.UNVERIFIED_BASELINE)
_UNVERIFIED = (*_INCONCLUSIVE, Outcome.NO_COVERAGE)


@dataclass(frozen=True)
class Policy:
    on_regression: bool = False
    on_unverified: bool = False
    needs_reason: bool = False
    checks: CheckOptions = CheckOptions()
    on_inconclusive: bool = False

    @classmethod
    def strictest(cls, *configs: Config) -> Policy:
        return cls(
            any(config.blocks for config in configs),
            any(config.review.fail_on_unverified for config in configs),
            any(config.review.require_force_reason for config in configs),
            strictest_checks([config.checks for config in configs]),
            any(config.review.fail_on_inconclusive for config in configs),
        )

    def refuses(self, verdict: Verdict) -> bool:
        if verdict.outcome is Outcome.NEW_FAILURES:
            return self.on_regression
        if verdict.outcome in _INCONCLUSIVE:
            return self.on_inconclusive or self.on_unverified
        return verdict.outcome is Outcome.NO_COVERAGE and self.on_unverified and not verdict.nothing_to_test

    def objects_to(self, checked: Checked) -> bool:
        status = checked.report.status
        falls_short = status is CheckStatus.FAILED or (status is CheckStatus.UNVERIFIED and self.on_unverified)
        return checked.level == "block" and falls_short


@dataclass(frozen=True)
class Decision:
    refused: bool
    overridden: bool  # would have been refused, but for --force
    loud: bool  # blocking is on, and could not be enforced


def decide(
    verdict: Verdict, policy: Policy, force: bool, checks: Sequence[Checked] = (), must_refuse: bool = False
) -> Decision:
    is_unverified = verdict.outcome in _UNVERIFIED and not verdict.nothing_to_test
    objects = must_refuse or policy.refuses(verdict)
    is_loud = is_unverified and policy.on_regression and not objects
    objects = objects or any(map(policy.objects_to, checks))
    return Decision(objects and not force, objects and force, is_loud)
