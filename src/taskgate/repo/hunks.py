"""Which lines differ between two trees."""

import os
import re
from typing import NamedTuple

from taskgate.repo.git import Repo


class Hunk(NamedTuple):
    old: range  # line numbers. For lines that were only added, empty, and starting at the line that follows
    new: range
    removed: str
    added: str


def file_diff(repo: Repo, old: str, new: str, path: str, context: int = 3) -> str:
    options = ("-r", "-p", f"-U{context}", "--no-renames", "--no-ext-diff", "--ignore-cr-at-eol")
    text = os.fsdecode(repo.raw("diff-tree", *options, old, new, "--", f":(literal){path}"))
    return "".join(text.partition("\n@@")[1:]).lstrip()


def hunks(repo: Repo, old: str, new: str, path: str) -> list[Hunk]:
    def lines(start: str, length: str | None) -> range:
        size = int(length or 1)
        return range(int(start) + (not size), int(start) + (size or 1))

    found = []
    for part in re.split(r"(?m)^(?=@@ )", file_diff(repo, old, new, path, context=0))[1:]:
        heading, *body = part.split("\n")
        numbers = re.match(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?", heading)
        assert numbers
        removed, added = ("\n".join(line[1:] for line in body if line[:1] == sign) for sign in "-+")
        found.append(Hunk(lines(*numbers.group(1, 2)), lines(*numbers.group(3, 4)), removed, added))
    return found


def moved_files(repo: Repo, old: str, new: str) -> dict[str, str]:
    fields = repo.fields("diff-tree", "-r", "-z", "--name-status", "--find-renames=30%", "--diff-filter=R", old, new)
    return dict(zip(fields[1::3], fields[2::3], strict=True))
