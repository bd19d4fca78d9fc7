"""A task that a reviewer has sent back, until it is in review again."""

from typing import Any, NamedTuple

from taskgate.audit.arrivals import ReviewLanes, moves_in
from taskgate.boards.lanes import CANCELED
from taskgate.boards.model import Task
from taskgate.events.log import Event, author_of, evidence_of, judged_tree, reason_of
from taskgate.project.project import Project


class SendBack(NamedTuple):
    event: Event
    reviewed: dict[str, Any]  # the evidence that the reviewer had

    def __str__(self) -> str:
        return f"by {author_of(self.event)}: {reason_of(self.event)}"

    def as_json(self) -> dict[str, Any]:
        return {key: self.event.get(key) for key in ("reason", "actor", "at")}

    def is_unanswered_by(self, evidence: dict[str, Any]) -> bool:
        """Whether this evidence is for the change that was sent back."""
        is_same_change = evidence["change_id"] and evidence["change_id"] == self.reviewed.get("change_id")
        return bool(is_same_change or judged_tree(evidence) == judged_tree(self.reviewed))


def send_back_of(project: Project, task: Task) -> SendBack | None:
    in_review = ReviewLanes(project.board).lanes
    found, reviewed = None, dict[str, Any]()
    for move in moves_in(project.log.read(task.id).events):
        if str(move["to_lane"]) in in_review:
            found, reviewed = None, evidence_of(move) or reviewed
        elif str(move.get("from_lane")) in in_review:
            found = SendBack(move, reviewed)
    return None if task.lane in (*in_review, CANCELED) else found
