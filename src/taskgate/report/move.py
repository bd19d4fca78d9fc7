"""What a move did, for a terminal."""

from taskgate.core.shell import shell_words
from taskgate.project.project import Project
from taskgate.report.text import say, warn
from taskgate.workflow.move import Moved
lazy from taskgate.report.terminal import show_review


def show_move(project: Project, moved: Moved, err: bool) -> None:
    if moved.review:
        show_review(moved.review, err=err)
    for warning in moved.warnings:
        warn(warning)
    task, lane = moved.task, moved.event["to_lane"]
    if not moved.refused:
        forced = " (forced, and recorded)" if moved.event["force"] else ""
        say(f"Moved {task.id}: {project.label(task.lane)} -> {project.label(lane)}{forced}", err=err)
        return
    again = shell_words(["taskgate", "move", task.id, "--to", lane])
    say(f"Refused: {moved.objection or f'{task.id} stays in {project.label(task.lane)}'}.", "red", bold=True, err=err)
    if moved.review and moved.review.result.new_failures:
        say(f"Next: fix the failures, then run `{again}` again.", err=err)
    say(f'To override, on the record: {again} --force --reason "why"', err=err)
