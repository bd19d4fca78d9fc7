"""The things that a gate works on: its session, a side (one tree that can be run), and the change between two."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from taskgate.config.differences import differences
from taskgate.config.options import Config
from taskgate.config.read import CONFIG_FILE
from taskgate.core import globs, process
from taskgate.core.files import MEGABYTE, is_under
from taskgate.core.paths import SOURCE_SUFFIXES, is_for_one_language, is_tool_settings
from taskgate.core.scratch import require_space, scratch_folder
from taskgate.core.slots import remove_interrupted
from taskgate.core.store import Store
from taskgate.project.checkout.data import IgnoredFiles
from taskgate.repo import trees
from taskgate.repo.git import Repo
from taskgate.repo.hunks import Hunk, hunks
from taskgate.repo.queries import committed_at, written_at
from taskgate.repo.search import lines_with
from taskgate.repo.trees import ChangedFile, Entry, Tree
lazy from taskgate.project.checkout.checkout import Checkout
lazy from taskgate.project.checkout.connections import Connections

_HEAD_CODE = ("head", "removed", "control", "fix")  # the names of the sides that run the change
Shard = tuple[int, int]  # (2, 4) is the second of four


class Progress:
    """Told what is going on. This one stays silent."""

    def stage(self, text: str) -> None:
        """A test process is about to start."""

    def count(self, done: int, total: int, failed: int) -> None:
        """How far it has come, if the runner can tell."""

    def running(self, test: str) -> None:
        """The test that has been in flight for longest, if the runner can tell."""

    def tick(self) -> None:
        """Called several times a second while it runs."""

    def close(self) -> None:
        """The gate has finished."""


@dataclass
class Session:
    repo: Repo
    store: Store
    resources: ExitStack  # holds the head's and the base's checkouts until the session ends
    progress: Progress = field(default_factory=Progress)
    fresh: bool = False  # reuse nothing
    jobs: int | None = None
    shard: Shard | None = None
    quick: bool = False  # select tests, however small the saving
    will_run: bool = False  # as opposed to only planning
    processes: int = 0  # how many have been run
    has_setup: bool = False  # a command prepares each side, so only one side's processes may run at a time
    before_run: Callable[[Side], None] | None = None

    def __post_init__(self) -> None:
        self._registry = self.repo.state_dir / "running"
        process.end_orphans(self._registry)  # before a checkout that they may be writing in is used again
        remove_interrupted()

    @cached_property
    def ignored(self) -> IgnoredFiles:
        return IgnoredFiles(self.repo)

    def run(
        self,
        side: Side,
        command: Sequence[str] | str,
        folder: str,
        env: Mapping[str, str],
        tick: Callable[[], bool | None] = lambda: None,
        stdout: Path | None = None,
    ) -> process.Finished:
        """Run a command in a folder of `side`, within that side's time limit, and log its output."""
        with self.start(side, command, folder, env, stdout) as running:
            return self.wait(side, running, tick)

    def start(
        self,
        side: Side,
        command: Sequence[str] | str,
        folder: str,
        env: Mapping[str, str],
        stdout: Path | None = None,
    ) -> AbstractContextManager[process.Running]:
        if self.before_run:
            self.before_run(side)
        env = {**env, "TASKGATE_SIDE": "head" if side.name in _HEAD_CODE else "base"}
        if not side.in_place:
            if side.needs_large_files:
                side.checkout.add_large_files()
            to_copy = side.checkout.paths.to_copy
            command = to_copy(command) if isinstance(command, str) else list(map(to_copy, command))
            env = {name: to_copy(value) for name, value in env.items()} | side.connections.variables(env)
            env["PIP_REQUIRE_VIRTUALENV"] = "true"  # a Python that is no virtual environment is not copied
        return process.started(command, side.root / folder, env, self._registry, stdout)

    def wait(
        self,
        side: Side,
        running: process.Running,
        tick: Callable[[], bool | None],
        keep_children: bool = False,
        grace: float = 0,
    ) -> process.Finished:
        def ticks() -> bool | None:
            is_over = tick()
            self.progress.tick()
            return is_over

        self.processes += 1
        finished = running.wait(side.config.review.timeout + grace, ticks, keep_children)
        with suppress(OSError):  # a log is not worth a verdict
            self.log_path(side).parent.mkdir(parents=True, exist_ok=True)
            self.log_path(side).write_bytes(finished.output.encode())
        if finished.code:
            require_space(side.root)
        return finished

    def log_path(self, side: Side) -> Path:
        return self.repo.own_dir / "taskgate" / "logs" / f"{side.name}.log"


