import dataclasses

import click

from taskgate.cli.common import json_option, required_task, task_json
from taskgate.project.project import Project
from taskgate.report.history import show_events, warn_of_damage
from taskgate.report.text import one_line, print_json, say
from taskgate.workflow.send_backs import send_back_of


@click.command()
@required_task
@json_option
def command(task_id: str, as_json: bool) -> None:
    project = Project()
    task = project.find(task_id)
    log = project.log.read(task.id)
    warn_of_damage(log.damaged)
    described = task_json(project, task)
    settings = {name: value for name, value in dataclasses.asdict(task.settings).items() if value}
    sent_back = send_back_of(project, task)
    if as_json:
        review = {"sent_back": sent_back.as_json()} if sent_back else {}
        print_json({**described, **settings, **review, "events": log.events})
        return
    say(f"{one_line(task.id)}  {one_line(task.title)}", bold=True)
    for name, value in {"status": described["column"], "file": described["path"], **settings}.items():
        say(f"{name}: {one_line(value if isinstance(value, str) else ', '.join(value))}")
    if sent_back:
        say(f"sent back {sent_back}", "yellow")
    say()
    show_events(log.events)
