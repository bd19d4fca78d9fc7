"""A Backlog.md board: `backlog/tasks/task-1 - Title.md`, with the statuses of its configuration."""

import glob
import re
from datetime import UTC, datetime
from functools import cached_property

from taskgate.boards import ids
from taskgate.boards.backlog.settings import Settings
from taskgate.boards.checklist import Checklist
from taskgate.boards.folder import markdown_names, read_tasks
from taskgate.boards.frontmatter import OUR_KEYS, Frontmatter, quoted
from taskgate.boards.markdown import outline, section
from taskgate.boards.model import DONE, FOR_REVIEW, Board, Edit, Item, Lanes, Listing, Task
from taskgate.config.options import BoardOptions
from taskgate.core.files import decode, read_text, write_atomic
from taskgate.errors import TaskgateError
from taskgate.events.log import Event
from taskgate.repo.git import Repo

REVIEW_STATUS = "In Review"
_FOLDERS = ("tasks", "completed", "archive/tasks", "drafts")
_NATIVE = {**OUR_KEYS, "owned_files": "modified_files"}  # but for `type`, ours last only until the client next edits
_ID_IN_NAME = re.compile(r"[A-Za-z]+-\d+(?:\.\d+)*(?= |-|\.md$)")
_CRITERIA = re.compile(r"(?ms)^<!-- AC:BEGIN -->(.*?)^<!-- AC:END -->")


class BacklogBoard(Board):
    kind = "backlog"

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        if (settings := Settings.find(repo.root)) is None:
            raise TaskgateError("board.kind is backlog, but there is no backlog/config.yml. Run `backlog init`.")
        self.settings, self.folder = settings, f"{settings.folder}/tasks"
        own = (*(f"{folder}/*.md" for folder in _FOLDERS), "config.y*ml", ".locks")
        self.globs = (*(f"{glob.escape(settings.folder)}/{name}" for name in own), "backlog.config.yml")

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return Settings.find(repo.root) is not None

    @cached_property
    def lanes(self) -> Lanes:
        advice = (
            f'this board has no status for review. Add "{REVIEW_STATUS}" to statuses in {self.settings.path.name} '
            f"(`taskgate init --add-review-status` does that), or gate another one: "
            f'board.review_lane = "{self.settings.statuses[-1]}" in taskgate.toml.'
        )
        return Lanes(self.settings.statuses, self.options.review_lane, advice)

    def add_review_status(self) -> None:
        self.settings.add_status(REVIEW_STATUS, self.lanes.labels.get(DONE, self.settings.statuses[-1]))
        del self.lanes

    @property
    def has_review_status(self) -> bool:
        return FOR_REVIEW in self.lanes.labels

    def tasks(self) -> Listing:
        _ = self.lanes  # a fault in the configuration is one error, not one for each task
        listing = read_tasks(self, self.folder, markdown_names(self.root / self.folder))
        return Listing(sorted(listing.tasks, key=ids.in_id_order), listing.problems + ids.duplicates(listing.tasks))

    def find(self, task_id: str) -> Task:
        """An id that was used again means the open task, as it does to the client."""
        fits = ids.fitting(task_id)
        for folder in (self.folder, f"{self.settings.folder}/completed"):
            names = [name for name in markdown_names(self.root / folder) if fits(name.partition(" ")[0])]
            listing = read_tasks(self, folder, names)
            if listing.problems:
                raise TaskgateError(listing.problems[0])
            if any(fits(task.id) for task in listing.tasks):
                return ids.choose(task_id, listing)
        return super().find(task_id)

    def parse(self, path: str, data: bytes) -> list[Task]:
        folder, _, name = path.rpartition("/")
        in_name = _ID_IN_NAME.match(name)
        if not in_name or folder not in (self.folder, f"{self.settings.folder}/completed"):
            return []
        front = Frontmatter(decode(data, path), path)
        task_id = (front.scalar("id") or in_name[0]).upper()
        lane = self.lanes.of(front.scalar("status") or self._first_status)
        return [Task(task_id, front.scalar("title") or "", lane, self.root / path, front.settings(_NATIVE))]

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        front = Frontmatter(read_text(task.path), task.path.name)
        return Edit(task.path, front.text.encode(), front.with_value("status", self.lanes.label(lane)).encode())

    def checklist(self, task: Task) -> list[Item]:
        return [item._replace(text=re.sub(r"^#\d+ ", "", item.text)) for item in _criteria(task).items()]

    def ticked(self, task: Task, number: int) -> Edit:
        return _criteria(task).ticked(number)

    def create(self, title: str, task_id: str | None) -> Task:
        prefix = (self.settings.value("task_prefix") or "task").lower()
        used = {
            ids.plain_id(found[0])
            for root in self.repo.worktrees
            for folder in _FOLDERS
            for name in markdown_names(root / self.settings.folder / folder)
            if (found := _ID_IN_NAME.match(name)) and name.lower().startswith(f"{prefix}-")
        }
        if task_id is None:
            last = max((int(re.split(r"[-.]", name)[1]) for name in used), default=0)
            width = self.settings.value("zero_padded_ids") or ""
            task_id = f"{prefix}-{str(last + 1).zfill(int(width) if width.isdecimal() else 0)}"
        elif not re.fullmatch(rf"(?i){re.escape(prefix)}-\d+(\.\d+)*", task_id):
            raise TaskgateError(f"{task_id!r} cannot be an id here: ids look like {prefix.upper()}-12")
        elif ids.plain_id(task_id) in used:
            raise TaskgateError(f"there is already a task {task_id}")
        words = "-".join(re.findall(r"\w+", title))[:50] or "Task"
        path = f"{self.folder}/{task_id.lower()} - {words}.md"
        data = (
            f"---\nid: {task_id.upper()}\ntitle: {quoted(title)}\nstatus: {quoted(self._first_status)}\nassignee: []\n"
            f"created_date: '{datetime.now(UTC):%Y-%m-%d %H:%M}'\nlabels: []\ndependencies: []\n---\n"
        ).encode()
        write_atomic(self.root / path, data)
        return self.parse(path, data)[0]

    @cached_property
    def _first_status(self) -> str:
        return self.settings.value("default_status") or self.settings.statuses[0]


def _criteria(task: Task) -> Checklist:
    text = read_text(task.path)
    if marked := _CRITERIA.search(text):
        return Checklist(task, text, outline(text, *marked.span(1)))
    body = outline(text, Frontmatter(text, task.path.name).body_at)
    return Checklist(task, text, section(body, "acceptance criteria"))
