from contextlib import closing
from pathlib import Path

import click

from taskgate.boards.model import FOR_REVIEW, Task
from taskgate.cli.common import find_task, optional_task
from taskgate.core.files import write_atomic
from taskgate.core.store import Store
from taskgate.project.project import Project
from taskgate.report import markdown
from taskgate.report.task_report import task_report
from taskgate.report.task_status import TaskStatus
from taskgate.report.text import say, warn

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
def command(task_id: str | None, form: str | None, output: Path | None) -> None:
    """With no ID it is the branch's task, else the whole board."""
    project = Project()
    task = find_task(project, task_id)
    is_html = form == "html" if form else output is not None and output.suffix.lower() in (".html", ".htm")
    with closing(Store(project.repo.cache_dir)) as store:
        data = (_html if is_html else _markdown)(project, store, task).encode()
    if output is None:
        click.echo(data, nl=False)
    elif output.exists() and not output.is_file():
        output.write_bytes(data)  # a pipe or a device must not be replaced
    else:
        write_atomic(output, data)
        say(f"Wrote {output}", err=True)


def _markdown(project: Project, store: Store, task: Task | None) -> str:
    statuses = TaskStatus(project)
    if task:
        return markdown.task_report(task_report(project, store, statuses.card(task)))
    tasks, problems = project.listing()
    for problem in problems:
        warn(problem)
    return markdown.board_report(statuses.lanes(tasks, _CARDS))


def _html(project: Project, store: Store, focus: Task | None) -> str:
    from taskgate.report.html import page

    statuses, (tasks, problems) = TaskStatus(project), project.listing()
    times = project.log.last_times()
    others = [task for task in tasks if task.id in times and not (focus and task.id == focus.id)]
    others.sort(key=lambda task: (task.lane == FOR_REVIEW, times[task.id]), reverse=True)
    chosen = ([focus] if focus else []) + others
    task_reports = [task_report(project, store, statuses.card(task)) for task in chosen[:_TASKS_IN_DETAIL]]
    lanes, left_out = statuses.lanes(tasks, _CARDS), len(chosen) - len(task_reports)
    return page(project.home.root.name, lanes, task_reports, left_out, problems)
