"""The headings and list items of a Markdown text, with their places, so that an edit can keep every other byte."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from taskgate.errors import some

_LINE = re.compile(r"(\ufeff?)([ \t]*)([^\r\n]*)(?:\r\n?|\n|\Z)")
# A no-break space looks like any other, and comes with pasted text.
# A box holds any one mark, and a `*` after it makes the item optional. `[a](link)` is no box.
_BULLET = re.compile(
    r"([-*+]|\d{1,9}[.)])(?:[ \t\xa0]+|$|(?=\[[ xX]\]\s))"
    r"(?:\[( ?[^\]]? ?)\](?:(\\?\*)?(?:[ \t\xa0]+|$)|(?<=\[[ xX]\])(?![(\[:])))?"
)
_HEADING = re.compile(r"(#{1,6})[ \t\xa0]+(.*)")
_RULE = re.compile(r"([-*_])[ \t]*(?:\1[ \t]*){2,}|={3,}[ \t]*")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
# Any other line goes on with the list item just above it, however it is indented.
_NO_TEXT = re.compile(r"(?:[-*+]|\d{1,9}[.)]|#{1,6})(?:\s|$|\[[ xX]\]\s)|[-*_=]{3}|```|~~~|%%|[<>]")
# A box that stands first on its line, or after marks only: a bullet, a number, a heading's `#`, a quote's `>`.
_LOOSE_BOX = re.compile(r"(?m)^[^\w\n\[`|]*(?:\d+[.)][ \t]*)?\[( ?[^\]\n]? ?)\](?:\\?\*)?[ \t\xa0]+(?=\S)")
_COMMENTS = {"<!--": "-->", "%%": "%%"}  # the second is Obsidian's


@dataclass(slots=True)
class Bullet:
    """A list item. It runs from `start` to `end`, its nested lines and last line break included."""

    start: int
    end: int
    indent: int
    title: str  # its first line, after the bullet and the box
    title_at: int
    box: tuple[int, int] | None  # what stands between the brackets
    mark: str  # empty for an open box, or none
    is_optional: bool
    children: list[Bullet] = field(default_factory=list)

    @property
    def ticked(self) -> bool:
        return self.mark in ("x", "X")


@dataclass(slots=True)
class Heading:
    start: int
    end: int
    level: int  # 0 for a rule such as `***`
    title: str


def outline(text: str, start: int = 0, end: int | None = None) -> Iterator[Bullet | Heading]:
    """Headings, rules and outermost list items, in order. Code and comments hold none. Read it to the end.

    A fence or a comment that is never closed is plain text, or it would hide the rest of a board.
    """
    end = len(text) if end is None else end
    next_end: dict[re.Pattern[str], int] = {}  # for each closing, the last line on which it was found

    def closing_of(content: str, after: int) -> re.Pattern[str] | None:
        if (pattern := _closing(content)) and next_end.get(pattern, -1) < after:
            ends = (line.start() for line in _LINE.finditer(text, after, end) if pattern.search(line[3]))
            next_end[pattern] = next(ends, end)
        return pattern if pattern and next_end[pattern] < end else None

    parents: list[Bullet] = []
    closing: re.Pattern[str] | None = None  # ends the fence or comment that we are in
    paragraph = None  # the line above, if it is plain text
    filled_to = -1  # the end of the last line that was not blank
    for line in _LINE.finditer(text, start, end):
        content, above, paragraph = line[3], paragraph, None
        if not content:
            continue
        indent = len(line[2].expandtabs(4))
        if closing and (not parents or indent > parents[-1].indent or "-->" in closing.pattern):
            closing = None if closing.search(content) else closing
        elif closing or not parents or line.start() != filled_to or _NO_TEXT.match(content):
            while parents and indent < parents[-1].indent + 2:
                parents.pop()
            closing = None
            if not parents and indent >= 4:
                continue  # indented code
            if _RULE.fullmatch(content):
                if not parents:
                    yield _underlined(above, line)
            elif found := _BULLET.match(content):
                bullet = _bullet(line, found, indent)
                if parents:
                    parents[-1].children.append(bullet)
                else:
                    yield bullet
                parents.append(bullet)
                closing = None if bullet.box else closing_of(bullet.title, line.end())
            elif not parents and (found := _HEADING.match(content)):
                yield Heading(line.end(1), line.end(), len(found[1]), _without_closing_hashes(found[2].strip()))
            else:
                closing = closing_of(content, line.end())
                paragraph = None if parents or content.startswith("<") else line
        filled_to = line.end()
        for parent in parents:
            parent.end = filled_to


def _bullet(line: re.Match[str], found: re.Match[str], indent: int) -> Bullet:
    at = line.start(3)
    box = None if found[2] is None else (at + found.start(2), at + found.end(2))
    title = line[3][found.end() :].rstrip()
    start, end = line.end(1), line.end()
    return Bullet(start, end, indent, title, at + found.end(), box, (found[2] or "").strip(), bool(found[3]))


def _underlined(above: re.Match[str] | None, rule: re.Match[str]) -> Heading:
    if above and rule[3][0] in "=-":
        return Heading(above.end(1), rule.end(), 1 if rule[3][0] == "=" else 2, above[3].strip())
    return Heading(rule.end(1), rule.end(), 0, rule[3].strip())


def _without_closing_hashes(title: str) -> str:
    bare = title.rstrip("#")
    return bare.rstrip() if bare.endswith((" ", "\t")) else title


def _closing(content: str) -> re.Pattern[str] | None:
    if fence := _FENCE.match(content):
        return re.compile(rf"^{fence[0]}{fence[0][0]}*\s*$")
    for opening, closing in _COMMENTS.items():
        if content.startswith(opening) and closing not in content[2:]:
            return re.compile(closing)
    return None


def unread_boxes(name: str, text: str, blocks: Iterable[Bullet | Heading]) -> list[str]:
    """A warning for boxes that are no list items: in a heading, say, or between a stray fence and the next."""
    read, waiting = set(), outermost(blocks)
    while waiting:
        read.add((bullet := waiting.pop()).title_at)
        waiting += bullet.children
    places = [box.end() for box in _LOOSE_BOX.finditer(text) if box.end() not in read and _is_box(box)]
    lines = [str(text.count("\n", 0, at) + 1) for at in places[:100]]
    return [f"{name}: line {some(lines)} looks like a task, but is no list item, and is not read"] if lines else []


def _is_box(found: re.Match[str]) -> bool:
    """`[1] A source` and `[P] Parallel` are notes."""
    return not found[1].strip().isalnum() or found[1].strip() in ("x", "X")


def outermost(blocks: Iterable[Bullet | Heading]) -> list[Bullet]:
    return [block for block in blocks if isinstance(block, Bullet)]


def section(blocks: Iterable[Bullet | Heading], title: str) -> Iterator[Bullet | Heading]:
    """What stands under the headings with this title, which is given in lower case."""
    level = 0
    for block in blocks:
        if isinstance(block, Heading) and block.level and (not level or block.level <= level):
            level = block.level if block.title.casefold().startswith(title) else 0
        elif level:
            yield block


def with_box(text: str, bullet: Bullet, ticked: bool, add: bool = False) -> str:
    """With `add`, an item that has no box gets one if it is to be ticked."""
    if bullet.ticked == ticked or not (bullet.box or add):
        return text
    return with_mark(text, bullet, "x" if ticked else " ")


def with_mark(text: str, bullet: Bullet, mark: str) -> str:
    if bullet.box is None:
        return f"{text[: bullet.title_at]}[{mark}] {text[bullet.title_at :]}"
    return text[: bullet.box[0]] + mark + text[bullet.box[1] :]


def with_lines(text: str, at: int, lines: str) -> str:
    """`lines` put in at the start of a line or the end of the text, with the text's own line ends."""
    if text[:at].lstrip("\ufeff") and text[at - 1] not in "\r\n":
        lines = "\n" + lines
    return text[:at] + (re.sub(r"\r?\n", "\r\n", lines) if "\r\n" in text else lines) + text[at:]
