"""Reusable checkouts of any tree.

They live in the temporary folder, not under `.git`: runners look upwards for configuration and packages, and
would find the head's, and some skip every path that has `.git` in it.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taskgate.errors import CannotTell
from taskgate.repo.git import GitError, Repo
from taskgate.repo.ignored import carry_ignored, outdate_builds
from taskgate.repo.slots import free_slot
from taskgate.repo.trees import GITLINK, entries


@contextmanager
def checkout(repo: Repo, tree: str, commit: str | None = None) -> Iterator[Path]:
    """A folder that holds `tree`, the working tree's ignored files and the submodules, ours until the block ends."""
    with free_slot(repo.root) as slot:
        folder = slot / repo.root.name
        try:
            _fill(repo, folder, tree, commit)
            carry_ignored(repo, folder)
            outdate_builds(repo, folder, tree)
        except (GitError, OSError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise CannotTell("a checkout could not be made", "Free some space, or set TMPDIR.", str(error)) from None
        yield folder


def _fill(repo: Repo, folder: Path, tree: str, commit: str | None) -> None:
    _make_repository(repo, folder / ".git", commit)
    # The real repository does the writing, so that its filters and line-end settings apply.
    env = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(folder / ".git/index")}
    inside = ("-C", str(folder), "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
    repo.git(*inside, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree, env=env)
    repo.git(*inside, "clean", "-ffdxq", "--exclude=__pycache__", env=env)
    if (folder / ".gitmodules").exists():
        for path, entry in entries(repo, tree).items():
            if entry.mode == GITLINK and (repo.root / path / ".git").exists():
                _fill_submodule(Repo(repo.root / path), folder / path, entry.blob, path)


def _fill_submodule(submodule: Repo, folder: Path, commit: str, path: str) -> None:
    if submodule.commit(commit) is None:
        raise CannotTell(f"submodule {path} lacks commit {commit[:10]}", "Run `git submodule foreach git fetch`.")
    _fill(submodule, folder, commit, commit)
    carry_ignored(submodule, folder)


def _make_repository(repo: Repo, git_dir: Path, commit: str | None) -> None:
    """Enough of a repository for tests that ask git about their own project. It borrows the real one's objects."""
    for part in ("objects/info", "refs"):
        (git_dir / part).mkdir(parents=True, exist_ok=True)
    (git_dir / "index.lock").unlink(missing_ok=True)  # left by a killed run: the slot is ours now
    head = commit or repo.head or "ref: refs/heads/main"
    files = {
        "HEAD": head,
        "objects/info/alternates": str(repo.shared_dir / "objects"),
        "packed-refs": repo.git("for-each-ref", "--format=%(objectname) %(refname)"),
        "config": "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256" if len(head) == 64 else "",
    }
    for name, text in files.items():
        (git_dir / name).write_bytes(os.fsencode(text + "\n" if text else ""))
    if repo.is_shallow:
        shutil.copy(repo.common_dir / "shallow", git_dir)
