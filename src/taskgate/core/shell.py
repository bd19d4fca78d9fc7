"""Command lines for a shell, in which users' text stays text."""

import shlex
import sys
from collections.abc import Sequence
lazy from subprocess import list2cmdline


def in_folder(folder: str, line: str) -> str:
    """A shell line for the repository root, that runs `line` in `folder`."""
    return f"cd {shell_words([folder])} && {line}" if folder else line


def shell_words(words: Sequence[str]) -> str:
    """Arguments as one line that this platform's shell splits back into the same arguments."""
    if sys.platform == "win32":
        return "".join(f"^{char}" if char in '()%!^"<>&|' else char for char in list2cmdline(words))
    return shlex.join(words)
