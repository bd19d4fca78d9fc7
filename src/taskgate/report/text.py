"""Writing to a terminal. Whatever users and tests have said stays text: it cannot move the cursor or set colours."""

import json
import os
import re
import sys
from typing import Any

import click

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub's runner obeys `::name` at the start of a line, after any spaces, and `##[name]` anywhere.
_WORKFLOW_COMMAND = re.compile(r"(?m)^[^\S\n]*:(?=:)|##(?=\[)")


def plain(text: object) -> str:
    shown = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))
    return _WORKFLOW_COMMAND.sub(r"\g<0>\\", shown) if in_github_actions() else shown


def in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def one_line(text: object) -> str:
    return " ".join(plain(text).split())


def say(text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    shown = plain(text)
    if (colour or bold) and not os.environ.get("NO_COLOR"):
        shown = click.style(shown, fg=colour, bold=bold or None)
    click.echo(shown, err=err)


def warn(text: str) -> None:
    say(f"warning: {text}", "yellow", err=True)


def print_json(value: Any) -> None:
    # Indenting makes the json module several times slower, and only a person needs it.
    click.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None).replace("##[", "##\\u005b"))
