"""Writing a tree and its submodules into a folder, and clearing that folder of everything else."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from taskgate.errors import CannotTell
from taskgate.repo.git import Repo
from taskgate.repo.trees import GITLINK, entries


def fill(repo: Repo, folder: Path, tree: str, commit: str | None, keep: Sequence[str]) -> None:
    """Check `tree` out in `folder`. Remove everything else there, except `keep` and Python's bytecode."""
    _make_repository(repo, folder / ".git", commit)
    _git_in(repo, folder, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
    _clean(repo, folder, keep)
    for path, inner_commit in _submodules(repo, folder, tree).items():
        submodule = Repo(repo.root / path)
        if submodule.commit(inner_commit) is None:
            raise CannotTell(
                f"submodule {path} lacks commit {inner_commit[:10]}", "Run `git submodule foreach git fetch`."
            )
        fill(submodule, folder / path, inner_commit, inner_commit, _inside(path, keep))


def clear(repo: Repo, folder: Path, tree: str, keep: Sequence[str]) -> None:
    _clean(repo, folder, keep)
    for path, commit in _submodules(repo, folder, tree).items():
        clear(Repo(repo.root / path), folder / path, commit, _inside(path, keep))


def outdate_builds(repo: Repo, folder: Path, tree: str) -> None:
    """Touch the sources that differ from the working tree's, so that make rebuilds what was copied from there."""
    for path in repo.fields("diff-index", "--name-only", "-z", "--diff-filter=MDT", tree, "--"):
        if not (folder / path).is_symlink() and (folder / path).is_file():
            (folder / path).touch()


def _git_in(repo: Repo, folder: Path, *arguments: str) -> None:
    """The real repository does the writing, so that its filters and line-end settings apply."""
    env = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(folder / ".git/index")}
    repo.git("-C", str(folder), "-c", "core.sparseCheckout=false", "-c", "index.sparse=false", *arguments, env=env)


def _clean(repo: Repo, folder: Path, keep: Sequence[str]) -> None:
    patterns = ["__pycache__", *("/" + re.sub(r"([*?[\\ ])", r"\\\1", path) for path in keep)]
    _git_in(repo, folder, "clean", "-ffdxq", *(f"--exclude={pattern}" for pattern in patterns))


def _submodules(repo: Repo, folder: Path, tree: str) -> dict[str, str]:
    listed = entries(repo, tree) if (folder / ".gitmodules").exists() else {}
    return {path: e.blob for path, e in listed.items() if e.mode == GITLINK and (repo.root / path / ".git").exists()}


def _inside(folder: str, paths: Sequence[str]) -> list[str]:
    return [path.removeprefix(folder + "/") for path in paths if path.startswith(folder + "/")]


def _make_repository(repo: Repo, git_dir: Path, commit: str | None) -> None:
    """Enough of a repository for tests that ask git about their own project. It borrows the real one's objects."""
    for part in ("objects/info", "refs"):
        (git_dir / part).mkdir(parents=True, exist_ok=True)
    (git_dir / "index.lock").unlink(missing_ok=True)  # left by a killed run: the slot is ours now
    head = commit or repo.head or "ref: refs/heads/main"
    files = {
        "HEAD": head,
        "objects/info/alternates": f"{repo.object_dir}\n{repo.common_dir / 'objects'}",
        "packed-refs": repo.git("for-each-ref", "--format=%(objectname) %(refname)"),
        "config": "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256" if len(head) == 64 else "",
    }
    for name, text in files.items():
        (git_dir / name).write_bytes(os.fsencode(text + "\n" if text else ""))
    if repo.is_shallow:
        shutil.copy(repo.common_dir / "shallow", git_dir)
