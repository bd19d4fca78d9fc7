"""A plain TODO.md, with headings as lanes."""

import re

from taskgate.boards.card_board import CardBoard, Sheet
from taskgate.boards.cards import Column, columns_of, has_id, lane_level, lane_of_heading
from taskgate.boards.checklist import checkboxes
from taskgate.boards.folder import markdown_names
from taskgate.boards.frontmatter import body_start
from taskgate.boards.lanes import known_lane
from taskgate.boards.markdown import Bullet, Heading, outermost, outline, with_mark
from taskgate.config.options import BoardOptions
from taskgate.core.files import for_sniffing
from taskgate.repo.git import Repo


class TodoBoard(CardBoard):
    kind = "todo"

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        """Prose under that name is no board: it needs a checkbox, or headings for two lanes."""
        if options.path:
            return True
        for name in cls.candidates(repo):
            text = for_sniffing((repo.root / name).read_bytes()).decode("utf-8-sig", errors="replace")
            lanes = {known_lane(title) for title in re.findall(r"(?m)^#+ (.*)", text)} - {None}
            return len(lanes) > 1 or re.search(r"[-*+.] \[[\WxX]\]\*? ", text) is not None
        return False

    @classmethod
    def candidates(cls, repo: Repo) -> list[str]:
        return [
            name for name in markdown_names(repo.root) if name.lower() == "todo.md" and (repo.root / name).is_file()
        ]

    def columns(self, blocks: list[Bullet | Heading], start: int) -> list[Column]:
        prose = {bullet.start for bullet in _prose(blocks)}
        return columns_of([block for block in blocks if block.start not in prose], lane_level(blocks), start)

    def keeping_cards(self, before: Sheet, after: str) -> str:
        """A plain card gets a box if it would now be read as prose."""
        if plain := {card.bullet.title for card in before.cards if not card.bullet.box}:
            for bullet in reversed(_prose(list(outline(after, body_start(after))))):
                after = with_mark(after, bullet, " ") if bullet.title in plain else after
        return after


def _prose(blocks: list[Bullet | Heading]) -> list[Bullet]:
    """In a file with boxes, the plain bullets that have no id and stand in no known lane."""
    if not any(bullet.box for bullet in outermost(blocks)):
        return []
    found, lane = [], 0  # the level of the lane's heading
    for block in blocks:
        if isinstance(block, Bullet):
            if not (lane or block.box or has_id(block) or checkboxes(block.children)):
                found.append(block)
        elif block.level and not 1 < lane < block.level:  # `# TODO` is a title too, so it ends at any heading
            lane = block.level if lane_of_heading(block) else 0
    return found
