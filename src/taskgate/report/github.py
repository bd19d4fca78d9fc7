"""GitHub Actions: the step's summary, and annotations, which need no token and so work for forks."""

import os
from collections.abc import Iterator
from itertools import islice

from taskgate.checks.result import CheckStatus
from taskgate.gate.rules.lines import line_ranges
from taskgate.gate.verdict import Finding
from taskgate.report.task_report import TaskReport
from taskgate.report.text import plain, warn
from taskgate.workflow.review import Review

_SHOWN = 10  # of each level, by GitHub
_MESSAGE_LENGTH = 4000
_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of more than 1 MiB


def write_summary(markdown: str) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(markdown.encode()[:_SUMMARY_BYTES].decode(errors="ignore") + "\n")
    except OSError as error:  # the verdict and the exit code still stand
        warn(f"the step summary could not be written: {error}")


def annotations(review: Review, report: TaskReport) -> list[str]:
    return [
        *islice(_errors(review), _SHOWN),
        *islice(_warnings(review, report), _SHOWN),
        *islice(_notices(review), _SHOWN),
    ]


def annotation(level: str, title: str, message: str, **place: object) -> str:
    values = {**place, "title": title}
    properties = [f"{name}={_escaped(str(value), ':,')}" for name, value in values.items() if value]
    return f"::{level} {','.join(properties)}::{_escaped(message.strip()[:_MESSAGE_LENGTH])}"


def _escaped(text: str, also: str = "") -> str:
    return plain(text).translate({ord(char): f"%{ord(char):02X}" for char in f"%\r\n{also}"})


def _errors(review: Review) -> Iterator[str]:
    if (doubt := review.verdict.doubt) and review.policy.refuses(review.verdict):
        yield annotation("error", "Not verified", f"{doubt.cause}. {doubt.fix}")
    yield from _checks(review, "error")
    for finding in review.result.new_failures:
        yield annotation(
            "error", f"{finding.kind}: {finding.test.id}", finding.test.message, file=_file(review, finding)
        )


def _warnings(review: Review, report: TaskReport) -> Iterator[str]:
    verdict = review.verdict
    if verdict.doubt and not (verdict.nothing_to_test or review.policy.refuses(verdict)):
        yield annotation("warning", "Not verified", f"{verdict.doubt.cause}. {verdict.doubt.fix}")
    for title, entries in report.bypassed:
        yield annotation("warning", title, "\n".join(entries))
    yield from _checks(review, "warning")
    files = {finding.test.id: _file(review, finding) for finding in review.result.findings}
    for change in report.behaviour:
        message = f"{change.meaning}\n{change.error}"
        yield annotation("warning", f"Behaviour changed: {change.test}", message, file=files.get(change.test))


def _notices(review: Review) -> Iterator[str]:
    """A level of their own, so that they crowd out nothing."""
    lines = review.result.uncovered_lines
    for path, numbers in lines.items():
        for first, _, last in (span.partition("-") for span in line_ranges(numbers).split(",")):
            yield annotation(
                "notice", "Untested", "No test ran these changed lines.", file=path, line=first, endLine=last
            )
    for path in (path for path in review.result.uncovered if path not in lines):
        yield annotation("notice", "Untested", "No test reaches this change.", file=path)


def _checks(review: Review, level: str) -> Iterator[str]:
    for checked in review.checks:
        report, is_error = checked.report, review.policy.objects_to(checked)
        if report.status is not CheckStatus.PASSED and is_error == (level == "error"):
            yield annotation(level, f"{checked.name}: {report.status}", "\n".join([*report.findings, report.detail]))


def _file(review: Review, finding: Finding) -> str | None:
    """A runner may name a package, or nothing."""
    change, path = review.result.change, finding.test.file
    return path if change and (path in change.head.files or path in change.base.files) else None
