"""What a caller asks of the gate, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from taskgate.boards.model import Task
from taskgate.checks.result import Checked
from taskgate.errors import Doubt
from taskgate.gate.policy import Decision, Policy
from taskgate.gate.verdict import Finding, Kind, Verdict
from taskgate.repo.base import Base
from taskgate.repo.trees import Tree
from taskgate.runners.model import Targets


@dataclass(frozen=True)
class Question:
    task: Task | None = None
    base: Base | Doubt | None = None  # None: choose one. A Doubt: the caller found none
    head: str | None = None  # a commit or tree to judge in a checkout. None: the working tree
    block: bool = False  # refuse on new failures, whatever the configuration
    block_inconclusive: bool = False  # and where the tests could not be run or compared
    force: bool = False
    no_run: bool = False
    full: bool = False  # every test, whatever the overrides, and nothing reused
    fail_fast: bool = False
    jobs: int | None = None
    shard: tuple[int, int] | None = None  # judge only this part of the scope
    with_checks: bool = True  # they judge finished work, so a single step goes without
    excuse: Callable[[Finding], str | None] = lambda finding: None  # the caller's reasons to let a failure pass


@dataclass
class Facts:
    """Filled in as the gate goes. What it did not get to stays empty."""

    head_commit: str
    head: Tree
    is_dirty: bool
    base: Base | None = None
    changed: list[str] = field(default_factory=list)
    scope_source: str | None = None
    targets: Targets = ()
    shard_groups: list[str] = field(default_factory=list)
    composite_folders: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # affected tests that an override did not run
    tests_run: int = 0
    tests_reused: int = 0
    stopped_early: bool = False
    findings: list[Finding] = field(default_factory=list)
    uncovered: list[str] = field(default_factory=list)
    uncovered_lines: dict[str, list[int]] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)  # all of them; the verdict has the one that decided
    differences: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    checks: list[Checked] = field(default_factory=list)

    @property
    def new_failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_new_failure]

    def of_kind(self, kind: Kind) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind is kind]


@dataclass(frozen=True)
class Answer:
    question: Question
    facts: Facts
    verdict: Verdict
    policy: Policy
    decision: Decision
    seconds: float
