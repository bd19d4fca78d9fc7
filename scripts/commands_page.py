"""Writes docs/commands.md from the click commands. Run it with `make docs`."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from taskgate.cli import taskgate

PAGE = Path(__file__).parents[1] / "docs/commands.md"
OPENING = """\
# Commands

<!-- Generated from src/taskgate/cli/ by `make docs`. -->

`ID` is a task's id. Where it is optional, the gate's commands take the task from the branch's name.
[Verdict](verdict.md) has the exit codes.
"""
SHARED_BY = 3  # an option that this many commands have is described once


def commands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        yield context
        if isinstance(command, click.Group):
            yield from commands(command, context)


def options(context: click.Context) -> list[tuple[str, str]]:
    """Each option's spelling and help, as `--help` shows them."""
    records = (option.get_help_record(context) for option in context.command.params if isinstance(option, click.Option))
    return [record for record in records if record]


def table(rows: list[tuple[str, str]]) -> str:
    escaped = [(spelling.replace("|", r"\|"), meaning.replace("|", r"\|")) for spelling, meaning in rows]
    lines = [f"| `{spelling}` | {' '.join(meaning.split())} |" for spelling, meaning in escaped]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines]) if rows else ""


def section(context: click.Context, shared: list[tuple[str, str]]) -> str:
    arguments = context.command.collect_usage_pieces(context)[1:]
    common = ", ".join(f"`{row[0].split()[0]}`" for row in options(context) if row in shared)
    parts = [
        f"## `{' '.join([context.command_path.removeprefix('taskgate '), *arguments])}`",
        inspect.cleandoc(context.command.help or "").replace("\n\n", " "),
        table([row for row in options(context) if row not in shared]),
        common and f"Common options: {common}.",
    ]
    return "\n\n".join(filter(None, parts))


def page() -> str:
    contexts = list(commands(taskgate, click.Context(taskgate, info_name="taskgate")))
    rows = [row for context in contexts for row in options(context)]
    shared = [row for row in dict.fromkeys(rows) if rows.count(row) >= SHARED_BY]
    sections = [section(context, shared) for context in contexts]
    return OPENING + "\n" + "\n\n".join(["## Common options", table(shared), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
