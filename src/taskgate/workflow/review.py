"""A review is the gate, then the checks, then the policy. Every command and hook that decides anything uses it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from taskgate.checks.model import Work
from taskgate.checks.registry import run_checks
from taskgate.checks.result import Checked
from taskgate.checks.terms import binding_terms
from taskgate.errors import Doubt
from taskgate.gate.pipeline import Gate, open_gate
from taskgate.gate.result import GateRequest, GateResult
from taskgate.gate.verdict import Verdict
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.workflow.policy import Decision, Policy, decide
from taskgate.workflow.records import ERRORS, LAST_DOUBT


@dataclass(frozen=True)
class Review:
    request: GateRequest
    result: GateResult
    checks: list[Checked]
    policy: Policy
    decision: Decision
    seconds: float

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict


def run_review(project: Project, request: GateRequest, progress: Progress) -> Review:
    with open_gate(project, request, progress) as gate:
        return review_of(gate)


def policy_of(gate: Gate) -> Policy:
    policy, request = Policy.strictest(*gate.base_context.configs), gate.request
    return replace(
        policy,
        on_regression=policy.on_regression or request.block,
        on_inconclusive=policy.on_inconclusive or request.block_inconclusive,
    )


def review_of(
    gate: Gate, policy: Policy | None = None, objects: Callable[[GateResult], bool] = lambda result: False
) -> Review:
    """`objects` is the caller's own reason to refuse, beside the policy's."""
    request, store, policy = gate.request, gate.session.store, policy or policy_of(gate)
    result, checks, eased = gate.run(), list[Checked](), list[str]()
    if request.with_checks:
        task, is_shard = request.task, request.shard is not None
        terms, eased = binding_terms(gate.project, task, gate.base_context, gate.head.tree) if task else ([], [])
        change = cache(lambda: result.change or gate.change())
        checks = run_checks(Work(gate.project, task, terms, policy.checks, gate.head, change, result, is_shard))
    if errors := {finding.test.id: finding.test.message for finding in result.new_failures[:200]}:
        store.put(ERRORS.at(result.head.id), errors)
    doubt = None if result.verdict.nothing_to_test else result.verdict.doubt
    if gate.session.will_run and (doubt or store.get(LAST_DOUBT.at(result.head.id))):
        store.put(LAST_DOUBT.at(result.head.id), doubt or Doubt(""))
    decision = decide(result.verdict, policy, request.force, checks, objects(result))
    warnings = (*result.warnings, *filter(None, [store.trouble]))
    noted = replace(result, differences=(*result.differences, *eased), warnings=warnings)
    return Review(request, noted, checks, policy, decision, time.monotonic() - gate.started)
