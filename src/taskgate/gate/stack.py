"""A task that was started on top of another task's work, which the trunk does not have yet."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from taskgate.boards.ids import named_by_branch
from taskgate.boards.model import IN_PROGRESS
from taskgate.errors import TaskgateError
from taskgate.events.log import FOLDER, Event, evidence_of, judged_tree
from taskgate.project.project import Project
from taskgate.repo.base import Branches
from taskgate.repo.queries import first_parents, newest_of
from taskgate.repo.trees import diff

STACKED = "the work of"  # how such a base is said to be chosen


class StackedOn(NamedTuple):
    commit: str  # where the other task's work ends, and this one's begins
    task_id: str


def task_beneath(project: Project, branches: Branches, task_id: str, head: str, fork: str) -> StackedOn | None:
    """`fork` is where `head` left the trunk. Commits count as another task's only where the event log shows it."""
    since = first_parents(project.repo, f"{fork}..{head}") if fork != head else []
    if not since:
        return None
    repo, start, found = project.repo, _start(project, task_id), dict[str, str]()
    began = repo.resolve(start.get("commit"), "commit") if start else None
    began = began if began in since else None
    for name in branches.holding(since[-1]):
        other = task_of_branch(project, name)
        shared = repo.merge_base(head, *branches.tips[name]) if other not in (None, task_id) else None
        if not (other and shared and repo.is_ancestor(fork, shared)):
            continue
        logged = logged_between(project, fork, shared)
        if other in logged and task_id not in logged:
            found[shared] = other
        elif start and began and repo.is_ancestor(began, shared) and _started_before(project, other, start):
            found[began] = other
    if began and repo.is_ancestor(fork, began):  # the other branch may be gone, but its evidence is for this very code
        others = sorted(logged_between(project, fork, began) - {task_id})
        if judged := [other for other in others if _was_judged(project, other, project.tree(began).id)]:
            found[began] = judged[0]
    if not found:
        return None
    newest = newest_of(repo, found)[0]
    return StackedOn(newest, found[newest])


def task_of_branch(project: Project, branch: str | None) -> str | None:
    with suppress(TaskgateError):  # a task that cannot be read is named when it is asked for
        task = named_by_branch(branch, project.board.find)
        return task.id if task else None
    return None


def _start(project: Project, task_id: str) -> Event | None:
    events = project.log.read(task_id).events
    return next((event for event in events if event["kind"] == "move" and event.get("to_lane") == IN_PROGRESS), None)


def _started_before(project: Project, task_id: str, later: Event) -> bool:
    start = _start(project, task_id)
    return start is not None and start["at"] < later["at"] and start.get("commit") != later.get("commit")


def logged_between(project: Project, old: str, new: str) -> set[str]:
    """The tasks whose events differ."""
    paths = (file.path for file in diff(project.repo, old, new) if file.path.startswith(f"{FOLDER}/events/"))
    return {unquote(PurePosixPath(path).stem) for path in paths}


def _was_judged(project: Project, task_id: str, tree: str) -> bool:
    events = project.log.read(task_id).events
    return any(event["kind"] == "move" and judged_tree(evidence_of(event)) == tree for event in events)
