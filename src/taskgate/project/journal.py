"""Writing an event and its board edit as one step that survives a crash.

The order is: marker, staged file, event, rename, marker removed. After a crash, a staged file that is still
there shows that the edit was not made. It is then made only if its event is in the log.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from taskgate.boards.model import Board, Edit, Task
from taskgate.core.files import locked, stage, staging_path, write_atomic
from taskgate.errors import TaskgateError
from taskgate.events.log import Event, EventLog
from taskgate.repo.git import Repo

_OWNER = "journal"  # its staged files must outlive a killed command


class Journal:
    def __init__(self, repo: Repo, board: Board, log: EventLog) -> None:
        self.board, self.log = board, log
        self.lock = repo.own_dir / "taskgate-board.lock"
        self.marker = repo.own_dir / "taskgate-pending.json"

    @contextmanager
    def writing(self, task: Task | None = None) -> Iterator[None]:
        """Hold this around reading a task, deciding, and `record`. With `task`, the board's own client waits too."""
        with locked(self.lock), self.board.locked(task) if task else nullcontext():
            self._finish_pending()
            yield

    def recover(self) -> None:
        if self.marker.exists():
            with self.writing():
                pass

    def record(self, event: Event, edit: Edit | None = None) -> None:
        files = edit.files if edit else []
        if edit and edit.command:
            edit.command()  # first: a kill then leaves a move with no event, which is reported, and no false event
        if not files:
            self.log.append(event)
            return
        for file in files:
            if not os.access(file.path, os.W_OK):
                raise TaskgateError(f"{file.path} is read-only")
            if file.path.read_bytes() != file.before:
                raise TaskgateError(f"{file.path.name} was changed meanwhile, so nothing was written. Try again.")
        staged = [(str(f.path.resolve()), str(staging_path(f.path, _OWNER)), _digest(f.before)) for f in files]
        pending = {"task_id": event["task_id"], "event_id": event["event_id"], "files": staged}
        write_atomic(self.marker, json.dumps(pending).encode())
        try:
            for file in files:
                stage(file.path, file.after, _OWNER)
            self.log.append(event)
        finally:
            self._finish_pending()

    @contextmanager
    def together(self, contents: Mapping[Path, bytes]) -> Iterator[None]:
        """Hold this while writing these files, with no event. After a kill midway, the next command writes the rest."""
        with self.writing():
            files = [(str(p), str(staging_path(p, _OWNER)), _state(p), _digest(data)) for p, data in contents.items()]
            write_atomic(self.marker, json.dumps({"together": files}).encode())
            try:
                for path, data in contents.items():
                    stage(path, data, _OWNER)
                yield
            finally:
                for path in contents:
                    staging_path(path, _OWNER).unlink(missing_ok=True)
                self.marker.unlink()

    def _finish_pending(self) -> None:
        if self.marker.exists():
            pending = json.loads(self.marker.read_bytes())
            if "together" in pending:
                _finish_together(pending["together"])
            else:
                self._finish_edit(pending)
            self.marker.unlink()

    def _finish_edit(self, pending: dict[str, Any]) -> None:
        events = self.log.read(pending["task_id"]).events
        event = next((event for event in events if event["event_id"] == pending["event_id"]), None)
        files = [(Path(path), Path(staged), before) for path, staged, before in pending["files"]]
        unwritten = [(path, staged, before) for path, staged, before in files if staged.exists()]
        if event and all(_state(path) == before for path, _, before in unwritten):
            for path, staged, _ in unwritten:
                os.replace(staged, path)
        elif event and event["kind"] in ("move", "tick"):
            self._redo_on_edited_task(event)
        for _, staged, _ in unwritten:
            staged.unlink(missing_ok=True)

    def _redo_on_edited_task(self, event: Event) -> None:
        """Apply the event to a task file that was edited after the crash. A status that was set by hand wins."""
        try:
            task = self.board.find(event["task_id"])
            if event["kind"] == "tick":
                same = [i.number for i in self.board.checklist(task) if i.title == event.get("item", {}).get("text")]
                edit = self.board.ticked(task, same[0]) if len(same) == 1 else None
            else:
                edit = self.board.moved(task, event["to_lane"], event) if task.lane == event["from_lane"] else None
        except TaskgateError, FileNotFoundError:
            return  # the next command that reads this task reports the error
        for file in edit.files if edit else ():
            write_atomic(file.path, file.after)


def _finish_together(files: list[list[str]]) -> None:
    """Nothing is written if none of the files was, or if a person has edited one of the rest since."""
    rest = [(Path(path), Path(staged), old, new) for path, staged, old, new in files if _state(Path(path)) != new]
    if len(rest) < len(files) and all((_state(path), _state(staged)) == (old, new) for path, staged, old, new in rest):
        for path, staged, _, _ in rest:
            os.replace(staged, path)
    for file in files:
        Path(file[1]).unlink(missing_ok=True)


def _state(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
