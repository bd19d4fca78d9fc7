"""Affected tests that go unjudged because of a setting which the change itself brings in."""

from taskgate.boards.model import Task
from taskgate.errors import Doubt, some
from taskgate.gate.base_context import BaseContext
from taskgate.gate.verdict import Finding, Kind
from taskgate.project.sides import Change
from taskgate.runners.model import Result, within
from taskgate.scope.plan import affected_by, derive, left_out


def by_new_override(change: Change, task: Task | None, context: BaseContext, unrun: tuple[str, ...]) -> Doubt | None:
    if task and task.settings.pre_review_test_scope:
        setting, is_new = "scope", task.settings.pre_review_test_scope != context.base_settings.pre_review_test_scope
    else:
        commands = {side.config.review.pre_review_test_command for side in (change.base, change.head)}
        setting, is_new = "command", len(commands) > 1
    cause = f"the pre_review_test_{setting} that this change sets leaves out {some(unrun)}"
    return Doubt(cause, "Widen it, or drop it.") if is_new and unrun else None


def by_new_base(hidden: Change, ran: list[Result], findings: list[Finding]) -> tuple[list[str], Doubt | None]:
    """`hidden` is the part of the change that a new `base_branch` takes out of sight."""
    affected = affected_by(derive(hidden)) if hidden.relevant else ()
    old = (finding.test for finding in findings if finding.kind is Kind.PRE_EXISTING)
    gaps = left_out(affected, ran) + [test.id for test in old if within(test.id, test.file, affected)]
    cause = f"the base_branch that this change sets hides {some(hidden.relevant)} from {some(gaps)}"
    return gaps, Doubt(cause, "Pass --base, or land the task file with its base_branch first.") if gaps else None
