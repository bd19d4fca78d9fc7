"""An OpenSpec board: each folder of `openspec/changes` is a task, and so is each box of its tasks.md."""

import re
from contextlib import suppress
from dataclasses import replace

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.logged import with_logged_lanes
from taskgate.boards.model import DONE, FOR_REVIEW, IN_PROGRESS, PLANNED, Edit, Listing, Task
from taskgate.boards.specs.board import TASKS, SpecBoard
from taskgate.boards.specs.entries import SpecTask
from taskgate.core.files import read_text
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, EventLog

_FILES = (TASKS, "proposal.md", ".openspec.yaml")  # any of these shows a change. Its task stands in the first
_ARCHIVED = re.compile(r"(?<![^/])archive/(?:\d{4}-\d\d-\d\d-)?(?=[^/]+$)")


class OpenSpecBoard(SpecBoard):
    kind = "openspec"
    marker = folder = "openspec/changes"
    patterns = tuple(f"{change}/{name}" for change in ("*", "archive/*") for name in _FILES)

    def parse(self, path: str, data: bytes) -> list[Task]:
        """An archived change is one task: its items are over."""
        name, archived = _ARCHIVED.subn("", self.spec_of(path))
        title = name.rpartition("/")[2].replace("-", " ").capitalize()
        if archived:
            return [Task(name, title, self.lanes.of(DONE), self.root / path, archived=True)]
        return [Task(name, title, PLANNED, self.root / path), *super().parse(path, data)]

    def as_written(self) -> Listing:
        """A name that was used again means the open change, else the one archived last."""
        tasks, problems = super().as_written()
        changes = [task for task in tasks if not task.part]
        changes.sort(key=lambda task: (not task.archived, task.path.parent.name, -_FILES.index(task.path.name)))
        kept = {task.id: task for task in changes}
        open_first = sorted(tasks, key=lambda task: (task.archived, task.path.parts[:-1], task.part is not None))
        listed = [task for task in open_first if task.part or kept[task.id] is task]
        return Listing(listed, problems + self._unlisted())

    def with_lanes(self, tasks: list[Task]) -> list[Task]:
        """A change has no box, so all its lanes are in the log until it is archived."""
        changes = with_logged_lanes(self.root, [task for task in tasks if not task.part], self.lanes, [PLANNED])
        items, others = iter(super().with_lanes([task for task in tasks if task.part])), map(self._begun, changes)
        return [next(items if task.part else others) for task in tasks]

    def current(self) -> Task | None:
        with suppress(ids.NoSuchTask):
            if (name := self.active_spec()) and (task := self.find(name)).id == name:
                return task
        return super().current()

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        if task.part:
            return super().moved(task, lane, event)
        if task.archived and lane not in (FOR_REVIEW, DONE):  # evidence can still be given
            raise TaskgateError(f"{task.id} is archived. To open it again, move its folder out of the archive.")
        return Edit(task.path, b"", b"")

    def owners(self, spec: str, entry: SpecTask) -> tuple[str, ...]:
        return (*super().owners(spec, entry), spec)

    def steps(self, task: Task) -> Checklist:
        if task.part:
            return super().steps(task)
        text = read_text(task.path) if task.path.name == TASKS else ""
        return Checklist(task, text, [entry.bullet for entry in self.entries(text) if not entry.parent])

    def looks_ours(self, folder: str, name: str) -> bool:
        is_change = "/" not in folder.rpartition(f"{self.folder}/")[2].removeprefix("archive/")
        return (name in _FILES and is_change) or super().looks_ours(folder, name)

    def passed_over(self, path: str, data: bytes) -> list[str]:
        is_read = path.endswith(TASKS) and not _ARCHIVED.search(self.spec_of(path))
        return super().passed_over(path, data) if is_read else []

    def _unlisted(self) -> list[str]:
        """To the client, any folder is a change."""
        return [
            f"{at}{self.folder}/{change.name} is not listed, as it has none of {', '.join(_FILES)}"
            for at in self.projects
            for change in sorted((self.root / at / self.folder).glob("[!.]*/"))
            if change.name != "archive" and not any((change / name).exists() for name in _FILES)
            if any(path.is_file() for path in change.rglob("*.md"))
        ]

    def _begun(self, change: Task) -> Task:
        """A change that nobody has moved is in progress once an item is ticked."""
        if change.lane != PLANNED or not any(item.ticked for item in self.checklist(change)):
            return change
        events = EventLog(self.root).read(change.id).events
        return change if any(event["kind"] == "move" for event in events) else replace(change, lane=IN_PROGRESS)
