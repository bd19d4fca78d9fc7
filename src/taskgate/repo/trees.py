"""Trees as values: list them, compare them, and make new ones. The user's index is never touched."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import NamedTuple
lazy from hashlib import blake2b

from taskgate.core.globs import is_glob
from taskgate.core.scratch import scratch_folder
from taskgate.repo.git import GitError, Repo, nul_joined

GITLINK, SYMLINK = "160000", "120000"


class Tree(NamedTuple):
    id: str  # without the board's files, so that recording evidence does not change it
    whole: str  # what a checkout holds


class Entry(NamedTuple):
    mode: str
    blob: str


class ChangedFile(NamedTuple):
    """A rename is a deletion and an addition."""

    path: str
    old: str | None  # blob ids
    new: str | None


def entries(repo: Repo, tree: str) -> dict[str, Entry]:
    found = {}
    for line in repo.fields("ls-tree", "-r", "-z", tree):
        head, _, path = line.partition("\t")
        found[path] = Entry(head[:6], head.rpartition(" ")[2])
    return found


def diff(repo: Repo, old: str, new: str) -> list[ChangedFile]:
    if old == new:
        return []
    fields = repo.fields("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    changed = []
    for head, path in zip(fields[::2], fields[1::2], strict=True):
        _, _, before, after, status = head.split()
        changed.append(ChangedFile(path, None if status == "A" else before, None if status == "D" else after))
    return changed


def patch(repo: Repo, old: str, new: str) -> str:
    return os.fsdecode(repo.raw("diff-tree", "-r", "-p", "--no-renames", old, new))


def change_id(repo: Repo, old: str, new: str) -> str:
    """The same for the same edits, wherever other edits have moved them. `git patch-id` would ignore indentation."""
    settings = ("-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false")
    options = ("-r", "-U1", "--no-renames", "--full-index", "--indent-heuristic", "--ignore-submodules=none")
    said = repo.raw(*settings, "diff-tree", *options, old, new, env={"GIT_DIFF_OPTS": ""})
    # Only a binary file needs its blob ids. Line numbers go too.
    edits = re.sub(rb"(?m)^index .*\n(?!Binary )|(?<=^@@).*", b"", said)
    return blake2b(edits, digest_size=12).hexdigest()


def is_board_path(path: str, board_globs: Iterable[str]) -> bool:
    """Globs are matched one path segment at a time. A glob that matches a folder matches all that is in it."""
    parts = path.split("/")
    return any(
        glob.count("/") < len(parts) and all(map(fnmatchcase, parts, glob.split("/"), strict=False))
        for glob in board_globs
    )


def tree_of(repo: Repo, revision: str, board_globs: Sequence[str]) -> Tree:
    found = repo.objects.get(f"{revision}^{{tree}}")
    if found is None:
        raise GitError(f"{revision} is not in this repository")
    whole = found.id
    tops = {glob.partition("/")[0] for glob in board_globs}
    if not any(is_glob(top) or os.fsencode(f" {top}\0") in found.data for top in tops):
        return Tree(whole, whole)
    return Tree(_without(repo, whole, [glob.split("/") for glob in board_globs]) or repo.empty_tree, whole)


def _without(repo: Repo, tree: str, globs: list[list[str]]) -> str | None:
    """The tree less the paths that match. None if nothing is left."""
    listed = repo.fields("ls-tree", "-z", tree)
    if len(listed) > 2 and any(glob[0] == "*" and glob[1:] for glob in globs):
        return _without_at_once(repo, tree, ["/".join(glob) for glob in globs])
    kept = []
    for line in listed:
        head, _, name = line.partition("\t")
        rests = [glob[1:] for glob in globs if fnmatchcase(name, glob[0])]
        if [] in rests:
            continue
        if not rests or " tree " not in head:
            kept.append(line)
        elif inner := _without(repo, head.split()[2], rests):
            kept.append(f"040000 tree {inner}\t{name}")
    if kept == listed:
        return tree
    return repo.git("mktree", "-z", "--missing", stdin=nul_joined(kept)) if kept else None


def _without_at_once(repo: Repo, tree: str, globs: list[str]) -> str | None:
    """As `_without`, for a glob such as `specs/*/tasks.md`, where one call of git for each folder would be slow."""
    kept = [
        line for line in repo.fields("ls-tree", "-r", "-z", tree) if not is_board_path(line.split("\t", 1)[1], globs)
    ]
    with scratch_index() as env:
        repo.git("update-index", "-z", "--index-info", stdin=nul_joined(kept), env=env)
        return repo.git("write-tree", "--missing-ok", env=env) if kept else None


def graft(repo: Repo, onto: str, source: str, paths: Iterable[str]) -> str:
    """The tree `onto`, with `paths` as `source` has them, or gone where `source` lacks them."""
    theirs = entries(repo, source)
    gone = Entry("0", "0" * len(onto))
    return _with_entries(repo, onto, {path: theirs.get(path, gone) for path in paths})


def with_files(repo: Repo, onto: str, files: Mapping[str, bytes]) -> str:
    """The tree `onto`, with these contents as `git add` would store them."""
    known, new = entries(repo, onto), {}
    for path, content in files.items():
        blob = repo.git("hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
        new[path] = Entry(known[path].mode if path in known else "100644", blob)
    return _with_entries(repo, onto, new)


def _with_entries(repo: Repo, onto: str, new: Mapping[str, Entry]) -> str:
    with scratch_index() as env:
        repo.git("read-tree", onto, env=env)
        lines = [" ".join(entry) + f"\t{path}" for path, entry in new.items()]
        repo.git("update-index", "-z", "--index-info", stdin=nul_joined(lines), env=env)
        return repo.git("write-tree", env=env)


@contextmanager
def scratch_index() -> Iterator[dict[str, str]]:
    with scratch_folder() as folder:
        yield {"GIT_INDEX_FILE": str(folder / "index")}
