"""Reports for a pull request or a CI step summary. What users and tests have said stays text."""

import re
from collections.abc import Iterable, Iterator

from taskgate.errors import count
from taskgate.report.task_report import TaskReport, TimelineRow
from taskgate.report.task_status import Card, Lane, tone_of
from taskgate.report.text import one_line, plain

_ACTIVE = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)(?!\d\d\b)|(?<=[Ww]{3})\.")
_MENTION = re.compile(r"(?<!\w)@|#(?=\d)")
_SIGNS = {"good": "\u2705", "bad": "\u274c", "doubt": "\u26a0\ufe0f"}
_LISTED = 50


def task_report(task_report: TaskReport) -> str:
    return "\n\n".join(filter(None, _blocks(task_report))) + "\n"


def board_report(lanes: list[Lane]) -> str:
    blocks = []
    for lane in lanes:
        header = ("Task", "Title", "Last verdict", *(["Branch"] if any(card.branch for card in lane.cards) else []))
        rows = [(text(c.task.id), text(c.task.title), _verdict(c), text(c.branch or "")) for c in lane.cards]
        blocks += [f"### {text(lane.label)} ({lane.total:,})", _table(header, (row[: len(header)] for row in rows))]
        blocks += [f"And {lane.total - len(rows):,} more."] if lane.total > len(rows) else []
    return "\n\n".join(["## Board", *(blocks or ["No tasks yet."])]) + "\n"


def faults(title: str, found: list[tuple[str, str]]) -> str:
    lines = [f"- {_SIGNS['bad']} {_code(kind)} {text(message)}" for kind, message in found]
    return f"## {title}\n\n" + "\n".join(lines) + "\n"


def text(value: str) -> str:
    """A word joiner keeps `@name` and `#12` from notifying anyone: a backslash does not."""
    return _ACTIVE.sub(r"\\\g<0>", _MENTION.sub("\\g<0>\u2060", one_line(value)))


def _ticks(value: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", value)), default=0))


def _code(value: str) -> str:
    ticks, gap = _ticks(value, 1), " " if "`" in value else ""
    return f"{ticks}{gap}{one_line(value) or ' '}{gap}{ticks}"


def _verdict(card: Card) -> str:
    verdict = [f"{_SIGNS[card.tone]} {_code(card.verdict.replace('|', ''))}"] if card.verdict else []
    return " ".join([*verdict, ", ".join(f"**{mark}**" for mark in card.marks)]).strip()


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))


def _bullets(entries: list[str], indent: str = "") -> str:
    more = [f"and {len(entries) - _LISTED:,} more"] if len(entries) > _LISTED else []
    return "\n".join(f"{indent}- {line}" for line in [*map(_code, entries[:_LISTED]), *more])


def _fenced(value: str, language: str = "text") -> str:
    fence = _ticks(value, 3)
    return f"{fence}{language}\n{plain(value)}\n{fence}" if value else ""


def _blocks(task_report: TaskReport) -> Iterator[str]:
    card = task_report.card
    yield f"## {text(card.task.id)}" + (f": {text(card.task.title)}" if card.task.title else "")
    yield " \u00b7 ".join(filter(None, [_verdict(card), text(task_report.summary)]))
    if task_report.notices:
        yield f"> {text(' '.join(task_report.notices))}"
    if task_report.behaviour:
        yield "### Changed behaviour"
    for change in task_report.behaviour:
        yield f"{_code(change.test)} ({text(change.kind)}). {text(change.meaning)}"
        yield from (_fenced(change.diff, "diff"), _fenced(change.error))
    yield from _failures(task_report)
    for title, entries in task_report.bypassed:
        yield from (f"### {title}", _bullets(entries))
    if task_report.overrides:
        yield from ("### Overrides", *map(_override, task_report.overrides))
    if task_report.approvals:
        yield "### Approvals"
    for approval in task_report.approvals:
        reason = f": {text(approval.reason)}" if approval.reason else ""
        line = f"- By {text(approval.actor)} on {text(approval.at)}{reason}"
        yield f"{line}\n{_bullets(approval.bypasses, '  ')}".rstrip()
    if task_report.checks:
        yield "### Checks"
    for check in task_report.checks:
        line = f"- {_SIGNS[tone_of(check.status)]} {text(check.name)}: {text(check.status)}"
        yield from (f"{line}\n{_bullets(check.findings, '  ')}".rstrip(), _fenced(check.output))
    if task_report.unrun:
        yield from ("### Changed lines that no test ran", _bullets(task_report.unrun))
    for title, entries in task_report.lists:
        yield from (f"### {title}", _bullets(entries))
    yield from ("### Run", "\n".join(f"- **{name}:** {text(value)}" for name, value in task_report.facts))
    if task_report.timeline:
        yield from _timeline(task_report)
    if task_report.damaged:
        yield from ("### Lines of the log that are not events", _bullets(task_report.damaged))


def _failures(task_report: TaskReport) -> Iterator[str]:
    if task_report.failures:
        yield "### New failures"
    for failure in task_report.failures:
        yield f"{_code(failure.test)} ({text(failure.kind)})"
        yield from (_fenced(failure.diff, "diff"), _fenced(failure.error))
    if task_report.more_failures:
        yield f"And {task_report.more_failures:,} more."
    if task_report.errors_missing:
        yield "Their errors are not in this machine's cache. `taskgate check` on that code brings them back."


def _override(step: TimelineRow) -> str:
    past = f", past {_code(step.outcome)}" if step.outcome else ""
    line = f"- Forced by {text(step.actor)} on {text(step.at)} ({text(step.what)}{past}): "
    return f"{line}{text(step.reason or 'no reason given')}\n{_bullets(step.failures, '  ')}".rstrip()


def _timeline(task_report: TaskReport) -> Iterator[str]:
    yield "### Timeline"
    if task_report.earlier:
        yield f"After {count(task_report.earlier, 'earlier event')}:"
    rows = [
        (step.at, step.actor, step.what + (" (forced)" if step.forced else ""), step.outcome, step.reason)
        for step in task_report.timeline
    ]
    yield _table(("When", "Who", "What", "Verdict", "Reason"), (tuple(map(text, row)) for row in rows))
