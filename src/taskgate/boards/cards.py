"""One Markdown file whose headings are lanes and whose list items are cards."""

import re
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from taskgate.boards.lanes import PLANNED, known_lane
from taskgate.boards.markdown import Bullet, Heading, with_box, with_lines, with_mark

_LEADING_ID = re.compile(
    r"[*_`\[(]*([A-Z]+-\d+(?:\.\d+)*|T\d+|#\d+|[A-Za-z]+-?\d+(?=[*_`]*[:\]]))(?![\w-])[*_`\]):.]*\s*"
)
_BLOCK_ID = re.compile(r"[ \t]\^([A-Za-z\d-]{1,80})[ \t]*\r?$", re.MULTILINE)
_DECORATION = re.compile(r"(?<!\S)(?:@@?\{[^{}]*\}|#[^\W\d]\S*)|(?<=\])\([^)\]]*\)")  # dates, tags and link targets
_WORDS = re.compile(r"\w+")
_LIMIT = re.compile(r"(?<!\s)\s*\(\d+\)$")
_LANE_TOP = re.compile(r"(?:[ \t]*\r?\n)?(?:\*\*\w+\*\*[ \t]*\r?\n)?")  # Obsidian marks a lane `**Complete**`
_SLUG_BYTES = 48
DROPPED = "-"  # the mark of a canceled card or step


@dataclass
class Column:
    name: str
    top: int  # just below the heading
    last: Bullet | None = None  # the last card above any subheading
    cards: list[Bullet] = field(default_factory=list)


class Name(NamedTuple):
    id: str
    title: str


def columns_of(blocks: list[Bullet | Heading], level: int, start: int) -> list[Column]:
    """A deeper heading divides a lane. A shallower one is a lane only if it holds cards."""
    columns, is_direct, kept = [Column(PLANNED, start)], True, []
    for block in blocks:
        if isinstance(block, Bullet):
            columns[-1].cards.append(block)
            columns[-1].last = block if is_direct else columns[-1].last
        elif 0 < block.level <= level:
            columns.append(Column(_LIMIT.sub("", block.title), block.end))
            kept += [block.end] if block.level == level else []
            is_direct = True
        elif block.level:
            is_direct = False
    return [column for column in columns if column.cards or column.top in kept]


def lane_level(blocks: list[Bullet | Heading]) -> int:
    """The level with the most headings that are known lanes, else that of the first heading over a card."""
    known = [b.level for b in blocks if isinstance(b, Heading) and b.level and lane_of_heading(b)]
    if known:
        return max(set(known), key=lambda level: (known.count(level), level))
    level = 0
    for block in blocks:
        if isinstance(block, Heading):
            level = block.level or level
        elif level:
            break
    return level


def name_of(text: str, card: Bullet) -> Name:
    """A card's id is one that it starts with, else its block id, else its title as a slug."""
    title = _BLOCK_ID.sub("", card.title) if "^" in card.title else card.title
    if leading := _LEADING_ID.match(title):
        return Name(leading[1], title[leading.end() :])
    own_end = card.children[0].start if card.children else card.end
    block = _BLOCK_ID.search(text, card.title_at, own_end)
    return Name(block[1] if block else slug(title), title)


def has_id(card: Bullet) -> bool:
    return bool(_LEADING_ID.match(card.title) or _BLOCK_ID.search(card.title))


def lane_of_heading(heading: Heading) -> str | None:
    return known_lane(_LIMIT.sub("", heading.title))


def slug(title: str) -> str:
    whole = "-".join(_WORDS.findall(_DECORATION.sub("", title).casefold()))
    if whole and len(whole.encode()) <= _SLUG_BYTES:
        return whole
    start = whole.encode()[: _SLUG_BYTES - 7].decode(errors="ignore").rstrip("-") or "card"
    return f"{start}-{zlib.crc32((whole or title).encode()) >> 8:06x}"


def with_card(text: str, column: Column, lines: str) -> str:
    """`lines` as the column's last card."""
    if column.last:
        return with_lines(text, column.last.end, lines)
    top = _LANE_TOP.match(text, column.top)
    at = top.end() if top else column.top
    return with_lines(text, at, lines + ("\n" if text[at : at + 1].strip() else ""))


def with_card_box(text: str, card: Bullet, ticked: bool, add: bool = False) -> str:
    """A card that moves is no longer canceled by its mark."""
    return with_mark(text, card, " ") if card.mark == DROPPED and not ticked else with_box(text, card, ticked, add)


def with_card_moved(text: str, card: Bullet, column: Column, ticked: bool) -> str:
    """Only the card's own lines move. They lose an indent that would nest them under their new neighbour."""
    boxed = with_card_box(text, card, ticked)
    lines = boxed[card.start : card.end + len(boxed) - len(text)]
    if card.indent > (column.last.indent if column.last else 0):
        lines = re.sub(rf"(?m)^ {{1,{card.indent}}}", "", lines)
    added = with_card(text, column, lines if lines.endswith("\n") else lines + "\n")
    shift = len(added) - len(text) if column.top <= card.start else 0
    moved = added[: card.start + shift] + added[card.end + shift :]
    return moved if text.endswith("\n") else re.sub(r"\r?\n\Z", "", moved)
