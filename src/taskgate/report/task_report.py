"""One task's evidence, arranged for a reviewer. Both report formats show this, and nothing else."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from taskgate.audit.consent import APPROVAL
from taskgate.boards.model import Task
from taskgate.core.store import Store
from taskgate.errors import count, some
from taskgate.events.log import Event, author_of, evidence_of, judged_tree, listed
from taskgate.project.project import Project
from taskgate.report.task_status import Card, TaskStatus
from taskgate.workflow.records import BEHAVIOUR, CHECK_OUTPUT, ERRORS

TIMELINE_LIMIT = 100
_ERRORS, _ERROR_LINES, _DIFF_LINES, _LINE_LENGTH = 20, 30, 80, 240
_BYPASSED = {"retired_nodeids": "Retired tests", "config_differences": "Settings that this change alters"}
_MEANINGS = {
    "updated": "The old test fails on the new code, and the new test pins the new behaviour.",
    "removed_with_code": "The old test needs code that this change removes.",
    "edited_to_pass": "The old test still fails. It passes only because it was edited.",
}
_LISTS = {
    "unmeasured": "Changed files whose lines were not measured",
    "removed_nodeids": "Removed tests",
    "excused_nodeids": "Failing, and excused",
    "flaky_nodeids": "Flaky tests",
    "unverified_nodeids": "Not passing, unknown at the base",
    "left_out": "Affected, but left out by a scope override",
    "doubts": "Not checked",
    "pre_existing_nodeids": "Already failing at the base",
    "fixed_nodeids": "Fixed",
}


class Failure(NamedTuple):
    kind: str
    test: str
    error: str
    diff: str  # of a test that was weakened


class CheckRow(NamedTuple):
    name: str
    status: str
    findings: list[str]
    output: str


class BehaviourChange(NamedTuple):
    kind: str
    test: str
    meaning: str
    error: str  # of the old test, on the new code
    diff: str


class Approval(NamedTuple):
    at: str
    actor: str
    reason: str
    bypasses: list[str]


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
    timeline: list[TimelineRow] = field(default_factory=list)
    earlier: int = 0  # events before those of the timeline
    overrides: list[TimelineRow] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    behaviour: list[BehaviourChange] = field(default_factory=list)
    bypassed: list[tuple[str, list[str]]] = field(default_factory=list)
    summary: str = "The gate has not run for this task."
    facts: list[tuple[str, str]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    more_failures: int = 0
    errors_missing: bool = False
    unrun: list[str] = field(default_factory=list)  # changed files and lines that no test ran
    checks: list[CheckRow] = field(default_factory=list)
    lists: list[tuple[str, list[str]]] = field(default_factory=list)


def task_report(statuses: TaskStatus, task: Task) -> TaskReport:
    project, card = statuses.project, statuses.card(task)
    made = gate_report(statuses.store, card)
    events, made.damaged = statuses.log_of(task).read(task.id)
    made.timeline = [_step(project, event) for event in events[-TIMELINE_LIMIT:]]
    made.earlier = len(events) - len(made.timeline)
    made.overrides = [_step(project, event) for event in events if event.get("force")]
    made.approvals = [
        Approval(_time(event), author_of(event), str(event.get("reason") or ""), listed(event, "approved"))
        for event in events
        if event["kind"] == APPROVAL
    ]
    made.facts.insert(0, ("Lane", project.label(task.lane) + (f", on {card.branch}" if card.branch else "")))
    if card.outdated:
        made.notices.append("The code has changed since the task's evidence was recorded.")
    if card.event and card.event["kind"] == "check":
        made.notices.append("This verdict is from a later check of the present code.")
    return made


def gate_report(store: Store, card: Card) -> TaskReport:
    """One run of the gate, with no history."""
    made, evidence = TaskReport(card), card.evidence
    if not (card.event and evidence):
        return made
    _add_failures(made, evidence, store)
    made.behaviour = _behaviour(evidence, store)
    if made.behaviour and not made.behaviour[0].error:
        made.notices.append("The tests' diffs are not in this machine's cache. A check of that code brings them back.")
    made.summary, made.facts = _summary(evidence, card.is_stale), _facts(card.event, evidence)
    lines = _table(evidence, "uncovered_lines")
    made.unrun = [f"{path}:{ranges}" for path, ranges in lines.items()]
    made.unrun += [path for path in listed(evidence, "uncovered") if path not in lines]
    checks = {name: _table(evidence["checks"], name) for name in _table(evidence, "checks")}
    outputs = (store.get(CHECK_OUTPUT.at(judged_tree(evidence))) if checks else None) or {}
    for name, check in checks.items():
        output = "" if check.get("status") == "passed" else _shortened(outputs.get(name, ""))
        made.checks.append(CheckRow(name, str(check.get("status")), listed(check, "findings"), output))
    made.bypassed = [(title, listed(evidence, key)) for key, title in _BYPASSED.items() if listed(evidence, key)]
    moved = _table(evidence, "moved_tests")
    shown = {
        *moved,
        *listed(evidence, "retired_nodeids"),
        *listed(evidence, "new_failure_nodeids"),
        *(b.test for b in made.behaviour),
    }
    lists = {title: [entry for entry in listed(evidence, key) if entry not in shown] for key, title in _LISTS.items()}
    lists["Moved tests"] = [f"{old}, moved to {new}" for old, new in moved.items()]
    made.lists = [(title, entries) for title, entries in lists.items() if entries]
    return made


def _behaviour(evidence: dict[str, Any], store: Store) -> list[BehaviourChange]:
    entries = evidence.get("behaviour_changes")
    entries = [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
    details = (store.get(BEHAVIOUR.at(judged_tree(evidence))) if entries else None) or {}
    changes, shown = [], set[str]()
    for position, entry in enumerate(entries):
        kind, test = str(entry.get("kind")), str(entry.get("id"))
        error, diff = details.get(test, ("", "")) if position < _ERRORS else ("", "")
        new_diff = "" if diff in shown else _shortened(diff, _DIFF_LINES)  # the tests of one file share it
        changes.append(BehaviourChange(kind, test, _MEANINGS.get(kind, ""), _shortened(error), new_diff))
        shown.add(diff)
    return changes


def _add_failures(made: TaskReport, evidence: dict[str, Any], store: Store) -> None:
    tests = listed(evidence, "new_failure_nodeids")
    errors = (store.get(ERRORS.at(judged_tree(evidence))) if tests else None) or {}
    edited = (store.get(BEHAVIOUR.at(judged_tree(evidence))) if tests else None) or {}
    kinds = listed(evidence, "new_failure_kinds")[: len(tests)]
    for position, (test, kind) in enumerate(zip_longest(tests, kinds, fillvalue="failing")):
        error, diff = (errors.get(test, ""), edited.get(test, ("", ""))[1]) if position < _ERRORS else ("", "")
        made.failures.append(Failure(kind, test, _shortened(error), _shortened(diff, _DIFF_LINES)))
    made.more_failures = max(0, _number(evidence, "new_failure_count") - len(tests))
    made.errors_missing = bool(tests) and not errors


def _shortened(error: str, limit: int = _ERROR_LINES) -> str:
    lines = [line[:_LINE_LENGTH] for line in error.strip().splitlines()]
    half = limit // 2
    return "\n".join(lines if len(lines) <= limit else [*lines[:half], "...", *lines[-half:]])


def _summary(evidence: dict[str, Any], is_stale: bool) -> str:
    outcome = str(evidence.get("outcome"))
    retired, changed = (len(listed(evidence, key)) for key in ("retired_nodeids", "behaviour_changes"))
    checks = _table(evidence, "checks")
    failed = [name for name in checks if _table(checks, name).get("status") == "failed"]
    remarks = [f"Behaviour changed in {count(changed, 'test')}."] if changed else []
    remarks += [f"{count(retired, 'test')} retired."] if retired else []
    if outcome == "new_failures":
        verdict = count(_number(evidence, "new_failure_count"), "new failure") + "."
    elif outcome == "no_new_failures":
        verdict = f"Nothing {'else ' if remarks else ''}that passed before fails now."
    else:
        verdict = "No test was run." if outcome == "skipped" else f"Not verified: {evidence.get('reason')}."
    parts = [*remarks, verdict] if outcome == "no_new_failures" else [verdict, str(evidence.get("fix") or ""), *remarks]
    parts += [f"Failed: {some(failed)}."] if failed else []
    return " ".join(filter(None, ["Not verified for the present code. When last judged:" if is_stale else "", *parts]))


def _facts(event: Event, evidence: dict[str, Any]) -> list[tuple[str, str]]:
    base, head = _table(evidence, "base"), _table(evidence, "head")
    tests = f"{_number(evidence, 'tests_run'):,} run, {_number(evidence, 'tests_reused'):,} reused"
    if old := _number(evidence, "pre_existing_failure_count"):
        tests += f", {old:,} already failing"
    return [
        ("Head", str(head.get("commit"))[:10] + (" with uncommitted changes" if head.get("dirty") else "")),
        ("Base", f"{str(base.get('commit'))[:10]} ({base.get('chosen_by')})" if base else "none was found"),
        ("Tests", f"{tests} (scope: {evidence.get('scope_source') or 'none'})"),
        ("Gate", f"{_time(event)} by {author_of(event)}"),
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
    return TimelineRow(_time(event), author_of(event), what, outcome, bool(event.get("force")), reason, failures)


def _time(event: Event) -> str:
    at: str = event["at"]
    return at[:16].replace("T", " ") + " UTC" if at.endswith(("+00:00", "Z")) else at


# Events are text files that other versions and people write to, so no type is taken on trust.
def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := table.get(key), dict) else {}


def _number(table: dict[str, Any], key: str) -> int:
    return value if isinstance(value := table.get(key), int) else 0
