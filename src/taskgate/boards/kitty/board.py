"""A Spec Kitty board: work packages in `kitty-specs/<mission>/tasks/`, with their lanes in the mission's own log."""

import os
import re
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from taskgate.boards import ids
from taskgate.boards.checklist import checkboxes, full_text, numbered
from taskgate.boards.folder import markdown_names, read_tasks
from taskgate.boards.frontmatter import Frontmatter
from taskgate.boards.kitty import rules
from taskgate.boards.kitty.mission import SPECS, WORKTREES, Mission
from taskgate.boards.kitty.status import LOG, UNSEEDED, read_status
from taskgate.boards.kitty.writer import Appender
from taskgate.boards.markdown import outline
from taskgate.boards.model import FOR_REVIEW, IN_PROGRESS, PLANNED, Board, Edit, Item, Lanes, Listing, Task
from taskgate.config.options import BoardOptions
from taskgate.core.files import decode, locked, read_text
from taskgate.errors import TaskgateError, some
from taskgate.events.log import Event, new_event
from taskgate.repo.base import Base
from taskgate.repo.git import Repo
lazy from taskgate.boards.kitty.start import start_of

_PACKAGE = re.compile(r"(?i)WP\d+(?=[-_.])")
_NATIVE = {
    "owned_files": "owned_files",
    "deliverables": "create_intent",
    "type": "task_type",
    "pre_review_test_scope": "pre_review_test_scope",
}
_MISSION_FILES = ("tasks/*", "tasks.md", "status.json", "*events.jsonl", "lanes.json", "meta.json", "*-matrix.json")


