"""Options and small steps that several commands share."""

import sys
from pathlib import Path
from typing import Any

import click

from taskgate.boards.lanes import LANES
from taskgate.boards.model import Task
from taskgate.core.files import write_atomic
from taskgate.errors import TaskgateError
from taskgate.project.branches import Across, across_branches
from taskgate.project.project import Project
from taskgate.repo.base import Base, given_base
from taskgate.report.text import one_line, say, warn
lazy from taskgate.project.sides import Progress
lazy from taskgate.report.progress import TerminalProgress


def _task_ids(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    try:
        return [task.id for task in Project().board.tasks().tasks if task.id.lower().startswith(typed.lower())]
    except TaskgateError, OSError:  # shell completion must stay silent
        return []


def lane_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [lane for lane in LANES if lane.startswith(typed.lower())]


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else.")
base_option = click.option("--base", metavar="REV", help="Compare with this commit.")
commit_option = click.option("--commit", is_flag=True, help="Commit the task's file and events, and nothing else.")
force_option = click.option("--force", is_flag=True, help="Go ahead whatever the outcome. This is recorded.")
reason_option = click.option("--reason", metavar="TEXT", help="Why, for the record.")
jobs_option = click.option("--jobs", metavar="N", type=click.IntRange(1), help="Run the tests in this many workers.")
branches_option = click.option(
    "--branches", is_flag=True, help="Also read local and remote branches, with no checkout."
)
optional_task = click.argument("task_id", metavar="[ID]", required=False, shell_complete=_task_ids)
required_task = click.argument("task_id", metavar="ID", shell_complete=_task_ids)


def find_task(project: Project, task_id: str | None) -> Task | None:
    """With no id, the task that the branch is named after."""
    if task_id is not None:
        return project.find(task_id)
    try:
        task = project.current_task()
    except TaskgateError as error:  # nobody asked for a task, so a fault in the board must not stop the gate
        warn(f"going on with no task: {error}")
        return None
    if task:
        say(f"Task {one_line(task.id)}, from the branch's name", err=True)
    return task


def open_task(task_id: str | None) -> tuple[Project, Task | None]:
    """The task, and the project as seen from the checkout that holds its code."""
    project = Project()
    task = find_task(project, task_id)
    return project.working_on(task) if task else project, task


def read_board(project: Project, branches: bool) -> Across:
    return across_branches(project) if branches else Across(project.listing(), {})


def write_output(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device must not be replaced
    else:
        write_atomic(path, data)
        say(f"Wrote {path}", err=True)


def find_base(project: Project, revision: str | None) -> Base | None:
    project.repo.require_settled()
    return given_base(project.repo, revision) if revision is not None else None


def force_reason(force: bool, reason: str | None) -> str | None:
    if force and reason is None and sys.stdin.isatty() and sys.stderr.isatty():
        reason = click.prompt("Reason for forcing", default="", show_default=False, err=True)
    return (reason or "").strip() or None


def terminal_progress() -> Progress:
    return TerminalProgress()


def task_json(project: Project, task: Task) -> dict[str, Any]:
    path = task.path.as_posix().removeprefix(project.board.root.as_posix() + "/")
    return {"id": task.id, "title": task.title, "status": task.lane, "column": project.label(task.lane), "path": path}
