"""A plain TODO.md, with headings as lanes."""

import re

from taskgate.boards.cards import Column, columns_of, lane_level
from taskgate.boards.folder import markdown_names
from taskgate.boards.frontmatter import body_start
from taskgate.boards.lanes import known_lane
from taskgate.boards.markdown import outline
from taskgate.boards.onefile import OneFileBoard
from taskgate.config.options import BoardOptions
from taskgate.core.files import for_sniffing
from taskgate.repo.git import Repo


class TodoBoard(OneFileBoard):
    kind = "todo"

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        """Prose under that name is no board: it needs a checkbox, or headings for two lanes."""
        if options.path:
            return True
        for name in cls.candidates(repo):
            text = for_sniffing((repo.root / name).read_bytes()).decode("utf-8-sig", errors="replace")
            lanes = {known_lane(title) for title in re.findall(r"(?m)^#+ (.*)", text)} - {None}
            return len(lanes) > 1 or re.search(r"[-*+.] \[[ xX]\] ", text) is not None
        return False

    @classmethod
    def candidates(cls, repo: Repo) -> list[str]:
        return [
            name for name in markdown_names(repo.root) if name.lower() == "todo.md" and (repo.root / name).is_file()
        ]

    def columns(self, text: str) -> list[Column]:
        start = body_start(text)
        blocks = list(outline(text, start))
        return columns_of(blocks, lane_level(blocks), start)