class SpecKittyBoard(Board):
    kind = "spec-kitty"
    globs: tuple[str, ...] = (
        *(f"{SPECS}/*/{name}" for name in _MISSION_FILES),
        ".kittify/*.json*",
        "kitty-ops/*.jsonl",
        ".spec-kitty/review-lock.json",
    )

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self._known: dict[str, Mission] = {}
        if repo.root.parent.name == WORKTREES and (repo.root.parent.parent / SPECS).is_dir():
            self.root = repo.root.parent.parent  # a lane's copy of the board is stale, and must stay unchanged

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return (repo.root / SPECS).is_dir()

    @cached_property
    def lanes(self) -> Lanes:
        _ = super().lanes  # refuses board.review_lane
        return Lanes(rules.NEXT)

    def tasks(self) -> Listing:
        listing = Listing([], [])
        for mission in self._missions():
            try:
                found = self._read(mission, markdown_names(mission.folder / "tasks"))
            except (TaskgateError, OSError) as error:
                found = Listing([], [str(error)])
            listing.tasks.extend(found.tasks)
            listing.problems.extend(found.problems + ids.duplicates(found.tasks))
        return listing

    def find(self, task_id: str) -> Task:
        """Chosen by file name first, so that one mission's damage does not stop work in another."""
        named = [
            Task(f"{mission.name}/{found[0].upper()}", name, PLANNED, mission.folder)
            for mission in self._missions()
            for name in markdown_names(mission.folder / "tasks")
            if (found := _PACKAGE.match(name))
        ]
        chosen = ids.choose(task_id, Listing(named, []), self._active_mission)  # its title is its file's name
        listing = self._read(self._place(chosen)[0], [chosen.title])
        if listing.problems:
            raise TaskgateError(listing.problems[0])
        return listing.tasks[0]

    def current(self) -> Task | None:
        """On a lane's branch, the one package of that lane that is being worked on."""
        if (name := self._active_mission()) is None:
            return super().current()
        mission = self._mission(name)
        here = [
            task
            for task in self._read(mission, markdown_names(mission.folder / "tasks")).tasks
            if self.repo.branch in mission.branches(mission.lane_of(self._place(task)[1]).get("lane_id", ""))
        ]
        for lanes in (("claimed", IN_PROGRESS), (FOR_REVIEW, "in_review")):
            if found := [task for task in here if task.lane in lanes]:
                return found[0] if len(found) == 1 else None
        return None

    def parse(self, path: str, data: bytes) -> list[Task]:
        """A package's file holds no lane. The log accounts for its own moves, but for those that had no gate."""
        parts = path.split("/")
        if parts[2:] == [LOG]:
            ungated = [name for name, state in read_status(data, path).states.items() if state.ungated]
            return [Task(f"{parts[1]}/{name}", "", FOR_REVIEW, self.root / path, ungated=True) for name in ungated]
        found = _PACKAGE.match(parts[-1])
        if not found or parts[2:-1] != ["tasks"] or not path.lower().endswith(".md"):
            return []
        front = Frontmatter(decode(data, path), path)
        settings = front.settings(_NATIVE)
        if scope := settings.pre_review_test_scope:
            settings = replace(settings, pre_review_test_scope=tuple(" ".join(scope).split()))
        return [
            Task(f"{parts[1]}/{found[0].upper()}", front.scalar("title") or "", PLANNED, self.root / path, settings)
        ]

    def objection(self, task: Task, lane: str) -> str | None:
        if not rules.is_allowed(task.lane, lane):
            allowed = ", ".join(rules.NEXT.get(task.lane, ())) or "no other lane"
            return f"{task.id} is in {task.lane}, from which Spec Kitty allows {allowed}"
        if lane == FOR_REVIEW != task.lane and (left := [name for name, done in self._subtasks(task) if not done]):
            return f"{task.id} has unfinished subtasks: {some(left, 10)}"
        return None

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        mission, package = self._place(task)
        log = Appender(mission, package)
        if event:
            log.move(event, in_worktree=self.repo.root != self.root)
        return log.edit()

    def checklist(self, task: Task) -> list[Item]:
        texts = {}
        for path in (self._place(task)[0].folder / "tasks.md", task.path):
            with suppress(FileNotFoundError):
                text = read_text(path)
                for box in checkboxes(outline(text)):
                    texts[re.split(r"[\s:*]+", box.title.lstrip("*"))[0]] = full_text(text, box)
        return [
            Item(number, texts.get(name, name), done) for number, (name, done) in enumerate(self._subtasks(task), 1)
        ]

    def ticked(self, task: Task, number: int) -> Edit:
        name, is_done = numbered(task, self._subtasks(task), number)
        log = Appender(*self._place(task))
        if not is_done:
            log.finish_subtask(new_event(self.repo, "tick", task.id), name)
        return log.edit()

    def workplace(self, task: Task) -> Path:
        mission, package = self._place(task)
        return mission.workplace(package)

    def base(self, task: Task, head: str) -> Base | None:
        mission, package = self._place(task)
        return start_of(mission, package, _frontmatter(task).scalar("base_commit"), head, self.globs)

    def locked(self, task: Task) -> AbstractContextManager[None]:
        return locked(self.repo.shared_dir / "spec-kitty-locks" / f"{self._place(task)[0].name}.status.lock")

    @cached_property
    def _local_branches(self) -> set[str]:
        return {ref.removeprefix("refs/heads/") for ref in self.repo.refs("refs/heads")}

    def _mission(self, name: str) -> Mission:
        if name not in self._known:
            self._known[name] = Mission(self.repo, self.root, name, lambda branch: branch in self._local_branches)
        return self._known[name]

    def _missions(self) -> list[Mission]:
        names = sorted(os.listdir(self.root / SPECS)) if (self.root / SPECS).is_dir() else []
        return [self._mission(name) for name in names if (self.root / SPECS / name / "tasks").is_dir()]

    def _place(self, task: Task) -> tuple[Mission, str]:
        name, _, package = task.id.partition("/")
        return self._mission(name), package

    def _active_mission(self) -> str | None:
        branch = self.repo.branch or ""
        for mission in self._missions() if branch.startswith("kitty/") else ():
            with suppress(TaskgateError):  # that mission's fault is named when it is used
                if mission.has_branch(branch):
                    return mission.name
        return None

    def _read(self, mission: Mission, names: list[str]) -> Listing:
        status, listing = mission.status(), read_tasks(self, f"{SPECS}/{mission.name}/tasks", names)
        tasks = [replace(task, lane=_shown(status.of(task.id.partition("/")[2]).lane)) for task in listing.tasks]
        return Listing(tasks, listing.problems)

    def _subtasks(self, task: Task) -> list[tuple[str, bool]]:
        mission, package = self._place(task)
        states, names = mission.status().of(package).subtasks, _frontmatter(task).values.get("subtasks") or []
        return [
            (str(name), states.get(str(name)) == "done") for name in (names if isinstance(names, list) else [names])
        ]


def _shown(lane: str) -> str:
    return PLANNED if lane == UNSEEDED else lane


def _frontmatter(task: Task) -> Frontmatter:
    return Frontmatter(read_text(task.path), task.path.name)
