"""The tasks of one tasks.md."""

import re
from collections import Counter
from dataclasses import dataclass, field

from taskgate.boards.cards import slug
from taskgate.boards.checklist import checkboxes
from taskgate.boards.frontmatter import body_start
from taskgate.boards.markdown import Bullet, Heading, outline

# `1.`, `1.2` or `**1.2a**`, then the title. A bare number, as in "3 tests pass", is no id.
NUMBERED = re.compile(r"[*_`]*(\d+(?:\.\d+)+[a-z]?(?![A-Za-z\d]|\.\d)|\d+[a-z]?(?=[.):](?!\d)))[*_`:.)]*\s*(.*)")
_WRAPPER = re.compile(r"\ufeff?\s*`{3,}(?:markdown|md)\s*\n")  # agents save a whole file inside a fence


@dataclass(slots=True)
class SpecTask:
    name: str  # its id within the file
    title: str
    bullet: Bullet
    has_id: bool
    parent: SpecTask | None = None
    steps: list[Bullet] = field(default_factory=list)  # the boxes directly below it, by indent or by number


def blocks_of(text: str) -> list[Bullet | Heading]:
    wrapper = _WRAPPER.match(text)
    return list(outline(text, wrapper.end() if wrapper else body_start(text)))


def entries_of(blocks: list[Bullet | Heading], line: re.Pattern[str]) -> list[SpecTask]:
    """Each box that `line` gives an id, however deep. A box with no id is a task too, unless it is a task's step."""
    entries: list[SpecTask] = []
    by_name: dict[str, SpecTask] = {}
    slugs: Counter[str] = Counter()
    outermost = checkboxes(blocks)
    waiting: list[tuple[Bullet, SpecTask | None, bool]] = [(box, None, True) for box in reversed(outermost)]
    while waiting:
        box, parent, is_direct = waiting.pop()
        entry = None
        if found := line.match(box.title):
            name = found[1][0].upper() + found[1][1:]
            parent = parent or by_name.get(name.rpartition(".")[0])
            entry = by_name[name] = SpecTask(name, found[2], box, True, parent)
        elif parent is None and box.title:
            slugs[name := slug(box.title)] += 1
            entry = SpecTask(name if slugs[name] == 1 else f"{name}-{slugs[name]}", box.title, box, False)
        if entry:
            entries.append(entry)
        if parent and is_direct:
            parent.steps.append(box)
        if box.children:
            waiting += [(child, entry or parent, entry is not None) for child in reversed(checkboxes(box.children))]
    return entries
