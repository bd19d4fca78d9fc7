import click

from taskgate.cli.common import commit_option, json_option, task_json
from taskgate.project.project import Project
from taskgate.report.text import print_json, say


@click.command()
@click.argument("title")
@click.option("--id", "task_id", metavar="ID", help="Use this id instead of the next free one.")
@commit_option
@json_option
def command(title: str, task_id: str | None, commit: bool, as_json: bool) -> None:
    if not title.strip():
        raise click.UsageError("a task needs a title")
    title = title.encode(errors="surrogateescape").decode(errors="replace")  # bytes that the locale could not read
    project = Project()
    with project.journal.writing():
        task = project.board.create(" ".join(title.split()), task_id)
    if commit:
        project.repo.commit_only([task.path], f"Add {task.id}")
    described = task_json(project, task)
    if as_json:
        print_json(described)
    else:
        say(f"Created {task.id} in {described['path']}")
