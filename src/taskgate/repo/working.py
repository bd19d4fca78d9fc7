"""The working tree as a git tree, without what test runs leave in it."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from taskgate.core.files import STAGED_SUFFIX, remove_abandoned, write_atomic
from taskgate.repo.git import Repo, nul_joined
from taskgate.repo.private_objects import LARGE, after_snapshot
from taskgate.repo.trees import GITLINK, scratch_index

CACHES = (
    *("__pycache__/", "*.py[co]", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/"),
    *(".coverage", ".coverage.*", "htmlcov/", ".testmondata*", ".DS_Store", "*.swp", f"*{STAGED_SUFFIX}"),
)
INSTALLED = (".venv", "node_modules", "*.egg-info/")
NEVER_CHANGES = tuple(f"--exclude={pattern}" for pattern in CACHES + INSTALLED)
_ADD_PRIVATELY = ("-c", "core.sharedRepository=0600", "update-index", "--add", "--remove", "--replace")
_REMEMBERED_OUTPUTS = 50_000
FIXED_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "taskgate"), ("EMAIL", "taskgate@localhost"), ("DATE", "@0 +0000"))
}


def snapshot(repo: Repo, unneeded: Iterable[str] = ()) -> str:
    """The id of a tree with the staged, unstaged and untracked files that git does not ignore.

    Untracked files that match a glob in `unneeded` are left out, which saves hashing them.
    """
    repo.require_private_store()
    excluded = [*NEVER_CHANGES, *(f"--exclude=/{glob}" for glob in unneeded), f"--exclude=!*{STAGED_SUFFIX}"]
    with scratch_index() as env:
        if (repo.git_dir / "index").exists():
            shutil.copy2(repo.git_dir / "index", env["GIT_INDEX_FILE"])  # git needs its time, to spot racy edits
        listed = repo.fields("ls-files", "-z", "-v", "-c", "-o", "--exclude-standard", *excluded, env=env)
        remove_abandoned(repo.root, (line[2:] for line in listed if line[0] == "?"))
        hidden = [line[2:] for line in listed if line[0] in "hsS" and os.path.lexists(repo.root / line[2:])]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
            repo.git("update-index", flag, "-z", "--stdin", stdin=nul_joined(hidden), env=env)
        edited = repo.fields("diff-files", "-z", "--ignore-submodules=none", env=env)
        outputs = _untouched_outputs(repo)
        paths = [path for path in edited[1::2] + _untracked(listed) if path not in outputs]
        if paths:
            repo.git(*_ADD_PRIVATELY, "-z", "--stdin", stdin=nul_joined(paths), env=env)
        for head, path in zip(edited[::2], edited[1::2], strict=True):
            if head.split()[1] == GITLINK and (repo.root / path / ".git").exists():
                repo.git("update-index", "--cacheinfo", GITLINK, _as_commit(Repo(repo.root / path)), path, env=env)
        tree = repo.git("write-tree", "--missing-ok", env=env)
    if paths:
        after_snapshot(repo, tree, any(_size(f"{repo.root}/{path}") > LARGE for path in paths))
    return tree


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _untracked(listed: list[str]) -> list[str]:
    # A slash marks another repository.
    paths = [line[2:] for line in listed if line[0] == "?" and not line.endswith(("/", STAGED_SUFFIX))]
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    return [path for path in paths if not path.startswith(environments)]


def _as_commit(submodule: Repo) -> str:
    """A commit of the submodule's working tree, so that edits inside it change the outer tree id too."""
    tree = snapshot(submodule)
    if submodule.head and tree == submodule.git("rev-parse", "HEAD^{tree}"):
        return submodule.head
    return submodule.git("commit-tree", "--no-gpg-sign", "-m", "working tree", tree, env=FIXED_IDENTITY)


def remember_outputs(repo: Repo, paths: list[str], rewritten: Sequence[str] = ()) -> None:
    """Files that a test run wrote stay out of the change, until something else writes to them.

    `rewritten` are sources that the run regenerated with the same content. Those stay in the change.
    """
    if not (paths or rewritten):
        return
    new = set(paths)
    stamps = {path: stamp for path, stamp in known_outputs(repo).items() if path not in new}
    stamps |= {path: file_stamp(repo.root / path) for path in paths} | dict.fromkeys(rewritten, "")
    write_atomic(_outputs_file(repo), json.dumps(dict(list(stamps.items())[-_REMEMBERED_OUTPUTS:])).encode())


def known_outputs(repo: Repo) -> dict[str, str]:
    """The files that tests have been seen to write, each with its `file_stamp` after that run."""
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(_outputs_file(repo).read_bytes()))
    return {}


def _untouched_outputs(repo: Repo) -> set[str]:
    return {path for path, stamp in known_outputs(repo).items() if stamp == file_stamp(repo.root / path)}


def _outputs_file(repo: Repo) -> Path:
    return repo.own_dir / "taskgate" / "test-outputs.json"


def file_stamp(path: Path | str) -> str:
    try:
        status = os.stat(path)
    except OSError, ValueError:  # the latter for a name that no file can have, which a test may try
        return "absent"
    return f"{status.st_mtime_ns}-{status.st_size}"
