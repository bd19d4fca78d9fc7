"""Whether evidence still speaks for a task: its own change must be what was judged. The trunk may move on."""

from enum import Enum, auto
from functools import cache, cached_property, partial

from taskgate.audit.arrivals import LOGS, is_held, log_name
from taskgate.events.log import Event, evidence_of, judged_tree, parse_log
from taskgate.gate.base_context import find_trunk
from taskgate.gate.stack import STACKED, StackedOn, logged_between, task_beneath, task_of_branch
from taskgate.project.project import Project
from taskgate.repo.base import Branches
from taskgate.repo.queries import authors, first_parent_edits, first_parents, parents
from taskgate.repo.trees import change_id, diff

_LONGEST_BRANCH = 30  # commits, where a rebase has put them on the trunk one by one


class Standing(Enum):
    CURRENT = auto()  # the change here is the one that was judged
    LANDED = auto()  # that change is in the history, and other work has followed
    OUTDATED = auto()


class Freshness:
    """Evidence as seen from one place: a commit, and the tree that stands on it."""

    def __init__(self, project: Project, commit: str | None, tree: str, branch: str | None, base: str | None = None):
        """`base` serves where no trunk can be found, as in a CI checkout."""
        self.project, self.repo = project, project.repo
        self.commit, self.tree, self.branch, self.base = commit or "HEAD", tree, branch, base
        # A board asks about thousands of tasks, and many landed with the same commits.
        self._change_ids, self._authors = cache(partial(change_id, self.repo)), cache(partial(authors, self.repo))
        self._first_parents, self._tree = cache(partial(first_parents, self.repo)), cache(project.tree)
        self._log_edits = cache(partial(first_parent_edits, self.repo, folder=LOGS))

    @classmethod
    def of_working_tree(cls, project: Project, base: str | None = None) -> Freshness:
        return cls(project, project.repo.head, project.working_tree_id(), project.repo.branch, base)

    def standing(self, event: Event, base_branch: str | None = None) -> Standing:
        evidence, task_id = evidence_of(event) or {}, str(event.get("task_id"))
        if judged_tree(evidence) == self.tree:
            return Standing.CURRENT
        if not evidence.get("change_id") or self._fork is None:  # earlier versions recorded only the tree
            return Standing.OUTDATED
        if is_held(self.repo, self._fork, event):
            return Standing.LANDED if self._has_landed(self._fork, event) else Standing.OUTDATED
        below = self._below if self._task not in (None, task_id) else None
        if below and is_held(self.repo, below.commit, event):
            return self._standing_below(below, event, base_branch)
        starts = {self._fork, self.base, self._fork_from(base_branch)}
        is_same = any(self._change_id(start, self.tree) == evidence["change_id"] for start in starts if start)
        if not is_same and STACKED in str(evidence.get("base")) and (beneath := self._beneath(task_id)):
            is_same = self._change_id(beneath.commit, self.tree) == evidence["change_id"]
        if is_same:
            return Standing.CURRENT
        if merged := self._merged_branch(self.commit, self.tree):  # as in the trial merge of a stack
            return merged.standing(event, base_branch)
        if self._task is None:  # the branch does not say which task is on top
            for other in sorted(logged_between(self.project, self._fork, self.commit) - {task_id}):
                if (below := self._beneath(other)) and is_held(self.repo, below.commit, event):
                    return self._standing_below(below, event, base_branch)
        return Standing.OUTDATED

    def _standing_below(self, below: StackedOn, event: Event, base_branch: str | None) -> Standing:
        there = self._at(below.commit, below.task_id, self._fork).standing(event, base_branch)
        return there if there is Standing.OUTDATED else Standing.LANDED

    def _at(self, commit: str, branch: str | None, fork: str | None) -> Freshness:
        there = Freshness(self.project, commit, self._tree(commit).id, branch, self.base)
        there._fork = fork
        return there

    def _merged_branch(self, commit: str, tree: str) -> Freshness | None:
        """The view from the branch that this commit merged into the trunk, if it brought just that branch's edits."""
        sides = parents(self.repo, commit)
        if len(sides) != 2 or not self.repo.is_ancestor(sides[0], str(self._fork)):
            return None
        fork = self.repo.merge_base(*sides)
        if fork and self._change_id(sides[0], tree) == self._change_id(fork, self._tree(sides[1]).id):
            return self._at(sides[1], None, fork)
        return None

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

    def _change_id(self, start: str, tree: str) -> str:
        return self._change_ids(self._tree(start).id, tree)

    def _has_landed(self, fork: str, event: Event) -> bool:
        """As it was judged, and with no more work on it since."""
        branch = (evidence_of(event) or {}).get("branch")
        end = self._end_of_work(fork, event)
        if end is None:
            return False
        if self.branch == branch and self.tree != self._tree(fork).id:
            return False
        if branch != self._trunk:
            return not self._was_continued(end, fork, event)
        # On the trunk itself, only the author tells the task's later commits from other work.
        actor, tree = str(event.get("actor")).casefold(), self._tree
        own = (commit for commit, author in self._authors(end, fork).items() if author.casefold() == actor)
        return all(tree(commit).id == tree(f"{commit}^").id or self.repo.commit(f"{commit}^2") for commit in own)

    def _was_continued(self, end: str, fork: str, event: Event) -> bool:
        """A fast-forward or a rebase does not show where a branch ended, so its later commits look like the trunk's.

        They are the ones that follow directly, by the same author and before any other task's. They count if the
        branch has them, or if they edit the task's files.
        """
        if len(parents(self.repo, end)) > 1:
            return False
        evidence, task_id, last = evidence_of(event) or {}, str(event.get("task_id")), end
        tree, actor = self._tree, str(event.get("actor")).casefold()
        for commit, author in list(self._authors(end, fork).items())[:_LONGEST_BRANCH]:
            if author.casefold() != actor or parents(self.repo, commit) != [last]:
                break
            if others := logged_between(self.project, last, commit) - {task_id}:
                if any(self._judged_code_after(end, commit, other) for other in others):
                    return False
                break
            last = commit
        later = {file.path for file in diff(self.repo, tree(end).id, tree(last).id)}
        if not later:
            return False
        for tip in self._branches.commits(evidence["branch"]) if evidence.get("branch") else ():
            shared = self.repo.merge_base(tip, last)
            if shared and self.repo.is_ancestor(end, shared) and tree(shared).id != tree(end).id:
                return True
        start = self._start_of_work(end, evidence) or self._base_of(event)
        return start is None or any(file.path in later for file in diff(self.repo, tree(start).id, tree(end).id))

    def _judged_code_after(self, end: str, commit: str, task_id: str) -> bool:
        """Whether this commit brings new evidence of a task, whose work the commits before it then were."""
        log = log_name(task_id)
        events = parse_log(self.repo.read(commit, log) or b"", log).events
        return any(evidence_of(event) and not is_held(self.repo, end, event) for event in events)

    def _base_of(self, event: Event) -> str | None:
        base = (evidence_of(event) or {}).get("base")
        return self.repo.resolve(base.get("commit"), "commit") if isinstance(base, dict) else None

    def _start_of_work(self, end: str, evidence: Event) -> str | None:
        """The commit since which the edits up to `end` are the judged ones."""
        tree, starts = self._tree(end).id, self._first_parents(end, limit=_LONGEST_BRANCH + 1)[1:]
        return next((start for start in starts if self._change_id(start, tree) == evidence["change_id"]), None)

    def _end_of_work(self, fork: str, event: Event) -> str | None:
        """The commit of the trunk that completes the judged change: a merge, a squash, or the last of a rebase."""
        evidence = evidence_of(event) or {}
        edits = self._log_edits(fork).get(log_name(str(event.get("task_id"))), ())
        landing = next((commit for commit in edits if not is_held(self.repo, f"{commit}^", event)), None)
        if landing is None:
            return None
        # `move --commit` may come just before the commit of the code.
        for end in (landing, *self._first_parents(f"{landing}..{fork}")[-1:]):
            if self._tree(end).id == judged_tree(evidence) or self._start_of_work(end, evidence):
                return end
        merged = self._merged_branch(landing, self._tree(landing).id)  # a stack, of which this was a part
        return landing if merged and merged.standing(event) is not Standing.OUTDATED else None
