"""How each task stands with the gate: what a card shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from taskgate.boards.lanes import CANCELED
from taskgate.boards.model import DONE, FOR_REVIEW, Task
from taskgate.core.store import Store
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, EventLog, evidence_of, listed
from taskgate.project.branches import Elsewhere
from taskgate.project.project import Project
lazy from taskgate.audit.freshness import Freshness, Standing
lazy from taskgate.workflow.records import failed_check

_TONES = {"no_new_failures": "good", "new_failures": "bad", "passed": "good", "failed": "bad"}
_CLOSED = (DONE, CANCELED)


def tone_of(outcome: object) -> str:
    """Whatever is not known to be good or bad is in doubt."""
    return _TONES.get(str(outcome), "doubt")


class Card(NamedTuple):
    task: Task
    event: Event | None = None  # the latest with evidence, or a later `check` that failed
    forced: bool = False  # since, or when, the task last went through the gate
    outdated: bool = False
    branch: str | None = None  # where it was read, if not here

    @property
    def evidence(self) -> dict[str, Any]:
        return (self.event and evidence_of(self.event)) or {}

    @property
    def outcome(self) -> str | None:
        return str(self.evidence.get("outcome")) if self.event else None

    @property
    def verdict(self) -> str | None:
        return self.outcome or ("no evidence" if self.task.lane == FOR_REVIEW else None)

    @property
    def tone(self) -> str:
        """Green is for a pass that holds as it stands."""
        tone = tone_of(self.verdict)
        return "doubt" if tone == "good" and set(self.marks) - {"one step", "behaviour changed"} else tone

    @property
    def is_stale(self) -> bool:
        """Whether the verdict shown is for other code."""
        return self.outdated and not (self.event and self.event["kind"] == "check")

    @property
    def marks(self) -> list[str]:
        event, evidence = self.event or {}, self.evidence
        found = evidence["checks"].values() if isinstance(evidence.get("checks"), dict) else ()
        checks = [(check.get("status"), check.get("level")) for check in found if isinstance(check, dict)]
        marks = {
            "behaviour changed": listed(evidence, "behaviour_changes"),
            "tests retired": listed(evidence, "retired_nodeids"),
            "settings eased": listed(evidence, "config_differences"),
            "refused": event.get("kind") == "refused",
            "one step": "item" in event,  # a tick lets tests for later items fail
            "check failed": any(status == "failed" for status, _ in checks),
            "check unverified": ("unverified", "block") in checks,
            "forced": self.forced,
            "outdated": self.outdated,
        }
        return [mark for mark, holds in marks.items() if holds]


class Lane(NamedTuple):
    label: str
    cards: list[Card]
    total: int


class TaskStatus:
    def __init__(self, project: Project, store: Store, elsewhere: Mapping[str, Elsewhere]) -> None:
        self.project, self.store, self.elsewhere = project, store, elsewhere
        self._places: dict[Path | str, Freshness] = {}
        self._checks: dict[str, Event | None] = {}

    def log_of(self, task: Task) -> EventLog:
        return self.elsewhere[task.id].log if task.id in self.elsewhere else self.project.log

    def card(self, task: Task) -> Card:
        latest, forced, closed_outdated = None, False, False
        for event in self.log_of(task).newest(task.id, b'"pre_review_gate"', b"true"):
            forced = forced or event.get("force") is True
            closed_outdated = closed_outdated or event.get("outdated") is True
            if evidence_of(event):
                latest = latest or event
                if event["kind"] == "move":
                    break
        card = Card(task, latest, forced, branch=self.elsewhere[task.id].ref if task.id in self.elsewhere else None)
        # The code moves on after a task is closed, and that says nothing about the task.
        is_open = task.lane not in _CLOSED and task.lane != self.project.board.lanes.of(DONE)
        return self._against_the_code(card, latest) if latest and is_open else card._replace(outdated=closed_outdated)

    def _against_the_code(self, card: Card, latest: Event) -> Card:
        try:
            place = self._place(card.task)
            settings = card.task.settings if card.branch else self.project.configured(card.task).settings
        except TaskgateError:
            return card._replace(outdated=True)  # its code is not here, so its evidence cannot be confirmed
        standing = place.standing(latest, settings.base_branch)
        if place.tree not in self._checks:
            self._checks[place.tree] = failed_check(self.store, place.tree)
        check = self._checks[place.tree] if standing is not Standing.LANDED else None
        is_later = check and check["at"] > latest["at"] and check["task_id"] in (None, card.task.id)
        return card._replace(event=check if is_later else latest, outdated=standing is Standing.OUTDATED)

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

    def _place(self, task: Task) -> Freshness:
        project, there = self.project, self.elsewhere.get(task.id)
        key = there.ref if there else project.board.workplace(task)
        if key not in self._places:
            self._places[key] = (
                Freshness(project, there.commit, project.tree(there.commit).id, there.branch)
                if there
                else Freshness.of_working_tree(project.working_on(task))
            )
        return self._places[key]


def _some(tasks: list[Task], limit: int | None, from_end: bool) -> list[Task]:
    return tasks[-limit:] if limit and from_end else tasks[:limit]
