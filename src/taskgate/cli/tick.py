import click

from taskgate.boards.model import Task
from taskgate.cli import common
from taskgate.core.shell import shell_words
from taskgate.errors import REFUSED, count
from taskgate.project.project import Project
from taskgate.report.terminal import show_review
from taskgate.report.text import one_line, print_json, say
from taskgate.workflow.tick import Ticked, tick_item


@click.command()
@common.required_task
@click.argument("number", metavar="N", type=int)
@common.force_option
@common.reason_option
@common.base_option
@common.jobs_option
@common.commit_option
@common.json_option
def command(
    task_id: str,
    number: int,
    force: bool,
    reason: str | None,
    base: str | None,
    jobs: int | None,
    commit: bool,
    as_json: bool,
) -> int:
    """It refuses unless all that passed at the base, or at an earlier tick, still passes."""
    project = Project()
    task = project.find(task_id)
    project = project.working_on(task)
    given = common.find_base(project, base)
    reason = common.force_reason(force, reason)
    ticked = tick_item(project, task, number, common.terminal_progress(), force, reason, given, jobs)
    refused = ticked.review.decision.refused
    show_review(ticked.review, err=as_json)
    if refused:
        _show_refusal(task, ticked, as_json)
    else:
        _show_tick(project, task, ticked, as_json)
    if as_json:
        print_json(ticked.event)
    if commit:
        project.commit(task, ticked.written, f"{'Refuse to tick' if refused else 'Tick'} item {number} of {task.id}")
    return REFUSED if refused else 0


def _show_refusal(task: Task, ticked: Ticked, err: bool) -> None:
    again = shell_words(["taskgate", "tick", task.id, str(ticked.item.number)])
    say(f"Refused: item {ticked.item.number} of {task.id} is not ticked off.", "red", bold=True, err=err)
    if ticked.review.result.new_failures:
        say(f"Next: fix the failures before any other item, then run `{again}` again.", err=err)
    say(f'To override, on the record: {again} --force --reason "why"', err=err)


def _show_tick(project: Project, task: Task, ticked: Ticked, err: bool) -> None:
    event, step = ticked.event, ticked.event["step"]
    forced = " (forced, and recorded)" if event["force"] else ""
    say(f"Ticked item {ticked.item.number} of {task.id}{forced}: {one_line(ticked.item.title)}", err=err)
    if step["files"] is not None:
        say(f"This step: {count(step['files'], 'file')}, {count(step['lines'], 'line')}", err=err)
    left = sum(not item.ticked for item in project.board.checklist(task))
    following = ["next", task.id] if left else ["move", task.id, "--to", "for_review"]
    say(f"{left} remaining. Next: {shell_words(['taskgate', *following])}", err=err)
