"""The built-in board: one Markdown file for each task, under `tasks/`."""

import os
import re
from contextlib import suppress

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.folder import markdown_names, read_tasks
from taskgate.boards.frontmatter import Frontmatter, has_frontmatter, quoted
from taskgate.boards.markdown import outline
from taskgate.boards.model import LANES, PLANNED, Board, Edit, Item, Lanes, Listing, Task
from taskgate.config.options import BoardOptions
from taskgate.core.files import decode, locked, read_bytes, write_atomic
from taskgate.errors import TaskgateError, nearest
from taskgate.events.log import Event, EventLog
from taskgate.repo.git import Repo

_FOLDER = "tasks"
_ID = re.compile(r"\w[\w.-]{0,79}")
_ID_IN_NAME = re.compile(r"[A-Za-z]+-?\d+(?=[-_. ])")
_NUMBERED = re.compile(r"[Tt](\d+)(?!\d)")


_LANES = Lanes(LANES)


class BuiltinBoard(Board):
    kind = "builtin"
    globs: tuple[str, ...] = (f"{_FOLDER}/*.[mM][dD]",)

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self.folder = repo.root / _FOLDER

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        names = markdown_names(repo.root / _FOLDER)
        return any(map(_ID_IN_NAME.match, names)) or any(cls(repo, options)._read(names[:20]))

    def tasks(self) -> Listing:
        listing = self._read(markdown_names(self.folder))
        return Listing(sorted(listing.tasks, key=ids.in_id_order), listing.problems + ids.duplicates(listing.tasks))

    def find(self, task_id: str) -> Task:
        wanted = task_id.strip().casefold()
        names = markdown_names(self.folder)
        in_name = re.compile(rf"{re.escape(wanted)}[-_. ]")
        named = [name for name in names if in_name.match(name.casefold())]
        listing = self._read(named)
        # A copied file keeps the id inside it, whatever it is called.
        others = self._read([name for name in names if name not in named and self._declares(name, wanted)])
        found = [task for task in listing.tasks + others.tasks if task.id.casefold() == wanted]
        if len(found) > 1:
            raise TaskgateError(ids.duplicate(found))
        if problems := listing.problems or (not found and others.problems):
            raise TaskgateError(problems[0])
        if found:
            return found[0]
        if listing.tasks:
            raise TaskgateError(f"no task {task_id}: {_name(listing.tasks[0])} has the id {listing.tasks[0].id}")
        known = [match[0] for name in names[:2000] if (match := _ID_IN_NAME.match(name))]
        hint = f"Did you mean {nearest(task_id, known)}?" if known else "Make one with `taskgate new TITLE`."
        raise ids.NoSuchTask(f"no task {task_id} in {_FOLDER}/. {hint}")

    def parse(self, path: str, data: bytes) -> list[Task]:
        text = decode(data, path)
        in_name = _ID_IN_NAME.match(os.path.basename(path))
        if not in_name and not has_frontmatter(text):
            return []  # a README, or notes
        front = Frontmatter(text, path)
        task_id = front.scalar("id") or (in_name and in_name[0])
        if not task_id:
            return []
        try:
            lane = _LANES.named(front.scalar("status") or PLANNED)
        except TaskgateError as error:
            raise TaskgateError(f"{path}: status: {error}") from None
        return [Task(task_id, front.scalar("title") or "", lane, self.repo.root / path, front.settings(), True)]

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        before = read_bytes(task.path)
        front = Frontmatter(decode(before, _name(task)), _name(task))
        return Edit(task.path, before, front.with_value("status", lane).encode())

    def checklist(self, task: Task) -> list[Item]:
        return _checklist(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        return _checklist(task).ticked(number)

    def create(self, title: str, task_id: str | None) -> Task:
        if task_id is not None and not _ID.fullmatch(task_id):
            raise TaskgateError(f"{task_id!r} cannot be an id: use up to 80 letters, digits, `-`, `_` and `.`")
        with locked(self.repo.shared_dir / "taskgate-ids.lock"):
            if task_id is None:
                task_id = self._next_id()
            path = self.folder / f"{task_id}.md"
            if path.exists() or any(task.id.casefold() == task_id.casefold() for task in self._tasks_like(task_id)):
                raise TaskgateError(f"there is already a task {task_id}")
            write_atomic(path, f"---\nid: {task_id}\ntitle: {quoted(title)}\nstatus: {PLANNED}\n---\n".encode())
        return Task(task_id, title, PLANNED, path, holds_settings=True)

    def _tasks_like(self, task_id: str) -> list[Task]:
        wanted = task_id.casefold()
        names = markdown_names(self.folder)
        return self._read([n for n in names if n.casefold().startswith(wanted) or self._declares(n, wanted)]).tasks

    def _next_id(self) -> str:
        # The counter remembers ids on other branches; it is no cache, so it lives beside the cache folder.
        counters = [folder / "taskgate-last-id" for folder in (self.repo.shared_dir, self.repo.common_dir)]
        names = [counter.read_text() for counter in counters if counter.exists()]
        for root in self.repo.worktrees:
            for folder in (root / _FOLDER, EventLog(root).folder):
                with suppress(FileNotFoundError, NotADirectoryError):
                    names += os.listdir(folder)
        names += [task.id for task in self._read([n for n in markdown_names(self.folder) if not _NUMBERED.match(n)])[0]]
        task_id = f"T{max((int(found[1]) for name in names if (found := _NUMBERED.match(name))), default=0) + 1:03}"
        write_atomic(counters[0], task_id.encode())
        return task_id

    def _declares(self, name: str, task_id: str) -> bool:
        with suppress(OSError), open(f"{self.folder}/{name}", "rb", buffering=0) as file:
            start = file.read(4096).decode(errors="replace").casefold()
            return task_id in start and bool(re.search(rf"(?m)^\W*id\W+{re.escape(task_id)}(?!\w)", start))
        return False

    def _read(self, names: list[str]) -> Listing:
        return read_tasks(self, _FOLDER, names)


def _checklist(task: Task) -> Checklist:
    text = decode(read_bytes(task.path), _name(task))
    return Checklist(task, text, outline(text, Frontmatter(text, _name(task)).body_at))


def _name(task: Task) -> str:
    return f"{_FOLDER}/{task.path.name}"
