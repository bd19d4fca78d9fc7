"""What the checks found, as lines of text with their colours."""

from collections.abc import Iterator

from taskgate.checks.result import Checked, CheckStatus
from taskgate.report.text import one_line
from taskgate.workflow.review import Review

_SHOWN = 20


def check_lines(review: Review) -> Iterator[tuple[str, str | None]]:
    for checked in review.checks:
        status, findings, fix, detail = checked.report
        has_said_so = review.verdict.doubt is not None and list(findings) == [review.verdict.doubt.cause]
        if checked.level != "block" and has_said_so:
            continue
        if status is not CheckStatus.PASSED or findings:
            yield _heading(checked, review.policy.objects_to(checked))
            yield from ((f"  {one_line(finding)}", None) for finding in findings[:_SHOWN])
            if len(findings) > _SHOWN:
                yield f"  and {len(findings) - _SHOWN:,} more", None
            yield from ((f"  | {line[:240]}", None) for line in detail.splitlines())
            if fix:
                yield f"  Next: {fix}", None


def _heading(checked: Checked, objects: bool) -> tuple[str, str]:
    heading = f"{checked.name}: {checked.report.status}"
    if checked.report.status is CheckStatus.PASSED:
        return heading, "green"
    if objects:
        return f"{heading}, and this check blocks", "red"
    if checked.level == "block":
        return f"{heading}. WARNING: this check blocks, but could not be enforced", "red"
    return f"{heading} (a warning)", "yellow"
