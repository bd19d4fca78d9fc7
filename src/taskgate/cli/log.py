import json

import click

from taskgate.cli.common import json_option, optional_task
from taskgate.events.log import Event
from taskgate.project.project import Project
from taskgate.report.history import event_line, show_lines, warn_of_damage

_BATCH = 1000


@click.command()
@optional_task
@json_option
def command(task_id: str | None, as_json: bool) -> None:
    project = Project()
    if task_id is not None and not project.log.path(task_id).exists():  # a deleted task keeps its history
        task_id = project.board.find(task_id).id
    if as_json:
        lines, damaged = project.log.scan(task_id, _as_json)
        _print_list(lines)
    else:
        texts, damaged = project.log.scan(task_id, lambda event, line: event_line(event))
        show_lines(texts)
    warn_of_damage(damaged)


def _as_json(event: Event, line: bytes) -> bytes:
    """The stored line as it is, unless it may hold control characters."""
    line = line if line.isascii() and b"\r" not in line and b"\x7f" not in line else json.dumps(event).encode()
    return line.replace(b"##[", b"##\\u005b")


def _print_list(items: list[bytes]) -> None:
    click.echo(b"[", nl=False)
    for start in range(0, len(items), _BATCH):
        click.echo((b",\n" if start else b"") + b",\n".join(items[start : start + _BATCH]), nl=False)
    click.echo(b"]")
