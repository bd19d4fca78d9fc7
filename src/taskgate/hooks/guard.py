"""The finish guard: what passed when a coding agent started must pass when it finishes."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from taskgate.core.files import write_atomic
from taskgate.core.store import digest
from taskgate.errors import TaskgateError
from taskgate.repo.base import Base
from taskgate.repo.git import Repo
from taskgate.repo.private_objects import pin
from taskgate.repo.pulls import after_pulls, reflog
from taskgate.repo.queries import is_complete
from taskgate.repo.working import snapshot

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass
class Watch:
    """One session in one worktree."""

    tree: str
    commit: str | None
    branch: str | None
    time: int
    moves: int  # the length of HEAD's reflog
    refusals: int = 0
    passed: str | None = None  # the last tree that needed nothing more said
    given_up: tuple[str, str] | None = None  # a tree, and what the user was told of it
    recorded: list[str] = field(default_factory=list)  # what the session has done to its own gate


class Guard:
    def __init__(self, folder: Path, agent: str, session: str) -> None:
        self.repo, self.agent, self.session = Repo(folder), agent, digest(session)
        # No cache, since it cannot be made again.
        self.folder = self.repo.shared_dir / "taskgate-agents"
        self.path = self.folder / f"{agent}-{self.session}-{digest(str(self.repo.root))}.json"

    def start(self) -> None:
        """This fires again on a resume or a compaction, which must not wipe out what the agent has done so far."""
        if self._load(self.path) is None:
            self._save(self._watch(snapshot(self.repo)))
            for old in self.folder.glob("*.json"):
                with suppress(FileNotFoundError):
                    if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        old.unlink()

    def stop(self, judge: "Callable[[Guard, Watch, str], tuple[bool, list[str]]]") -> tuple[bool, list[str]]:
        """Whether the finish is refused, and what to say. `judge` is asked only about an edited tree."""
        tree, watch = snapshot(self.repo), self._load(self.path) or self._of_new_worktree()
        if watch is None:
            self._save(self._watch(tree))
            return False, [
                "taskgate's finish guard has no record of this session's start, so the work so far is NOT verified.",
                "It is watching from here on. `taskgate check` judges the whole change.",
            ]
        if watch.given_up and watch.given_up[0] == tree:
            return False, [watch.given_up[1]]
        if tree in (watch.tree, watch.passed):
            refuses, lines = False, list[str]()
            watch.refusals = 0
        else:
            refuses, lines = judge(self, watch, tree)
        self._save(watch)
        return refuses, lines

    def base(self, watch: Watch) -> Base:
        commit = watch.commit or self.repo.require_settled()
        if not is_complete(self.repo, watch.tree, commit):
            self.path.unlink(missing_ok=True)
            self.start()
            raise TaskgateError("`git gc` has removed the tree from the session's start. It is watching from here on.")
        start = Base(commit, "the agent's start", watch.tree)
        return after_pulls(self.repo, start, watch.branch, watch.time, watch.moves)

    def _watch(self, tree: str) -> Watch:
        return Watch(tree, self.repo.head, self.repo.branch, int(time.time()), len(reflog(self.repo)))

    def _of_new_worktree(self) -> Watch | None:
        """A worktree that the session has made for itself started as its first commit."""
        others = filter(None, map(self._load, self.folder.glob(f"{self.agent}-{self.session}-*.json")))
        if (log := reflog(self.repo)) and any(other.time <= log[0][0] for other in others):
            made, commit, _ = log[0]
            return Watch(str(self.repo.resolve(commit, "tree")), commit, self.repo.branch, made, 1)
        return None

    @staticmethod
    def _load(path: Path) -> Watch | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Watch(**json.loads(path.read_bytes()))
        return None

    def _save(self, watch: Watch) -> None:
        pin(self.repo, watch.tree)
        write_atomic(self.path, json.dumps(asdict(watch)).encode())
