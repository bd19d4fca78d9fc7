"""A review as JUnit XML, for GitLab and Jenkins. Only what is held against the change is red."""

from collections.abc import Callable, Iterator

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from taskgate.checks.result import CheckStatus
from taskgate.gate.verdict import Finding, Kind
from taskgate.report.text import plain
from taskgate.runners.model import Status
from taskgate.workflow.review import Review

Mark = Error | Failure | Skipped


def junit_xml(review: Review, summary: str, mask: Callable[[str], str]) -> bytes:
    report = JUnitXml("taskgate")
    for name, cases in (("gate", _gate(review, summary)), ("tests", _tests(review, mask))):
        suite = TestSuite(name)
        suite.add_testcases(list(cases))
        report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    return bytes(report.tostring())  # type: ignore[no-untyped-call]


def _gate(review: Review, summary: str) -> Iterator[TestCase]:
    verdict = review.verdict
    is_red = verdict.doubt and review.policy.refuses(verdict)
    mark = _mark(Error if is_red else Skipped, summary, verdict.doubt.detail) if verdict.doubt else None
    yield _case("taskgate", "verdict", _mark(Failure, summary) if review.result.new_failures else mark, summary)
    for checked in review.checks:
        status, findings, fix, detail = checked.report
        kind = Failure if review.policy.objects_to(checked) else Skipped
        text = "\n".join(filter(None, [*findings, detail, fix]))
        mark = None if status is CheckStatus.PASSED else _mark(kind, f"{status} (level: {checked.level})", text)
        yield _case("taskgate", checked.name, mark)


def _tests(review: Review, mask: Callable[[str], str]) -> Iterator[TestCase]:
    findings = review.result.findings
    yield from (_case(finding.test.file, finding.test.id, _mark_of(finding), finding.kind) for finding in findings)
    named = {finding.key for finding in findings}
    for suite in review.result.suites:
        for key, test in suite.results.items():
            if test.status is Status.PASSED and key not in named:
                yield _case(test.file, mask(test.id), None)


def _mark_of(finding: Finding) -> Mark | None:
    if finding.is_new_failure:
        return _mark(Failure, finding.kind, finding.test.message)
    if finding.kind in (Kind.FIXED, Kind.FLAKY):
        return None
    return _mark(Skipped, f"{finding.kind}: {finding.excuse or 'not held against this change'}", finding.test.message)


def _mark(kind: type[Mark], message: str, text: str = "") -> Mark:
    mark = kind(_for_xml(message))
    mark.text = _for_xml(text)
    return mark


def _case(group: str, name: str, mark: Mark | None, said: str = "") -> TestCase:
    case = TestCase(_for_xml(name), _for_xml(group or "tests"))
    if mark is not None:
        case.result = [mark]
    elif said:
        case.system_out = _for_xml(said)
    return case


def _for_xml(text: str) -> str:
    return plain(text).replace("\ufffe", "").replace("\uffff", "")
