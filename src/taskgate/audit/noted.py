"""Events of pushes, agents' finishes and approved commits. They belong to no task, and live in git notes."""

import json
from collections.abc import Mapping
from typing import Any

from taskgate.events.log import Event, Log, in_order, listed, new_event, parse_log
from taskgate.repo.git import Repo
from taskgate.repo.notes import REF, add_note, read_notes


def noted_events(repo: Repo) -> Log:
    logs = [parse_log(note, f"{REF}:{commit[:10]}") for commit, note in read_notes(repo).items()]
    return Log(in_order(event for log in logs for event in log.events), [line for log in logs for line in log.damaged])


def note_event(repo: Repo, kind: str, commit: str, evidence: Mapping[str, Any] | None, **fields: Any) -> Event:
    metadata = {} if evidence is None else {"pre_review_gate": evidence}
    event = new_event(repo, kind, None, commit=commit, policy_metadata=metadata, **fields)
    add_note(repo, commit, json.dumps(event))
    return event


def loosenings(evidence: Mapping[str, Any] | None) -> list[str]:
    """What a change did to its own gate."""
    return listed(evidence, "config_differences") + listed(evidence, "retired_nodeids")
