"""What Obsidian Kanban and TODO.md boards share: one file, with headings as lanes."""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

from taskgate.boards import ids
from taskgate.boards.cards import DROPPED, Column, name_of, slug, with_card, with_card_box, with_card_moved
from taskgate.boards.checklist import Checklist
from taskgate.boards.frontmatter import body_start
from taskgate.boards.lanes import CANCELED, known_lane
from taskgate.boards.logged import all_lanes, with_logged_lanes
from taskgate.boards.markdown import Bullet, Heading, outline, unread_boxes
from taskgate.boards.model import DONE, FOR_REVIEW, IN_PROGRESS, PLANNED, Edit, Item, Lanes, Listing, Task
from taskgate.boards.single_file import SingleFileBoard
from taskgate.core.files import decode, read_text, write_atomic
from taskgate.errors import TaskgateError
from taskgate.events.log import Event


class ListedCard(NamedTuple):
    task: Task
    bullet: Bullet
    column: Column


class Sheet(NamedTuple):
    """One version of the file."""

    text: str
    blocks: list[Bullet | Heading]
    lanes: Lanes
    columns: dict[str, Column]  # by lane
    cards: list[ListedCard]

    def column_for(self, *lanes: str) -> Column | None:
        """The column of the first of these lanes that has one, else any column for open work."""
        found = [self.columns[lane] for lane in lanes if lane in self.columns]
        found += [column for lane, column in self.columns.items() if lane not in (FOR_REVIEW, DONE, CANCELED)]
        return found[0] if found else None


class CardBoard(SingleFileBoard):
    suffixes = (".md", ".markdown")
    _last: Sheet | None = None

    @abstractmethod
    def columns(self, blocks: list[Bullet | Heading], start: int) -> list[Column]: ...

    def keeping_cards(self, before: Sheet, after: str) -> str:
        """`after`, with whatever it takes for each card of `before` to stay a card."""
        return after

    @cached_property
    def lanes(self) -> Lanes:
        return self._sheet().lanes

    def tasks(self) -> Listing:
        sheet = self._sheet()
        tasks = [card.task for card in sheet.cards]
        problems = ids.duplicates(task for task in tasks if task.lane != sheet.lanes.of(DONE))
        problems += unread_boxes(self.name, sheet.text, sheet.blocks) + self.not_read
        return Listing(self._with_lanes(sheet, tasks), problems)

    def find(self, task_id: str) -> Task:
        sheet = self._sheet()
        return self._with_lanes(sheet, [self._card(sheet, task_id).task])[0]

    def parse(self, path: str, data: bytes) -> list[Task]:
        return [card.task for card in self._read(decode(data, path)).cards] if path == self.name else []

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        sheet = self._sheet()
        card, finished = self._card(sheet, task.id), sheet.lanes.of(DONE)
        column = sheet.columns.get(lane)
        if column is None and lane != finished and sheet.lanes.of(card.column.name) == finished:
            column = sheet.column_for(IN_PROGRESS, PLANNED)
        if column is None or sheet.lanes.of(column.name) == sheet.lanes.of(card.column.name):
            after = with_card_box(sheet.text, card.bullet, lane == finished, add=True)
        else:
            after = with_card_moved(sheet.text, card.bullet, column, lane == finished)
        return Edit(self.path, sheet.text.encode(), self.keeping_cards(sheet, after).encode())

    def checklist(self, task: Task) -> list[Item]:
        return self._checklist(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        return self._checklist(task).ticked(number)

    def create(self, title: str, task_id: str | None) -> Task:
        sheet = self._sheet()
        column = sheet.column_for(PLANNED) or Column(PLANNED, len(sheet.text))
        text = with_card(sheet.text, column, f"- [ ] {title}{f' ^{task_id}' if task_id else ''}\n")
        after = self._read(self.keeping_cards(sheet, text))
        before = {card.task.id.casefold() for card in sheet.cards}
        added = [card.task for card in after.cards if card.task.id.casefold() not in before]
        if not added or (task_id and added[0].id != task_id):
            raise TaskgateError("that card would have no id of its own. Give a free --id of letters, digits and `-`.")
        write_atomic(self.path, after.text.encode())
        return added[0]

    def _sheet(self) -> Sheet:
        text = read_text(self.path)
        if self._last is None or self._last.text != text:
            self._last = self._read(text)
        return self._last

    def _read(self, text: str) -> Sheet:
        blocks = list(outline(text, start := body_start(text)))
        columns = self.columns(blocks, start)
        sheet = Sheet(text, blocks, all_lanes([column.name for column in columns], self.options.review_lane), {}, [])
        finished = sheet.lanes.of(DONE)
        for column in columns:
            lane = sheet.lanes.of(column.name)
            sheet.columns.setdefault(lane, column)
            if_ticked = lane if known_lane(lane) in (FOR_REVIEW, CANCELED) else finished
            for bullet in (bullet for bullet in column.cards if bullet.title):
                if_open = sheet.lanes.of(CANCELED) if bullet.mark == DROPPED else lane
                task = Task(*name_of(text, bullet), if_ticked if bullet.ticked else if_open, self.path)
                sheet.cards.append(ListedCard(task, bullet, column))
        return sheet

    def _card(self, sheet: Sheet, typed: str) -> ListedCard:
        """By id, else by title, else by its leading number. A title that recurs means the card that is still open."""
        fits, title, exact = ids.fitting(typed), slug(typed), typed.strip().casefold()
        found = (
            [card for card in sheet.cards if card.task.id.casefold() == exact]
            or [card for card in sheet.cards if fits(card.task.id)]
            or [card for card in sheet.cards if slug(card.task.title) == title]
            or [card for card in sheet.cards if exact[:1].isdigit() and card.task.title.startswith(f"{exact} ")]
        )
        if not found:
            raise ids.missing(typed, [card.task.id for card in sheet.cards])
        if len(names := list(dict.fromkeys(card.task.id for card in found))) > 1:
            raise ids.ambiguous(typed, names)
        found = [card for card in found if card.task.lane != sheet.lanes.of(DONE)] or found
        if len(found) > 1:
            lines = " and ".join(str(sheet.text.count("\n", 0, card.bullet.start) + 1) for card in found[:5])
            raise TaskgateError(
                f"{typed} fits lines {lines} of {self.name}. End one with an id of its own, as in ` ^a1`."
            )
        return found[0]

    def _with_lanes(self, sheet: Sheet, tasks: list[Task]) -> list[Task]:
        return with_logged_lanes(self.root, tasks, sheet.lanes, {*sheet.columns, sheet.lanes.of(DONE)})

    def _checklist(self, task: Task) -> Checklist:
        sheet = self._sheet()
        return Checklist(task, sheet.text, self._card(sheet, task.id).bullet.children, DROPPED)
