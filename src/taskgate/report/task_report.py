"""One task's evidence, arranged for a reviewer. Both report formats show this, and nothing else."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from taskgate.core.store import Store
from taskgate.errors import count
from taskgate.events.log import Event, evidence_of, judged_tree, listed
from taskgate.project.project import Project
from taskgate.report.task_status import Card
from taskgate.workflow.records import ERRORS

TIMELINE_LIMIT = 100
_ERRORS, _ERROR_LINES, _LINE_LENGTH = 20, 30, 240
_SUMMARIES = {"no_new_failures": "Nothing that passed before fails now", "skipped": "No test was run"}
_LISTS = {
    "removed_nodeids": "Removed tests",
    "retired_nodeids": "Retired by the task",
    "excused_nodeids": "Failing, and excused",
    "flaky_nodeids": "Flaky tests",
    "unverified_nodeids": "Not passing, unknown at the base",
    "left_out": "Affected, but left out by a scope override",
    "config_differences": "Settings that this change alters",
    "doubts": "Not checked",
    "pre_existing_nodeids": "Already failing at the base",
    "fixed_nodeids": "Fixed",
}


class Failure(NamedTuple):
    kind: str
    test: str
    error: str


class CheckRow(NamedTuple):
    name: str
    status: str
    findings: list[str]


class TimelineRow(NamedTuple):
    at: str
    actor: str
    what: str
    outcome: str
    forced: bool
    reason: str
    failures: list[str]


@dataclass
class TaskReport:
    card: Card
    lane: str
    timeline: list[TimelineRow]
    earlier: int  # events before those of the timeline
    overrides: list[TimelineRow]
    damaged: list[str]
    summary: str = "The gate has not run for this task."
    facts: list[tuple[str, str]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    more_failures: int = 0
    errors_missing: bool = False
    unrun: list[str] = field(default_factory=list)  # changed files and lines that no test ran
    checks: list[CheckRow] = field(default_factory=list)
    lists: list[tuple[str, list[str]]] = field(default_factory=list)


def task_report(project: Project, store: Store, card: Card) -> TaskReport:
    events, damaged = project.log.read(card.task.id)
    timeline = [_step(project, event) for event in events[-TIMELINE_LIMIT:]]
    overrides = [_step(project, event) for event in events if event.get("force")]
    made = TaskReport(card, project.label(card.task.lane), timeline, len(events) - len(timeline), overrides, damaged)
    if card.event and (evidence := evidence_of(card.event)):
        _add_failures(made, evidence, store)
        made.summary, made.facts = _summary(evidence), _facts(card.event, evidence)
        lines = _table(evidence, "uncovered_lines")
        made.unrun = [f"{path}:{ranges}" for path, ranges in lines.items()]
        made.unrun += [path for path in listed(evidence, "uncovered") if path not in lines]
        checks = {name: _table(evidence["checks"], name) for name in _table(evidence, "checks")}
        made.checks = [CheckRow(name, str(c.get("status")), listed(c, "findings")) for name, c in checks.items()]
        made.lists = [(title, listed(evidence, key)) for key, title in _LISTS.items() if listed(evidence, key)]
    return made


def _add_failures(made: TaskReport, evidence: dict[str, Any], store: Store) -> None:
    tests = listed(evidence, "new_failure_nodeids")
    errors = (store.get(ERRORS.at(judged_tree(evidence))) if tests else None) or {}
    kinds = listed(evidence, "new_failure_kinds")[: len(tests)]
    for position, (test, kind) in enumerate(zip_longest(tests, kinds, fillvalue="failing")):
        made.failures.append(Failure(kind, test, _shortened(errors.get(test, "")) if position < _ERRORS else ""))
    made.more_failures = max(0, _number(evidence, "new_failure_count") - len(tests))
    made.errors_missing = bool(tests) and not errors


def _shortened(error: str) -> str:
    lines = [line[:_LINE_LENGTH] for line in error.strip().splitlines()]
    half = _ERROR_LINES // 2
    return "\n".join(lines if len(lines) <= _ERROR_LINES else [*lines[:half], "...", *lines[-half:]])


def _summary(evidence: dict[str, Any]) -> str:
    if evidence.get("outcome") == "new_failures":
        return count(_number(evidence, "new_failure_count"), "new failure") + "."
    summary = _SUMMARIES.get(str(evidence.get("outcome"))) or f"Not verified: {evidence.get('reason')}"
    return f"{summary}. {evidence.get('fix') or ''}".strip()


def _facts(event: Event, evidence: dict[str, Any]) -> list[tuple[str, str]]:
    base, head = _table(evidence, "base"), _table(evidence, "head")
    tests = f"{_number(evidence, 'tests_run'):,} run, {_number(evidence, 'tests_reused'):,} reused"
    if old := _number(evidence, "pre_existing_failure_count"):
        tests += f", {old:,} already failing"
    return [
        ("Head", str(head.get("commit"))[:10] + (" with uncommitted changes" if head.get("dirty") else "")),
        ("Base", f"{str(base.get('commit'))[:10]} ({base.get('chosen_by')})" if base else "none was found"),
        ("Tests", f"{tests} (scope: {evidence.get('scope_source') or 'none'})"),
        ("Gate", f"{_time(event)} by {event.get('actor')}"),
        ("Policy", "block" if evidence.get("block_enabled") else "warn"),
    ]


def _step(project: Project, event: Event) -> TimelineRow:
    evidence, what = evidence_of(event) or {}, event["kind"]
    if event.get("to_lane") and event["kind"] != "tick":
        start, end = (project.label(str(event.get(key))) for key in ("from_lane", "to_lane"))
        what = f"{start} \u2192 {end}" if what == "move" else f"{what}: {start} \u2192 {end}"
    if item := _table(event, "item"):
        what = f"{what}: item {item.get('number')}, {item.get('text')}"
    outcome, reason = str(evidence.get("outcome") or ""), str(event.get("reason") or "")
    failures = listed(evidence, "new_failure_nodeids")
    return TimelineRow(_time(event), str(event.get("actor")), what, outcome, bool(event.get("force")), reason, failures)


def _time(event: Event) -> str:
    at: str = event["at"]
    return at[:16].replace("T", " ") + " UTC" if at.endswith(("+00:00", "Z")) else at


# Events are text files that other versions and people write to, so no type is taken on trust.
def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := table.get(key), dict) else {}


def _number(table: dict[str, Any], key: str) -> int:
    return value if isinstance(value := table.get(key), int) else 0
