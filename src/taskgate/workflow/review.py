"""A review is the gate, then the checks, then the policy. Every command and hook that decides anything uses it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from taskgate.audit.removals import deleted_items, deleted_since_moves, removed_hooks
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
from taskgate.repo.trees import change_id
from taskgate.workflow.policy import Decision, Policy, decide
from taskgate.workflow.records import BEHAVIOUR, CHECK_OUTPUT, ERRORS, LAST_DOUBT


@dataclass(frozen=True)
class Review:
    request: GateRequest
    result: GateResult
    checks: list[Checked]
    policy: Policy
    decision: Decision
    seconds: float
    change_id: str | None = None
    branch: str | None = None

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
        task = request.task
        terms, eased = binding_terms(gate.project, task, gate.base_context, gate.head.tree) if task else ([], [])
        change = cache(lambda: result.change or gate.change())
        checks = run_checks(Work(gate.project, task, terms, policy.checks, gate.head, change, result, request.shard))
    if errors := {finding.test.id: finding.test.message for finding in result.new_failures[:200]}:
        store.put(ERRORS.at(result.head.id), errors)
    if outputs := {checked.name: checked.report.detail for checked in checks if checked.report.detail}:
        store.put(CHECK_OUTPUT.at(result.head.id), outputs)
    if edited := {f.test.id: (f.test.message, f.diff) for f in [f for f in result.findings if f.diff][:200]}:
        store.put(BEHAVIOUR.at(result.head.id), edited)
    doubt = None if result.verdict.nothing_to_test else result.verdict.doubt
    if gate.session.will_run and (doubt or store.get(LAST_DOUBT.at(result.head.id))):
        store.put(LAST_DOUBT.at(result.head.id), doubt or Doubt(""))
    decision = decide(result.verdict, policy, request.force, checks, objects(result))
    warnings = (*result.warnings, *filter(None, [store.trouble]))
    differences = map(gate.project.secrets.mask, (*result.differences, *eased, *_removals(gate, result)))
    noted = replace(result, differences=tuple(dict.fromkeys(differences)), warnings=warnings)
    repo, base = gate.project.repo, result.base
    edits = change_id(repo, gate.project.tree(base.tree or base.commit).id, result.head.id) if base else None
    branch = repo.branch if request.head is None else None
    return Review(request, noted, checks, policy, decision, time.monotonic() - gate.started, edits, branch)


def _removals(gate: Gate, result: GateResult) -> list[str]:
    if result.base is None:
        return []
    project, task = gate.project, gate.request.task
    sides = (result.base.tree or result.base.commit, gate.head.tree.whole)
    items = [*deleted_items(project, task, *sides), *deleted_since_moves(project, task)] if task else []
    return [*removed_hooks(project, *sides), *items]
