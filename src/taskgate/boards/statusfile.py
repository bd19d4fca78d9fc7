"""What Task Master and BMAD share: one file that holds every task's status."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import ClassVar, NamedTuple

from taskgate.boards import ids
from taskgate.boards.lanes import with_unknown
from taskgate.boards.model import Lanes, Listing, Part, Task
from taskgate.boards.places import ignored
from taskgate.boards.single_file import SingleFileBoard
from taskgate.config.options import BoardOptions
from taskgate.core.files import MEGABYTE, decode, read_bytes
from taskgate.errors import TaskgateError
from taskgate.repo.git import Repo

_LIMIT = 64 * MEGABYTE  # the whole board, with each task's details


class Row(NamedTuple):
    """One task, as the file has it."""

    id: str
    title: str
    status: str
    place: tuple[str | int, ...]  # where it stands, in the format's own terms
    part: Part | None = None
    details: str = ""


class StatusFileBoard(SingleFileBoard):
    statuses: ClassVar[tuple[str, ...]]  # the first is `planned`
    _last: tuple[str, list[Row], list[str]] | None = None

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return options.path.lower().endswith(cls.suffixes) if options.path else bool(cls.candidates(repo))

    @abstractmethod
    def read(self, text: str) -> tuple[list[Row], list[str]]:
        """The rows, and a line for each that could not be read."""

    @cached_property
    def lanes(self) -> Lanes:
        try:
            return self._lanes_of(self.sheet()[1])
        except TaskgateError, OSError:
            return self._lanes_of([])  # a version in git may still be read, and reading a task names the fault

    def lane(self, name: str) -> str:
        """A status that people made up is still one after its last task has left it."""
        if self.lanes.of(name) not in self.lanes.labels:
            self.lanes = self._lanes_of([*self.sheet()[1], *self.committed()])
        return super().lane(name)

    def committed(self) -> list[Row]:
        with suppress(TaskgateError):
            return self.read(decode(self.repo.read("HEAD", self.name) or b"", self.name))[0]
        return []

    def _lanes_of(self, rows: list[Row]) -> Lanes:
        statuses = with_unknown(self.statuses, (row.status for row in rows))
        return Lanes(statuses, self.options.review_lane, planned=self.statuses[0])

    def tasks(self) -> Listing:
        _, rows, problems = self.sheet()
        tasks = self.tasks_of(rows)
        return Listing(tasks, problems + ids.duplicates(tasks) + self.not_read)

    def parse(self, path: str, data: bytes) -> list[Task]:
        return self.tasks_of(self.read(decode(data, path))[0]) if path == self.name else []

    def unauditable(self) -> list[str]:
        return ignored(self.repo, self.name)

    def tasks_of(self, rows: list[Row]) -> list[Task]:
        lane_of = {status: self.lanes.of(status) for status in {row.status for row in rows}}
        return [Task(row.id, row.title, lane_of[row.status], self.path, part=row.part) for row in rows]

    def located(self, task: Task) -> tuple[str, Row]:
        text, rows, _ = self.sheet()
        for row in rows:
            if row.id == task.id:
                return text, row
        raise ids.NoSuchTask(f"{task.id} is no longer in {self.name}")

    def sheet(self) -> tuple[str, list[Row], list[str]]:
        """The file as it is now, with what `read` makes of it."""
        text = decode(read_bytes(self.path, _LIMIT), self.name)
        if self._last is None or self._last[0] != text:
            self._last = (text, *self.read(text))
        return self._last
