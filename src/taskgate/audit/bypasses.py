"""Every bypass, from the event log, the notes and the board's history."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from taskgate.audit.arrivals import LOGS
from taskgate.audit.hand_edits import hand_edits
from taskgate.audit.noted import noted_events
from taskgate.events.log import Event, EventLog, Log, evidence_of, in_order, listed, parse_log
from taskgate.gate.verdict import Outcome
from taskgate.project.project import Project

_FORCED = {"move": "forced_move", "tick": "forced_tick", "push": "forced_push", "stop": "guard_gave_up"}
_LISTS = {"config_differences": "config_difference", "retired_nodeids": "retired_tests"}
_KEYS = [(f'"{key}"'.encode(), f'"{key}": []'.encode()) for key in _LISTS]


def bypasses(project: Project) -> tuple[list[Event], list[str]]:
    """Events, oldest first, each with `bypasses` and `failures` added; and whatever could not be read."""
    with ThreadPoolExecutor(1) as pool:  # the log is read while git walks the history
        unusual = pool.submit(lambda: list(_unusual_events(project.log)))
        edits, problems = hand_edits(project)
        logs = [noted_events(project.repo), *unusual.result()]
    problems += [f"{place} is not an event, and was passed over" for log in logs for place in log.damaged]
    if project.repo.is_shallow:
        problems.append("this clone is shallow, so older hand edits are missing. Run `git fetch --unshallow`.")
    found = []
    for event in in_order([*edits, *(event for log in logs for event in log.events)]):
        if kinds := _kinds(event):
            found.append({**event, "bypasses": kinds, "failures": listed(evidence_of(event), "new_failure_nodeids")})
    return found, problems


def _kinds(event: Event) -> list[str]:
    if event["kind"] == "refused":
        return []
    evidence = evidence_of(event) or {}
    kinds = ["hand_edit"] if event["kind"] == "hand_edit" else []
    kinds += [_FORCED.get(event["kind"], "forced")] if event.get("force") else []
    kinds += ["skipped_run"] if evidence.get("outcome") == Outcome.SKIPPED else []
    return kinds + [kind for key, kind in _LISTS.items() if listed(evidence, key)]


def _unusual_events(log: EventLog) -> Iterator[Log]:
    """Parsing is most of the time, so lines that are plainly routine are blanked first."""
    for entry in os.scandir(log.folder) if log.folder.is_dir() else ():
        if entry.name.endswith(".jsonl"):
            with open(entry, "rb", buffering=0) as file:
                lines = [b"" if _is_routine(line) else line for line in file.read().split(b"\n")]
            if any(lines):
                yield parse_log(b"\n".join(lines), LOGS + entry.name)


def _is_routine(line: bytes) -> bool:
    if b'"force": false' not in line or not line.endswith((b"}", b"}\r")):
        return False
    return b"pre_review_gate" not in line or all(empty in line or key not in line for key, empty in _KEYS)
