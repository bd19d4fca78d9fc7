"""Events as lines."""

from taskgate.events.log import Event, author_of, evidence_of, reason_of
from taskgate.report.text import one_line, say, warn


def event_line(event: Event) -> str:
    parts = [event["at"][:19].replace("T", " "), event.get("task_id") or "-", event["kind"]]
    if event.get("to_lane"):
        parts.append(f"{event.get('from_lane')} -> {event['to_lane']}")
    if isinstance(item := event.get("item"), dict):
        parts.append(f"item {item.get('number')}")
    if evidence := evidence_of(event):
        failures = evidence.get("new_failure_count")
        parts.append(f"{evidence.get('outcome')}" + (f" ({failures})" if failures else ""))
    parts.append(author_of(event))
    if event.get("force") or event.get("reason"):
        parts.append(f"{'forced' if event.get('force') else 'reason'}: {reason_of(event)}")
    line = "  ".join(map(str, parts))
    return line if line.isprintable() else "  ".join(map(one_line, parts))


def show_events(events: list[Event]) -> None:
    show_lines(list(map(event_line, events)))


def show_lines(lines: list[str]) -> None:
    say("\n".join(lines) or "No events yet.")


def warn_of_damage(places: list[str]) -> None:
    for place in places:
        warn(f"{place} is not an event, and was passed over")
