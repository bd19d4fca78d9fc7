import click

from taskgate.cli.common import json_option, task_json
from taskgate.project.project import Project
from taskgate.report.task_status import TaskStatus
from taskgate.report.text import print_json, say, warn


@click.command()
@click.option("--limit", metavar="N", type=click.IntRange(1), default=20, show_default=True, help="Cards in each lane.")
@json_option
def command(limit: int, as_json: bool) -> None:
    project = Project()
    tasks, problems = project.listing()
    for problem in problems:
        warn(problem)
    statuses = TaskStatus(project)
    if as_json:
        print_json(
            [
                {**task_json(project, c.task), "outcome": c.outcome, "forced": c.forced, "outdated": c.outdated}
                for c in map(statuses.card, tasks)
            ]
        )
    elif tasks:
        from taskgate.report.columns import show_columns

        show_columns(statuses.lanes(tasks, limit))
    else:
        say("No tasks yet. Add one with `taskgate new TITLE`.")
