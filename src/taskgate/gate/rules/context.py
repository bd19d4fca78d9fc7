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
from taskgate.repo.queries import trailers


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
        entries = [entry for task in tasks for entry in task.settings.retires_tests]
        if task or not (change.base.commit and change.head.commit):
            return entries
        lines = trailers(self.project.repo, "Retires-Tests", change.base.commit, change.head.commit)
        return entries + [entry for line in lines for entry in (line, *line.split(", "))]


Rule = Callable[[list[Finding], RuleContext], list[Finding]]
