"""Searching a tree for words. git does it without our reading the files."""

import os
import re
from collections.abc import Iterable

from taskgate.repo.git import GitError, Repo

_NO_MATCH = 1
_FIXED = ("-zaF", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "-f", "-")


def files_with(repo: Repo, tree: str, words: Iterable[str], globs: Iterable[str], whole: bool = False) -> list[str]:
    """The files that hold one of `words`. With `whole`, not as part of a longer word."""
    names = _grep(repo, tree, words, globs, "-lw" if whole else "-l").split("\0")[:-1]
    return [name.partition(":")[2] for name in names]


def lines_with(repo: Repo, tree: str, words: Iterable[str], globs: Iterable[str]) -> list[tuple[str, str]]:
    """The file and the text of each line that holds one of `words`."""
    return re.findall(r"(?m)^\w+:([^\0\n]*)\0(.*)", _grep(repo, tree, words, globs, "-H"))


def globs_under(folder: str, endings: Iterable[str] = ("",)) -> list[str]:
    literal = re.sub(r"([*?[])", r"[\1]", folder)
    return [f"{literal}/*{ending}".removeprefix("/") for ending in endings]


def _grep(repo: Repo, tree: str, words: Iterable[str], globs: Iterable[str], form: str) -> str:
    needles = os.fsencode("\n".join(words))
    try:
        return repo.git("grep", *_FIXED, form, tree, "--", *globs, stdin=needles) if needles else ""
    except GitError as error:
        if error.code != _NO_MATCH:
            raise
        return ""
