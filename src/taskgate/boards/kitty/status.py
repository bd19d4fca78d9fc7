"""Reading a mission's `status.events.jsonl`."""

import json
from dataclasses import dataclass, field

from taskgate.boards.lanes import FOR_REVIEW, IN_PROGRESS, PLANNED
from taskgate.core.files import decode
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, evidence_of, in_order

LOG, SNAPSHOT = "status.events.jsonl", "status.json"
UNSEEDED = "genesis"  # the lane of a work package before its first event


@dataclass
class PackageState:
    lane: str = UNSEEDED
    started_at: str | None = None
    ungated: bool = False  # it last entered review with no evidence, ours or the client's
    subtasks: dict[str, str] = field(default_factory=dict)


@dataclass
class StatusLog:
    states: dict[str, PackageState]
    newest: str  # the latest `at`: an event with an earlier one would lose

    def of(self, package: str) -> PackageState:
        return self.states.get(package) or PackageState()


def is_rollback(event: Event) -> bool:
    left_review = event.get("from_lane") == "in_review" or (
        event.get("from_lane") == "for_review" and event.get("review_ref")
    )
    return event.get("to_lane") == IN_PROGRESS and bool(left_review)


def read_status(data: bytes, name: str) -> StatusLog:
    events = in_order(_events(decode(data, name).removeprefix("\ufeff"), name))
    status = StatusLog({}, events[-1]["at"] if events else "")
    last_moves: dict[str, Event] = {}
    for event in events:
        package = event["wp_id"]
        state = status.states.get(package) or status.states.setdefault(package, PackageState())
        if "kind" in event:
            subtasks = event["delta"].get("subtasks")
            state.subtasks.update(subtasks if isinstance(subtasks, dict) else {})
            continue
        last = last_moves.get(package)
        # Of two moves made at the same instant, a reviewer's rejection wins.
        if not (last and last["at"] == event["at"] and is_rollback(last) and not is_rollback(event)):
            last_moves[package], state.lane = event, event["to_lane"]
        if event["to_lane"] in (FOR_REVIEW, IN_PROGRESS, PLANNED):
            state.ungated = event["to_lane"] == FOR_REVIEW and evidence_of(event) is None
        if state.lane == IN_PROGRESS:
            state.started_at = state.started_at or event["at"]
    return status


def _events(text: str, name: str) -> list[Event]:
    """Moves and annotations. The client cannot read a log with a damaged line, so we do not guess either."""
    events = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            event = json.loads(line)
            if "kind" not in event and ("event_type" in event or "event_name" in event or "type" in event):
                continue
            payload = isinstance(event["delta"], dict) if "kind" in event else isinstance(event["to_lane"], str)
            is_sound = payload and type(event["event_id"]) is type(event["at"]) is type(event["wp_id"]) is str
        except ValueError, KeyError, TypeError, RecursionError:
            is_sound = False
        if not is_sound:
            raise TaskgateError(f"{name}: line {number} is not an event. Fix or remove that line.")
        events.append(event)
    return events
