"""What a change takes away from its own supervision: a hook that calls taskgate, or an item that is not done."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from taskgate.boards.checklist import checkboxes
from taskgate.boards.markdown import Bullet, outline
from taskgate.boards.model import Task
from taskgate.errors import TaskgateError
from taskgate.events.log import FOLDER, listed
from taskgate.project.project import Project
from taskgate.repo.trees import diff

_CALL = re.compile(r"taskgate\S* hook ([a-z-]+)")
_NAMES = {"agent-start": "the finish guard", "agent-stop": "the finish guard", "backlog-status": "the board's callback"}


def removed_hooks(project: Project, base: str, head: str) -> list[str]:
    """Agents, boards and hook managers all keep their settings in YAML or under a name that starts with a dot."""
    files = [
        file
        for file in diff(project.repo, base, head)
        if file.old and (file.path.startswith(".") or file.path.endswith((".yml", ".yaml")))
        if not file.path.startswith(f"{FOLDER}/") and not file.path.endswith(".md")
    ]
    texts = project.repo.read_many(blob for file in files for blob in (file.old, file.new) if blob)
    lines = []
    for file in files:
        before, after = (_calls(file.path, texts.get(blob or "", b"")) for blob in (file.old, file.new))
        names = (_NAMES.get(hook, f"the {hook} hook") for _, hook in sorted(before - after))
        lines += [f"{file.path}: {name} changed from installed to removed" for name in dict.fromkeys(names)]
    return lines


def _calls(path: str, data: bytes) -> set[tuple[str, str]]:
    """Each of our hooks that a file calls, with the agent's event if it names one."""
    if b"taskgate" not in data:
        return set()
    text = data.decode("utf-8-sig", errors="replace")
    if path.endswith(".js"):  # OpenCode's plugin
        return {("", hook) for hook in re.findall(r'"(agent-start|agent-stop)"', text)}
    if not path.endswith(".json"):
        return {("", hook) for hook in _CALL.findall(re.sub(r"(?m)(^|\s)#.*", "", text))}
    with suppress(ValueError, RecursionError, AttributeError):  # the agent cannot read it either
        settings = json.loads(text)
        if settings.get("disableAllHooks"):
            return set()
        events, plugins = settings.get("hooks", {}).items(), settings.get("enabledPlugins", {}).items()
        calls = {(event, hook) for event, entries in events for hook in _CALL.findall(json.dumps(entries))}
        return calls | {(name, "agent-stop") for name, is_on in plugins if is_on and name.startswith("taskgate@")}
    return set()


def deleted_items(project: Project, task: Task, base: str, head: str) -> list[str]:
    """Items that were unticked at the base, and that the task's file no longer has."""
    if not task.path.is_relative_to(project.repo.root):
        return []
    path = task.path.relative_to(project.repo.root).as_posix()
    files = [file for file in diff(project.repo, base, head) if file.path == path or file.new is None]
    now = project.repo.read(head, path) if files else None
    titles = [box.title for box in _boxes(project, task, path, now or b"")]
    # The file's name may follow the task's title.
    earlier = (file for file in files if file.old and now and file.path.rpartition("/")[0] == path.rpartition("/")[0])
    boxes = [
        box for file in earlier for box in _boxes(project, task, file.path, project.repo.read(base, file.path) or b"")
    ]
    return _lost(task, (box.title for box in boxes if not box.ticked), titles)


def deleted_since_moves(project: Project, task: Task) -> list[str]:
    """Items that were unticked at an earlier move. The base may never have had them."""
    earlier = [title for event in project.log.read(task.id).events for title in listed(event, "unticked")]
    return _lost(
        task, earlier, [project.secrets.mask(item.title) for item in project.board.checklist(task)] if earlier else []
    )


def _lost(task: Task, before: Iterable[str], after: list[str]) -> list[str]:
    """A remark added to the end of an item leaves it the same item."""
    kept = list(map(_bare, after))
    lost = (title for title in map(_bare, before) if not any(other.startswith(title) for other in kept))
    return [f'{task.id}: the item "{title}" changed from unticked to deleted' for title in dict.fromkeys(lost)]


def _bare(title: str) -> str:
    return " ".join(re.sub(r"^#\d+ ", "", title).split())  # Backlog.md numbers them anew after a deletion


def _boxes(project: Project, task: Task, path: str, data: bytes) -> list[Bullet]:
    """The file's boxes, or where each task is an entry of a list, those under the task's entry."""

    def titles(text: str) -> list[str]:
        with suppress(TaskgateError):
            return [version.title for version in project.board.parse(path, text.encode()) if version.id == task.id]
        return []

    text = data.decode("utf-8-sig", errors="replace")
    blocks = list(outline(text))
    boxes = checkboxes(blocks)
    if not boxes or titles(text[: boxes[0].start]):
        return boxes
    entries = (entry for title in titles(text) for entry in _all_bullets(blocks) if title in entry.title)
    return next((checkboxes(entry.children) for entry in entries), [])


def _all_bullets(blocks: Iterable[object]) -> Iterator[Bullet]:
    for block in blocks:
        if isinstance(block, Bullet):
            yield block
            yield from _all_bullets(block.children)
