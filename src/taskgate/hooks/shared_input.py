"""All lines of a pre-push script share one standard input. Whichever reads it first leaves the rest no refs.

`git lfs pre-push` then uploads nothing, and the push succeeds without its large files.
"""

import re
from pathlib import Path
from typing import NamedTuple

# The file is opened twice, so each opening has its own position: one for taskgate, one for the lines below.
LINES = """\
taskgate_refs=$(mktemp); cat >"$taskgate_refs"; exec <"$taskgate_refs" 3<"$taskgate_refs"; rm "$taskgate_refs"
taskgate hook pre-push "$@" <&3 || exit"""


class Starved(NamedTuple):
    """A script in which taskgate's line takes the refs from the lines below it."""

    script: str
    loses_uploads: bool

    @property
    def problem(self) -> str:
        who = "`git lfs pre-push` uploads nothing" if self.loses_uploads else "a line below it gets none"
        return f"taskgate's line in {self.script} uses up the pushed refs, so {who}"

    @property
    def fix(self) -> str:
        repair = "\nThen run `git lfs push --all REMOTE`, to send what earlier pushes left out."
        return f"Delete that line, and put these above all other commands:\n{LINES}{repair * self.loses_uploads}"


def starved_by(script: Path, root: Path) -> Starved | None:
    text = script.read_text("utf-8-sig", errors="replace") if script.is_file() else ""
    ours = _shared_reader(text, r"taskgate hook pre-push")
    if not ours or ours[0].lstrip().startswith("exec "):  # nothing runs after an exec
        return None
    name = script.as_posix().removeprefix(root.as_posix() + "/")
    return Starved(name, bool(_shared_reader(text[ours.end() :], r"git[ -]lfs pre-push")))


def _shared_reader(text: str, command: str) -> re.Match[str] | None:
    """A line with this command, that no pipe or redirection feeds."""
    return re.search(rf"(?m)^(?:[^#|<\n]|\|\|)*{command}[^<#\n]*(#.*)?$", text)
