"""Paths on their way from and to a coding agent."""

import re
import shlex
from pathlib import PurePath, PureWindowsPath


def given_folder[P: PurePath](text: str, kind: type[P]) -> P:
    """Cursor on Windows sends `/c:/Users/...`."""
    return kind(re.sub(r"^/(?=[A-Za-z]:)", "", text) if isinstance(kind(), PureWindowsPath) else text)


def program_word(program: PurePath) -> str:
    """On Windows an agent may run its hooks in bash, which eats backslashes, or in cmd, which knows no single quote."""
    text = program.as_posix()
    needs_quotes = shlex.quote(text) != text
    if needs_quotes and isinstance(program, PureWindowsPath) and not {"$", "`"} & set(text):
        return f'"{text}"'
    return shlex.quote(text)
