"""Tasks that arrived in review or done between two versions of the board, and the events that account for that."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
lazy from difflib import get_close_matches

from taskgate.boards.model import DONE, FOR_REVIEW, PLANNED, Board, Task
from taskgate.errors import TaskgateError
from taskgate.events.log import FOLDER, Event, EventLog, evidence_of, file_name, in_order, parse_event, parse_log
from taskgate.repo.board_history import Blobs, Versions, contents
from taskgate.repo.git import Repo
from taskgate.repo.trees import diff

LOGS = f"{FOLDER}/events/"


class Arrival(NamedTuple):
    task_id: str
    from_lane: str | None  # None: the task is new here
    lane: str
    path: str
    ungated: bool = False  # the board's own record says that it did not pass the gate
    archived: bool = False
    owners: tuple[str, ...] = ()  # as in `Part`
    item: str = ""
    closed_at: str = ""

    @classmethod
    def of(cls, task: Task, from_lane: str | None, path: str) -> Arrival:
        owners, item = task.part or ((), "")
        return cls(task.id, from_lane, task.lane, path, task.ungated, task.archived, owners, item, task.closed_at)


class ReviewLanes:
    """The lanes that lie behind the gate, and what it takes to be in them."""

    def __init__(self, board: Board) -> None:
        lanes = board.lanes
        self.parse = lru_cache(maxsize=4)(board.parse)  # one commit's version of a file is the next one's old one
        self.is_gated = FOR_REVIEW in lanes.labels
        self.lanes = {DONE, *(lane for lane in lanes.labels if self.is_gated and not lanes.skips_review(lane, DONE))}
        self._finished, log = lanes.of(DONE), EventLog(board.root)
        self._events = lru_cache(maxsize=64)(lambda task_id: log.read(task_id).events)

    def readable(self, path: str, data: bytes) -> list[Task]:
        with suppress(TaskgateError):
            return self.parse(path, data)
        return []

    def is_covered(self, arrival: Arrival) -> bool:
        """Whether a finished step was ticked through taskgate, or belongs to a task that has been through the gate."""
        if not arrival.owners or arrival.lane != self._finished:
            return False
        ticked = (event.get("item") for event in self._events(arrival.owners[0]) if event["kind"] == "tick")
        return any(isinstance(item, dict) and item.get("text") == arrival.item for item in ticked) or any(
            self.gate_event(arrival, moves_in(self._events(owner))) for owner in arrival.owners
        )

    def is_entered_by(self, arrival: Arrival) -> bool:
        return arrival.from_lane not in self.lanes

    def gate_event(self, arrival: Arrival, moves: list[Event]) -> Event | None:
        """The move that put the task through the gate, or on the record past it, unless it was sent back since."""
        trail = list(takewhile(lambda event: str(event["to_lane"]) in self.lanes, reversed(moves)))
        if arrival.ungated:  # then only a gate that ran afterwards counts
            trail = [event for event in trail if event.get("from_lane") == event["to_lane"]]
        forced = (event for event in trail if event.get("force") is True)
        return next(filter(has_evidence, trail), None) or next(forced, None)

    def matching_event(self, arrival: Arrival, moves: list[Event]) -> Event | None:
        if arrival.archived:
            return self.gate_event(arrival, moves)
        if not moves or moves[-1]["to_lane"] != arrival.lane:
            return None
        needs_gate = self.is_gated and self.is_entered_by(arrival)
        return None if needs_gate and not self.gate_event(arrival, moves) else moves[-1]


class BoardChange:
    """What one commit, or the index, or a whole branch, does to the board and the log."""

    def __init__(self, review: ReviewLanes, files: Iterable[Versions]) -> None:
        self.review = review
        self.logs: dict[str, Versions] = {}
        self.problems: list[str] = []  # files that cannot be read, and so may hide an arrival
        before, after = list[Task](), list[tuple[Task, str]]()
        for file in files:
            if file.path.startswith(LOGS):
                self.logs[file.path] = file
                continue
            found = self._tasks(file)
            after += [(task, file.path) for task in found]
            if file.after is None or any(task.lane in review.lanes for task in found):  # None: perhaps renamed
                before += [task for data in file.before if data for task in review.readable(file.path, data)]
        needed = filter(self._needs_event, self._arrivals(before, after))
        # Each file of an archived task shows its arrival.
        self.arrivals = list({each.task_id if each.archived else at: each for at, each in enumerate(needed)}.values())

    def _tasks(self, file: Versions) -> list[Task]:
        try:
            return self.review.parse(file.path, file.after) if file.after else []
        except TaskgateError as error:
            self.problems.append(str(error))
            return []

    def _arrivals(self, before: list[Task], after: list[tuple[Task, str]]) -> Iterator[Arrival]:
        earlier: dict[str, list[Task]] = {}  # a list, since a card's title may recur
        for task in before:
            earlier.setdefault(task.id.casefold(), []).append(task)
        moved = []
        for task, path in after:
            versions = earlier.get(task.id.casefold(), [])
            if versions and all(is_closed_again(old.closed_at, task.closed_at) for old in versions):
                yield Arrival.of(task, PLANNED, path)
            elif same := next((old for old in versions if old.lane == task.lane), None):
                versions.remove(same)
            elif task.lane in self.review.lanes and not task.is_remark:
                moved.append((task, path, versions))
        ids = {task.id.casefold() for task, _ in after}
        gone = [versions[0] for name, versions in earlier.items() if versions and name not in ids]
        for task, path, versions in moved:
            old = versions[0] if versions else _retitled(task, gone) if gone else None
            if old is None or old.lane != task.lane:
                yield Arrival.of(task, old.lane if old else None, path)

    def _needs_event(self, arrival: Arrival) -> bool:
        return arrival.lane in (FOR_REVIEW, DONE) or self.review.is_entered_by(arrival)

    def moves(self, task_id: str) -> tuple[list[Event], set[str]]:
        """The task's moves after this step, and the ids of those that it adds. Nothing, if it leaves the log alone."""
        file = self.logs.get(log_name(task_id))
        return moves_of(file) if file else ([], set())

    def newest_evidence(self, arrival: Arrival) -> Event | None:
        """As a rule the last line is new and is the gate's own move, and then the others need not be parsed."""
        file = self.logs.get(log_name(arrival.task_id))
        event = parse_event((file.after or b"").rstrip().rpartition(b"\n")[2]) if file else None
        if not (file and event and event["kind"] == "move" and event.get("to_lane") == arrival.lane):
            return None
        is_new = event["event_id"].encode(errors="replace") not in (file.before[0] or b"")
        return event if is_new and has_evidence(event) and not arrival.ungated else None

    def own_event(self, arrival: Arrival) -> str | None:
        """The id of the event for this arrival, if the step brings it."""
        if event := self.newest_evidence(arrival):
            return str(event["event_id"])
        moves, added = self.moves(arrival.task_id)
        event = self.review.matching_event(arrival, moves)
        return str(event["event_id"]) if event and event["event_id"] in added else None


