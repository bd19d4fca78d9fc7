"""One bypass as a thing that a person can consent to, and whose consent counts."""

from collections.abc import Iterable
from typing import NamedTuple

from taskgate.core.store import digest
from taskgate.errors import some
from taskgate.events.log import Event, evidence_of, listed, reason_of
from taskgate.gate.verdict import Outcome

APPROVAL = "approval"
FORCED = {"move": "forced_move", "tick": "forced_tick", "push": "forced_push", "stop": "guard_gave_up"}
SETTING, RETIREMENT = "config_difference", "retired_tests"
LISTS = {"config_differences": SETTING, "retired_nodeids": RETIREMENT}


class Bypass(NamedTuple):
    key: str  # what an approval names
    kind: str
    text: str
    task_id: str | None
    actor: str
    agent: str | None
    is_committed: bool = False  # known from a commit, whose author a later squash may change

    def approvers(self, approvals: Iterable[Event]) -> list[str]:
        """`approve` leaves out a person's own bypasses. Those that an event shows are checked again here."""
        people = [str(e.get("actor")) for e in approvals if self.key in listed(e, "approves") and not e.get("agent")]
        return [person for person in dict.fromkeys(people) if self.is_committed or self.may_be_approved_by(person)]

    def may_be_approved_by(self, person: str) -> bool:
        """A person may approve their own agent's bypass, but not their own."""
        return bool(self.agent) or person.casefold() != self.actor.casefold()


def bypasses_in(event: Event) -> list[Bypass]:
    """A force is that one event's. A setting or a retired test is the same in each event that has it."""
    evidence, task_id = evidence_of(event) or {}, event.get("task_id")
    maker = (str(task_id) if task_id else None, str(event.get("actor")), str(event.get("agent") or "") or None)
    found = []
    is_skipped = evidence.get("outcome") == Outcome.SKIPPED
    if event.get("force") or is_skipped:
        kind = FORCED.get(event["kind"], "forced")
        failures = some(listed(evidence, "new_failure_nodeids"))
        past = " with no test run" if is_skipped else f" past {failures}" if failures else ""
        text = f"{kind.replace('_', ' ')}{past}: {reason_of(event)}"
        found.append(Bypass(event["event_id"], kind, text, *maker))
    for name, kind in LISTS.items():
        found += [Bypass(digest(kind, text), kind, text, *maker) for text in listed(evidence, name)]
    return found
