"""Copies of the ignored files that tests may need, as they were before the head's tests ran."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskgate.core.files import MEGABYTE, make_link
from taskgate.repo.git import Repo
from taskgate.repo.ignored import is_cache, list_ignored

SMALL_BYTES = 8 * MEGABYTE  # copied before every run, since nobody knows yet whether a checkout will be needed
_LEAST_BYTES = 16 * 1024  # what any file counts as, so that one limit bounds their number too


class IgnoredFile(NamedTuple):
    path: str  # in the repository
    source: str  # what to copy, or for a link where it leads
    status: os.stat_result


class Copied(NamedTuple):
    files: dict[str, int]  # each with the time at which the original was last written
    missing: list[str]  # too large, unreadable, or changed by the head's tests


class IgnoredFiles:
    def __init__(self, repo: Repo) -> None:
        self.root, self.listed = repo.root, list_ignored(repo)
        self.saved_at: int | None = None  # by the file system's clock
        self._saved: dict[str, str] = {}
        self._unreadable: list[str] = []

    def save(self, folder: Path) -> None:
        """Call this before anything runs in the working tree. What is too large is later checked by its time."""
        self.saved_at = folder.stat().st_ctime_ns
        for path, items in self._within(SMALL_BYTES, self._sources()).items():
            self._unreadable += self._copy(items, folder, self.root, None).missing
            self._saved[path] = str(folder / path)

    def copy_to(self, folder: Path, limit: float, links: dict[str, str], without: frozenset[str]) -> Copied:
        """`links` are the tree's own that lead out of it, each with its target. They become copies too."""
        sources = self._sources() | links
        fitting = self._within(limit, sources)
        copied = Copied({}, [*self._unreadable, *(path for path in sources if path not in fitting)])
        for path, items in fitting.items():
            wanted = (item for item in items if item.path not in without)
            part = self._copy(wanted, folder, folder, None if path in self._saved else self.saved_at)
            copied.files.update(part.files)
            copied.missing.extend(part.missing)
        return copied

    def has_changed(self, path: str) -> bool:
        """Whether the working tree's file was written or removed since it was saved."""
        file = self.root / path
        return self.saved_at is not None and (not file.exists() or file.stat().st_mtime_ns >= self.saved_at)

    def _sources(self) -> dict[str, str]:
        return {path: self._saved.get(path) or f"{self.root}/{path}" for path in self.listed.data}

    def _within(self, limit: float, sources: dict[str, str]) -> dict[str, list[IgnoredFile]]:
        """The smallest that fit, each whole."""
        sized = []
        for path, source in sources.items():
            size, items = 0, []
            with suppress(OSError):  # so it cannot be provided
                for item in self._walk(path, source, frozenset()):
                    items.append(item)
                    if (size := size + max(item.status.st_size, _LEAST_BYTES)) > limit:
                        break
                sized.append((size, path, items))
        fitting = {}
        for size, path, items in sorted(sized, key=lambda entry: entry[:2]):
            if (limit := limit - size) >= 0:
                fitting[path] = items
        return fitting

    def _walk(self, path: str, source: str, above: frozenset[str]) -> Iterator[IgnoredFile]:
        """A link to elsewhere in the working tree stays a link. Any other is followed."""
        status = os.lstat(source)
        if stat.S_ISLNK(status.st_mode):
            source = os.path.realpath(source)
            if Path(source).is_relative_to(self.root):
                yield IgnoredFile(path, source, status)
                return
            if source in above or not os.path.exists(source):
                return
            status, above = os.stat(source), above | {source}
        yield IgnoredFile(path, source, status)
        for name in os.listdir(source) if stat.S_ISDIR(status.st_mode) and os.access(source, os.R_OK) else ():
            if not is_cache(name):
                yield from self._walk(f"{path}/{name}", f"{source}/{name}", above)

    def _copy(self, items: Iterable[IgnoredFile], folder: Path, links_root: Path, since: int | None) -> Copied:
        copied = Copied({}, [])
        for path, source, status in items:
            target, mode = folder / path, status.st_mode
            # The tree has its own here, or a link through which the copy would land elsewhere.
            if os.path.realpath(target) != str(target) or any(map(os.path.isfile, (target, target.parent))):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISDIR(mode):
                target.mkdir(exist_ok=True)
            elif os.path.lexists(target):
                continue
            elif stat.S_ISLNK(mode):
                make_link(target, str(links_root / os.path.relpath(source, self.root)), os.path.isdir(source))
                continue
            elif not stat.S_ISREG(mode):
                target.symlink_to(source)  # a socket or a device holds nothing to overwrite
                continue
            elif os.access(source, os.R_OK):
                shutil.copy2(source, target)
            if not os.access(source, os.R_OK) or (since and os.stat(source).st_ctime_ns >= since):
                copied.missing.append(path)
                if target.is_file():
                    target.unlink()
            elif stat.S_ISREG(mode):
                copied.files[path] = status.st_mtime_ns
        return copied
