"""Rules that follow from what the caller asked for."""

from dataclasses import replace

from taskgate.errors import Doubt
from taskgate.events.secrets import MASK
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.shards import is_file
from taskgate.gate.verdict import Finding, Kind
from taskgate.inject.taskgate_probe.shards import in_shard
from taskgate.runners.model import restricted


def drop_other_shards(findings: list[Finding], context: RuleContext) -> list[Finding]:
    """A folder that stops loading fails in every shard. The shards that hold its tests name them."""
    change = context.comparison.change
    shard = change.head.session.shard

    def is_others(finding: Finding) -> bool:
        folder = finding.test.file
        if finding.kind is not Kind.ADDED or finding.key != folder or is_file(folder, change):
            return False
        if not context.comparison.ran.isdisjoint(restricted(context.comparison.seen.head, (folder,))):
            return False  # it loaded, so it is this shard's own run that broke down
        return change.base.has(folder) or not in_shard(folder, shard)

    return [finding for finding in findings if not (shard and is_others(finding))]


def apply_excuses(findings: list[Finding], context: RuleContext) -> list[Finding]:
    """The caller knows tests by their stored ids, which are masked."""
    return [replace(f, excuse=context.request.excuse(_masked(f, context))) if f.is_new_failure else f for f in findings]


def doubt_first_push(findings: list[Finding], context: RuleContext) -> list[Finding]:
    if not (context.request.is_first_push and any(finding.is_new_failure for finding in findings)):
        return findings
    context.doubt(Doubt("this is the first push, so nothing says whether the failing tests ever passed", "Fix them."))
    return [replace(f, kind=Kind.UNVERIFIED) if f.is_new_failure else f for f in findings]


def add_rerun_and_mask(findings: list[Finding], context: RuleContext) -> list[Finding]:
    """Comes last, since a runner would not know a masked id."""

    def rerun(finding: Finding) -> str:
        test = finding.test._replace(id=finding.test.file) if MASK in finding.test.id else finding.test
        return context.project.secrets.mask(context.comparison.suite.head.rerun_command(test))

    masked = (_masked(finding, context) for finding in findings)
    return [replace(finding, rerun=rerun(finding)) for finding in masked]


def _masked(finding: Finding, context: RuleContext) -> Finding:
    test, mask = finding.test, context.project.secrets.mask
    file = test.file if test.id.startswith(test.file) else ""
    test = test._replace(id=file + mask(test.id.removeprefix(file)), message=mask(test.message))
    return replace(finding, test=test, excuse=finding.excuse and mask(finding.excuse), diff=mask(finding.diff))
