"""A tree in a folder of its own, with copies of what the working tree has beside it.

Checkouts live in the temporary folder, not under `.git`: runners look upwards for configuration and packages, and
would find the head's, and some skip every path that has `.git` in it.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from taskgate.core.files import remove
from taskgate.core.paths import is_dotenv
from taskgate.core.slots import free_slot
from taskgate.errors import CannotTell
from taskgate.project.checkout.data import SMALL_BYTES, IgnoredFiles
from taskgate.project.checkout.installed import Installed
from taskgate.project.checkout.paths import PathMap
from taskgate.repo.checkout import clear, fill, outdate_builds
from taskgate.repo.git import GitError, Repo
from taskgate.repo.ignored import empty_folders

_SETTINGS_BYTES = 256 * 1024  # a text file up to this size gets the checkout's paths in place of the working tree's


@contextmanager
def _as_doubt(cause: str) -> Iterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise CannotTell(cause, "Free some space, or set TMPDIR.", str(error)) from None


class Checkout:
    """Ours until `resources` closes. Then the copies of ignored files go, and the tree and the packages stay."""

    def __init__(
        self, repo: Repo, tree: str, ignored: IgnoredFiles, resources: ExitStack, limit: float, without: frozenset[str]
    ) -> None:
        """`limit` is in bytes. `without` names ignored files to leave out."""
        self.repo, self.tree, self.ignored, self.limit, self.without = repo, tree, ignored, limit, without
        self.root = resources.enter_context(free_slot("checkout", repo.root)) / repo.root.name
        self.paths = PathMap(self.root, [repo.root, *repo.worktrees], repo.state_dir)
        self.installed = Installed(repo.worktrees, self.paths, resources, ignored.saved_at)
        self.copies: dict[str, int] = {}  # ignored files, each with the time at which the original was written
        self.missing: list[str] = []  # those that could not be provided
        self._outward: dict[str, str] = {}
        self._has_all = False
        resources.callback(self._clear)

    def fill(self, commit: str | None, links: Iterable[str]) -> None:
        """With the small ignored files only. `links` are the tree's symbolic links."""
        with _as_doubt("a checkout could not be made"):
            fill(self.repo, self.root, self.tree, commit, self.ignored.listed.installed)
            self._add_ignored(links)
            outdate_builds(self.repo, self.root, self.tree)

    def environment(self, original: Path) -> Path:
        """The private copy of a virtual environment."""
        with _as_doubt("the Python environment could not be copied"):
            return self.installed.copy_of(original)

    def add_large_files(self) -> None:
        if self.missing and not self._has_all:
            self._has_all = True
            with _as_doubt("a checkout could not be made"):
                self._copy(self.limit)

    def _copy(self, limit: float) -> None:
        copies, self.missing = self.ignored.copy_to(self.root, limit, self._outward, self.without)
        self.copies |= copies
        small = [self.root / path for path in copies if (self.root / path).stat().st_size < _SETTINGS_BYTES]
        for file in (file for file in small if is_dotenv(file.name)):
            self.paths.learn_spellings(os.fsdecode(file.read_bytes().replace(b"\0", b"")))
        for file in small:
            self.paths.rewrite(file, file)

    def _add_ignored(self, links: Iterable[str]) -> None:
        self._take_outward(links)
        for folder in empty_folders(self.repo):
            with suppress(OSError):  # this tree has a file of that name
                (self.root / folder).mkdir(parents=True, exist_ok=True)
        self.installed.place({self.repo.root / path: self.root / path for path in self.ignored.listed.installed})
        self._copy(min(self.limit, SMALL_BYTES))
        for copy, written in self.installed.generated.items():
            if Path(copy).is_relative_to(self.root):
                path = Path(copy).relative_to(self.root).as_posix()
                if path in self.without:
                    remove(copy)
                else:
                    self.copies[path] = written

    def _take_outward(self, links: Iterable[str]) -> None:
        """Remove the links that lead out of the tree, and note where each would lead from the working tree."""
        for path in links:
            link = self.root / path
            if link.is_symlink() and not Path(os.path.realpath(link)).is_relative_to(self.root):
                target = Path(os.path.realpath((self.repo.root / path).parent / os.readlink(link)))
                link.unlink()
                if target.is_relative_to(self.repo.root):
                    link.symlink_to(self.paths.to_copy(str(target)))
                elif target.exists():
                    self._outward[path] = str(target)

    def _clear(self) -> None:
        try:
            for path in self._outward:
                remove(self.root / path)
            for source in (self.root / path for path in self.copies if path.endswith(".py")):
                for bytecode in source.parent.glob(f"__pycache__/{source.stem}.*"):
                    bytecode.unlink()
            remove(self.root.parent / ".bytecode" / self.root.relative_to(self.root.anchor))
            clear(self.repo, self.root, self.tree, self.ignored.listed.installed)
        except GitError, OSError:  # as when a test has left a read-only folder
            remove(self.root)
