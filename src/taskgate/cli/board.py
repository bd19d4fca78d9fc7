from contextlib import closing
from typing import Any

import click

from taskgate.cli.common import branches_option, json_option, read_board, task_json
from taskgate.core.store import Store
from taskgate.project.project import Project
from taskgate.report.task_status import Card, TaskStatus
from taskgate.report.text import print_json, say, warn
lazy from taskgate.report.columns import show_columns


@click.command()
@click.option("--limit", metavar="N", type=click.IntRange(1), default=20, show_default=True, help="Cards in each lane.")
@branches_option
@json_option
def command(limit: int, branches: bool, as_json: bool) -> None:
    project = Project()
    (tasks, problems), elsewhere = read_board(project, branches)
    for problem in problems:
        warn(problem)
    with closing(Store(project.repo.cache_dir)) as store:
        statuses = TaskStatus(project, store, elsewhere)
        if as_json:
            print_json([_card_json(project, statuses.card(task)) for task in tasks])
        elif tasks:
            show_columns(statuses.lanes(tasks, limit))
        else:
            say("No tasks yet. Add one with `taskgate new TITLE`.")


def _card_json(project: Project, card: Card) -> dict[str, Any]:
    status = {"outcome": card.outcome, "forced": card.forced, "outdated": card.outdated, "marks": card.marks}
    return {**task_json(project, card.task), **status, "branch": card.branch}
