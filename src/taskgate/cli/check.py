import re
from codecs import BOM_UTF8
from contextlib import closing
from pathlib import Path

import click

from taskgate.boards.model import Task
from taskgate.cli import common
from taskgate.core.store import Store
from taskgate.errors import REFUSED, TaskgateError
from taskgate.events.log import Event
from taskgate.gate.result import GateRequest
from taskgate.gate.shards import ShardStore
from taskgate.project.project import Project
from taskgate.repo.working import remember_outputs
from taskgate.report.terminal import show_review
from taskgate.report.text import in_github_actions, print_json, say
from taskgate.workflow.check import as_event, remember
from taskgate.workflow.evidence import evidence
from taskgate.workflow.review import Review, run_review
lazy from taskgate.report import github, markdown
lazy from taskgate.report.junit import junit_xml
lazy from taskgate.report.task_report import gate_report
lazy from taskgate.report.task_status import Card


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
@click.option("--quick", is_flag=True, help="Select tests, even where running them all would cost little more.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first confirmed regression.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Judge only the Ith of N parts of the scope.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"], False), default="text", help="Of the output.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file.")
@common.jobs_option
@common.json_option
def command(
    task_id: str | None,
    base: str | None,
    block: bool,
    full: bool,
    quick: bool,
    fail_fast: bool,
    shard: tuple[int, int] | None,
    form: str,
    junit: Path | None,
    jobs: int | None,
    as_json: bool,
) -> int:
    """Under GitHub Actions it also writes the step's summary, and annotates the change."""
    if as_json and form == "markdown":
        raise click.UsageError("give --json or --format markdown, not both")
    if full and quick:
        raise click.UsageError("--full and --quick exclude each other")
    if junit:
        _remove_earlier_report(junit)
    project, task = common.open_task(task_id)
    given = common.find_base(project, base)
    request = GateRequest(
        task,
        given,
        block=block,
        block_inconclusive=block,
        full=full,
        quick=quick,
        fail_fast=fail_fast,
        jobs=jobs,
        shard=shard,
    )
    review = run_review(project, request, common.terminal_progress())
    is_stdout_taken = as_json or form == "markdown"
    show_review(review, err=is_stdout_taken)
    if review.result.new_failures:
        say("Next: fix the failures, then check again.", err=is_stdout_taken)
    proof = evidence(review, project.repo.root)
    event = as_event(project, review, proof)
    remember(project, review, event)
    if as_json:
        print_json(proof)
    if form == "markdown" or junit or in_github_actions():
        _publish(project, review, event, form, junit, is_stdout_taken)
    return REFUSED if review.decision.refused else 0


def _remove_earlier_report(path: Path) -> None:
    """If this run stops on an error, CI must not publish the last one's passes."""
    if path.is_file() and (data := path.read_bytes()):
        if not re.search(rb"<testsuites?[\s/>]", data) or not data.lstrip(BOM_UTF8).lstrip().startswith(b"<"):
            raise TaskgateError(f"--junit would replace {path}, which is not a JUnit report. Name another file.")
        path.resolve().unlink()


def _publish(project: Project, review: Review, event: Event, form: str, junit: Path | None, err: bool) -> None:
    shard = "shard {}/{}".format(*review.request.shard) if review.request.shard else ""
    task = review.request.task or Task("taskgate check", shard, "", project.repo.root)
    folder = project.repo.cache_dir
    with closing(ShardStore(folder, review.request.shard) if review.request.shard else Store(folder)) as store:
        report = gate_report(store, Card(task, event))
    if form == "markdown":
        click.echo(markdown.task_report(report).encode(), nl=False)
    if in_github_actions():
        github.write_summary(markdown.task_report(report))
        for line in github.annotations(review, report):
            click.echo(line, err=err)
    if junit:
        common.write_output(junit, junit_xml(review, report.summary, project.secrets.mask))
        if junit.resolve().is_relative_to(project.repo.root):  # it is no part of the next command's change
            remember_outputs(project.repo, [junit.resolve().relative_to(project.repo.root).as_posix()])
