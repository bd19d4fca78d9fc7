"""`taskgate fix`: repair a copy, have the gate judge it, and only then write."""

from dataclasses import dataclass, field
from enum import StrEnum

from taskgate.boards.model import Task
from taskgate.errors import some
from taskgate.gate.pipeline import open_gate
from taskgate.gate.result import GateRequest
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.repair.attempt import Attempt
from taskgate.repair.chain import ChainResult
from taskgate.repair.deliver import deliver
from taskgate.repair.workspace import Contents, differing
from taskgate.repo.base import Base
from taskgate.repo.trees import patch
from taskgate.workflow.fix_verdict import Judgement, judge


class FixOutcome(StrEnum):
    REPAIRED = "repaired"
    NOTHING_TO_REPAIR = "nothing_to_repair"
    NOT_REPAIRED = "not_repaired"


@dataclass
class Fix:
    outcome: FixOutcome
    reason: str | None  # why it is not repaired
    chain: ChainResult
    judgement: Judgement = field(default_factory=Judgement)
    files: list[str] = field(default_factory=list)  # written, or in a dry run to be written
    diff: str = ""  # of the scratch copy, kept or not


def run_fix(project: Project, task: Task | None, base: Base | None, dry_run: bool, progress: Progress) -> Fix:
    with open_gate(project, GateRequest(task, base), progress) as gate:
        attempt = Attempt(gate, task)
        chain = attempt.run()
    changed = _in_safe_order(differing(attempt.original, attempt.repaired), chain)
    reason = chain.gave_up or ("the code still does not build" if chain.errors else None)
    if not changed:
        reason = reason or ("no repair could be made" if chain.refused else None)
        return Fix(FixOutcome.NOT_REPAIRED if reason else FixOutcome.NOTHING_TO_REPAIR, reason, chain)

    before, after = attempt.head.tree.whole, attempt.tree_with(attempt.repaired)
    fix = Fix(FixOutcome.NOT_REPAIRED, reason, chain, diff=patch(project.repo, before, after))
    if not fix.reason:
        must_match = [(attempt.tree_with(one), attempt.tree_with(other)) for one, other in chain.must_match]
        fix.judgement = judge(project, before, after, must_match, progress)
        fix.reason = fix.judgement.objection
    if not (fix.reason or dry_run):
        with project.journal.together({project.repo.root / path: content for path, content in changed.items()}):
            edited = deliver(project.repo.root, attempt.original, changed)
        fix.reason = f"{some(edited)} was edited meanwhile" if edited else None
    if not fix.reason:
        fix.outcome, fix.files = FixOutcome.REPAIRED, sorted(changed)
    return fix


def _in_safe_order(changed: Contents, chain: ChainResult) -> Contents:
    """Files that receive code come before those that lose it, so that a kill between two writes loses nothing."""
    return {path: changed[path] for path in (*chain.receivers, *changed) if path in changed}
