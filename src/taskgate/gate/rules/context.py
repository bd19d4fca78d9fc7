"""What a verdict rule is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from taskgate.errors import Doubt
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.result import GateRequest
from taskgate.gate.verdict import Finding, Outcome
from taskgate.project.project import Project
from taskgate.repo.base import Base


@dataclass
class RuleContext:
    project: Project
    request: GateRequest
    base: Base
    comparison: SuiteComparison

    def doubt(self, doubt: Doubt) -> None:
        """The outcome is then `unverified_baseline` at best."""
        self.comparison.doubts.append((Outcome.UNVERIFIED_BASELINE, doubt))

    @cached_property
    def retires(self) -> list[str]:
        """The entries of `retires_tests` that apply."""
        task, change = self.request.task, self.comparison.change
        tasks = [task] if task else self.project.tasks_touched(change.base.tree, change.head.tree)
        return [entry for task in tasks for entry in task.settings.retires_tests]


Rule = Callable[[list[Finding], RuleContext], list[Finding]]
