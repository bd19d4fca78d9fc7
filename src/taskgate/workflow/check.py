"""`check` records no event. What it last found against a tree is kept in the cache, for reports."""

import json
from contextlib import closing
from typing import Any

from taskgate.core.store import Store
from taskgate.events.agents import running_agent
from taskgate.events.log import Event, timestamp
from taskgate.gate.verdict import Outcome
from taskgate.project.project import Project
from taskgate.workflow.records import LAST_CHECK
from taskgate.workflow.review import Review


def as_event(project: Project, review: Review, evidence: dict[str, Any]) -> Event:
    return {
        "kind": "check",
        "task_id": review.request.task and review.request.task.id,
        "at": timestamp(),
        "actor": project.repo.actor,
        "agent": running_agent(),
        "policy_metadata": {"pre_review_gate": evidence},
    }


def remember(project: Project, review: Review, event: Event) -> None:
    """A failure stands until a check of the whole passes on the same tree."""
    key, outcome = LAST_CHECK.at(review.result.head.id), review.verdict.outcome
    with closing(Store(project.repo.cache_dir)) as store:
        has_failed = bool(store.get(key) or "")
        if outcome in (Outcome.NEW_FAILURES, Outcome.RUN_FAILED) or review.decision.refused:
            store.put(key, json.dumps(event))
        elif outcome is Outcome.NO_NEW_FAILURES and not review.request.shard and has_failed:
            store.put(key, "")
        store.save()
