"""A BMAD board: `development_status` in `sprint-status.yaml`, and a Markdown file for each story."""

import glob
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.frontmatter import with_scalar
from taskgate.boards.markdown import outline, section
from taskgate.boards.model import Edit, Item, Listing, Task
from taskgate.boards.places import projects
from taskgate.boards.statusfile import Row, StatusFileBoard
from taskgate.config.options import BoardOptions
from taskgate.core.files import read_bytes, read_text
from taskgate.errors import TaskgateError
from taskgate.events.log import Event
from taskgate.repo.git import Repo
lazy from taskgate.core import yamltext
lazy from taskgate.core.yamltext import Span

_FILE = "sprint-status.yaml"
_FOLDERS = ("_bmad-output/implementation-artifacts", "_bmad-output", "docs/sprint-artifacts", "docs/stories", "docs")
_CONFIGS = ("_bmad/bmm/config.yaml", ".bmad/bmm/config.yaml")
# Only this block is parsed. Agents write the rest, and often not as valid YAML: `story_location: {project-root}/docs`.
_BLOCK = re.compile(r"^\ufeff?development_status[ \t]*:(.*\n?(?:[\s#].*\n?)*?)(?=^[^\s#]|\Z)", re.MULTILINE)
_NO_STORY = re.compile(r"epic-[^-]+$|(?!\d+[a-z]?-\d+[a-z]?-.+-).*-retrospective$", re.IGNORECASE)
_OUTDENTED = re.compile(r"^(\d+[a-z]?-\d+[\w.-]*)[ \t]*:", re.MULTILINE)
_NUMBER = re.compile(r"(?i)(?:story[-_ ]?)?(\d+[a-z]?)[-.](\d+[a-z]?)(?![a-z\d])")
_STORY_STATUS = r"""(?m)^\W*[Ss]tatus[*_]*:[*_]*[ \t]*['"]?({})(?![\w-])"""


class BmadBoard(StatusFileBoard):
    kind = "bmad"
    suffixes = (".yaml", ".yml")
    statuses = ("backlog", "ready-for-dev", "in-progress", "review", "done")

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        here = posixpath.dirname(self.name)
        folders = [here, posixpath.join(here, "stories"), *_folder_named(self.path, "story_location")]
        self.story_folders = list(dict.fromkeys(folders))
        self.globs += tuple(posixpath.join(glob.escape(at), "[0-9]*-[0-9]*.md") for at in self.story_folders)

    @classmethod
    def candidates(cls, repo: Repo) -> list[str]:
        found = []
        for at in dict.fromkeys(["", *projects(repo, "_bmad", ".bmad", "_bmad-output")]):
            key = "(?:implementation|sprint)_artifacts"
            named = [folder for config in _CONFIGS for folder in _folder_named(repo.root / at / config, key)]
            found += [posixpath.normpath(f"{at}{folder}/{_FILE}") for folder in (*named, *_FOLDERS)]
        return [name for name in dict.fromkeys(found) if (repo.root / name).is_file()]

    def read(self, text: str) -> tuple[list[Row], list[str]]:
        blocks = list(_BLOCK.finditer(text))
        if len(blocks) != 1:
            raise TaskgateError(f"{self.name}: it must have `development_status:` once, at the start of a line")
        at = blocks[0].start(1)
        document = yamltext.load(blocks[0][1], self.name, text.count("\n", 0, at) + 1)
        if not isinstance(document.value or {}, dict):
            raise TaskgateError(f"{self.name}: development_status must be `story: status` lines")
        rows = []
        problems = [
            f"{self.name}: {key} is not indented under development_status, so it and the lines below it are not read"
            for key in _OUTDENTED.findall(text)
        ]
        for key, status in (document.value or {}).items():
            if _NO_STORY.match(key):
                continue
            if key in document.repeated:
                problems.append(f"{self.name}: {key} stands there twice. Remove one.")
            elif key not in document.spans:
                problems.append(f"{self.name}: the status of {key} must be a plain value on one line")
            else:
                words = key[number.end() :] if (number := _NUMBER.match(key)) else key
                title = words.replace("-", " ").strip().capitalize()
                rows.append(Row(key, title, status or self.statuses[0], (at, *document.spans[key])))
        return rows, problems

    def find(self, task_id: str) -> Task:
        """By its key, or by its number: `1-2`, `1.2` or `story-1-2`."""
        _, rows, problems = self.sheet()
        typed = task_id.strip().casefold()
        if (number := _NUMBER.fullmatch(typed)) and all(row.id.casefold() != typed for row in rows):
            found = [
                row for row in rows if (own := _NUMBER.match(row.id.casefold())) and own.groups() == number.groups()
            ]
            if len(found) > 1:
                raise ids.ambiguous(task_id, [row.id for row in found])
            if found:
                return self.tasks_of(found)[0]
        return ids.choose(task_id, Listing(self.tasks_of(rows), problems))

    def current(self) -> Task | None:
        with suppress(ids.NoSuchTask):
            if number := _NUMBER.match((self.repo.branch or "").rpartition("/")[2]):
                return self.find(number[0])
        return super().current()

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        text, row = self.located(task)
        at, *span = map(int, row.place)
        status = self.lanes.label(lane)
        after = with_scalar(text, at, Span(*span), status)
        return Edit(self.path, text.encode(), after.encode(), self._story_follows(row, status))

    def checklist(self, task: Task) -> list[Item]:
        return self._subtasks(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        story = self._story(task.id)
        return self._subtasks(task).ticked(number)._replace(path=story or self.path)

    def _story(self, key: str) -> Path | None:
        paths = (self.root / folder / f"{key}.md" for folder in self.story_folders)
        return None if re.search(r"[/\\]", key) else next(filter(Path.is_file, paths), None)

    def _subtasks(self, task: Task) -> Checklist:
        text = read_text(story) if (story := self._story(task.id)) else ""
        return Checklist(task, text, list(section(outline(text), "tasks")))

    def _story_follows(self, row: Row, status: str) -> tuple[Edit, ...]:
        """A story's file repeats its status. One that says something else was set so by a person."""
        story = self._story(row.id)
        text = read_text(story) if story else ""
        if not (story and (found := re.search(_STORY_STATUS.format(re.escape(row.status)), text))):
            return ()
        is_untouched = self.repo.read("HEAD", story.relative_to(self.root).as_posix()) == text.encode()
        if is_untouched and any((old.id, old.status) == (row.id, status) for old in self.committed()):
            return ()  # the move takes back one that left the story alone
        return (Edit(story, text.encode(), (text[: found.start(1)] + status + text[found.end(1) :]).encode()),)


def _folder_named(path: Path, key: str) -> list[str]:
    """The folder that a top-level key names, if it is within the repository."""
    with suppress(OSError, TaskgateError):
        text = read_bytes(path).decode("utf-8-sig", errors="replace")
        if found := re.search(rf"""(?m)^{key}:[ \t]*['"]?(?:\{{project-root\}}/)?([^'"#\r\n]+)""", text):
            folder = posixpath.normpath(found[1].strip().replace("\\", "/"))
            return [] if folder == "." or folder.startswith(("/", "..")) or ":" in folder else [folder]
    return []
