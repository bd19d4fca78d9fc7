"""Lanes that a format has no way to show. They live in our event log."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from taskgate.boards.lanes import CANCELED, DONE, FOR_REVIEW, LANES, Lanes, known_lane
from taskgate.boards.model import Task
from taskgate.events.log import EventLog

_MOVE = b'"move"'


def all_lanes(shown: list[str], review: str | None) -> Lanes:
    """The lanes that the file shows, and each standard one that it lacks."""
    names = list(shown)
    for position, lane in reversed(list(enumerate(LANES))):
        if lane not in map(known_lane, names) and not (lane == FOR_REVIEW and review and known_lane(review) != lane):
            later = [at for at, name in enumerate(names) if known_lane(name) in LANES[position + 1 : 4]]
            names.insert(min(later, default=0 if position == 0 else len(names)), lane)
    return Lanes(sorted(names, key=lambda name: name == CANCELED), review)


def with_logged_lanes(root: Path, tasks: Iterable[Task], lanes: Lanes, shown: Collection[str]) -> list[Task]:
    """A box that a person ticked, or a card that they dragged elsewhere, overrides the log."""
    log, finished = EventLog(root), lanes.of(DONE)
    open_lanes = set(shown) - {finished}

    def lane_of(task: Task) -> str:
        logged = None
        for event in log.newest(task.id, _MOVE):
            start, end = str(event.get("from_lane")), str(event.get("to_lane"))
            if event["kind"] != "move":
                continue
            if logged is None and (end in shown or end not in lanes.labels):
                break
            logged = logged or end
            if open_lanes == {task.lane}:  # nowhere else to drag it, so earlier moves say no more
                return logged
            if start in shown:
                return logged if start in (task.lane, finished) else task.lane
        return logged or task.lane

    return [
        task if task.lane == finished or (lane := lane_of(task)) == task.lane else replace(task, lane=lane)
        for task in tasks
    ]
