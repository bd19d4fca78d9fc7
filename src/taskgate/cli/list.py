import click

from taskgate.boards import other_boards
from taskgate.boards.model import Board
from taskgate.cli.common import branches_option, json_option, read_board, task_json
from taskgate.project.project import Project
from taskgate.report.text import one_line, print_json, say, warn


@click.command()
@click.option("--lane", metavar="LANE", help="Only the tasks in this lane.")
@branches_option
@json_option
def command(lane: str | None, branches: bool, as_json: bool) -> None:
    project = Project()
    wanted = lane and project.board.lane(lane)
    listing, elsewhere = read_board(project, branches)
    refs = {name: found.ref for name, found in elsewhere.items()}
    tasks = [task for task in listing.tasks if wanted in (None, task.lane)]
    for problem in listing.problems:
        warn(problem)
    if as_json:
        print_json([task_json(project, task) | ({"branch": refs.get(task.id)} if branches else {}) for task in tasks])
    elif tasks:
        labels = {lane: one_line(project.label(lane)) for lane in {task.lane for task in tasks}}
        ids, lanes = max(len(task.id) for task in tasks), max(map(len, labels.values()))
        titles = ((t, f"{t.title} (on {refs[t.id]})" if t.id in refs else t.title) for t in tasks)
        say("\n".join(f"{one_line(t.id):<{ids}}  {labels[t.lane]:<{lanes}}  {one_line(title)}" for t, title in titles))
    else:
        say(f"No tasks in {project.label(wanted)}." if wanted else _no_tasks(project))
    if not listing.tasks and (others := other_boards(project.board)):
        warn(others)


def _no_tasks(project: Project) -> str:
    if type(project.board).create is Board.create:
        return f"No tasks yet on the {project.board.kind} board."
    return "No tasks yet. Add one with `taskgate new TITLE`."
