"""Where a board is kept: at the root, in a member of a monorepo, or where the configuration says."""

import os
from contextlib import suppress
from functools import lru_cache

from taskgate.core.paths import may_be_member
from taskgate.repo.git import Repo


def projects(repo: Repo, *markers: str) -> list[str]:
    """The folders that hold one of `markers`, as prefixes: "" for the root, else such as "apps/web/"."""
    return [
        prefix
        for prefix in ("", *_members(repo))
        if any(os.access(f"{repo.root}/{prefix}{marker}", os.F_OK) for marker in markers)
        and not (prefix and repo.is_ignored(prefix))
    ]


def ignored(repo: Repo, *paths: str) -> list[str]:
    found = [path for path in paths if (repo.root / path).exists() and repo.is_ignored(path)]
    return [f"{path}: git ignores it, so its moves cannot be checked. Commit the board." for path in found]


@lru_cache(maxsize=1)
def _members(repo: Repo) -> list[str]:
    """Two folders down at most: a search of the whole tree would slow every command."""
    return [each for outer in _folders(repo, "") for each in (outer, *_folders(repo, outer))]


def _folders(repo: Repo, prefix: str) -> list[str]:
    with suppress(OSError), os.scandir(repo.root / prefix) as entries:
        return sorted(
            f"{prefix}{entry.name}/"
            for entry in entries
            if entry.is_dir(follow_symlinks=False) and may_be_member(entry.name)
            if not os.access(f"{entry.path}/.git", os.F_OK)
        )
    return []
