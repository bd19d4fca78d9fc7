"""Keeping the private object store small. It holds snapshots of the working tree, untracked files included."""

import os
import time
from contextlib import suppress

from taskgate.core.files import MEGABYTE, write_atomic
from taskgate.core.store import digest
from taskgate.repo.git import Repo

LARGE = MEGABYTE
_DAY = 24 * 3600
_PIN_SECONDS, _UNPINNED_SECONDS = 30 * _DAY, 14 * _DAY


def pin(repo: Repo, tree: str, name: str | None = None) -> None:
    """Keep a snapshot that a later command will need. A pin with the same `name` is replaced."""
    write_atomic(repo.object_dir / "pins" / (name or tree), tree.encode())


def after_snapshot(repo: Repo, tree: str, has_large_files: bool) -> None:
    """Pin this snapshot and prune: once a day, or at once if it has large files, to drop their older versions."""
    name = f"worktree-{digest(str(repo.root))}"
    with suppress(FileNotFoundError):
        last = repo.object_dir / "pins" / name
        if last.stat().st_mtime > time.time() - _DAY and (not has_large_files or last.read_text() == tree):
            return
    pin(repo, tree, name)
    prune(repo, _UNPINNED_SECONDS)


def prune(repo: Repo, older_than: float, keep_worktrees: bool = True) -> None:
    """Remove the objects that are large or old, and that no pinned snapshot holds."""
    now, pinned, candidates = time.time(), [], {}
    for path in repo.object_dir.glob("pins/[!.]*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < now - _PIN_SECONDS or (path.name.startswith("worktree-") and not keep_worktrees):
                path.unlink()
            else:
                pinned.append(path.read_bytes())
    for path in repo.object_dir.glob("??/[0-9a-f]*"):
        with suppress(FileNotFoundError):
            status = path.stat()
            if status.st_size > LARGE or status.st_mtime <= now - older_than:
                candidates[path.parent.name + path.name] = path
    query = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
    kept = repo.git(*query, stdin=b"\n".join(pinned)).split() if candidates and pinned else ()
    for name in candidates.keys() - kept:
        with suppress(FileNotFoundError):
            os.chmod(candidates[name], 0o600)  # Windows will not remove a read-only file
            candidates[name].unlink()
