"""Whether evidence still speaks for a task: its own change must be what was judged. The trunk may move on."""

from enum import Enum, auto
from functools import cached_property

from taskgate.audit.arrivals import log_name
from taskgate.events.log import Event, evidence_of, judged_tree
from taskgate.gate.base_context import find_trunk
from taskgate.gate.stack import STACKED, StackedOn, task_beneath, task_of_branch
from taskgate.project.project import Project
from taskgate.repo.base import Branches
from taskgate.repo.queries import authors, commit_that_brought, first_parents
from taskgate.repo.trees import change_id

_LONGEST_BRANCH = 30  # commits, where a rebase has put them on the trunk one by one


class Standing(Enum):
    CURRENT = auto()  # the change here is the one that was judged
    LANDED = auto()  # that change is in the history, and other work has followed
    OUTDATED = auto()


class Freshness:
    """Evidence as seen from one place: a commit, and the tree that stands on it."""

    def __init__(self, project: Project, commit: str | None, tree: str, branch: str | None, base: str | None = None):
        """`base` serves where no trunk can be found, as in a CI checkout."""
        self.project, self.repo, self.commit, self.tree, self.branch = (
            project,
            project.repo,
            commit or "HEAD",
            tree,
            branch,
        )
        self.base = base
        self._change_ids: dict[tuple[str, str], str] = {}

    @classmethod
    def of_working_tree(cls, project: Project, base: str | None = None) -> "Freshness":
        return cls(project, project.repo.head, project.working_tree_id(), project.repo.branch, base)

    def standing(self, event: Event, base_branch: str | None = None) -> Standing:
        evidence, task_id = evidence_of(event) or {}, str(event.get("task_id"))
        if judged_tree(evidence) == self.tree:
            return Standing.CURRENT
        if not evidence.get("change_id") or self._fork is None:  # earlier versions recorded only the tree
            return Standing.OUTDATED
        if self._holds(self._fork, event):
            return Standing.LANDED if self._has_landed(self._fork, event) else Standing.OUTDATED
        below = self._below if self._task not in (None, task_id) else None
        if below and self._holds(below.commit, event):
            tree = self.project.tree(below.commit).id
            there = Freshness(self.project, below.commit, tree, below.task_id, self.base).standing(event, base_branch)
            return there if there is Standing.OUTDATED else Standing.LANDED
        starts = {self._fork, self.base, self._fork_from(base_branch)}
        is_same = any(self._change_id(start, self.tree) == evidence["change_id"] for start in starts if start)
        if not is_same and STACKED in str(evidence.get("base")) and (beneath := self._beneath(task_id)):
            is_same = self._change_id(beneath.commit, self.tree) == evidence["change_id"]
        return Standing.CURRENT if is_same else Standing.OUTDATED

    @cached_property
    def _task(self) -> str | None:
        return task_of_branch(self.project, self.branch)

    @cached_property
    def _below(self) -> StackedOn | None:
        return self._beneath(str(self._task))

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self.repo)

    @cached_property
    def _trunk(self) -> str | None:
        return find_trunk(self._branches, self.commit, self.project.config)

    @cached_property
    def _fork(self) -> str | None:
        return self._fork_from(self._trunk) or self.base

    def _fork_from(self, branch: str | None) -> str | None:
        tips = self._branches.commits(branch) if branch else []
        return self.repo.merge_base(self.commit, *tips) if tips else None

    def _beneath(self, task_id: str) -> StackedOn | None:
        return task_beneath(self.project, self._branches, task_id, self.commit, str(self._fork))

    def _holds(self, commit: str, event: Event) -> bool:
        log = self.repo.read(commit, log_name(str(event.get("task_id")))) or b""
        return event["event_id"].encode(errors="replace") in log

    def _change_id(self, start: str, tree: str) -> str:
        pair = (self.project.tree(start).id, tree)
        if pair not in self._change_ids:
            self._change_ids[pair] = change_id(self.repo, *pair)
        return self._change_ids[pair]

    def _has_landed(self, fork: str, event: Event) -> bool:
        """As it was judged, and with no more work on it since."""
        branch = (evidence_of(event) or {}).get("branch")
        end = self._end_of_work(fork, event)
        if end is None:
            return False
        if self.branch == branch and self.tree != self.project.tree(fork).id:
            return False
        if branch != self._trunk:
            return True
        # On the trunk itself, only the author tells the task's later commits from other work.
        actor, tree = str(event.get("actor")).casefold(), self.project.tree
        own = (commit for commit, author in authors(self.repo, end, fork).items() if author.casefold() == actor)
        return all(self.repo.commit(f"{commit}^2") or tree(commit).id == tree(f"{commit}^").id for commit in own)

    def _end_of_work(self, fork: str, event: Event) -> str | None:
        """The commit of the trunk that completes the judged change: a merge, a squash, or the last of a rebase."""
        evidence = evidence_of(event) or {}
        landing = commit_that_brought(self.repo, fork, event["event_id"], log_name(str(event.get("task_id"))))
        if landing is None:
            return None
        # `move --commit` may come just before the commit of the code.
        for end in (landing, *first_parents(self.repo, f"{landing}..{fork}")[-1:]):
            tree = self.project.tree(end).id
            starts = first_parents(self.repo, end, limit=_LONGEST_BRANCH + 1)[1:]
            if tree == judged_tree(evidence) or any(self._change_id(s, tree) == evidence["change_id"] for s in starts):
                return end
        return None
