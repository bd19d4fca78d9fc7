"""How each task stands with the gate: what a card shows."""

from pathlib import Path
from typing import NamedTuple

from taskgate.boards.lanes import CANCELED
from taskgate.boards.model import DONE, FOR_REVIEW, Task
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, evidence_of, judged_tree
from taskgate.project.project import Project

_TONES = {"no_new_failures": "good", "new_failures": "bad", "passed": "good", "failed": "bad"}
_CLOSED = (DONE, CANCELED)


def tone_of(outcome: object) -> str:
    """Whatever is not known to be good or bad is in doubt."""
    return _TONES.get(str(outcome), "doubt")


class Card(NamedTuple):
    task: Task
    event: Event | None = None  # the latest with evidence
    outcome: str | None = None
    forced: bool = False  # since, or when, the task last went through the gate
    outdated: bool = False
    failed_checks: bool = False

    @property
    def verdict(self) -> str | None:
        return self.outcome or ("no evidence" if self.task.lane == FOR_REVIEW else None)

    @property
    def marks(self) -> list[str]:
        marks = {
            "refused": self.event is not None and self.event["kind"] == "refused",
            "one step": self.event is not None and "item" in self.event,  # a tick lets tests for later items fail
            "check failed": self.failed_checks,
            "forced": self.forced,
            "outdated": self.outdated,
        }
        return [mark for mark, holds in marks.items() if holds]


class Lane(NamedTuple):
    label: str
    cards: list[Card]
    total: int


class TaskStatus:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._trees: dict[Path, str] = {}

    def card(self, task: Task) -> Card:
        latest, evidence, forced = None, None, False
        for event in self.project.log.newest(task.id, b'"pre_review_gate"', b"true"):
            forced = forced or event.get("force") is True
            if found := evidence_of(event):
                latest, evidence = latest or event, evidence or found
                if event["kind"] == "move":
                    break
        if evidence is None:
            return Card(task, forced=forced)
        checks = evidence.get("checks")
        reports = checks.values() if isinstance(checks, dict) else ()
        failed = any(isinstance(report, dict) and report.get("status") == "failed" for report in reports)
        # The code moves on after a task is closed, and that says nothing about the task.
        is_open = task.lane not in _CLOSED and task.lane != self.project.board.lanes.of(DONE)
        outdated = is_open and judged_tree(evidence) != self._tree(task)
        return Card(task, latest, str(evidence.get("outcome")), forced, outdated, failed)

    def lanes(self, tasks: list[Task], limit: int | None) -> list[Lane]:
        """Those that hold tasks, in the board's order. A closed lane shows its last cards, an open one its first."""
        by_lane: dict[str, list[Task]] = {lane: [] for lane in self.project.board.lanes.labels}
        for task in tasks:
            by_lane.setdefault(task.lane, []).append(task)
        return [
            Lane(self.project.label(lane), list(map(self.card, _some(found, limit, lane in _CLOSED))), len(found))
            for lane, found in by_lane.items()
            if found
        ]

    def _tree(self, task: Task) -> str | None:
        try:
            folder = self.project.board.workplace(task)
        except TaskgateError:
            return None  # its code is not here, so its evidence cannot be confirmed
        if folder not in self._trees:
            self._trees[folder] = self.project.working_on(task).working_tree_id()
        return self._trees[folder]


def _some(tasks: list[Task], limit: int | None, from_end: bool) -> list[Task]:
    return tasks[-limit:] if limit and from_end else tasks[:limit]
