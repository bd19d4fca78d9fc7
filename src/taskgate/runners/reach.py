"""What uses what, for runners that take their scope from a graph. Nodes are files, or any name between them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from taskgate.core.files import is_under
from taskgate.core.paths import is_test_path
from taskgate.project.sides import Side
from taskgate.repo.search import globs_under, lines_with

_TOO_COMMON = {"", "src", "lib", "test", "tests", "packages", "internal"}
_LAST_SEGMENT = re.compile(r"""(?<=["'`/])([^"'`/]+)(?=/?["'`]|/[*%$])""")


def _edges() -> dict[str, set[str]]:
    return defaultdict(set)


@dataclass
class Reach:
    uses: dict[str, set[str]] = field(default_factory=_edges)
    may_use: dict[str, set[str]] = field(default_factory=_edges)  # enough to run a test, not to count as coverage
    widening: list[str] = field(default_factory=list)  # changed files that any test may depend on
    used_by_all: set[str] = field(default_factory=set)  # those of them that every test does depend on

    def affected_by(self, paths: Iterable[str]) -> dict[str, str | None]:
        """Each node that may depend on `paths`, with the next node on the way there."""
        users = _edges()
        for edges in (self.uses, self.may_use):
            for user, used in edges.items():
                for node in used:
                    users[node].add(user)
        return walk(paths, users)

    def needed_by(self, nodes: Iterable[str]) -> set[str]:
        return set(walk(nodes, self.uses))

    def widen(self, path: str, is_used: bool = True) -> None:
        self.widening.append(path)
        if is_used:
            self.used_by_all.add(path)


def walk(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> dict[str, str | None]:
    """Breadth first: each node that is found, with the one that led to it."""
    found: dict[str, str | None] = dict.fromkeys(starts)
    queue = list(found)
    for node in queue:
        for following in edges.get(node, ()):
            if following not in found:
                found[following] = node
                queue.append(following)
    return found


def readers(side: Side, paths: list[str], root: str, suffixes: tuple[str, ...]) -> dict[str, set[str]]:
    """For each source file under `root`, those of `paths` that one of its strings names, itself or by a folder."""
    by_word = _edges()
    if not paths:
        return by_word
    # The name of a folder of code stands in every import of it.
    code = {posixpath.dirname(file) for file in side.files if file.endswith(suffixes) and not is_test_path(file)}
    for path in paths:
        folder = posixpath.dirname(path)
        for place in {path, folder, posixpath.dirname(folder)} - code:
            if (word := posixpath.basename(place)) not in _TOO_COMMON:
                by_word[word].add(path)
    found = _edges()
    if not by_word:
        return found
    for reader, line in grep(side, by_word, root, suffixes):
        for word in by_word.keys() & _LAST_SEGMENT.findall(line):
            # A folder's name means the reader's own folder of that name, unless the path climbs.
            found[reader] |= {
                path
                for path in by_word[word]
                if posixpath.basename(path) == word or ".." in line or is_under(path, posixpath.dirname(reader))
            }
    return found


def grep(side: Side, words: Iterable[str], root: str, suffixes: Iterable[str]) -> list[tuple[str, str]]:
    return lines_with(side.session.repo, side.tree.id, words, globs_under(root, suffixes))
