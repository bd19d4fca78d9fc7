"""Tasks that were taken out of review or done by hand, or by the board's own client. That ends their evidence."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from taskgate.audit.arrivals import ReviewLanes, is_closed_again, is_held
from taskgate.boards.model import Task
from taskgate.events.log import Event
from taskgate.project.project import Project
from taskgate.repo.board_history import Versions, changes_since, commits, contents


class Reopening(NamedTuple):
    from_lane: str
    path: str
    parents: list[str]  # of the commit that shows it


class Reopenings:
    """Those in the working tree, and in the commits that `revisions` name."""

    def __init__(self, project: Project, review: ReviewLanes, *revisions: str) -> None:
        self.repo, self.review = project.repo, review
        self.by_task: dict[str, list[Reopening]] = {}
        globs = project.board.globs
        history = commits(self.repo, globs, revisions)
        versions = contents(self.repo, [file for commit in history for file in commit.files])
        for commit in history:
            self._add(islice(versions, len(commit.files)), commit.parents)
        self._add(changes_since(self.repo, globs, ["HEAD"]), ["HEAD"])

    def follow(self, event: Event) -> bool:
        """Whether the task was reopened when this event had already been committed."""
        found = self.by_task.get(str(event.get("task_id")), ())
        return any(is_held(self.repo, parent, event) for each in found for parent in each.parents)

    def finished_before(self) -> Iterator[tuple[Task, str]]:
        """The tasks that were reopened from review or done, as their files have them now, each with its path."""
        lanes = self.review.lanes
        left = {name: each.path for name, found in self.by_task.items() for each in found if each.from_lane in lanes}
        for path in sorted(set(left.values())):
            if (file := self.repo.root / path).is_file():
                yield from ((task, path) for task in self.review.readable(path, file.read_bytes()) if task.id in left)

    def _add(self, files: Iterable[Versions], parents: list[str]) -> None:
        before, after = dict[str, list[Task]](), dict[str, list[tuple[Task, str]]]()  # lists, since a title may recur
        for file in files:
            for task in (task for data in file.before if data for task in self.review.readable(file.path, data)):
                before.setdefault(task.id, []).append(task)
            for task in self.review.readable(file.path, file.after) if file.after else ():
                after.setdefault(task.id, []).append((task, file.path))
        for name in before.keys() & after.keys():
            old, (task, path) = before[name], after[name][0]
            if any(new.lane in self.review.lanes for new, _ in after[name]):
                is_reopened = all(is_closed_again(each.closed_at, task.closed_at) for each in old)
            else:
                is_reopened = all(each.lane != task.lane for each in old)  # a file may not show that it was in review
            if is_reopened:
                self.by_task.setdefault(name, []).append(Reopening(old[0].lane, path, parents))
