"""Ticking one checklist item: the gate, against the base and the earlier ticks, then one recorded write."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from taskgate.boards.checklist import numbered
from taskgate.boards.model import Item, Task
from taskgate.errors import Doubt, TaskgateError
from taskgate.events import Event, new_event
from taskgate.gate.evidence import evidence
from taskgate.gate.pipeline import Gate, open_gate
from taskgate.gate.policy import Decision, decide
from taskgate.gate.result import Answer, Question
from taskgate.gate.verdict import Finding, Kind, Outcome, Verdict
from taskgate.moves import require_reason
from taskgate.project import Project
from taskgate.repo.base import Base
from taskgate.repo.private_objects import pin
from taskgate.sides import Progress
from taskgate.steps import BASE, Steps


class Ticked(NamedTuple):
    event: Event
    item: Item
    answer: Answer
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
    question = Question(task, base, block=True, force=force, jobs=jobs, excuse=_written_ahead, with_checks=False)
    with open_gate(project, question, progress) as gate:
        require_reason(gate.footing.policy.needs_reason, force, reason)
        steps = Steps(project, task.id, gate.facts.base, is_given=base is not None)
        answers = _compare(gate, steps.marks(gate.head.tree), steps.known_red)
    answer = min(answers.values(), key=_gravity)
    answer.facts.warnings += steps.warnings
    head = next(iter(answers.values())).facts.head
    pin(project.repo, head.whole)  # the next tick is compared with it
    settled = [name for name, each in answers.items() if _settles(name, each, head.id)]
    fields = {
        "item": {"number": number, "text": item.title},
        "step": steps.describe(head, settled),
        "force": force,
        "reason": reason,
        "policy_metadata": {"pre_review_gate": evidence(answer, project.repo.root)},
    }
    with project.journal.writing(task):
        now = project.board.find(task.id)
        if (number, item.text) not in [(each.number, each.text) for each in project.board.checklist(now)]:
            raise TaskgateError(f"item {number} of {task.id} was edited meanwhile, and stays as it is. Try again.")
        refused = answer.decision.refused
        event = new_event(project.repo, "refused" if refused else "tick", task.id, **fields)
        edit = None if refused else project.board.ticked(now, number)
        project.journal.record(event, edit)
    return Ticked(event, item, answer, [file.path for file in edit.files] if edit else [])


def _written_ahead(finding: Finding) -> str | None:
    return "has not passed yet, so it can wait for a later item" if finding.kind is Kind.ADDED else None


def _compare(gate: Gate, marks: dict[str, Base | None], known_red: set[str]) -> dict[str, Answer]:
    answers = {}
    for name, mark in marks.items():
        asked = gate if mark is None else Gate(gate.project, replace(gate.question, base=mark), gate.session)
        asked.footing.policy = gate.footing.policy  # an earlier step's configuration has no say
        answers[name] = _as_step(asked.answer(), known_red)
        if answers[name].decision.refused:
            break
    return answers


def _as_step(answer: Answer, known_red: set[str]) -> Answer:
    """A tick says that nothing broke. An empty step shows that; tests that could not be run or compared do not."""
    facts, outcome, force = answer.facts, answer.verdict.outcome, answer.question.force
    if outcome is Outcome.NO_COVERAGE and not facts.changed:
        verdict = Verdict(outcome, Doubt("no code has changed"), is_calm=True)
        return replace(answer, verdict=verdict, decision=decide(verdict, answer.policy, force))
    unknown = {finding.test.id for finding in facts.of_kind(Kind.UNVERIFIED)} - known_red
    if outcome is Outcome.RUN_FAILED or facts.base is None or unknown:
        return replace(answer, decision=Decision(refused=not force, overridden=force, loud=False))
    return answer


def _gravity(answer: Answer) -> tuple[bool, bool, int]:
    """The answer that sorts first speaks for the tick."""
    objects = answer.decision.refused or answer.decision.overridden
    return not objects, answer.verdict.is_calm, list(Outcome).index(answer.verdict.outcome)


def _settles(mark: str, answer: Answer, head: str) -> bool:
    """Whether all that passed at the mark is known to pass at `head`, so that this tick can stand in for it."""
    facts = answer.facts
    if facts.head.id != head or facts.base is None or facts.new_failures or facts.doubts:
        return False
    if mark == BASE and facts.differences:  # later steps would be judged by the change's own settings
        return False
    return answer.verdict.is_calm or facts.scope_source is not None
