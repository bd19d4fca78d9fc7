"""Tasks as other branches have them, read from git with no checkout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from taskgate.boards import ids
from taskgate.boards.model import DONE, Listing, Task
from taskgate.events.log import FOLDER, CommittedLog, EventLog
from taskgate.project.project import Project
from taskgate.repo.queries import unmerged_branches
from taskgate.repo.trees import diff, is_board_path


class Elsewhere(NamedTuple):
    task: Task
    branch: str  # as `git switch` takes it
    ref: str  # `t1` or `origin/t1`
    commit: str
    log: EventLog


class Across(NamedTuple):
    listing: Listing
    elsewhere: dict[str, Elsewhere]  # by id, the tasks of the listing that another branch has taken further


def across_branches(project: Project) -> Across:
    """The version with the latest event counts. Of two that are level, the one here, then the task's own branch's."""
    tasks, problems = project.listing()
    here, best = {task.id: task for task in tasks}, dict[str, tuple[tuple[bytes, bool], Elsewhere]]()
    for branch, ref, commit in unmerged_branches(project.repo):
        for found, was in _changed_on(project, here, branch, ref, commit):
            name = found.task.id
            last, ours = found.log.last_time(name), project.log.last_time(name)
            is_edited_there_only = was != found.task.lane and was == (here[name].lane if name in here else None)
            rank = (last, _is_named(branch, name))
            is_ahead = last > ours or (last == ours and is_edited_there_only)
            if is_ahead and (name not in best or rank > best[name][0]):
                best[name] = (rank, found)
    elsewhere = {name: found for name, (_, found) in best.items()}
    listed = [elsewhere[task.id].task if task.id in elsewhere else task for task in tasks]
    listed += sorted((found.task for name, found in elsewhere.items() if name not in here), key=ids.in_id_order)
    return Across(Listing(listed, problems), elsewhere)


def _changed_on(
    project: Project, here: dict[str, Task], branch: str, ref: str, commit: str
) -> Iterator[tuple[Elsewhere, str | None]]:
    """Each task that the branch touches, with the lane that it had before."""
    repo, board = project.repo, project.board
    fork = repo.merge_base(str(repo.head), commit)
    paths = [file.path for file in diff(repo, fork, commit)] if fork else []
    logged = {unquote(Path(path).stem) for path in paths if path.startswith(f"{FOLDER}/events/")}
    files = {board.root / path for path in paths if is_board_path(path, board.globs)}
    files |= {here[name].path for name in logged & here.keys()}
    before = {task.id: task.lane for task in project.tasks_at(str(fork), files)}
    log = CommittedLog(repo, commit)
    for task in project.tasks_at(commit, files):
        is_as_before = before.get(task.id, task.lane) == task.lane
        if task.id in logged and is_as_before and task.lane != DONE:  # a file may have no way to show the lane
            moves = [event for event in log.read(task.id).events if event["kind"] == "move"]
            task = replace(task, lane=str(moves[-1].get("to_lane"))) if moves else task
        if task.id in logged or before.get(task.id) != task.lane:
            yield Elsewhere(task, branch, ref, commit, log), before.get(task.id)


def _is_named(branch: str, task_id: str) -> bool:
    return any(ids.fitting(name)(task_id) for name in ids.in_branch(branch))
