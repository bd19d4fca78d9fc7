from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

import click

from taskgate.audit.bypasses import bypasses
from taskgate.cli import common
from taskgate.errors import TaskgateError, count, some
from taskgate.events.log import Event, author_of, evidence_of
from taskgate.project.project import Project
from taskgate.report.text import one_line, print_json, say, warn
lazy from taskgate.repo.notes import sync_notes
lazy from taskgate.repo.pushes import usual_remote


class DateOrTime(click.ParamType):  # type: ignore[type-arg]
    """A date or a time, in UTC unless it has an offset. A date alone gets the time `of_day`."""

    name = "date"

    def __init__(self, of_day: time) -> None:
        self.of_day = of_day

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        with suppress(ValueError):
            return datetime.combine(date.fromisoformat(value.strip()), self.of_day, UTC)
        return _parse_time(value) or self.fail(f"{value!r} is not like 2027-01-31 or 2027-01-31T14:00", param, ctx)


@click.command()
@common.optional_task
@click.option("--task", metavar="ID", help="Only this task.")
@click.option("--actor", metavar="TEXT", help="Only people or agents whose name holds this.")
@click.option(
    "--since", type=DateOrTime(time.min), help="Only from this ISO date or time on. UTC unless it has an offset."
)
@click.option("--until", type=DateOrTime(time.max), help="Only up to and including this date or time.")
@click.option("--sync", is_flag=True, help="First exchange the notes of pushes and finishes with the remote.")
@click.option("--remote", metavar="NAME", help="For --sync. Default: where `git push` goes.")
@common.json_option
def command(
    task_id: str | None,
    task: str | None,
    actor: str | None,
    since: datetime | None,
    until: datetime | None,
    sync: bool,
    remote: str | None,
    as_json: bool,
) -> None:
    project = Project()
    project = project if project.home is project.repo else Project(project.home.root)
    wanted = _task_id(project, name) if (name := task or task_id) else None
    if sync:
        _sync(project, remote)
    events, problems = bypasses(project)
    events = [event for event in events if _is_wanted(event, wanted, actor, since, until)]
    for problem in problems:
        warn(problem)
    if as_json:
        print_json(events)
    elif events:
        say("\n".join([*(line for event in events for line in _lines(event)), f"{len(events):,} on record."]))
    else:
        say("No bypass matches." if wanted or actor or since or until else "No bypass is on record.")


def _task_id(project: Project, name: str) -> str:
    with suppress(TaskgateError):
        return project.board.find(name).id
    return name  # a deleted task keeps its history


def _sync(project: Project, remote: str | None) -> None:
    if remote is None and not project.repo.has_remote:
        raise TaskgateError("this repository has no remote to sync with. Add one, or pass --remote URL.")
    remote = remote or usual_remote(project.repo)
    received, sent = sync_notes(project.repo, remote)
    say(f"Synced with {remote}: received {count(received, 'record')}, sent {sent:,}.", err=True)


def _parse_time(text: str) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip())
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _is_wanted(
    event: Event, task: str | None, actor: str | None, since: datetime | None, until: datetime | None
) -> bool:
    if task and str(event.get("task_id")).casefold() != task.casefold():
        return False
    if actor and actor.casefold() not in author_of(event).casefold():
        return False
    at = _parse_time(event["at"]) if since or until else None  # one that cannot be dated is never hidden
    return at is None or (since or at) <= at <= (until or at)


def _lines(event: Event) -> Iterator[str]:
    evidence = evidence_of(event) or {}
    what = ", ".join(event["bypasses"]).replace("_", " ")
    commit = str(event.get("commit") or "uncommitted")[:11]
    if event.get("to_lane"):
        where = f"{event.get('task_id')} {event.get('from_lane') or 'new'} -> {event['to_lane']}"
    elif isinstance(item := event.get("item"), dict):
        where = f"{event.get('task_id')} item {item.get('number')}"
    else:
        where = str(event.get("task_id") or event.get("ref") or event["kind"]).removeprefix("refs/heads/")
    at = _parse_time(event["at"])
    parts = (f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if at else event["at"], what, where, author_of(event), commit)
    yield "  ".join(map(one_line, parts))
    details = [
        ("why", event.get("reason") or ("no reason given" if event.get("force") else None)),
        ("outcome", evidence.get("outcome")),
        ("failures", some(event["failures"], 20)),
        ("retired", some(event["retired"], 20)),
        *(("setting", setting) for setting in event["settings"]),
        ("approved", some(event["approved_by"])),
    ]
    yield from (f"    {name + ':':<10}{one_line(value)}" for name, value in details if value)
