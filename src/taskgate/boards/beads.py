"""A Beads board. Its database is read and written through `bd`. Git shows only its export, `.beads/issues.jsonl`."""

import json
import shutil
import subprocess
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.markdown import outline
from taskgate.boards.model import FOR_REVIEW, IN_PROGRESS, Board, Edit, Item, Lanes, Listing, Task
from taskgate.config.options import BoardOptions, TaskSettings
from taskgate.core.files import decode
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, EventLog
from taskgate.repo.git import Repo

_EXPORT = ".beads/issues.jsonl"
_STATUSES = ("open", "in_progress", "closed", "blocked", "deferred", "pinned", "hooked")
_NO_CLIENT = "`bd` is not on PATH, and only it can change a Beads board. Install Beads."
_SECONDS = 120
_BUG, _OTHER = TaskSettings(type="bug"), TaskSettings()
Issue = dict[str, Any]
T = TypeVar("T")


class BeadsBoard(Board):
    kind = "beads"
    globs: tuple[str, ...] = (".beads",)

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self.path, self.client = self.root / _EXPORT, shutil.which("bd")

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return (repo.root / ".beads").is_dir()

    @cached_property
    def lanes(self) -> Lanes:
        """Without asking `bd`, which git's hooks should not wait for."""
        review = self.options.review_lane
        gated = [] if review in _STATUSES else [review or FOR_REVIEW]
        return Lanes([*_STATUSES[:2], *gated, *_STATUSES[2:]], review, planned="open")

    def lane(self, name: str) -> str:
        if self.lanes.of(name) not in self.lanes.labels and name in self._statuses.values():
            return name
        return super().lane(name)

    def tasks(self) -> Listing:
        tasks = sorted(self._tasks(self._issues()), key=ids.in_id_order)
        stale = [] if self.client else [f"`bd` is not on PATH, so this is from {_EXPORT}, which may be out of date"]
        return Listing(self._with_lanes(tasks), stale + self.unauditable())

    def find(self, task_id: str) -> Task:
        """A prefix is optional, as it is to `bd`."""
        typed = task_id.strip().casefold()
        tasks = self._tasks(self._issues(task_id.strip())) or self._tasks(self._issues())
        if not any(task.id.casefold() == typed for task in tasks):
            found = [task.id for task in tasks if task.id.casefold().endswith(f"-{typed}")]
            if len(found) != 1:
                raise ids.ambiguous(task_id, found) if found else ids.missing(task_id, [task.id for task in tasks])
            typed = found[0].casefold()
        return self._with_lanes([task for task in tasks if task.id.casefold() == typed])[0]

    def current(self) -> Task | None:
        branch = f"-{(self.repo.branch or '').replace('/', '-').casefold()}-"
        named = [task.id for task in self._tasks(self._exported()) if f"-{task.id.casefold()}-" in branch]
        return self.find(named[0]) if len(named) == 1 else None

    def parse(self, path: str, data: bytes) -> list[Task]:
        return self._tasks(_issues_in(data)) if path == _EXPORT else []

    def objection(self, task: Task, lane: str) -> str | None:
        if not self.client:
            raise TaskgateError(_NO_CLIENT)  # before the tests run, and `--force` cannot help
        return super().objection(task, lane)

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        """With no status for review, that lane lives in our log, and the issue is in progress."""
        status = self._statuses.get(lane, "in_progress")
        return self._by_client("close", task.id) if status == "closed" else self._update(task, f"--status={status}")

    def checklist(self, task: Task) -> list[Item]:
        return self._criteria(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        after = self._criteria(task).ticked(number).after
        if not self.client:
            raise TaskgateError(_NO_CLIENT)
        return self._update(task, f"--acceptance={after.decode()}")

    def unauditable(self) -> list[str]:
        if self.path.is_file() and not self.repo.is_ignored(_EXPORT):
            return []
        fix = f"Run `bd export -o {_EXPORT}`, and commit it."
        return [f"{_EXPORT}: it is missing or ignored, so moves made with `bd` cannot be checked. {fix}"]

    @cached_property
    def _statuses(self) -> dict[str, str]:
        """The board's status for each lane, its custom ones included."""
        if self.client:
            custom = self._ask(dict, "config", "get", "status.custom").get("value") or ""
            names = [entry.partition(":")[0].strip() for entry in str(custom).split(",")]
        else:
            names = sorted({str(issue.get("status") or "") for issue in self._exported()})
        return {self.lanes.of(name): name for name in reversed([*_STATUSES, *names]) if name}

    def _with_lanes(self, tasks: list[Task]) -> list[Task]:
        """Our log can only put an issue that is in progress in review: any other status was set since."""
        if FOR_REVIEW in self._statuses:
            return tasks
        log = EventLog(self.root)

        def is_in_review(task: Task) -> bool:
            moves = (event for event in log.newest(task.id, b'"move"') if event["kind"] == "move")
            return next(moves, {}).get("to_lane") == FOR_REVIEW

        return [replace(t, lane=FOR_REVIEW) if t.lane == IN_PROGRESS and is_in_review(t) else t for t in tasks]

    def _tasks(self, issues: list[Issue]) -> list[Task]:
        """An export also holds notes that are no issues, and issues that were deleted."""
        return [
            Task(
                str(issue["id"]),
                str(issue.get("title") or ""),
                self.lanes.of(str(issue.get("status") or "open")),
                self.path,
                _BUG if issue.get("issue_type") == "bug" else _OTHER,
            )
            for issue in issues
            if "id" in issue and issue.get("_type", "issue") == "issue" and issue.get("status") != "tombstone"
        ]

    def _issues(self, only: str | None = None) -> list[Issue]:
        if not self.client:
            return [issue for issue in self._exported() if only in (None, issue.get("id"))]
        return self._ask(list, "list", "--all", "--limit=0", *([f"--id={only}"] if only else []))

    def _exported(self) -> list[Issue]:
        return _issues_in(self.path.read_bytes()) if self.path.is_file() else []

    def _criteria(self, task: Task) -> Checklist:
        text = "".join(str(issue.get("acceptance_criteria") or "") for issue in self._issues(task.id))
        return Checklist(task, text, list(outline(text)))

    def _update(self, task: Task, change: str) -> Edit:
        return self._by_client("update", task.id, change)

    def _by_client(self, *arguments: str) -> Edit:
        exports = () if self.unauditable() else (self.path,)
        return Edit(self.path, b"", b"", command=partial(self._run, *arguments), exports=exports)

    def _ask(self, shape: type[T], *arguments: str) -> T:
        try:
            answer = json.loads(self._run(*arguments, "--json"))
        except ValueError:
            answer = None
        if not isinstance(answer, shape):
            raise TaskgateError(f"`bd {arguments[0]}` did not answer with the JSON that taskgate knows")
        return answer

    def _run(self, *arguments: str) -> bytes:
        env = {**self.repo.test_environment(), "BD_JSON_ENVELOPE": "0"}
        command = [str(self.client), *arguments]
        try:
            done = subprocess.run(command, cwd=self.root, env=env, input=b"", capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise TaskgateError(f"`bd {arguments[0]}` did not answer within {_SECONDS} s") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise TaskgateError(f"`bd {arguments[0]}` failed: {said[-500:]}")
        return done.stdout


def _issues_in(data: bytes) -> list[Issue]:
    issues = []
    for number, line in enumerate(decode(data, _EXPORT).removeprefix("\ufeff").split("\n"), 1):
        try:
            issues += [{**json.loads(line)}] if line.strip() else []
        except (ValueError, TypeError, RecursionError):
            raise TaskgateError(f"{_EXPORT}: line {number} is not a JSON object") from None
    return issues
