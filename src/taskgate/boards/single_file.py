"""A board that is one file, which `board.path` can name."""

import glob
from abc import abstractmethod
from typing import ClassVar

from taskgate.boards.model import Board
from taskgate.config.options import BoardOptions
from taskgate.core.globs import clean_path
from taskgate.errors import TaskgateError
from taskgate.repo.git import Repo


class SingleFileBoard(Board):
    suffixes: ClassVar[tuple[str, ...]]

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        files = [clean_path(options.path)] if options.path else self.candidates(repo)
        if not files:
            raise TaskgateError(f"board.kind is {self.kind}, but no such board was found. Set board.path to its file.")
        name, noun = files[0], self.suffixes[0].replace(".md", "Markdown")
        if not name.lower().endswith(self.suffixes) or ".." in name.split("/") or name[0] == "/":
            raise TaskgateError(f"board.path must be a {noun} file in the repository, not {name!r}")
        self.name, self.path = name, self.root / name
        self.globs: tuple[str, ...] = (glob.escape(name),)
        self.not_read = [f"{other} is a board too, and is not read. board.path chooses one." for other in files[1:]]

    @classmethod
    @abstractmethod
    def candidates(cls, repo: Repo) -> list[str]:
        """The files that look like such a board."""
