"""The input and output of a repair. Paths are relative to the repository, with forward slashes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, order=True)
class CompileError:
    path: str
    line: int  # 0 when the compiler names none
    column: int  # in bytes, from 1; 0 when the compiler names none
    message: str

    def __str__(self) -> str:
        return f"{place(self.path, self.line, self.column)}: {self.message}"


@dataclass(frozen=True, order=True)
class TextEdit:
    """Replace the bytes from `start` up to `end`."""

    path: str
    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Proposal:
    path: str
    line: int
    summary: str
    edits: tuple[TextEdit, ...]


@dataclass(frozen=True)
class Refusal:
    path: str
    line: int
    reason: str


class CannotRepair(Exception):
    """No single repair is known to be right. The message says why, and becomes a Refusal."""


class Compiled(Protocol):
    @property
    def errors(self) -> tuple[CompileError, ...]: ...


@dataclass(frozen=True)
class Repair[C: Compiled]:
    name: str
    find: Callable[[C], Iterable[Proposal | Refusal]]
    moves_code: bool = False  # a pure move must change no test result, not even from red to green


def place(path: str, line: int = 0, column: int = 0) -> str:
    return ":".join(str(part) for part in (path, line, column) if part)


def apply_edits(content: bytes, edits: Iterable[TextEdit]) -> bytes:
    for edit in sorted(edits, reverse=True):
        content = content[: edit.start] + edit.text + content[edit.end :]
    return content
