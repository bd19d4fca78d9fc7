"""What a check says, as plain data."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, get_args

from taskgate.config.options import CheckOptions, Level


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNVERIFIED = "unverified"


class Report(NamedTuple):
    """The findings get committed: one line each, with no test output."""

    status: CheckStatus
    findings: Sequence[str] = ()
    fix: str = ""
    detail: str = ""  # a command's output: shown, and never committed

    @classmethod
    def of(cls, faults: Sequence[str], fix: str = "") -> Report:
        return cls(CheckStatus.FAILED, faults, fix) if faults else cls(CheckStatus.PASSED)


class Checked(NamedTuple):
    name: str
    level: Level
    report: Report


def strictest_checks(sides: Sequence[CheckOptions]) -> CheckOptions:
    """The head's come first. Where a command differs, a later side's counts."""

    def level(check: str) -> Level:
        having = [side for side in sides if check in side.commands] or sides
        return max((side.level(check) for side in having), key=get_args(Level).index)

    def limit(name: str) -> int | None:
        return min((value for side in sides if (value := getattr(side, name)) is not None), default=None)

    return CheckOptions(
        level("reproduction"),
        level("deliverables"),
        level("breadth"),
        level("behaviour"),
        limit("max_changed_files"),
        limit("max_changed_lines"),
        {name: level(name) for side in sides for name in side.plugins},
        {name: command for side in sides for name, command in side.commands.items()},
    )
