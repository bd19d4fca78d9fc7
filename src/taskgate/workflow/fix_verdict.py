"""Whether a repair made anything worse. The gate says, with the unrepaired tree as its base."""

from dataclasses import dataclass, field

from taskgate.gate.result import GateRequest
from taskgate.gate.verdict import Finding, Kind, Outcome
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.repo.base import Base
from taskgate.runners.model import Status
from taskgate.workflow.review import Review, run_review


@dataclass
class Judgement:
    objection: str | None = None
    against: list[Finding] = field(default_factory=list)  # the tests behind the objection
    still_failing: list[Finding] = field(default_factory=list)  # these did not pass before either
    is_tested: bool = False  # a test reaches the repaired code


def judge(
    project: Project, before: str, after: str, must_match: list[tuple[str, str]], progress: Progress
) -> Judgement:
    """The arguments are trees. Between those of a pair in `must_match`, no result may differ at all."""
    reviews: dict[tuple[str, str], Review] = {}

    def ask(base: str, head: str) -> Review:
        if (base, head) not in reviews:
            # With no task, neither its scope override nor its retires_tests applies.
            start = Base(project.repo.require_settled(), "before the repair", base)
            request = GateRequest(base=start, head=head, with_checks=False)
            reviews[base, head] = run_review(project, request, progress)
        return reviews[base, head]

    overall = ask(before, after)
    if worse := [finding for finding in overall.result.findings if _is_worse(finding)]:
        return Judgement("what passed before the repair does not pass after it", worse)
    for one, other in must_match:
        # The gate looks for what was lost. Asked both ways, it also finds what was gained.
        for review in (ask(one, other), ask(other, one)):
            if differing := [f for f in review.result.findings if _is_worse(f) or f.kind is Kind.ADDED]:
                return Judgement("moving code must leave every test result the same, and did not", differing)
    if doubts := [doubt for review in reviews.values() for doubt in review.result.doubts]:
        return Judgement(f"the repair could not be checked: {doubts[0].cause}. {doubts[0].fix}".rstrip(". "))
    failing = [finding for finding in overall.result.findings if finding.kind in (Kind.ADDED, Kind.PRE_EXISTING)]
    return Judgement(still_failing=failing, is_tested=overall.verdict.outcome is not Outcome.NO_COVERAGE)


def _is_worse(finding: Finding) -> bool:
    if finding.kind is Kind.REMOVED:  # a change may have a good reason to remove a test; a repair has none
        return finding.test.status is Status.PASSED
    newly_unloadable = finding.kind is Kind.ADDED and finding.key == finding.test.file
    return finding.kind in (Kind.BROKEN, Kind.MISSING) or newly_unloadable
