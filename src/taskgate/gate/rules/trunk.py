"""On the trunk the base is less sure: it may hold the task's own work, or predate other people's."""

from dataclasses import replace

from taskgate.errors import Doubt, some
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.verdict import Finding, Kind, load_error_for
from taskgate.project.sides import Side
from taskgate.repo.base import pulled_since
from taskgate.runners.model import Request, Status


def doubt_own_work(findings: list[Finding], context: RuleContext) -> list[Finding]:
    old = [finding for finding in findings if finding.kind is Kind.PRE_EXISTING]
    if not (old and context.base.may_hold_work):
        return findings
    comparison = context.comparison
    unreached = comparison.suite.head.coverage(comparison.change, comparison.seen.head).unreached()
    if red := some(finding.test.id for finding in old if finding.key not in unreached):
        cause = f"{red} is red on both sides, and the base may already hold this task's work, as it was never started"
        context.doubt(Doubt(cause, "Pass --base with the commit before that work."))
    return findings


def excuse_pulled(findings: list[Finding], context: RuleContext) -> list[Finding]:
    """A new failure is other people's if their commits show it, and our own earlier commits do not."""
    project, comparison, known = context.project, context.comparison, context.base.pulled
    base, head = comparison.change.base, comparison.change.head
    blamed = {finding.key: finding for finding in findings if finding.is_new_failure}
    if not (context.base.may_predate_pulls and blamed and base.commit and head.commit) or base.commit == head.commit:
        return findings

    def shown_at(commit: str) -> set[str]:
        side = Side(head.session, "pulled", project.tree(commit), commit, base.config)
        head.session.progress.stage(f"looking for the same failures at {commit[:10]}")
        files = tuple(key for key, finding in blamed.items() if key == finding.test.file)
        tests = {key: finding.test for key, finding in blamed.items() if key not in files}
        run = comparison.suite.base.run(
            side, Request(files, tests=tests, explicit=comparison.suite.explicit, is_rerun=True)
        )
        shown = set()
        for key, finding in blamed.items() if not (run.wrong_checkout or run.timed_out) else ():
            status = run.results[key].status if key in run.results else None
            if finding.kind is Kind.REMOVED:
                is_shown = status in (None, Status.SKIPPED) and not run.doubt
            else:
                is_shown = status is Status.FAILED or load_error_for(finding.test.file, run.load_errors) is not None
            if is_shown or (run.doubt and finding.kind is Kind.MISSING):
                shown.add(key)
        return shown

    theirs, commits = set(), []
    for stretch in pulled_since(project.repo, base.commit, head.commit, known):
        shown = shown_at(stretch.tip)
        for own in stretch.built_on if shown else ():
            shown -= shown_at(own)
        theirs |= shown
        commits += [commit[:10] for commit in stretch.commits if shown]
    if not theirs:
        return findings
    named = some(commits, 10)
    findings = [replace(f, excuse=f"came with {named}") if f.key in theirs else f for f in findings]
    cause = f"{some(blamed[key].test.id for key in sorted(theirs))} already failed in other people's commits: {named}"
    context.doubt(Doubt(cause, "Have those fixed, or pass --base with the last of them."))
    return findings
