"""Forced moves and pushes since the base. What one of them has let through does not block a push again."""

from taskgate.audit.arrivals import LOGS, added_between, added_by
from taskgate.audit.noted import noted_events
from taskgate.events.log import Event, evidence_of, judged_tree, listed, reason_of
from taskgate.gate.verdict import Finding, Outcome
from taskgate.project.project import Project
from taskgate.repo.board_history import changes_since
from taskgate.repo.pushes import authorships, has_equivalent


class Overrides:
    def __init__(self, project: Project, base: str | None, commit: str, ref: str) -> None:
        self.repo, self.tree = project.repo, project.tree(commit).id
        self.stamps = authorships(self.repo, commit, *([f"^{base}"] if base else []))
        self.pushes = [
            event
            for event in noted_events(self.repo).events
            if event["kind"] == "push" and self._is_of_this_work(event, base, commit, ref)
        ]
        self.events = [*self._moves(project, base, commit), *(e for e in self.pushes if e.get("force") is True)]
        self.named = {test: e for e in self.events for test in listed(evidence_of(e), "new_failure_nodeids")}

    def excuse(self, finding: Finding) -> str | None:
        # Lists of ids are cut short, but an override of this very tree was for all that it counted.
        cut_short = (e for e in self._of_this_tree() if _is_cut_short(evidence_of(e) or {}))
        event = self.named.get(finding.test.id) or next(cut_short, None)
        return f"let through by {described(event)}" if event else None

    def skipped_run(self) -> Event | None:
        return next((e for e in self._of_this_tree() if (evidence_of(e) or {}).get("outcome") == Outcome.SKIPPED), None)

    def any_of_this_tree(self) -> Event | None:
        return next(iter(self._of_this_tree()), None)

    def _of_this_tree(self) -> list[Event]:
        return [event for event in self.events if judged_tree(evidence_of(event)) == self.tree]

    def _moves(self, project: Project, base: str | None, commit: str) -> list[Event]:
        """Those that the push brings, and those of this work that it lacks: not yet committed, or kept elsewhere."""
        since = base or self.repo.empty_tree
        brought = {event["event_id"]: event for event in filter(_is_forced, added_between(self.repo, since, commit))}
        others = filter(_is_forced, added_by(changes_since(project.home, [LOGS + "*"], [since])))
        return [
            *brought.values(),
            *(e for e in others if e["event_id"] not in brought and self._was_made_on(e, commit)),
        ]

    def _was_made_on(self, move: Event, commit: str) -> bool:
        made_on = str(move.get("commit"))
        if made_on in self.stamps or judged_tree(evidence_of(move)) == self.tree:
            return True
        return made_on.isalnum() and has_equivalent(self.repo, commit, made_on)

    def _is_of_this_work(self, push: Event, base: str | None, commit: str, ref: str) -> bool:
        noted = str(push.get("commit"))
        if noted in self.stamps:
            return True
        if not set(listed(push, "authorships")) & set(self.stamps.values()):
            return False
        if base and self.repo.is_ancestor(noted, base):
            return False
        return push.get("ref") == ref or has_equivalent(self.repo, commit, noted)


def described(event: Event) -> str:
    what = "a forced push" if event["kind"] == "push" else f"the forced {event['kind']} of {event.get('task_id')}"
    return f"{what} by {event.get('actor')}: {reason_of(event)}"


def _is_forced(event: Event) -> bool:
    return event.get("force") is True and event["kind"] in ("move", "tick")


def _is_cut_short(evidence: Event) -> bool:
    count = evidence.get("new_failure_count")
    return isinstance(count, int) and count > len(listed(evidence, "new_failure_nodeids"))
