"""A Task Master board: `{TAG: {"tasks": [...]}}` in `.taskmaster/tasks/tasks.json`."""

import glob
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from taskgate.boards import ids, jsontext
from taskgate.boards.checklist import numbered
from taskgate.boards.lanes import CANCELED
from taskgate.boards.model import DONE, Edit, Item, Listing, Part, Task
from taskgate.boards.places import projects
from taskgate.boards.statusfile import Row, StatusFileBoard
from taskgate.config.options import BoardOptions
from taskgate.core.files import remove
from taskgate.errors import TaskgateError
from taskgate.events.log import Event
from taskgate.repo.git import Repo

_FILES = (".taskmaster/tasks/tasks.json", "tasks/tasks.json")  # the second is where early versions kept it
_DEFAULT_TAG = "master"
_STALE_SECONDS = 10  # the client's own limit for its lock


class TaskMasterBoard(StatusFileBoard):
    kind = "task-master"
    suffixes = (".json",)
    statuses = ("pending", "in-progress", "review", "done", "blocked", "deferred", "cancelled")

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self.state = self.name.removesuffix(_FILES[0]).removesuffix(_FILES[1]) + ".taskmaster/state.json"
        self.globs += (glob.escape(self.state),)

    @classmethod
    def candidates(cls, repo: Repo) -> list[str]:
        names = [at + name for at in projects(repo, ".taskmaster", ".taskmasterconfig") for name in _FILES]
        return [name for name in names if (repo.root / name).is_file()]

    def read(self, text: str) -> tuple[list[Row], list[str]]:
        try:
            data = json.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise TaskgateError(f"{self.name}: not valid JSON: {error}") from None
        if not isinstance(data, dict):
            raise TaskgateError(f"{self.name}: Task Master's file is an object with a list of tasks for each tag")
        rows, problems = list[Row](), list[str]()

        def add(entries: Any, place: tuple[str | int, ...], prefix: str, owner: str | None) -> None:
            if not isinstance(entries, list):
                problems.append(f"{self.name}: {'.'.join(map(str, place))} is not a list of tasks")
                return
            for index, entry in enumerate(entries):
                if not isinstance(entry, dict) or not isinstance(entry.get("id"), str | int | float):
                    problems.append(f"{self.name}: {'.'.join(map(str, place))}[{index}] has no id")
                    continue
                rows.append(row := _row(entry, (*place, index), prefix, owner))
                if entry.get("subtasks"):
                    add(entry["subtasks"], (*row.place, "subtasks"), f"{row.id}.", row.id)

        for tag, value in data.items():
            if tag == "tasks" and isinstance(value, list):  # from before there were tags
                add(value, (tag,), f"{_DEFAULT_TAG}/", None)
            elif isinstance(value, dict) and "tasks" in value:
                add(value["tasks"], (tag, "tasks"), f"{tag}/", None)
            elif tag not in ("meta", "metadata"):
                problems.append(f"{self.name}: {tag} holds no list of tasks")
        return rows, problems

    def find(self, task_id: str) -> Task:
        _, rows, problems = self.sheet()
        return ids.choose(task_id, Listing(self.tasks_of(rows), problems), self._current_tag)

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        return self._with_status(self.located(task)[1], self.lanes.label(lane))

    def checklist(self, task: Task) -> list[Item]:
        over = (self.lanes.of(DONE), CANCELED)
        return [
            Item(number, f"{row.title}\n{row.details}".strip(), self.lanes.of(row.status) in over)
            for number, row in enumerate(self._subtasks(task), 1)
        ]

    def ticked(self, task: Task, number: int) -> Edit:
        return self._with_status(numbered(task, self._subtasks(task), number), "done")

    @contextmanager
    def locked(self, task: Task) -> Iterator[None]:
        """The client's lock is a folder, or a file, beside the board."""
        lock = f"{self.path}.lock"
        while True:
            with suppress(FileExistsError):
                os.mkdir(lock)
                break
            with suppress(FileNotFoundError):
                if abs(time.time() - os.lstat(lock).st_mtime) > _STALE_SECONDS:
                    remove(lock)
            time.sleep(0.02)
        try:
            yield
        finally:
            with suppress(OSError):
                os.rmdir(lock)

    def _with_status(self, row: Row, status: str) -> Edit:
        text = self.sheet()[0]
        return Edit(self.path, text.encode(), jsontext.with_value(text, row.place, "status", status).encode())

    def _subtasks(self, task: Task) -> list[Row]:
        return [row for row in self.sheet()[1] if row.part and row.part.owners[0] == task.id]

    def _current_tag(self) -> str:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return os.environ.get("TASKMASTER_TAG") or str(
                json.loads((self.root / self.state).read_bytes())["currentTag"]
            )
        return _DEFAULT_TAG


def _whole(number: object) -> object:
    """To the client, 1.0 is 1."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _row(entry: dict[str, Any], place: tuple[str | int, ...], prefix: str, owner: str | None) -> Row:
    """A subtask's id is `2`, but people also write it in full, as `1.2`."""
    name = str(_whole(entry["id"])).removeprefix(prefix.rpartition("/")[2])
    title = " ".join(str(entry.get("title") or "").split())
    part = Part((owner,), title) if owner else None
    details = "\n".join(str(entry[key]) for key in ("description", "details") if entry.get(key)) if owner else ""
    return Row(prefix + name, title, str(entry.get("status") or "pending"), place, part, details)
