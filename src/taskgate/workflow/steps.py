"""A task's earlier ticks: which trees the next step must be compared with, and how large that step is.

A tick that lost nothing stands in for all that it was compared with, so a step usually needs one comparison. What a
tick did not settle, because it was forced or could not tell, is compared again at the next.
"""

from typing import Any

from taskgate.events.log import Event, evidence_of
from taskgate.project.project import Project
from taskgate.repo.base import Base
from taskgate.repo.queries import commit_that_added
from taskgate.repo.sizes import churn
from taskgate.repo.trees import Tree, diff, graft

BASE = "base"


class Steps:
    def __init__(self, project: Project, task_id: str, base: Base | None, is_given: bool) -> None:
        self.project, self.repo, self.task_id, self.base = project, project.repo, task_id, base
        self.ticks = {event["event_id"]: event for event in project.log.read(task_id).events if _is_tick(event)}
        self.last = next(reversed(self.ticks.values()), None)
        self.is_on_branch = not (is_given or base is None or base.may_hold_work or base.may_predate_pulls)
        self.warnings: list[str] = []
        self._gone: list[str] = []
        self._start = base  # of this step

    @property
    def known_red(self) -> set[str]:
        """Tests that did not pass at the last tick, and were not held against it."""
        said = (self.last and evidence_of(self.last)) or {}
        kinds = ("excused", "pre_existing", *(() if said.get("force_bypassed") else ("unverified",)))
        return {test for kind in kinds for test in said.get(f"{kind}_nodeids", ())}

    def marks(self, head: Tree) -> dict[str, Base | None]:
        """What to compare with, newest first, by event id. None is the gate's own base."""
        if self.last is None or self.base is None:
            return {BASE: None}
        marks: dict[str, Base | None] = {}
        steps = [tick["step"] for tick in self.ticks.values()]
        settled = {name for step in steps for name in step["settled"]}
        needs_base = not any(BASE in step["settled"] and step["base"] == self.base.commit for step in steps)
        for name in (name for name in reversed(self.ticks) if name not in settled):
            mark, is_exact = self._mark(self.ticks[name], self.base)
            needs_base |= not is_exact
            if mark:
                marks[name] = mark
            else:
                self._gone.append(name)
        self._start = marks.get(self.last["event_id"]) or self.base
        # After an empty step there is nothing to compare with the last tick, and the base gives a real verdict.
        needs_base |= self._tree(self._start).id == head.id
        return marks | ({BASE: None} if needs_base else {})

    def describe(self, head: Tree, settled: list[str]) -> dict[str, Any]:
        files = churn(self.repo, self._tree(self._start).id, head.id) if self._start else None
        return {
            "files": None if files is None else len(files),
            "lines": None if files is None else sum(file.lines for file in files),
            "snapshot": head.whole,
            "base": self.base and self.base.commit,
            "settled": settled + (self._gone if BASE in settled else []),
        }

    def _tree(self, mark: Base) -> Tree:
        return self.project.tree(mark.tree or mark.commit)

    def _mark(self, tick: Event, base: Base) -> tuple[Base | None, bool]:
        """The tick's code as a base, and whether it is exactly what was judged then."""
        step, name = tick["step"], f"the tick of item {tick['item']['number']}"
        tree = self.repo.resolve(step["snapshot"], "tree")
        is_exact = tree is not None
        if tree is None:  # a snapshot is in no commit, so another clone lacks it, and `git gc` drops it in time
            log = self.project.log.path(self.task_id).relative_to(self.project.home.root).as_posix()
            tree = commit_that_added(self.repo, tick["event_id"], log)
            if tree is None:
                self.warnings.append(f"the code at {name} is gone, so tests that first passed there are not held to it")
                return None, False
            name = f"the commit that recorded {name}"
        then = self.repo.resolve(step["base"], "commit") if self.is_on_branch and step["base"] != base.commit else None
        if then and not self.repo.is_ancestor(base.commit, then):
            # The branch has taken in newer work, whose failures and deleted tests are not this task's.
            tree = graft(self.repo, base.commit, tree, [file.path for file in diff(self.repo, then, tree)])
        commit = self.repo.resolve(tick.get("commit"), "commit") or base.commit
        return Base(commit, name, tree, may_predate_pulls=base.may_predate_pulls), is_exact


def _is_tick(event: Event) -> bool:
    match event:
        case {"kind": "tick", "item": {"number": _}, "step": {"snapshot": str(), "base": _, "settled": [*names]}}:
            return all(isinstance(name, str) for name in names)
    return False
