"""An Obsidian Kanban board."""

import os
import re
from contextlib import suppress
from itertools import takewhile

from taskgate.boards.card_board import CardBoard
from taskgate.boards.cards import Column, columns_of
from taskgate.boards.folder import markdown_names
from taskgate.boards.markdown import Bullet, Heading
from taskgate.config.options import BoardOptions
from taskgate.core.files import for_sniffing
from taskgate.repo.git import Repo

_MARK = re.compile(rb"(?s)\A\W*---\s(?:(?!\n---).)*?^kanban-plugin:", re.MULTILINE)


class KanbanBoard(CardBoard):
    kind = "kanban"

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return _is_board(repo, options.path) if options.path else bool(cls.candidates(repo))

    @classmethod
    def candidates(cls, repo: Repo) -> list[str]:
        """At the root or one folder down: a search of the whole tree would slow every command."""
        paths = markdown_names(repo.root)
        for folder in sorted(name for name in os.listdir(repo.root) if not name.startswith(".")):
            with suppress(OSError):
                paths += [f"{folder}/{name}" for name in markdown_names(repo.root / folder)]
        return [path for path in paths if _is_board(repo, path)]

    def columns(self, blocks: list[Bullet | Heading], start: int) -> list[Column]:
        live = takewhile(lambda block: not (isinstance(block, Heading) and block.title == "***"), blocks)  # the archive
        return columns_of(list(live), 2, start)


def _is_board(repo: Repo, path: str) -> bool:
    with suppress(OSError), open(os.path.join(repo.root, path), "rb") as file:
        return _MARK.match(for_sniffing(file.read(2048))) is not None
    return False
