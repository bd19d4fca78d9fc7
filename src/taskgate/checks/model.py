"""What every check offers the gate, and what it is given."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from taskgate.boards.model import Task
from taskgate.checks.result import Report
from taskgate.config.options import CheckOptions, TaskSettings
from taskgate.gate.result import GateResult
from taskgate.project.project import Project
from taskgate.project.sides import Change, Shard, Side


class Work(NamedTuple):
    """Read-only: a check cannot change the gate's result."""

    project: Project
    task: Task | None
    terms: list[TaskSettings]  # the task's settings at the head, and at the base where they differ. All must be met.
    options: CheckOptions  # the stricter of the two sides'
    head: Side
    change: Callable[[], Change]  # raises CannotTell if there is no base
    result: GateResult
    shard: Shard | None

    @property
    def is_shard(self) -> bool:
        """Whether the result covers only a part of the scope."""
        return self.shard is not None


class Check(Protocol):
    def __call__(self, work: Work) -> Report | None:
        """None if there is nothing to check. It may raise CannotTell, and writes nothing in the working tree."""
