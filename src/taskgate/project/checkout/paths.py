"""Turning paths of the user's files into those of a checkout's copies, in variables, commands and files."""

import os
import re
from pathlib import Path

from taskgate.core.scratch import scratch_root

_OUR_CODE = Path(__file__).parents[2]


class PathMap:
    def __init__(self, folder: Path, worktrees: list[Path], state_dir: Path) -> None:
        self._copies = {str(root): str(folder) for root in worktrees}
        self._copies |= {str(ours): str(ours) for ours in (_OUR_CODE, scratch_root(), state_dir)}
        self._worktrees, self._folder = set(map(str, worktrees)), folder
        for text in (*self._worktrees, *os.environ.values()):
            self.learn_spellings(text)

    def learn_spellings(self, text: str) -> None:
        """The working tree may be spelt through a link, or from the home folder."""
        home = os.path.expanduser("~")
        for word in set(
            re.findall(r"/[^\s\"':;,]{1,500}", re.sub(r"~(?=/)|\$\{?HOME\}?", lambda _: home, text[:65536]))
        ):
            for path in (Path(word), *Path(word).parents):
                if os.path.realpath(path) in self._worktrees:
                    homes = ("~", "$HOME", "${HOME}") if path.is_relative_to(home) and str(path) != home else ()
                    for spelling in (str(path), *(f"{start}/{path.relative_to(home)}" for start in homes)):
                        self.add(spelling, self._folder)

    def add(self, original: Path | str, copy: Path | str) -> None:
        self._copies[str(original)] = str(copy)

    def to_copy(self, text: str) -> str:
        longest_first = "|".join(map(re.escape, sorted(self._copies, key=len, reverse=True)))
        # In `postgres:///app` there is no path, though a repository may well be at /app.
        starts_a_path = r"(?<![\w.~-])(?:(?<!://)|(?<=file://))"
        return re.sub(rf"{starts_a_path}(?:{longest_first})(?![\w.-])", lambda found: self._copies[found[0]], text)

    def to_original(self, path: str) -> str:
        for original, copy in sorted(self._copies.items(), key=lambda pair: -len(pair[1])):
            if path.startswith(copy + os.sep) and os.path.isabs(original):
                return original + path.removeprefix(copy)
        return path

    def rewrite(self, source: Path | str, target: Path | str) -> None:
        """Give the copy of a text file the paths of the copies. Its times stay those of the original."""
        data, status = Path(source).read_bytes(), os.stat(source)
        if b"\0" not in data and (rewritten := os.fsencode(self.to_copy(os.fsdecode(data)))) != data:
            os.chmod(target, status.st_mode | 0o200)
            Path(target).write_bytes(rewritten)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
