"""What Spec Kit, Kiro and OpenSpec share: a box is a task, and lanes that a box cannot show live in our log."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.logged import all_lanes, with_logged_lanes
from taskgate.boards.markdown import Bullet, Heading, unread_boxes, with_mark
from taskgate.boards.model import DONE, IN_PROGRESS, PLANNED, Board, Edit, Item, Lanes, Listing, Part, Task
from taskgate.boards.places import ignored, projects
from taskgate.boards.specs.entries import NUMBERED, SpecTask, blocks_of, entries_of
from taskgate.config.options import BoardOptions, TaskSettings
from taskgate.core.files import decode, read_bytes, read_text
from taskgate.errors import TaskgateError
from taskgate.events.log import Event
from taskgate.repo.git import Repo
from taskgate.repo.trees import is_board_path

TASKS = "tasks.md"
_NO_SETTINGS = TaskSettings()


class SpecBoard(Board):
    marker: ClassVar[str]  # the folder that shows a project of this tool
    folder: ClassVar[str]  # of its specs
    patterns: ClassVar[tuple[str, ...]] = ("*/tasks.md", "*/*/tasks.md", "*/*/*/tasks.md")  # within `folder`
    line: ClassVar[re.Pattern[str]] = NUMBERED  # a task's id and title
    marks: ClassVar[tuple[tuple[str, str], ...]] = ((PLANNED, " "), (DONE, "x"))  # any other mark is an open box

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self.projects = list(dict.fromkeys(["", *projects(repo, self.marker)]))
        self.globs = tuple(f"{glob.escape(at)}{self.folder}/{each}" for at in self.projects for each in self.patterns)
        self._last: tuple[str, list[Bullet | Heading], list[SpecTask]] = ("", [], [])

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return (repo.root / cls.marker).is_dir()

    @cached_property
    def lanes(self) -> Lanes:
        return all_lanes([lane for lane, _ in self.marks], self.options.review_lane)

    def tasks(self) -> Listing:
        tasks, problems = self.as_written()
        return Listing(self.with_lanes(tasks), problems + ids.duplicates(tasks))

    def find(self, task_id: str) -> Task:
        return self.with_lanes([ids.choose(task_id, self.as_written(), self.active_spec)])[0]

    def parse(self, path: str, data: bytes) -> list[Task]:
        if not path.endswith(f"/{TASKS}"):
            return []
        file, spec, entries = self.root / path, self.spec_of(path), self.entries(decode(data, path))
        has_ids = any(entry.has_id for entry in entries)
        return [
            Task(
                f"{spec}/{entry.name}",
                entry.title,
                self._lane_of(entry.bullet),
                file,
                self.settings(entry),
                part=Part(owners, entry.bullet.title) if (owners := self.owners(spec, entry)) else None,
                is_remark=has_ids and not entry.has_id,
            )
            for entry in entries
        ]

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        text, entry = self.located(task)
        now, shown = self._lane_of(entry.bullet), self._shown
        if lane not in shown:
            lane = now if now != self.lanes.of(DONE) else IN_PROGRESS if IN_PROGRESS in shown else PLANNED
        after = text if lane == now else with_mark(text, entry.bullet, self._committed_mark(task, lane) or shown[lane])
        return Edit(task.path, text.encode(), after.encode())

    def checklist(self, task: Task) -> list[Item]:
        return self.steps(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        return self.steps(task).ticked(number)

    def unauditable(self) -> list[str]:
        return ignored(self.repo, *(at + self.folder for at in self.projects))

    def owners(self, spec: str, entry: SpecTask) -> tuple[str, ...]:
        """The tasks of which this one is a step, innermost first."""
        owners, parent = [], entry.parent
        while parent:
            owners.append(f"{spec}/{parent.name}")
            parent = parent.parent
        return tuple(owners)

    def settings(self, entry: SpecTask) -> TaskSettings:
        return _NO_SETTINGS

    def active_spec(self) -> str | None:
        return (self.repo.branch or "").rpartition("/")[2]

    def spec_of(self, path: str) -> str:
        """`apps/web/specs/001-cart/tasks.md` is the spec `apps/web/001-cart`."""
        at = next(at for at in reversed(self.projects) if path.startswith(f"{at}{self.folder}/"))
        return at + path.removeprefix(f"{at}{self.folder}/").rpartition("/")[0]

    def entries(self, text: str) -> list[SpecTask]:
        return self._read(text)[1]

    def _read(self, text: str) -> tuple[list[Bullet | Heading], list[SpecTask]]:
        if self._last[0] != text:
            self._last = (text, blocks := blocks_of(text), entries_of(blocks, self.line))
        return self._last[1:]

    def steps(self, task: Task) -> Checklist:
        """An optional task holds nothing up."""
        text, entry = self.located(task)
        return Checklist(task, text, [b for b in entry.steps if not (b.is_optional and self.line.match(b.title))])

    def with_lanes(self, tasks: list[Task]) -> list[Task]:
        return with_logged_lanes(self.root, tasks, self.lanes, self._shown)

    def files(self) -> Iterator[str]:
        """The board's files, and others that look like them."""
        for at in self.projects:
            for folder, inner, names in os.walk(self.root / at / self.folder):
                inner.sort()
                within = folder[len(str(self.root)) + 1 :].replace(os.sep, "/")
                yield from (f"{within}/{name}" for name in sorted(names) if self.looks_ours(within, name))

    def looks_ours(self, folder: str, name: str) -> bool:
        return name.lower().startswith("tasks") and name.lower().endswith(".md")

    def as_written(self) -> Listing:
        listing = Listing([], [])
        for path in self.files():
            try:
                data = read_bytes(f"{self.root}/{path}")
                if is_board_path(path, self.globs):
                    listing.tasks.extend(self.parse(path, data))
                    listing.problems.extend(self.passed_over(path, data))
                elif self.entries(decode(data, path)):
                    listing.problems.append(f"{path} has checkboxes, but only {self.folder}/NAME/{TASKS} is read")
            except (TaskgateError, OSError) as error:
                listing.problems.append(str(error))
        return listing

    def passed_over(self, path: str, data: bytes) -> list[str]:
        text = decode(data, path)
        if unread := unread_boxes(path, text, self._read(text)[0]):
            return unread
        return [f"{path} has no checkbox, so no task is read"] if text.strip() and not self.entries(text) else []

    @cached_property
    def _shown(self) -> dict[str, str]:
        """The mark for each lane that has one."""
        return {self.lanes.of(status): mark for status, mark in self.marks}

    @cached_property
    def _meanings(self) -> dict[str, str]:
        return {mark: lane for lane, mark in self._shown.items()}

    def _lane_of(self, box: Bullet) -> str:
        return self._meanings.get(box.mark.lower(), PLANNED)

    def _committed_mark(self, task: Task, lane: str) -> str | None:
        """So that a task which comes back gets its `[X]` or `[?]` again."""
        data = self.repo.read("HEAD", task.path.relative_to(self.root).as_posix()) or b""
        with suppress(TaskgateError):
            text, entry = self.located(task, decode(data, TASKS))
            if entry.bullet.box and self._lane_of(entry.bullet) == lane:
                return text[slice(*entry.bullet.box)]
        return None

    def located(self, task: Task, text: str | None = None) -> tuple[str, SpecTask]:
        text = read_text(task.path) if text is None else text
        for entry in self.entries(text):
            if task.id.endswith(f"/{entry.name}"):
                return text, entry
        raise ids.NoSuchTask(f"{task.id} is no longer in its {TASKS}")
