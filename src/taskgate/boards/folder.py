"""Reading a folder with one Markdown file for each task."""

import os
from collections.abc import Iterable
from pathlib import Path

from taskgate.boards.model import Board, Listing
from taskgate.core.files import read_bytes
from taskgate.errors import TaskgateError


def markdown_names(folder: Path) -> list[str]:
    return sorted(name for name in os.listdir(folder) if name.lower().endswith(".md")) if folder.is_dir() else []


def read_tasks(board: Board, folder: str, names: Iterable[str]) -> Listing:
    """A file that cannot be read is named, and hides no other."""
    listing = Listing([], [])
    for name in names:
        try:
            listing.tasks.extend(board.parse(f"{folder}/{name}", read_bytes(f"{board.root}/{folder}/{name}")))
        except (TaskgateError, OSError) as error:
            listing.problems.append(str(error))
    return listing
