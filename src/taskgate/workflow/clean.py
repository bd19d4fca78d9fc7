"""Removing all that can be made again."""

from pathlib import Path

from taskgate.core.files import locked, remove
from taskgate.core.slots import remove_slots
from taskgate.core.store import Store
from taskgate.repo.git import Repo
from taskgate.repo.private_objects import prune


def clean(repo: Repo) -> list[Path]:
    """Returns the folders that are in use, and stay."""
    with locked(repo.state_dir / "tests.lock"):  # a running gate needs its snapshot
        Store(repo.cache_dir).delete()
        for folder in (repo.state_dir / "bytecode", repo.own_dir / "taskgate" / "logs"):
            remove(folder)
        prune(repo, older_than=0, keep_worktrees=False)
        return remove_slots(repo.worktrees)
