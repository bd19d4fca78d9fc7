"""What a caller asks of the gate, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from taskgate.boards.model import Task
from taskgate.errors import Doubt
from taskgate.gate.verdict import BEHAVIOUR_CHANGES, Finding, Kind, Verdict
from taskgate.project.sides import Change, Shard
from taskgate.repo.base import Base
from taskgate.repo.trees import Tree
from taskgate.runners.model import Result, Runner, Targets


@dataclass(frozen=True)
class GateRequest:
    task: Task | None = None
    base: Base | Doubt | None = None  # None: choose one. A Doubt: the caller found none
    head: str | None = None  # a commit or tree to judge in a checkout. None: the working tree
    block: bool = False  # refuse on new failures, whatever the configuration
    block_inconclusive: bool = False  # and where the tests could not be run or compared
    force: bool = False
    no_run: bool = False
    full: bool = False  # every test, whatever the overrides, and nothing reused
    quick: bool = False  # select tests, however small the saving
    fail_fast: bool = False
    jobs: int | None = None
    shard: Shard | None = None  # judge only this part of the scope
    with_checks: bool = True  # they judge finished work, so a single step goes without
    may_be_empty: bool = False  # a change of nothing needs no test, as in a step that wrote no code
    is_first_push: bool = False  # the base is an empty tree, so it cannot say whether a failure is old
    excuse: Callable[[Finding], str | None] = lambda finding: None  # the caller's reasons to let a failure pass


class ScopeSummary(NamedTuple):
    source: str | None = None
    targets: Targets = ()
    shard_groups: tuple[str, ...] = ()
    composite_folders: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # affected tests that an override did not run
    tests_run: int = 0
    tests_reused: int = 0
    stopped_early: bool = False
    is_whole: bool = False  # every suite that the change concerns was run whole, now or earlier on this tree


class SuiteResult(NamedTuple):
    runner: Runner
    results: Mapping[str, Result]  # at head
    explicit: bool  # a person named its targets


@dataclass(frozen=True)
class GateResult:
    """What the gate did not get to stays empty."""

    verdict: Verdict
    head_commit: str
    head: Tree
    is_dirty: bool
    base: Base | None = None
    change: Change | None = None  # less what the tests themselves wrote
    scope: ScopeSummary = ScopeSummary()
    suites: tuple[SuiteResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    uncovered: tuple[str, ...] = ()
    uncovered_lines: Mapping[str, list[int]] = field(default_factory=dict)
    unmeasured: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # all of them; the verdict has the one that decided
    differences: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def changed(self) -> list[str]:
        return self.change.paths if self.change else []

    @property
    def new_failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_new_failure]

    @property
    def behaviour_changes(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind in BEHAVIOUR_CHANGES]

    def of_kind(self, kind: Kind) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind is kind]
