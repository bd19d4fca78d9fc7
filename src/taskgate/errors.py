"""The two kinds of error: TaskgateError stops the command, and a Doubt becomes part of the verdict."""

from collections.abc import Iterable
from typing import NamedTuple
lazy import tempfile
lazy import traceback
lazy from difflib import get_close_matches

REFUSED, USAGE, BUG, INTERRUPTED = 1, 2, 3, 130  # exit codes


class TaskgateError(Exception):
    """A usage, configuration or board error: one message, exit 2, nothing changed."""


class Doubt(NamedTuple):
    """What the gate could not determine. `cause` and `fix` may be committed; `detail` is only for the terminal."""

    cause: str
    fix: str = ""
    detail: str = ""


class CannotTell(Exception):
    """Carries a Doubt up to the gate, which turns it into an outcome."""

    def __init__(self, cause: str, fix: str = "", detail: str = "") -> None:
        super().__init__(f"{cause}. {fix}" if fix else cause)
        self.doubt = Doubt(cause, fix, detail)


def log_traceback() -> str:
    with tempfile.NamedTemporaryFile("w", prefix="taskgate-bug-", suffix=".log", delete=False) as log:
        traceback.print_exc(file=log)
    return log.name


def nearest(word: str, choices: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in choices}
    return by_folded[get_close_matches(word.casefold(), by_folded, n=1, cutoff=0)[0]]


def some(names: Iterable[str], limit: int = 3) -> str:
    """`a, b, c and 4 more`."""
    listed = list(names)
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit} more" if len(listed) > limit else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
