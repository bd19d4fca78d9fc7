"""The finish guard: what passed when a coding agent started must pass when it finishes."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from taskgate.core.files import write_atomic
from taskgate.core.store import digest
from taskgate.errors import TaskgateError, some
from taskgate.repo.base import Base
from taskgate.repo.git import Repo
from taskgate.repo.private_objects import pin
from taskgate.repo.provenance import before_own_commits, branches_left, reflog, tips
from taskgate.repo.pulls import after_pulls
from taskgate.repo.queries import is_complete
from taskgate.repo.working import snapshot

_FOLDER = "taskgate-agents"
_KEPT_SECONDS = 30 * 24 * 3600
CONTINUES, _BEGINS = ("resume", "fork", "compact"), ("startup", "clear")


class Answer(NamedTuple):
    refusal: tuple[str, ...] = ()  # lines for the agent
    notice: tuple[str, ...] = ()  # lines for the user


@dataclass
class Watch:
    """One session in one worktree."""

    root: str
    tree: str
    commit: str | None
    branch: str | None
    time: int
    tips: list[str]  # of all refs: what they hold is older than the session
    refusals: int = 0
    refused_a_pause: bool = False
    has_stopped: bool = False
    was_left: bool = False  # the user has been told that the session went on elsewhere
    passed: str | None = None  # the last tree that needed nothing more said
    unfinished: str | None = None  # the tree at which the agent was refused or interrupted
    given_up: tuple[str, str] | None = None  # a tree, and what the user was told of it
    told: list[str] = field(default_factory=list)  # changes of behaviour that the user has heard of
    covered: list[str] = field(default_factory=list)  # trees that it stopped on, or that the user was told of
    recorded: list[str] = field(default_factory=list)  # what the session has done to its own gate


def has_records(root: Path) -> bool:
    """Writes nothing, since a repository around the agent's may have nothing to do with us."""
    with suppress(TaskgateError):
        return (Repo(root, private=False).shared_dir / _FOLDER).is_dir()
    return False


