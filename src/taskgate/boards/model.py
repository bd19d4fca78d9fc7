"""What every board offers the gate."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from taskgate.boards import ids
from taskgate.boards.lanes import DONE, FOR_REVIEW, IN_PROGRESS, LANES, PLANNED, Lanes
from taskgate.config.options import BoardOptions, TaskSettings
from taskgate.errors import TaskgateError
from taskgate.events.log import Event
from taskgate.repo.base import Base
from taskgate.repo.git import Repo

__all__ = ["DONE", "FOR_REVIEW", "IN_PROGRESS", "LANES", "PLANNED", "Board", "Edit", "Item", "Lanes", "Listing", "Task"]


@dataclass(frozen=True)
class Task:
    id: str  # unique on the board, so `scope/name` where names restart in each spec or mission
    title: str
    lane: str  # one of LANES where the board's status means that, whatever the board calls it
    path: Path
    settings: TaskSettings = TaskSettings()
    holds_settings: bool = False  # its own file can. Otherwise they go under `[tasks."ID"]`
    ungated: bool = False  # from `parse`: the board's own record shows it entering review without the gate
    part: Part | None = None
    archived: bool = False  # only the board's own client takes a task to done this way, so no move to done is owed
    is_remark: bool = False  # a box beside the numbered tasks. It is listed, and anyone may tick it
    closed_at: str = ""  # an ISO time, where the board keeps one. A later one shows that it was reopened meanwhile


class Part(NamedTuple):
    """A task that is also a step of others. Their evidence covers it."""

    owners: tuple[str, ...]  # their ids, innermost first
    item: str  # its title in the checklist of the first


class Listing(NamedTuple):
    tasks: list[Task]
    problems: list[str]  # one for each task that could not be read


class Item(NamedTuple):
    """One entry of a task's checklist."""

    number: int  # from 1
    text: str  # with its nested lines
    ticked: bool

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0]


class Edit(NamedTuple):
    path: Path
    before: bytes
    after: bytes
    derived: tuple[Edit, ...] = ()  # other files that must follow this one
    command: Callable[[], object] | None = None  # makes the edit, on a board that only its own client may write
    exports: tuple[Path, ...] = ()  # the files that `command` brings up to date

    @property
    def written(self) -> list[Path]:
        return [*(file.path for file in self.files), *self.exports]

    @property
    def files(self) -> list[Edit]:
        return [edit for edit in (self, *self.derived) if edit.before != edit.after]


class Board(Protocol):
    """Subclass this. Only the abstract methods are required. A board computes edits, and the journal writes them."""

    kind: str
    globs: tuple[str, ...]  # the board's files, which are no part of any change
    repo: Repo
    options: BoardOptions
    root: Path  # the checkout that holds the board and the event log

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        self.repo, self.options, self.root = repo, options, repo.root

    @classmethod
    @abstractmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        """Whether the repository has such a board. Every command asks, so it must be quick."""

    @abstractmethod
    def tasks(self) -> Listing: ...

    @abstractmethod
    def parse(self, path: str, data: bytes) -> list[Task]:
        """The tasks in one board file's content, such as a version from git."""

    @abstractmethod
    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        """The edit that puts the task in `lane`. A trial, made before the tests run, has no event yet."""

    @cached_property
    def lanes(self) -> Lanes:
        if self.options.review_lane:
            raise TaskgateError(f"board.review_lane does not apply to a {self.kind} board, whose lanes are fixed")
        return Lanes(LANES)

    def lane(self, name: str) -> str:
        """The lane that a person means by `name`."""
        return self.lanes.named(name)

    def find(self, task_id: str) -> Task:
        """The one task with this id, however it was typed."""
        return ids.choose(task_id, self.tasks())

    def current(self) -> Task | None:
        """The task that the checked-out branch is for."""
        return ids.named_by_branch(self.repo.branch, self.find)

    def objection(self, task: Task, lane: str) -> str | None:
        """Why this move needs `--force`, if it does."""
        lanes = self.lanes
        if lanes.skips_review(task.lane, lane):
            here, there, review = map(lanes.label, (task.lane, lane, FOR_REVIEW))
            return f"{task.id} is in {here}, and reaches {there} only from {review}"
        return None

    def checklist(self, task: Task) -> list[Item]:
        return []

    def ticked(self, task: Task, number: int) -> Edit:
        """The edit that ticks one item of the checklist."""
        raise TaskgateError(f"a {self.kind} board has no checklists")

    def create(self, title: str, task_id: str | None) -> Task:
        raise TaskgateError(f"taskgate cannot add a task to a {self.kind} board. Use the board's own tool.")

    def unauditable(self) -> list[str]:
        """Why the files in git may not show every move."""
        return []

    def hides_review(self, task_id: str, path: str, lane: str | None) -> bool:
        """Whether a task that this file shows in `lane` may be in review all the same."""
        shown = self.parse(path, self.moved(self.find(task_id), FOR_REVIEW).after)
        return all(task.lane != FOR_REVIEW for task in shown)

    def workplace(self, task: Task) -> Path:
        """The checkout that holds the task's code."""
        return self.repo.root

    def base(self, task: Task, head: str) -> Base | None:
        """Where the task's work began, if the board knows."""
        return None

    def locked(self, task: Task) -> AbstractContextManager[None]:
        """Keeps the board's own client from writing."""
        return nullcontext()
