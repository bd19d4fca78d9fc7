"""A Spec Kit board: `- [ ] T012 [P] [US1] text` in `specs/NNN-name/tasks.md`."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.logged import all_lanes, with_logged_lanes
from taskgate.boards.markdown import Bullet, outermost, outline, with_box, with_lines
from taskgate.boards.model import DONE, PLANNED, Board, Edit, Item, Lanes, Listing, Task
from taskgate.config.options import BoardOptions, TaskSettings
from taskgate.core.files import decode, for_sniffing, read_bytes, read_text, write_atomic
from taskgate.errors import TaskgateError
from taskgate.events.log import Event
from taskgate.repo.git import Repo

_LINE = re.compile(r"[*_`\[]*([Tt]\d+[a-z]?)\b[*_`\]:.]*\s*(?:\[(?:P|US\d+)\]\s*)*(.*)")
_PATH = re.compile(r"(?:\./)?((?:[\w.@-]+/)+(?:[\w.-]*\.[A-Za-z]\w{0,9})?)")
_NOT_MADE = {"per", "from", "see", "like", "e.g.", "remove", "delete", "drop", "rename", "move", "replace", "replacing"}
_SPEC_FOLDERS = ("contracts/", "checklists/")  # written from the spec's folder, not the repository's


class SpecKitBoard(Board):
    kind = "spec-kit"
    globs: tuple[str, ...] = ("specs/*/tasks.md", ".specify/feature.json")

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return (repo.root / ".specify").is_dir() or any(
            re.search(rb"\[(?:[ xX]|\xc2\xa0)?\]\W{1,9}T\d+", for_sniffing(path.read_bytes()))
            for path in repo.root.glob(cls.globs[0])
        )

    @cached_property
    def lanes(self) -> Lanes:
        return all_lanes([PLANNED, DONE], self.options.review_lane)

    def tasks(self) -> Listing:
        listing = self._as_written()
        return Listing(self._with_lanes(listing.tasks), listing.problems + ids.duplicates(listing.tasks))

    def find(self, task_id: str) -> Task:
        return self._with_lanes([ids.choose(task_id, self._as_written(), self._active_spec)])[0]

    def parse(self, path: str, data: bytes) -> list[Task]:
        if not path.endswith("/tasks.md"):
            return []
        file, finished = self.root / path, self.lanes.of(DONE)
        spec = file.parent.name
        return [
            Task(f"{spec}/{name}", title, finished if bullet.ticked else PLANNED, file, _settings(title))
            for name, title, bullet in _lines(decode(data, path))
        ]

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        text, bullet = _located(task)
        return Edit(task.path, text.encode(), with_box(text, bullet, lane == self.lanes.of(DONE)).encode())

    def checklist(self, task: Task) -> list[Item]:
        return _checklist(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        return _checklist(task).ticked(number)

    def create(self, title: str, task_id: str | None) -> Task:
        files = [path for path in self._files() if path.parent.name == self._active_spec()] or self._files()
        if len(files) != 1:
            raise TaskgateError("no active spec has a tasks.md to add to. Check out the spec's branch.")
        text = read_text(files[0])
        lines = list(_lines(text))
        last = max((int(re.sub(r"\D", "", name)) for name, _, _ in lines), default=0)
        name = task_id or f"T{last + 1:03}"
        if not re.fullmatch(r"T\d+", name) or ids.plain_id(name) in (ids.plain_id(line[0]) for line in lines):
            raise TaskgateError(f"{name!r} cannot be the id: it must look like T012, and be free")
        write_atomic(
            files[0], with_lines(text, lines[-1][2].end if lines else len(text), f"- [ ] {name} {title}\n").encode()
        )
        return self.find(f"{files[0].parent.name}/{name}")

    def _files(self) -> list[Path]:
        return sorted(self.root.glob(self.globs[0]))

    def _as_written(self) -> Listing:
        listing = Listing([], [])
        for path in self._files():
            try:
                listing.tasks.extend(self.parse(f"specs/{path.parent.name}/tasks.md", read_bytes(path)))
            except (TaskgateError, OSError) as error:
                listing.problems.append(str(error))
        return listing

    def _with_lanes(self, tasks: list[Task]) -> list[Task]:
        return with_logged_lanes(self.root, tasks, self.lanes, (PLANNED, self.lanes.of(DONE)))

    def _active_spec(self) -> str | None:
        """In Spec Kit's own order: its variable, its file, then the branch, by name or by number."""
        if named := os.environ.get("SPECIFY_FEATURE_DIRECTORY") or os.environ.get("SPECIFY_FEATURE"):
            return Path(named).name
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # ambiguity is then reported
            active = json.loads((self.root / self.globs[1]).read_bytes())["feature_directory"]
            return Path(active.replace("\\", "/")).name
        branch = (self.repo.branch or "").rpartition("/")[2]
        specs = [path.parent.name for path in self._files()]
        numbered = [spec for spec in specs if spec[0].isdigit() and spec.split("-")[0] == branch.split("-")[0]]
        return numbered[0] if len(numbered) == 1 else branch


def _lines(text: str) -> Iterator[tuple[str, str, Bullet]]:
    """A task may stand under another one."""
    waiting = outermost(outline(text))[::-1]
    while waiting:
        bullet = waiting.pop()
        waiting += reversed(bullet.children)
        if bullet.box and (found := _LINE.match(bullet.title)):
            yield f"T{found[1][1:]}", found[2], bullet


def _located(task: Task) -> tuple[str, Bullet]:
    text = read_text(task.path)
    for name, _, bullet in _lines(text):
        if task.id.endswith(f"/{name}"):
            return text, bullet
    raise ids.NoSuchTask(f"{task.id} is no longer in its tasks.md")


def _checklist(task: Task) -> Checklist:
    text, bullet = _located(task)
    return Checklist(task, text, [child for child in bullet.children if not _LINE.match(child.title)])


def _settings(title: str) -> TaskSettings:
    """The paths that a task line says it will write. Where in doubt, a path is left out."""
    words = [word.strip("`'\"(),;:*") for word in title.split()] if "/" in title else []
    if not words or words[0].casefold() in ("remove", "delete", "drop"):
        return TaskSettings()
    paths = [
        found[1]
        for before, word in zip(["", *words], words, strict=False)
        if "/" in word and before.casefold() not in _NOT_MADE and not word.startswith(("../", *_SPEC_FOLDERS))
        if (found := _PATH.fullmatch(word.rstrip(".`)"))) and not re.search(r"(?:^|/)[A-Z][a-z]+\.js\b", word)
    ]
    return TaskSettings(deliverables=tuple(dict.fromkeys(paths)))
