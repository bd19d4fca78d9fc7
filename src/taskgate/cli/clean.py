import click

from taskgate.cli.common import json_option
from taskgate.errors import count
from taskgate.project.project import Project
from taskgate.report.text import print_json, say
from taskgate.workflow.clean import clean


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Tasks, events and notes stay, and so do the snapshots that ticks and agents' sessions are compared with."""
    in_use = clean(Project().repo)
    if as_json:
        print_json({"in_use": list(map(str, in_use))})
    else:
        left = f", but for {count(len(in_use), 'folder')} that another gate is using" if in_use else ""
        say(f"Removed the checkouts and caches{left}.")
