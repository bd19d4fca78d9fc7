"""Every bypass, from the event log, the notes and the board's history."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from taskgate.audit.arrivals import LOGS
from taskgate.audit.consent import APPROVAL, FORCED, LISTS, RETIREMENT, SETTING, bypasses_in
from taskgate.audit.hand_edits import hand_edits
from taskgate.audit.noted import noted_events
from taskgate.audit.trailers import unrecorded_trailers
from taskgate.events.log import Event, EventLog, Log, evidence_of, in_order, judged_tree, listed, parse_log
from taskgate.gate.verdict import Outcome
from taskgate.project.project import Project

_KEYS = [(f'"{key}"'.encode(), f'"{key}": []'.encode()) for key in LISTS]


def bypasses(project: Project) -> tuple[list[Event], list[str]]:
    """Events, oldest first, each with the bypasses that it is the first to show; and whatever could not be read."""
    with ThreadPoolExecutor(1) as pool:  # the log is read while git walks the history
        unusual = pool.submit(lambda: list(_unusual_events(project.log)))
        edits, problems = hand_edits(project)
        logs = [noted_events(project.repo), *unusual.result()]
    problems += [f"{place} is not an event, and was passed over" for log in logs for place in log.damaged]
    if project.repo.is_shallow:
        problems.append("this clone is shallow, so older hand edits are missing. Run `git fetch --unshallow`.")
    events = in_order(
        [*edits, *unrecorded_trailers(project, logs[0].events), *(event for log in logs for event in log.events)]
    )
    return list(_entries(events)), problems


def _entries(events: list[Event]) -> Iterator[Event]:
    approvals, seen = [event for event in events if event["kind"] == APPROVAL], set[tuple[str, str]]()
    for event in (event for event in events if event["kind"] != "refused"):
        evidence, held = evidence_of(event) or {}, bypasses_in(event)
        known_by, leaves = _marks(event)
        new = [bypass for bypass in held if all((mark, bypass.key) not in seen for mark in known_by)]
        seen |= {(mark, bypass.key) for mark in leaves for bypass in held}
        kinds = ["hand_edit"] if event["kind"] == "hand_edit" else []
        kinds += [FORCED.get(event["kind"], "forced")] if event.get("force") else []
        kinds += ["skipped_run"] if evidence.get("outcome") == Outcome.SKIPPED else []
        kinds += [kind for kind in LISTS.values() if any(bypass.kind == kind for bypass in new)]
        if not kinds:
            continue
        task = event.get("task_id")
        own = [e for e in approvals if e["at"] > event["at"] and (not task or e.get("task_id") in (None, task))]
        approvers = [bypass.approvers(own) for bypass in new]
        yield {
            **event,
            "bypasses": kinds,
            "failures": listed(evidence, "new_failure_nodeids"),
            "settings": [bypass.text for bypass in new if bypass.kind == SETTING],
            "retired": [bypass.text for bypass in new if bypass.kind == RETIREMENT],
            "approved_by": sorted(set().union(*approvers)) if all(approvers) else [],
        }


def _marks(event: Event) -> tuple[list[str], list[str]]:
    """What shows that an earlier event was of the same work, and what this one leaves for later ones.

    A push or a finish names no task, so it is known by its code or its base. Two tasks may share a base.
    """
    evidence, task = evidence_of(event) or {}, event.get("task_id")
    base = evidence["base"].get("commit") if isinstance(evidence.get("base"), dict) else event["event_id"]
    code = [str(judged_tree(evidence) or event["event_id"]), str(base)]
    of_tasks = [f"task at {mark}" for mark in code]
    return ([f"task {task}", *code], [f"task {task}", *of_tasks]) if task else ([*code, *of_tasks], code)


def _unusual_events(log: EventLog) -> Iterator[Log]:
    """Parsing is most of the time, so lines that are plainly routine are blanked first."""
    for entry in os.scandir(log.folder) if log.folder.is_dir() else ():
        if entry.name.endswith(".jsonl"):
            with open(entry, "rb", buffering=0) as file:
                lines = [b"" if _is_routine(line) else line for line in file.read().split(b"\n")]
            if any(lines):
                yield parse_log(b"\n".join(lines), LOGS + entry.name)


def _is_routine(line: bytes) -> bool:
    if b'"force": false' not in line or b'"approves"' in line or not line.endswith((b"}", b"}\r")):
        return False
    return b"pre_review_gate" not in line or all(empty in line or key not in line for key, empty in _KEYS)
