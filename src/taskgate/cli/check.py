import re

import click

from taskgate.cli import common
from taskgate.errors import REFUSED
from taskgate.gate.result import GateRequest
from taskgate.report.terminal import show_review
from taskgate.report.text import print_json, say
from taskgate.workflow.evidence import evidence
from taskgate.workflow.review import run_review


def _shard(context: click.Context, parameter: click.Parameter, typed: str | None) -> tuple[int, int] | None:
    if typed is None:
        return None
    numbers = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", typed)
    if not (numbers and 1 <= int(numbers[1]) <= int(numbers[2])):
        raise click.BadParameter("write it as I/N, with I from 1 to N, as in 2/4")
    return int(numbers[1]), int(numbers[2])


@click.command()
@common.optional_task
@common.base_option
@click.option("--block", is_flag=True, help="Exit 1 on new failures, or if the tests cannot be run or compared.")
@click.option("--full", is_flag=True, help="Run every test, whatever the overrides, and reuse nothing.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first confirmed regression.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Judge only the Ith of N parts of the scope.")
@common.jobs_option
@common.json_option
def command(
    task_id: str | None,
    base: str | None,
    block: bool,
    full: bool,
    fail_fast: bool,
    shard: tuple[int, int] | None,
    jobs: int | None,
    as_json: bool,
) -> int:
    project, task = common.open_task(task_id)
    given = common.find_base(project, base)
    request = GateRequest(
        task, given, block=block, block_inconclusive=block, full=full, fail_fast=fail_fast, jobs=jobs, shard=shard
    )
    review = run_review(project, request, common.terminal_progress())
    show_review(review, err=as_json)
    if review.result.new_failures:
        say("Next: fix the failures, then check again.", err=as_json)
    if as_json:
        print_json(evidence(review, project.repo.root))
    return REFUSED if review.decision.refused else 0
