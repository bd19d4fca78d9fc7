import click

from taskgate.boards.model import FOR_REVIEW
from taskgate.cli import common
from taskgate.errors import REFUSED
from taskgate.project.project import Project
from taskgate.report.move import show_move
from taskgate.report.text import print_json
from taskgate.workflow.move import move_task


@click.command()
@common.required_task
@click.option(
    "--to", "lane", metavar="LANE", required=True, shell_complete=common.lane_names, help="The lane to move to."
)
@common.force_option
@common.reason_option
@click.option("--no-run", is_flag=True, help="With --force: run no test, and record that.")
@common.base_option
@common.jobs_option
@common.commit_option
@common.json_option
def command(
    task_id: str,
    lane: str,
    force: bool,
    reason: str | None,
    no_run: bool,
    base: str | None,
    jobs: int | None,
    commit: bool,
    as_json: bool,
) -> int:
    if no_run and not force:
        raise click.UsageError("--no-run skips the gate, so it needs --force")
    project = Project()
    task, lane = project.find(task_id), project.board.lane(lane)
    project = project.working_on(task, needs_code=lane == FOR_REVIEW)
    given = common.find_base(project, base) if base is not None else None
    reason = common.force_reason(force, reason)
    moved = move_task(project, task, lane, common.terminal_progress, force, reason, no_run, given, jobs)
    show_move(project, moved, err=as_json)
    if as_json:
        print_json(moved.event)
    if commit:
        project.commit(task, moved.written, f"{'Refuse to move' if moved.refused else 'Move'} {task.id} to {lane}")
    return REFUSED if moved.refused else 0