class Side:
    def __init__(
        self, session: Session, name: str, tree: Tree, commit: str | None, config: Config, in_place: bool = False
    ) -> None:
        self.session, self.name, self.tree, self.commit, self.config = session, name, tree, commit, config
        self.in_place = in_place  # the user's working tree holds exactly this
        self.withheld: frozenset[str] = frozenset()  # ignored files that its checkout goes without
        self.needs_large_files = True
        self.is_mixed = False  # one side's tests on the other's code
        self._is_variant = False  # made from another side, to try one thing out
        self._own_resources: ExitStack | None = None

    def _variant(self, name: str, tree: Tree, config: Config) -> Side:
        side = Side(self.session, name, tree, self.commit, config)
        side._is_variant, side.is_mixed = True, self.is_mixed
        return side

    def with_files_of(self, other: Side, paths: Collection[str], name: str) -> Side:
        """This tree with the other's version of some files, and the other's configuration."""
        repo, trees_of_both = self.session.repo, zip(self.tree, other.tree, strict=True)
        tree = Tree(*(trees.graft(repo, ours, theirs, paths) for ours, theirs in trees_of_both))
        side = self._variant(name, tree, other.config)
        side.is_mixed = True
        return side

    def with_texts(self, texts: Mapping[str, str]) -> Side:
        contents = {path: text.encode(errors="replace") for path, text in texts.items() if text != self.text(path)}
        if not contents:
            return self
        tree = Tree(*(trees.with_files(self.session.repo, tree, contents) for tree in self.tree))
        return self._variant(self.name, tree, self.config)

    def elsewhere(self, without: Iterable[str] = ()) -> Side:
        """The same tree in a new checkout."""
        side = self._variant(self.name, self.tree, self.config)
        side.withheld = frozenset(without)
        return side

    @contextmanager
    def used_once(self) -> Iterator[Side]:
        """A variant gives its checkout back afterwards, as each one that is held takes a copy of the packages."""
        with ExitStack() as resources:
            self._own_resources = resources if self._is_variant else None
            yield self

    @property
    def resources(self) -> ExitStack:
        """What holds its checkout."""
        return self._own_resources or self.session.resources

    @property
    def root(self) -> Path:
        """The folder to run in. Asking for it makes a checkout, if one is needed."""
        return self.session.repo.root if self.in_place else self.checkout.root

    @cached_property
    def checkout(self) -> Checkout:
        session, links = self.session, [path for path, entry in self.files.items() if entry.mode == trees.SYMLINK]
        limit = self.config.review.copy_limit * MEGABYTE
        made = Checkout(session.repo, self.tree.whole, session.ignored, self.resources, limit, self.withheld)
        made.fill(self.commit, links)
        return made

    @property
    def missing(self) -> list[str]:
        """The ignored files that its runs have had to go without."""
        return self.checkout.missing if "checkout" in vars(self) else []

    @cached_property
    def connections(self) -> Connections:
        folder = self.session.resources.enter_context(scratch_folder())
        return Connections(folder, self.root)

    @cached_property
    def files(self) -> dict[str, Entry]:
        return trees.entries(self.session.repo, self.tree.id)

    def read(self, path: str) -> bytes | None:
        return self.session.repo.read(self.tree.id, path)

    def text(self, path: str) -> str:
        return (self.read(path) or b"").decode("utf-8-sig", errors="replace")

    def has(self, path: str) -> bool:
        """Whether there is such a file or folder."""
        return not path or path in self.files or any(name.startswith(path + "/") for name in self.files)


