"""What a move did, for a terminal."""

from taskgate.moves import Moved
from taskgate.project import Project
from taskgate.report.text import say, warn
from taskgate.shell import shell_words


def show_move(project: Project, moved: Moved, err: bool) -> None:
    if moved.answer:
        from taskgate.report.terminal import show_answer

        show_answer(moved.answer, err=err)
    for warning in moved.warnings:
        warn(warning)
    task, lane = moved.task, moved.event["to_lane"]
    if not moved.refused:
        forced = " (forced, and recorded)" if moved.event["force"] else ""
        say(f"Moved {task.id}: {project.label(task.lane)} -> {project.label(lane)}{forced}", err=err)
        return
    again = shell_words(["taskgate", "move", task.id, "--to", lane])
    say(f"Refused: {moved.objection or f'{task.id} stays in {project.label(task.lane)}'}.", "red", bold=True, err=err)
    if moved.answer and moved.answer.facts.new_failures:
        say(f"Next: mend the failures, then run `{again}` again.", err=err)
    say(f'To override, on the record: {again} --force --reason "why"', err=err)
