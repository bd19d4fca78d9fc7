"""Versions of the board's files and the event log: staged, in the working tree, and commit by commit."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from taskgate.core.files import MEGABYTE
from taskgate.repo.git import Repo
from taskgate.repo.trees import is_board_path

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames")
_BATCH_BYTES = 16 * MEGABYTE


class Versions(NamedTuple):
    """One changed file. None: it is absent there."""

    path: str
    before: list[bytes | None]  # one for each parent
    after: bytes | None


class Blobs(NamedTuple):
    path: str
    before: list[str]  # all zeros where absent
    after: str


class Commit(NamedTuple):
    id: str
    parents: list[str]
    author: str
    written: int  # the author's time
    made: int  # the committer's time, which a rebase changes
    subject: str
    files: list[Blobs]


def changes_since(repo: Repo, globs: Sequence[str], parents: list[str], staged: bool = False) -> Iterator[Versions]:
    """The files in which the working tree, or the index, differs from the first of `parents`."""
    # For `git commit -a` or a list of paths, git hands its hook a temporary index.
    index = os.environ.get("GIT_INDEX_FILE") if staged else None
    env = {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}
    first = parents[0] if parents else repo.empty_tree
    # No pathspec here: with one, git can take seconds on a large index.
    fields = repo.fields(
        "diff-index", *_RAW, "--ignore-submodules", *(["--cached"] if staged else []), first, "--", env=env
    )
    files = [_blobs(head, path) for head, path in zip(fields[::2], fields[1::2], strict=True)]
    if not staged:
        changed = {file.path for file in files}
        untracked = repo.fields("ls-files", "-z", "--others", "--exclude-standard", *_specs(globs))
        files += [Blobs(path, ["0"], "0") for path in untracked if path not in changed]
    files = [file for file in files if is_board_path(file.path, globs)]
    files = [file._replace(before=[*file.before, *(f"{other}:{file.path}" for other in parents[1:])]) for file in files]
    for file, versions in zip(files, contents(repo, files), strict=True):
        on_disk = not staged and not file.after.strip("0") and (repo.root / file.path).is_file()
        yield versions._replace(after=(repo.root / file.path).read_bytes()) if on_disk else versions


def commits(repo: Repo, globs: Sequence[str], revisions: Sequence[str]) -> list[Commit]:
    """Those that change these files, oldest first. A merge counts for what differs from every parent."""
    form = "--format=%x01%H%x01%P%x01%ae%x01%at%x01%ct%x01%s"
    fixed = ("-c", "log.showRoot=false", "-c", "log.follow=false", "log", "--no-show-signature", "--no-color")
    output = repo.git(
        *fixed, *_RAW, "-c", "--full-history", "--topo-order", "--reverse", form, *revisions, *_specs(globs)
    )
    found: list[Commit] = []
    fields = iter(output.split("\0"))
    for field in fields:
        if (field := field.lstrip("\n")).startswith("\x01"):
            commit, parents, author, written, made, subject = field[1:].split("\x01", 5)
            found.append(Commit(commit, parents.split(), author, int(written or 0), int(made or 0), subject, []))
        elif field and is_board_path(path := next(fields), globs):
            found[-1].files.append(_blobs(field, path))
    return [commit for commit in found if commit.files]


def contents(repo: Repo, files: Sequence[Blobs]) -> Iterator[Versions]:
    """In batches, each sized by the largest file so far: a board may be one file of megabytes, or thousands."""
    remaining, size, largest = iter(files), 16, 1
    while batch := list(islice(remaining, size)):
        names = {name for file in batch for name in (*file.before, file.after) if name.strip("0")}
        data = repo.read_many(names) if names else {}
        largest = max([largest, *map(len, data.values())])
        size = max(1, min(size * 8, _BATCH_BYTES // largest))
        yield from (Versions(file.path, list(map(data.get, file.before)), data.get(file.after)) for file in batch)


def _blobs(head: str, path: str) -> Blobs:
    """`:mode mode blob blob status`, with a colon, a mode and a blob more for each further parent."""
    words = head.split()
    *before, after = words[len(words) // 2 : -1]
    return Blobs(path, before, after)


def _specs(globs: Sequence[str]) -> list[str]:
    """git is much quicker with plain folders, so it gets those and `is_board_path` does the rest."""
    return ["--", *map(_spec, globs)]


def _spec(glob: str) -> str:
    parts = glob.split("/")
    folder = "/".join(takewhile(lambda part: not re.search(r"[*?[]", part), parts))
    return f":(literal){folder}" if folder else f"{parts[0]}*"
