"""Gating a move that was made in Backlog.md's own command line or web page.

Its `onStatusChange` command runs after the write and cannot veto. So the status is put back first, and the move is
made again through the gate. A refusal, an error or an interruption then all leave the task where it was.
"""

import os
from pathlib import Path

from taskgate.boards.backlog.board import BacklogBoard
from taskgate.boards.backlog.callback import NOTABLE
from taskgate.boards.model import FOR_REVIEW
from taskgate.checks.result import CheckStatus
from taskgate.config.options import BoardOptions
from taskgate.core.files import write_atomic
from taskgate.errors import REFUSED, TaskgateError
from taskgate.gate.verdict import Outcome
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.repo.git import Repo
from taskgate.report.move import show_move
from taskgate.workflow.move import Moved, move_task


def gate_status_change() -> int:
    task_id, old, new = (os.environ.get(name) for name in ("TASK_ID", "OLD_STATUS", "NEW_STATUS"))
    if not task_id or not new:
        raise TaskgateError("Backlog.md calls this, with TASK_ID, OLD_STATUS and NEW_STATUS set. Try `taskgate move`.")
    if not _put_back(task_id, old, new):
        return 0
    project = Project()
    moved = move_task(project, project.find(task_id), project.board.lanes.of(new), Progress)
    show_move(project, moved, err=True)
    return REFUSED if moved.refused else NOTABLE if _is_notable(project, moved) else 0


def _put_back(task_id: str, old: str | None, new: str) -> bool:
    """Done without our configuration, so that a fault in it does not let the move stand."""
    board = BacklogBoard(Repo(Path.cwd()), BoardOptions())
    task, previous = board.find(task_id), board.lanes.of(old or board.settings.statuses[0])
    if task.lane != board.lanes.of(new) or task.lane == previous:
        return False
    write_atomic(task.path, board.moved(task, previous).after)
    return True


def _is_notable(project: Project, moved: Moved) -> bool:
    if moved.review is None:
        return bool(moved.warnings) and FOR_REVIEW in project.board.lanes.labels
    verdict = moved.review.verdict
    falls_short = any(check.report.status is not CheckStatus.PASSED for check in moved.review.checks)
    return falls_short or not (verdict.nothing_to_test or verdict.outcome is Outcome.NO_NEW_FAILURES)