def _retitled(task: Task, gone: list[Task]) -> Task | None:
    """A card may take its id from its title, so that mending a typo makes it look new."""
    titles = {old.title: old for old in gone[:200] if old.title and old.path == task.path}
    for title in get_close_matches(task.title, titles, n=1, cutoff=0.7):
        gone.remove(titles[title])
        return titles[title]
    return None


def is_closed_again(first: str, last: str) -> bool:
    """A client may write the same time again in another zone, or rounded to the second."""
    if first and last and first != last:
        with suppress(ValueError, TypeError):
            return datetime.fromisoformat(last) - datetime.fromisoformat(first) >= timedelta(seconds=1)
    return False


def log_name(task_id: str) -> str:
    return LOGS + file_name(task_id)


def moves_in(events: Iterable[Event]) -> list[Event]:
    return in_order(event for event in events if event["kind"] == "move" and event.get("to_lane"))


def moves_of(log: Versions) -> tuple[list[Event], set[str]]:
    moves = moves_in(parse_log(log.after or b"", log.path).events)
    old = {event["event_id"] for event in parse_log(log.before[0] or b"", log.path).events}
    return moves, {event["event_id"] for event in moves} - old


def added_by(logs: Iterable[Versions]) -> Iterator[Event]:
    for log in logs:
        old = {event["event_id"] for event in parse_log(log.before[0] or b"", log.path).events}
        yield from (event for event in parse_log(log.after or b"", log.path).events if event["event_id"] not in old)


def added_between(repo: Repo, old: str, new: str) -> Iterator[Event]:
    files = [file for file in diff(repo, old, new) if file.path.startswith(LOGS)]
    return added_by(contents(repo, [Blobs(file.path, [file.old or "0"], file.new or "0") for file in files]))


def is_held(repo: Repo, commit: str, event: Event) -> bool:
    return event["event_id"].encode(errors="replace") in (repo.read(commit, log_name(str(event.get("task_id")))) or b"")


def has_evidence(event: Event) -> bool:
    return bool((evidence_of(event) or {}).get("outcome"))
