"""Ticking one checklist item: the gate, against the base and the earlier ticks, then one recorded write."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from taskgate.boards.checklist import numbered
from taskgate.boards.model import Item, Task
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, new_event
from taskgate.gate.pipeline import Gate, open_gate
from taskgate.gate.result import GateRequest, GateResult
from taskgate.gate.verdict import Finding, Kind, Outcome
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.repo.base import Base
from taskgate.repo.private_objects import pin
from taskgate.workflow.evidence import evidence
from taskgate.workflow.move import require_reason
from taskgate.workflow.review import Review, policy_of, review_of
from taskgate.workflow.steps import BASE, Steps


class Ticked(NamedTuple):
    event: Event
    item: Item
    review: Review
    written: list[Path]  # the board's files


def tick_item(
    project: Project,
    task: Task,
    number: int,
    progress: Progress,
    force: bool = False,
    reason: str | None = None,
    base: Base | None = None,
    jobs: int | None = None,
) -> Ticked:
    item = numbered(task, project.board.checklist(task), number)
    project.board.ticked(task, number)  # an item that cannot be ticked should fail before the tests run, not after
    request = GateRequest(
        task, base, block=True, force=force, jobs=jobs, excuse=_written_ahead, with_checks=False, may_be_empty=True
    )
    with open_gate(project, request, progress) as gate:
        require_reason(policy_of(gate).needs_reason, force, reason)
        steps = Steps(project, task.id, gate.base, is_given=base is not None)
        reviews = _compare(gate, steps.marks(gate.head.tree), steps.known_red)
    review = min(reviews.values(), key=_gravity)
    review = replace(review, result=replace(review.result, warnings=(*review.result.warnings, *steps.warnings)))
    head = next(iter(reviews.values())).result.head
    pin(project.repo, head.whole)  # the next tick is compared with it
    settled = [name for name, each in reviews.items() if _settles(name, each, head.id)]
    fields = {
        "item": {"number": number, "text": item.title},
        "step": steps.describe(head, settled),
        "force": force,
        "reason": reason,
        "policy_metadata": {"pre_review_gate": evidence(review, project.repo.root)},
    }
    with project.journal.writing(task):
        now = project.board.find(task.id)
        if (number, item.text) not in [(each.number, each.text) for each in project.board.checklist(now)]:
            raise TaskgateError(f"item {number} of {task.id} was edited meanwhile, and stays as it is. Try again.")
        refused = review.decision.refused
        event = new_event(project.repo, "refused" if refused else "tick", task.id, **fields)
        edit = None if refused else project.board.ticked(now, number)
        project.journal.record(event, edit)
    return Ticked(event, item, review, edit.written if edit else [])


def _written_ahead(finding: Finding) -> str | None:
    return "has not passed yet, so it can wait for a later item" if finding.kind is Kind.ADDED else None


def _compare(gate: Gate, marks: dict[str, Base | None], known_red: set[str]) -> dict[str, Review]:
    def is_unproven(result: GateResult) -> bool:
        """A tick says that nothing broke. Tests that could not be run or compared do not show that."""
        unknown = {finding.test.id for finding in result.of_kind(Kind.UNVERIFIED)} - known_red
        return result.verdict.outcome is Outcome.RUN_FAILED or result.base is None or bool(unknown)

    reviews = {}
    for name, mark in marks.items():
        asked = gate if mark is None else Gate(gate.project, replace(gate.request, base=mark), gate.session)
        reviews[name] = review_of(asked, policy_of(gate), is_unproven)  # an earlier step's configuration has no say
        if reviews[name].decision.refused:
            break
    return reviews


def _gravity(review: Review) -> tuple[bool, bool, int]:
    """The answer that sorts first speaks for the tick."""
    objects = review.decision.refused or review.decision.overridden
    return not objects, review.verdict.nothing_to_test, list(Outcome).index(review.verdict.outcome)


def _settles(mark: str, review: Review, head: str) -> bool:
    """Whether all that passed at the mark is known to pass at `head`, so that this tick can stand in for it."""
    result = review.result
    if result.head.id != head or result.base is None or result.new_failures or result.doubts:
        return False
    if mark == BASE and result.differences:  # later steps would be judged by the change's own settings
        return False
    return review.verdict.nothing_to_test or result.scope.source is not None
