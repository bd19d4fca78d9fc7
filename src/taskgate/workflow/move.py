"""Moving a task: the board's rules, then the gate, then one recorded write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taskgate.boards.model import DONE, FOR_REVIEW, IN_PROGRESS, Task
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, evidence_of, new_event
from taskgate.project.project import Project
from taskgate.repo.base import Base
from taskgate.workflow.send_backs import send_back_of
lazy from taskgate.audit.freshness import Freshness, Standing
lazy from taskgate.gate.pipeline import open_gate
lazy from taskgate.gate.result import GateRequest
lazy from taskgate.project.sides import Progress
lazy from taskgate.workflow.evidence import evidence
lazy from taskgate.workflow.review import policy_of, review_of

if TYPE_CHECKING:
    from taskgate.workflow.review import Review

_ACCEPTED = (DONE, "approved")


@dataclass
class Moved:
    event: Event
    task: Task
    review: Review | None = None
    objection: str | None = None  # the board's own rule that the move breaks
    warnings: list[str] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)  # the board's files

    @property
    def refused(self) -> bool:
        return bool(self.event["kind"] == "refused")


def move_task(
    project: Project,
    task: Task,
    lane: str,
    progress: Callable[[], Progress],
    force: bool = False,
    reason: str | None = None,
    no_run: bool = False,
    base: Base | None = None,
    jobs: int | None = None,
) -> Moved:
    objection = project.board.objection(task, lane)
    review, metadata = None, {}
    require_reason(project.config.review.require_force_reason, force, reason)
    project.board.moved(task, lane)  # a task file that cannot be edited should fail before the tests run, not after
    if lane == FOR_REVIEW and (force or not objection):
        with open_gate(project, GateRequest(task, base, force=force, no_run=no_run, jobs=jobs), progress()) as gate:
            require_reason(policy_of(gate).needs_reason, force, reason)
            review = review_of(gate)
        metadata = {"pre_review_gate": evidence(review, project.repo.root)}
    refused = (objection is not None and not force) or (review is not None and review.decision.refused)
    outdated = outdated_evidence(project, task) if lane in _ACCEPTED and not refused else None
    warnings = [outdated] if outdated else []
    sent_back = send_back_of(project, task) if review and not refused else None
    if sent_back and sent_back.is_unanswered_by(metadata["pre_review_gate"]):
        warnings.append(f"the code has not changed since {task.id} was sent back {sent_back}")
    with project.journal.writing(task):
        now = project.board.find(task.id)
        if now.lane not in (task.lane, lane) and (review or project.board.objection(now, lane) != objection):
            raise TaskgateError(f"{task.id} was moved to {now.lane} meanwhile, and stays there. Try again.")
        fields: dict[str, Any] = {
            "from_lane": now.lane,
            "to_lane": lane,
            "force": force,
            "reason": reason,
            "policy_metadata": metadata,
        }
        items = project.board.checklist(now) if lane in (IN_PROGRESS, FOR_REVIEW) else []
        if unticked := [project.secrets.mask(item.title) for item in items if not item.ticked]:
            fields["unticked"] = unticked  # so that a later gate can tell if one was deleted
        if outdated and last_evidence(project, task.id):
            fields["outdated"] = True  # once the task is closed, its code can no longer show this
        event = new_event(project.repo, "refused" if refused else "move", task.id, **fields)
        edit = None if refused or now.lane == lane else project.board.moved(now, lane, event)
        project.journal.record(event, edit)
    return Moved(event, now, review, objection, warnings, edit.written if edit else [])


def require_reason(is_required: bool, force: bool, reason: str | None) -> None:
    if is_required and force and not reason:
        raise TaskgateError("review.require_force_reason is on: give --reason with --force")


def last_evidence(project: Project, task_id: str) -> Event | None:
    """The event with which the task last passed the gate, or was forced past it."""
    events = project.log.read(task_id).events
    return next((event for event in reversed(events) if event["kind"] == "move" and evidence_of(event)), None)


def outdated_evidence(project: Project, task: Task) -> str | None:
    event = last_evidence(project, task.id)
    if not event:
        return f"{task.id} has no evidence: it never went through the gate"
    if Freshness.of_working_tree(project).standing(event, task.settings.base_branch) is Standing.OUTDATED:
        return f"the code has changed since {task.id}'s evidence. To renew it: taskgate move {task.id} --to for_review"
    return None
