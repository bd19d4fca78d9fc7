from collections import Counter

import click

from taskgate.cli import common
from taskgate.gate.pipeline import open_gate
from taskgate.gate.result import GateRequest
from taskgate.report.text import print_json, say
from taskgate.runners.model import Status
from taskgate.workflow.baseline import record_baseline


@click.command()
@common.optional_task
@common.base_option
@common.jobs_option
@common.json_option
def command(task_id: str | None, base: str | None, jobs: int | None, as_json: bool) -> None:
    project, task = common.open_task(task_id)
    request = GateRequest(task, common.find_base(project, base), jobs=jobs)
    with open_gate(project, request, common.terminal_progress()) as gate:
        runs = record_baseline(gate)
    assert gate.base is not None
    commit, chosen_by = gate.base[:2]
    tally = Counter(result.status for run in runs for result in run.results.values())
    counts = {status.value: tally[status] for status in Status} | {"unloadable": sum(len(r.load_errors) for r in runs)}
    if as_json:
        print_json({"base": {"commit": commit, "chosen_by": chosen_by}, **counts})
    else:
        summary = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number) or "no tests"
        say(f"Recorded {commit[:10]} ({chosen_by}): {summary}")
