"""The board as columns in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from taskgate.report.task_status import Card, Lane
from taskgate.report.text import in_github_actions, one_line, say

_NARROWEST = 19  # a column that still fits the longest verdict
_TITLE = 120
_STYLES = {"good": "green", "bad": "red", "doubt": "yellow"}


def show_columns(lanes: list[Lane]) -> None:
    """Lanes that do not fit side by side go on below."""
    console = Console(markup=False, emoji=False, highlight=False)
    abreast = max(1, (console.width + 3) // (_NARROWEST + 3))
    for start in range(0, len(lanes), abreast):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=True)
        for lane in lanes[start : start + abreast]:
            table.add_column(Text(f"{one_line(lane.label)} ({lane.total:,})"), ratio=1, overflow="fold")
        table.add_row(*map(_column, lanes[start : start + abreast]))
        if in_github_actions():  # wrapping can bring any text to the start of a line
            say("\n".join("".join(part.text for part in line) for line in console.render_lines(table)))
        else:
            console.print(table)


def _column(lane: Lane) -> Text:
    cards = [_card(card) for card in lane.cards]
    if hidden := lane.total - len(cards):
        cards.append(Text(f"and {hidden:,} more\n", "dim"))
    return Text("\n").join(cards)


def _card(card: Card) -> Text:
    title = one_line(card.task.title)
    text = Text.assemble((one_line(card.task.id), "bold"), " ", title[:_TITLE], "...\n" if title[_TITLE:] else "\n")
    if card.verdict:
        text.append(f"{one_line(card.verdict)}\n", _STYLES[card.tone])
    if card.marks:
        text.append(" ".join(f"[{mark}]" for mark in card.marks) + "\n", "yellow")
    if card.branch:
        text.append(f"on {one_line(card.branch)}\n", "dim")
    return text