class Times(NamedTuple):
    base: float  # when it was committed
    first_edit: float  # the earliest that any part of the change is known to have existed

    @property
    def start(self) -> float:
        """What was written before this cannot have come from the change."""
        return min(self.base + 1, self.first_edit)  # a commit's time is in whole seconds


@dataclass
class Change:
    base: Side
    head: Side
    files: list[ChangedFile]

    @classmethod
    def between(cls, base: Side, head: Side) -> Change:
        return cls(base, head, trees.diff(head.session.repo, base.tree.id, head.tree.id))

    @cached_property
    def times(self) -> Times:
        repo = self.head.session.repo
        start = self.base.commit or "HEAD"
        base, written = committed_at(repo, start), written_at(repo, start, self.head.commit or "HEAD")
        for path in self.relevant if self.head.in_place else ():
            with suppress(OSError):
                written.append(os.lstat(repo.root / path).st_mtime)
        return Times(base, min(written, default=base))

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    def is_ignored(self, path: str) -> bool:
        if path == CONFIG_FILE and not differences(self.base.config, self.head.config):
            return True  # as after `init --block`
        return is_tool_settings(path) or globs.matches_any(path, self.base.config.scope.ignore)

    def hunks(self, path: str) -> list[Hunk]:
        if path not in self._hunks:
            self._hunks[path] = hunks(self.head.session.repo, self.base.tree.id, self.head.tree.id, path)
        return self._hunks[path]

    @cached_property
    def _hunks(self) -> dict[str, list[Hunk]]:
        return {}

    def is_data(self, path: str) -> bool:
        """Whether the suite in whose folder this file lies may read it without naming it."""
        return not is_for_one_language(path) and (not self.is_ignored(path) or path in self.maybe_read)

    @cached_property
    def relevant(self) -> list[str]:
        """The changed paths that need a test."""
        return [path for path in self.paths if not self.is_ignored(path)]

    @cached_property
    def maybe_read(self) -> list[str]:
        """The ignored paths that a test may read all the same."""
        ignored = [path for path in self.paths if self.is_ignored(path)]
        return sorted({*self.mentioned(ignored), *(path for path in ignored if path.endswith(SOURCE_SUFFIXES))})

    def mentioned(self, paths: list[str]) -> list[str]:
        """Those that some source file names, by name, ending or folder. For when there is no trace to ask."""
        if not paths:
            return []
        names = {path: [path, *self._by_links(path)] for path in paths}
        patterns = {path: "|".join(map(_mention, names[path])) for path in paths}
        every = [name for each in names.values() for name in each]
        sources = [f"*{suffix}" for suffix in SOURCE_SUFFIXES] + [":!setup.py", ":!docs/conf.py"]
        endings = {os.path.splitext(path)[1] or os.path.basename(path) for path in every}
        words = endings | {part for path in every for part in path.split("/")[:-1]}
        lines = "\n".join(line for _, line in lines_with(self.head.session.repo, self.head.tree.id, words, sources))
        found = {pattern: re.search(pattern, lines) is not None for pattern in set(patterns.values())}
        return [path for path, pattern in patterns.items() if found[pattern]]

    def _by_links(self, path: str) -> list[str]:
        return [link + path.removeprefix(target) for link, target in self._links.items() if is_under(path, target)]

    @cached_property
    def _links(self) -> dict[str, str]:
        links = (path for path, entry in self.head.files.items() if entry.mode == trees.SYMLINK)
        return {link: posixpath.normpath(posixpath.join(link, "..", self.head.text(link))) for link in links}


def _mention(path: str) -> str:
    *folders, name = map(re.escape, path.split("/"))
    ending = re.escape(os.path.splitext(path)[1]) or name
    forms = [rf"{name}[\"'`]", rf"(?:\W|%s){ending}[\"'`]", rf"embed .*(?:{name}|\*{ending})"]
    return "|".join(forms + [rf"[\"'`](?:[.\w-]*/)*{folder}/?[\"'`*]" for folder in folders])
