import os
import sys

import click

from taskgate.cli import common
from taskgate.errors import REFUSED
from taskgate.report.fix import fix_json, fix_lines
from taskgate.report.text import print_json, say
from taskgate.workflow.fix import FixOutcome, run_fix


@click.command()
@common.optional_task
@common.base_option
@click.option("--dry-run", is_flag=True, help="Print the diff, and change nothing.")
@common.json_option
def command(task_id: str | None, base: str | None, dry_run: bool, as_json: bool) -> int:
    project, task = common.open_task(task_id)
    given = common.find_base(project, base)
    fix = run_fix(project, task, given, dry_run, common.terminal_progress())
    if as_json:
        print_json(fix_json(fix, dry_run))
    elif dry_run and fix.files and sys.stdout.isatty():
        say(fix.diff)
    elif dry_run and fix.files:
        click.echo(os.fsencode(fix.diff), nl=False)  # byte for byte, for `git apply`
    for line in fix_lines(fix, dry_run):
        say(line.text, line.colour, bold=line.bold, err=as_json or dry_run)
    return REFUSED if fix.outcome is FixOutcome.NOT_REPAIRED else 0
