"""A Beads board. Its database is read and written through `bd`. Git shows only its export, `.beads/issues.jsonl`."""

import json
import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from taskgate.boards import ids
from taskgate.boards.beads_export import EXPORT, Issue, is_issue, issues_in, with_change
from taskgate.boards.checklist import Checklist
from taskgate.boards.markdown import outline
from taskgate.boards.model import FOR_REVIEW, IN_PROGRESS, PLANNED, Board, Edit, Item, Lanes, Listing, Task
from taskgate.config.options import BoardOptions, TaskSettings
from taskgate.core.files import write_atomic
from taskgate.errors import TaskgateError, some
from taskgate.events.log import Event, EventLog
from taskgate.repo.git import Repo

_STATUSES = ("open", "in_progress", "closed", "blocked", "deferred", "pinned", "hooked")
_NO_CLIENT = "`bd` is not on PATH, and only it can change a Beads board. Install Beads."
_EXPORT_IT = f"Run `bd export -o {EXPORT}`, and commit it."
_SECONDS = 120
# What `bd list --all` shows, without the labels, links and comments that make it take many seconds on a large board.
_SUMMARY = " UNION ALL ".join(
    f"SELECT id, title, status, issue_type FROM {table} WHERE COALESCE(is_template, 0) = 0 "
    "AND issue_type NOT IN ('gate', 'agent', 'rig', 'role', 'message')"
    for table in ("issues", "wisps")
)
_BUG, _OTHER = TaskSettings(type="bug"), TaskSettings()


class BeadsBoard(Board):
    kind = "beads"
    globs: tuple[str, ...] = (".beads",)

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self.path, self.client = self.root / EXPORT, shutil.which("bd")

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
        try:
            tasks = sorted(self._tasks(self._issues()), key=ids.in_id_order)
        except TaskgateError as error:  # as in a fresh clone, which has no database yet
            if not (self.client and self.path.is_file()):
                raise
            exported = sorted(self._tasks(self._exported()), key=ids.in_id_order)
            return Listing(exported, [f"this is from {EXPORT}, which may be out of date, as {error}"])
        return Listing(self._with_lanes(tasks), self.unauditable() or self._out_of_date(tasks))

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
        return self._tasks(issues_in(data)) if path == EXPORT else []

    def objection(self, task: Task, lane: str) -> str | None:
        if not self.client:
            raise TaskgateError(_NO_CLIENT)  # before the tests run, and `--force` cannot help
        return super().objection(task, lane)

    def moved(self, task: Task, lane: str, event: Event | None = None) -> Edit:
        """With no status for review, that lane lives in our log, and the issue is in progress."""
        status = self._statuses.get(lane, "in_progress")
        if status != "closed":
            return self._by_client(task, "status", status, "update", f"--status={status}")
        reason = event and (event.get("reason") or self._committed(task).get("close_reason"))  # reopening clears it
        flags = [f"--reason={reason}"] if reason else []
        return self._by_client(task, "status", status, "close", *flags, event=event)

    def checklist(self, task: Task) -> list[Item]:
        return self._criteria(task).items()

    def ticked(self, task: Task, number: int) -> Edit:
        after = self._criteria(task).ticked(number).after.decode()
        if not self.client:
            raise TaskgateError(_NO_CLIENT)
        return self._by_client(task, "acceptance_criteria", after, "update", f"--acceptance={after}")

    def unauditable(self) -> list[str]:
        if self.path.is_file() and not self.repo.is_ignored(EXPORT):
            return []
        return [f"{EXPORT}: it is missing or ignored, so moves made with `bd` cannot be checked. {_EXPORT_IT}"]

    def hides_review(self, task_id: str, path: str, lane: str | None) -> bool:
        return lane == IN_PROGRESS

    def _out_of_date(self, tasks: list[Task]) -> list[str]:
        if not self.client:
            return [f"`bd` is not on PATH, so this is from {EXPORT}, which may be out of date"]
        try:
            exported = {task.id: task.lane for task in self._tasks(self._exported())}
        except TaskgateError as error:
            return [str(error)]
        if moved := [task.id for task in tasks if task.lane != exported.get(task.id, PLANNED)]:
            return [f"{EXPORT} has another status for {some(moved)}, and `verify` sees only that. {_EXPORT_IT}"]
        return []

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
        return [
            Task(
                str(issue["id"]),
                str(issue.get("title") or ""),
                self.lanes.of(str(issue.get("status") or "open")),
                self.path,
                _BUG if issue.get("issue_type") == "bug" else _OTHER,
                closed_at=str(issue.get("closed_at") or ""),
            )
            for issue in issues
            if is_issue(issue)
        ]

    def _issues(self, only: str | None = None) -> list[Issue]:
        if not self.client:
            return [issue for issue in self._exported() if only in (None, issue.get("id"))]
        if only is None:
            with suppress(TaskgateError):  # an embedded database takes no SQL
                return self._ask(list, "sql", _SUMMARY)
        return self._ask(list, "list", "--all", "--limit=0", *([f"--id={only}"] if only else []))

    def _exported(self) -> list[Issue]:
        return issues_in(self.path.read_bytes()) if self.path.is_file() else []

    def _criteria(self, task: Task) -> Checklist:
        text = "".join(str(issue.get("acceptance_criteria") or "") for issue in self._issues(task.id))
        return Checklist(task, text, list(outline(text)))

    def _committed(self, task: Task) -> Issue:
        with suppress(TaskgateError):
            return next((one for one in issues_in(self.repo.read("HEAD", EXPORT) or b"") if one["id"] == task.id), {})
        return {}

    def _by_client(self, task: Task, key: str, value: str, verb: str, *flags: str, event: Event | None = None) -> Edit:
        """Runs `bd`, and brings the export along: `bd` does that late or never."""
        exports = () if self.unauditable() else (self.path,)

        def command() -> None:
            if exports:
                self._exported()  # if it cannot be read, stop before anything changes
            before = next(iter(self._issues(task.id)), {})
            self._run(verb, task.id, *flags)
            after = next(iter(self._issues(task.id)), {})
            if after.get(key) != value:
                raise TaskgateError(f"`bd {verb}` did not change the {key} of {task.id}")
            if event:
                event["closed_at"] = after.get("closed_at")  # by which `verify` knows a later close
            if exports and (new := with_change(old := self.path.read_bytes(), before | {key: None}, after)) != old:
                write_atomic(self.path, new)

        return Edit(self.path, b"", b"", command=command, exports=exports)

    def _ask[T](self, shape: type[T], *arguments: str) -> T:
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
            raise TaskgateError(f"`bd {arguments[0]}` failed: {_complaint(done)}")
        return done.stdout


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """With `--json`, an error can come as an object. Its cause stands first, and pages of advice follow."""
    said = (done.stderr or done.stdout).decode(errors="replace").strip()
    with suppress(ValueError, KeyError, TypeError):
        said = str(json.loads(said)["error"])
    return said.partition("\n\n")[0][:500]
