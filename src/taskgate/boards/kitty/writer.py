"""Events that Spec Kitty's client accepts, and the snapshot that it would derive from them."""

import json
from datetime import datetime, timedelta
from typing import Any

lazy from ulid import ULID

from taskgate.boards.kitty.mission import Mission
from taskgate.boards.kitty.rules import steps
from taskgate.boards.kitty.status import LOG, SNAPSHOT, StatusLog, read_status
from taskgate.boards.model import Edit
from taskgate.errors import TaskgateError
from taskgate.events.log import Event

_ACCEPTED = ("approved", "done")


class Appender:
    def __init__(self, mission: Mission, package: str) -> None:
        self.mission, self.package, self.path = mission, package, mission.status_folder / LOG
        if not self.path.is_file():
            raise TaskgateError(f"{mission.name} has no {LOG} yet. Run `spec-kitty agent mission finalize-tasks`.")
        self.before = self.path.read_bytes()
        self.status: StatusLog = read_status(self.before, mission.log_name)
        self.events: list[Event] = []

    def move(self, ours: Event, in_worktree: bool) -> None:
        route = steps(self.status.of(self.package).lane, ours["to_lane"])
        for start, end in route:
            is_last = (start, end) == route[-1]
            self._add(
                ours,
                mission_slug=self.mission.name,
                from_lane=start,
                to_lane=end,
                force=ours["force"] and is_last,
                reason=ours["reason"] or (f"Force move to {end}" if ours["force"] else f"move-task: {start} -> {end}"),
                execution_mode="worktree" if in_worktree else "direct_repo",
                policy_metadata=(ours["policy_metadata"] or None) if is_last else None,
                **_review(ours, start, end),
                **({"mission_id": self.mission.id} if self.mission.id else {}),
            )

    def finish_subtask(self, ours: Event, subtask: str) -> None:
        self._add(ours, kind="annotation", delta={"subtasks": {subtask: "done"}})

    def _add(self, ours: Event, **fields: Any) -> None:
        newest = self.events[-1]["at"] if self.events else self.status.newest
        at = ours["at"] if ours["at"] > newest else _just_after(newest, self.mission.log_name)
        self.events.append({"event_id": str(ULID()), "wp_id": self.package, "at": at, "actor": ours["actor"], **fields})

    def edit(self) -> Edit:
        if not self.events:
            return Edit(self.path, self.before, self.before)
        newline = b"\r\n" if self.before.endswith(b"\r\n") else b"\n"
        lines = b"".join(json.dumps(event, sort_keys=True).encode() + newline for event in self.events)
        gap = newline if self.before and not self.before.endswith(b"\n") else b""
        return Edit(self.path, self.before, self.before + gap + lines, self._snapshot_edit())

    def _snapshot_edit(self) -> tuple[Edit, ...]:
        """Updated in place, so that what we do not know of stays. The client rebuilds one that is lost or damaged."""
        path = self.path.with_name(SNAPSHOT)
        try:
            before = path.read_bytes()
            snapshot = json.loads(before)
            for event in self.events:
                _apply(snapshot, event)
        except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
            return ()
        after = (json.dumps(snapshot, sort_keys=True, indent=2, ensure_ascii=False) + "\n").encode(
            errors="backslashreplace"
        )
        return (Edit(path, before, after.replace(b"\n", b"\r\n") if b"\r\n" in before else after),)


def _just_after(at: str, name: str) -> str:
    """Another machine's clock may be ahead. Times are compared as text, so `Z` needs a whole second."""
    try:
        step = timedelta(microseconds=1) if "." in at and not at.endswith("Z") else timedelta(seconds=1)
        return (datetime.fromisoformat(at) + step).isoformat(timespec="microseconds")
    except ValueError, OverflowError:
        raise TaskgateError(f"{name}: {at!r} is not a time") from None


def _review(ours: Event, start: str, end: str) -> dict[str, Any]:
    """Whoever moves a package out of review is its reviewer, and their reason is the reference."""
    verdict = "approved" if end in _ACCEPTED else "changes_requested"
    review = {
        "reviewer": ours["actor"],
        "verdict": verdict,
        "reference": ours["reason"] or f"taskgate:{ours['event_id']}",
    }
    is_sent_back = start in ("for_review", "in_review", "approved") and end in ("in_progress", "planned")
    return {
        "evidence": {"review": review} if end in _ACCEPTED else None,
        "review_ref": review["reference"] if is_sent_back else None,
        **({"review_result": review} if start == "in_review" else {}),
    }


def _apply(snapshot: dict[str, Any], event: Event) -> None:
    state = snapshot["work_packages"].setdefault(event["wp_id"], {})
    if "delta" in event:
        if not state:
            state.update(
                lane="uninitialized", actor=event["actor"], last_transition_at=None, last_event_id=None, force_count=0
            )
        state.setdefault("subtasks", {}).update(event["delta"]["subtasks"])
        return
    state.update(
        lane=event["to_lane"], actor=event["actor"], last_transition_at=event["at"], last_event_id=event["event_id"]
    )
    state["force_count"] = state.get("force_count", 0) + event["force"]
    if "review_result" in event:
        state["review_result"] = event["review_result"]
    state.pop("cancellation_reason", None)
    state.pop("reason_source", None)
    if event["to_lane"] == "canceled":
        is_ours = event["reason"].startswith(("Force move to ", "move-task: "))
        state.update(cancellation_reason=event["reason"], reason_source="synthetic" if is_ours else "operator")
    lanes = [package["lane"] for package in snapshot["work_packages"].values()]
    snapshot["summary"] = {lane: lanes.count(lane) for lane in snapshot["summary"]}
    snapshot["mission_slug"] = snapshot.get("mission_slug") or event["mission_slug"]
    snapshot.update(
        event_count=snapshot["event_count"] + 1, last_event_id=event["event_id"], materialized_at=event["at"]
    )