class Guard:
    def __init__(self, folder: Path, agent: str, session: str) -> None:
        self.repo, self.agent, self.session = Repo(folder), agent, digest(session)
        # No cache, since it cannot be made again.
        self.folder = self.repo.shared_dir / _FOLDER
        self.path = self._path(agent, self.session, str(self.repo.root))

    def watch(self) -> Watch | None:
        return self._load(self.path) or self._of_new_worktree(self._watches(session=self.session))

    def is_watched_by(self, agent: str) -> bool:
        return any(self.folder.glob(self._path(agent, self.session).name))

    def start(self, source: str | None) -> Answer:
        """For a session with a new id. `source` is the agent's word for how it began."""
        tree = snapshot(self.repo)
        earlier = None if source in _BEGINS else self._earlier(tree)
        # Some agents do not mark a fork. It shows when the tree is just as an unfinished session left it.
        if earlier and (source in CONTINUES or earlier.unfinished == tree):
            self._save(replace(earlier, refusals=0, refused_a_pause=False, has_stopped=True, was_left=False))
            return Answer()
        for old in self.folder.glob("*.json"):
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    old.unlink()
        unseen = self._watch_from(tree)
        return unseen if source in CONTINUES else Answer()

    def stop(self, judge: Callable[[Guard, Watch, str], Answer]) -> Answer:
        """`judge` is asked only about an edited tree."""
        tree, watch = snapshot(self.repo), self.watch()
        if watch is None:
            return self._watch_from(tree)
        watch.has_stopped, watch.was_left, answer = True, False, Answer()
        if watch.given_up and watch.given_up[0] == tree:
            answer = Answer(notice=(watch.given_up[1],))
        elif tree in (watch.tree, watch.passed):
            watch.refusals, watch.refused_a_pause, watch.unfinished = 0, False, None
        else:
            watch.unfinished = None
            answer = judge(self, watch, tree)
        if not answer.refusal and tree not in watch.covered:
            watch.covered.append(tree)
        unseen = self._other_branches(watch)
        self._save(watch)
        return answer._replace(notice=answer.notice + unseen + self._left_behind())

    def interrupt(self) -> None:
        if watch := self.watch():
            self._save(replace(watch, unfinished=snapshot(self.repo), has_stopped=True))

    def base(self, watch: Watch) -> Base:
        commit = watch.commit or self.repo.require_settled()
        if not is_complete(self.repo, watch.tree, commit):
            self._watch_from(snapshot(self.repo))
            raise TaskgateError("`git gc` has removed the tree from the session's start. It is watching from here on.")
        start = Base(commit, "the agent's start", watch.tree)
        return after_pulls(self.repo, start, watch.branch, watch.tips, watch.time)

    def _watch_from(self, tree: str) -> Answer:
        """Gives what to say if the session did not begin here."""
        repo = self.repo
        self._save(Watch(str(repo.root), tree, repo.head, repo.branch, int(time.time()), tips(repo)))
        unseen = f"taskgate's finish guard has no record of this session's start in {repo.root}, so the work so far"
        return Answer(notice=(f"{unseen} is NOT verified.", "It is watching from here on. `taskgate check` judges it."))

    def _earlier(self, tree: str) -> Watch | None:
        """No agent names the session that it continues, so this is the one that was last active here."""
        here = self._watches(root=str(self.repo.root))
        # A session that was opened only to resume another has noted the tree with the work already in it.
        with_work = (watch for watch in here if watch.has_stopped or watch.tree != tree)
        return next(with_work, None) or next(iter(here), None) or self._of_new_worktree(self._watches())

    def _of_new_worktree(self, others: list[Watch]) -> Watch | None:
        """A worktree that was made during a session started as its first commit, less the session's own commits."""
        first = next(iter(reflog(self.repo)), None) if others else None
        if first and (maker := next((other for other in others if other.time <= first.time), None)):
            commit = before_own_commits(self.repo, first.commit, maker.tips)
            tree = str(self.repo.resolve(commit, "tree"))
            return Watch(str(self.repo.root), tree, commit, self.repo.branch, first.time, maker.tips)
        return None

    def _other_branches(self, watch: Watch) -> tuple[str, ...]:
        """Work that was committed and then switched away from is not in the tree that is judged. Named once."""
        left = branches_left(self.repo, watch.time)
        unseen = {name: tree for name, tree in left.items() if tree not in (watch.tree, *watch.covered)}
        watch.covered += unseen.values()
        told = f"taskgate: this session also committed to {some(unseen, 10)}, and that work is NOT verified."
        return (f"{told} Switch to it and run `taskgate check`.",) if unseen else ()

    def _left_behind(self) -> tuple[str, ...]:
        """Somebody else may be at work in a checkout that the session has left, so it is named and not judged."""
        told = []
        for watch in self._watches(session=self.session):
            if watch.root == str(self.repo.root) or watch.was_left or not Path(watch.root, ".git").exists():
                continue
            if snapshot(Repo(Path(watch.root))) not in (watch.tree, watch.passed):
                self._save(replace(watch, was_left=True))
                told.append(
                    f"taskgate: this session also worked in {watch.root}, and the changes there are NOT verified."
                    " Run `taskgate check` there."
                )
        return tuple(told)

    def _path(self, agent: str, session: str = "*", root: str | None = None) -> Path:
        return self.folder / f"{agent}.{session}.{digest(root) if root else '*'}.json"

    def _watches(self, session: str = "*", root: str | None = None) -> list[Watch]:
        """This agent's, the last one saved first."""
        paths = self.folder.glob(self._path(self.agent, session, root).name)
        return list(filter(None, map(self._load, sorted(paths, key=lambda path: -path.stat().st_mtime_ns))))

    @staticmethod
    def _load(path: Path) -> Watch | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Watch(**json.loads(path.read_bytes()))
        return None

    def _save(self, watch: Watch) -> None:
        pin(self.repo, watch.tree)
        write_atomic(self._path(self.agent, self.session, watch.root), json.dumps(asdict(watch)).encode())
