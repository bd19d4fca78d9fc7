from contextlib import closing
from pathlib import Path

import click

from taskgate.boards.ids import choose
from taskgate.boards.model import FOR_REVIEW, Listing, Task
from taskgate.cli.common import branches_option, find_task, optional_task, read_board, write_output
from taskgate.core.store import Store
from taskgate.errors import TaskgateError
from taskgate.project.project import Project
from taskgate.report import markdown
from taskgate.report.task_report import task_report
from taskgate.report.task_status import TaskStatus
from taskgate.report.text import warn
lazy from taskgate.report.html import page

_CARDS = 100  # in each lane
_TASKS_IN_DETAIL = 200


@click.command()
@optional_task
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "html"], False),
    help="Default: by the output's name, else markdown.",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@branches_option
def command(task_id: str | None, form: str | None, output: Path | None, branches: bool) -> None:
    """With no ID it is the branch's task, else the whole board."""
    project = Project()
    if output and _holds_records(project, output):
        raise TaskgateError(f"--output would replace {output}, which holds tasks or events. Name another file.")
    is_html = form == "html" if form else output is not None and output.suffix.lower() in (".html", ".htm")
    task = None if branches else find_task(project, task_id)
    listing, elsewhere = read_board(project, branches) if is_html or not task else (Listing([], []), {})
    if branches and task_id is not None:
        task = choose(task_id, listing)
    with closing(Store(project.repo.cache_dir)) as store:
        data = (_html if is_html else _markdown)(TaskStatus(project, store, elsewhere), listing, task).encode()
    if output is None:
        click.echo(data, nl=False)
    else:
        write_output(output, data)


def _holds_records(project: Project, path: Path) -> bool:
    real = path.resolve()
    if not real.is_file():
        return False
    return real.parent == project.log.folder.resolve() or any(
        task.path.resolve() == real for task in project.board.tasks().tasks
    )


def _markdown(statuses: TaskStatus, listing: Listing, task: Task | None) -> str:
    if task:
        return markdown.task_report(task_report(statuses, task))
    for problem in listing.problems:
        warn(problem)
    return markdown.board_report(statuses.lanes(listing.tasks, _CARDS))


def _html(statuses: TaskStatus, listing: Listing, focus: Task | None) -> str:
    project, (tasks, problems) = statuses.project, listing
    times = project.log.last_times() | {name: found.log.last_time(name) for name, found in statuses.elsewhere.items()}
    others = [task for task in tasks if task.id in times and not (focus and task.id == focus.id)]
    others.sort(key=lambda task: (task.lane == FOR_REVIEW, times[task.id]), reverse=True)
    chosen = ([focus] if focus else []) + others
    task_reports = [task_report(statuses, task) for task in chosen[:_TASKS_IN_DETAIL]]
    lanes, left_out = statuses.lanes(tasks, _CARDS), len(chosen) - len(task_reports)
    return page(project.home.root.name, lanes, task_reports, left_out, problems)
