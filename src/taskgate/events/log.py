"""The event log: one append-only file of JSON lines for each task."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

lazy from ulid import ULID

from taskgate.core.files import append_line, write_atomic
from taskgate.events.agents import running_agent
from taskgate.repo.git import Repo
lazy from taskgate.events.secrets import Secrets

SCHEMA = 1
FOLDER = ".taskgate"
Event = dict[str, Any]  # kept as read, so that keys from other versions survive
_DECODER = json.JSONDecoder()
_TIME = re.compile(rb'"at"\s*:\s*"([^"]*)"')


class Log(NamedTuple):
    events: list[Event]
    damaged: list[str]  # lines that are not events, each as `file:line`


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="microseconds")


def new_event(repo: Repo, kind: str, task_id: str | None, **fields: Any) -> Event:
    if fields.get("reason"):
        fields["reason"] = Secrets(repo).mask(fields["reason"])
    return {
        "schema": SCHEMA,
        "event_id": str(ULID()),
        "kind": kind,
        "task_id": task_id,
        "from_lane": None,
        "to_lane": None,
        "at": timestamp(),
        "actor": repo.actor,
        "agent": running_agent(),
        "commit": repo.head,
        "force": False,
        "reason": None,
        "policy_metadata": {},
        **fields,
    }


def evidence_of(event: Event) -> dict[str, Any] | None:
    metadata = event.get("policy_metadata")
    evidence = metadata.get("pre_review_gate") if isinstance(metadata, dict) else None
    return evidence if isinstance(evidence, dict) else None


def author_of(event: Event) -> str:
    """An agent works under its person's address."""
    return f"{event['agent']} for {event.get('actor')}" if event.get("agent") else str(event.get("actor"))


def reason_of(event: Event) -> str:
    return str(event.get("reason") or "no reason given")


def judged_tree(evidence: Mapping[str, Any] | None) -> str | None:
    head = (evidence or {}).get("head")
    return head.get("tree") if isinstance(head, dict) else None


def listed(evidence: Mapping[str, Any] | None, key: str) -> list[str]:
    """A list from evidence, which another version or a person may have written."""
    value = (evidence or {}).get(key)
    return [str(item) for item in value] if isinstance(value, list) else []


def parse_event(line: bytes) -> Event | None:
    try:
        event = _DECODER.decode(line.decode(errors="replace"))
        is_event = type(event["event_id"]) is type(event["at"]) is type(event["kind"]) is str
    except ValueError, RecursionError, KeyError, TypeError:
        return None
    return event if is_event else None


def lines_of(data: bytes) -> list[bytes]:
    return data.removeprefix(codecs.BOM_UTF8).split(b"\n")


def events_in(data: bytes, name: str, damaged: list[str]) -> Iterator[tuple[Event, bytes]]:
    """Each event with its line. The places of other lines are added to `damaged`."""
    for number, line in enumerate(lines_of(data), 1):
        if line and (event := parse_event(line)):
            yield event, line
        elif line.strip():
            damaged.append(f"{name}:{number}")


def parse_log(data: bytes, name: str) -> Log:
    damaged: list[str] = []
    return Log([event for event, _ in events_in(data, name, damaged)], damaged)


def in_order(events: Iterable[Event]) -> list[Event]:
    """A union merge may interleave and repeat lines."""
    return sorted({event["event_id"]: event for event in events}.values(), key=lambda e: (e["at"], e["event_id"]))


def file_name(task_id: str) -> str:
    return f"{quote(task_id, safe='', errors='surrogateescape')}.jsonl"


class EventLog:
    def __init__(self, root: Path) -> None:
        self.folder = root / FOLDER / "events"
        self.attributes = root / FOLDER / ".gitattributes"

    def path(self, task_id: str) -> Path:
        return self.folder / file_name(task_id)

    def last_times(self) -> dict[str, bytes]:
        """For each task that has events, when the last was recorded."""
        return {
            unquote(name.removesuffix(".jsonl")): max(_TIME.findall(self._bytes(name)), default=b"")
            for name in self._names(None)
        }

    def last_time(self, task_id: str) -> bytes:
        return max(_TIME.findall(self._bytes(file_name(task_id))), default=b"")

    def read(self, task_id: str | None = None) -> Log:
        """One task's events, or every task's, oldest first."""
        return Log(*self.scan(task_id, lambda event, line: event))

    def scan[T](self, task_id: str | None, keep: Callable[[Event, bytes], T]) -> tuple[list[T], list[str]]:
        """As `read`, but holding only what `keep` makes of each event and its line: a whole log can be large."""
        kept: dict[str, tuple[str, str, T]] = {}
        damaged: list[str] = []
        for name in self._names(task_id):
            for event, line in events_in(self._bytes(name), f"{FOLDER}/events/{name}", damaged):
                kept[event["event_id"]] = (event["at"], event["event_id"], keep(event, line))
        return [entry[2] for entry in sorted(kept.values())], damaged

    def newest(self, task_id: str, *words: bytes) -> Iterator[Event]:
        """Newest first, the events whose line holds one of `words`. Each is parsed only when it is asked for."""
        lines = lines_of(self._bytes(file_name(task_id)))
        timed = [(at[1], line) for word in words for line in lines if word in line and (at := _TIME.search(line))]
        timed.sort(reverse=True)
        return filter(None, (parse_event(line) for _, line in timed))

    def _names(self, task_id: str | None) -> list[str]:
        if task_id is not None:
            return [file_name(task_id)]
        return (
            sorted(name for name in os.listdir(self.folder) if name.endswith(".jsonl")) if self.folder.is_dir() else []
        )

    def _bytes(self, name: str) -> bytes:
        try:
            with open(f"{self.folder}/{name}", "rb", buffering=0) as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def append(self, event: Event) -> None:
        if not self.attributes.exists():
            write_atomic(self.attributes, b"events/*.jsonl merge=union\n")
        append_line(self.path(event["task_id"]), json.dumps(event))


class CommittedLog(EventLog):
    """The events of a task as a commit has them."""

    def __init__(self, repo: Repo, commit: str) -> None:
        super().__init__(repo.root)
        self.repo, self.commit = repo, commit

    def _bytes(self, name: str) -> bytes:
        return self.repo.read(self.commit, f"{FOLDER}/events/{name}") or b""
