"""Hand edits: arrivals in review or done that no event accounts for. git's history says who made them, and when."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from taskgate.audit.arrivals import LOGS, Arrival, BoardChange, ReviewLanes, moves_in
from taskgate.boards.model import FOR_REVIEW
from taskgate.core.store import Record, Store, digest
from taskgate.events.log import SCHEMA, Event, timestamp
from taskgate.project.project import Project
from taskgate.repo.board_history import Commit, changes_since, commits, contents
from taskgate.repo.queries import ancestors

# The commits that were read, and what they showed.
_LANDINGS = Record[tuple[list[str], list[tuple[Any, ...]]]]("landings")


class Landing(NamedTuple):
    """An arrival, with the commit that made it."""

    arrival: Arrival
    commit: str | None  # None: not committed yet
    parents: list[str]
    author: str
    written: float
    made: float
    subject: str | None
    event_id: str | None  # of the event that came with it


def watched(project: Project) -> list[str]:
    return [*project.board.globs, LOGS + "*"]


def step_since(project: Project, parents: list[str], staged: bool = False) -> BoardChange:
    return BoardChange(ReviewLanes(project.board), changes_since(project.repo, watched(project), parents, staged))


def landings(project: Project, history: Sequence[Commit]) -> Iterator[Landing]:
    history = [commit for commit in history if not all(file.path.startswith(LOGS) for file in commit.files)]
    versions = contents(project.repo, [file for commit in history for file in commit.files])
    review = ReviewLanes(project.board)
    for commit in history:
        step = BoardChange(review, islice(versions, len(commit.files)))
        for arrival in step.arrivals:
            yield Landing(arrival, *commit[:6], step.own_event(arrival))


def unaccounted(project: Project, found: Iterable[Landing]) -> Iterator[Landing]:
    """An event may be committed before or after its status. But it accounts for one arrival only."""
    found, review = list(found), ReviewLanes(project.board)
    spent = {landing.event_id for landing in found}
    for landing in (
        landing for landing in found if landing.event_id is None and not review.is_covered(landing.arrival)
    ):
        moves = [e for e in moves_in(project.log.read(landing.arrival.task_id).events) if _precedes(e, landing)]
        event = review.matching_event(landing.arrival, moves)
        is_restored = landing.arrival.from_lane is None and not landing.arrival.ungated
        if event and (is_restored or (event["event_id"] not in spent and not _is_renewal(event, landing, review))):
            spent.add(event["event_id"])
        else:
            yield landing


def _is_renewal(event: Event, landing: Landing, review: ReviewLanes) -> bool:
    """The gate run again on a task that was in review already. No arrival is owed for that."""
    arrival = landing.arrival
    if arrival.ungated or arrival.lane != FOR_REVIEW or event.get("commit") in landing.parents:
        return False
    return review.is_entered_by(arrival) and str(event.get("from_lane")) in review.lanes


def _precedes(event: Event, landing: Landing) -> bool:
    """Commits are timed to the second only."""
    if landing.commit is None or event.get("commit") in landing.parents:
        return True
    if landing.arrival.ungated:  # no move can take it back, so a later gate makes it good
        return True
    return event.get("commit") != landing.commit and bool(event["at"] < timestamp(landing.made + 1))


def uncommitted(project: Project, step: BoardChange) -> Iterator[Landing]:
    for arrival in step.arrivals:
        path = project.repo.root / arrival.path
        saved = path.stat().st_mtime if path.exists() else 0
        yield Landing(arrival, None, [], project.repo.actor, saved, saved, None, step.own_event(arrival))


def parents_of_next_commit(project: Project) -> list[str]:
    merging = project.repo.git_dir / "MERGE_HEAD"
    return [*filter(None, [project.repo.head]), *(merging.read_text().split() if merging.exists() else [])]


def hand_edits(project: Project) -> tuple[list[Event], list[str]]:
    """Each as an event, and the files that could not be read."""
    if project.repo.head is None:
        return [], []
    step = step_since(project, parents_of_next_commit(project))
    found = [*_committed(project), *uncommitted(project, step)]
    return [_as_event(landing) for landing in unaccounted(project, found)], step.problems


def _committed(project: Project) -> list[Landing]:
    """Each commit is read once: what it showed is cached."""
    repo, head = project.repo, str(project.repo.head)
    key = _LANDINGS.at(digest(project.board.kind, project.board.globs, project.board.lanes.labels, repo.is_shallow))
    with closing(Store(repo.cache_dir)) as store:
        tips, rows = store.get(key) or ([], [])
        known = {(row[1], row[0][0]): Landing(Arrival(*row[0]), *row[1:]) for row in rows}
        if head not in tips:
            history = commits(repo, watched(project), ["--ignore-missing", head, *(f"^{tip}" for tip in tips)])
            known |= {(landing.commit, landing.arrival.task_id): landing for landing in landings(project, history)}
            store.put(key, ([head, *tips[:50]], [(tuple(landing[0]), *landing[1:]) for landing in known.values()]))
        if not repo.is_shallow:
            store.save()
    ours = ancestors(repo, head) if known and tips not in ([], [head]) else None
    return [landing for landing in known.values() if ours is None or landing.commit in ours]


def _as_event(landing: Landing) -> Event:
    return {
        "schema": SCHEMA,
        "event_id": f"{landing.commit or 'uncommitted'}:{landing.arrival.task_id}",
        "kind": "hand_edit",
        "task_id": landing.arrival.task_id,
        "from_lane": landing.arrival.from_lane,
        "to_lane": landing.arrival.lane,
        "at": timestamp(landing.written),
        "actor": landing.author,
        "commit": landing.commit,
        "force": False,
        "reason": landing.subject,
        "policy_metadata": {},
    }
