"""A task's checklist: the outermost checkboxes of a stretch of Markdown."""

from collections.abc import Iterable, Sequence
from textwrap import dedent

from taskgate.boards.markdown import Bullet, Heading, with_box
from taskgate.boards.model import Edit, Item, Task
from taskgate.errors import TaskgateError


def checkboxes(blocks: Iterable[Bullet | Heading]) -> list[Bullet]:
    """A box under a plain bullet counts. A box under another box is part of that one's text."""
    found, waiting = [], list(blocks)[::-1]
    while waiting:
        if isinstance(block := waiting.pop(), Bullet):
            if block.box:
                found.append(block)
            else:
                waiting += reversed(block.children)
    return found


def full_text(text: str, bullet: Bullet) -> str:
    nested = "\n".join(text[bullet.title_at : bullet.end].splitlines()[1:])
    return f"{bullet.title}\n{dedent(nested)}".strip()


def numbered[T](task: Task, entries: Sequence[T], number: int) -> T:
    if not 1 <= number <= len(entries):
        has = f"Its items are 1 to {len(entries)}." if entries else "It has no checklist."
        raise TaskgateError(f"{task.id} has no item {number}. {has}")
    return entries[number - 1]


class Checklist:
    """`blocks` are the parts of `text`, the whole of the task's file, that hold the task's items."""

    def __init__(self, task: Task, text: str, blocks: Iterable[Bullet | Heading], dropped: str | None = None) -> None:
        """An item with the mark `dropped` needs no more work."""
        self.task, self.text, self.boxes, self.dropped = task, text, checkboxes(blocks), dropped

    def items(self) -> list[Item]:
        return [
            Item(number, full_text(self.text, box), box.ticked or box.mark == self.dropped)
            for number, box in enumerate(self.boxes, 1)
        ]

    def ticked(self, number: int) -> Edit:
        after = with_box(self.text, numbered(self.task, self.boxes, number), True)
        return Edit(self.task.path, self.text.encode(), after.encode())
