from typing import Any

import click

from taskgate.cli import common
from taskgate.errors import CannotTell, count, some
from taskgate.gate.pipeline import open_gate
from taskgate.gate.result import GateRequest, ScopeSummary
from taskgate.gate.tally import summarise_scope
from taskgate.project.sides import Change, Progress
from taskgate.repo.base import Base
from taskgate.report.text import one_line, print_json, say
from taskgate.runners.model import within
from taskgate.scope.plan import Plan

_SHOWN = 50


@click.command()
@common.optional_task
@common.base_option
@click.option("--why", metavar="TEST", help="Show the chain from the change to this test or test file.")
@common.json_option
def command(task_id: str | None, base: str | None, why: str | None, as_json: bool) -> None:
    project, task = common.open_task(task_id)
    request = GateRequest(task, common.find_base(project, base))
    with open_gate(project, request, Progress()) as gate:
        change = gate.change()
        try:
            plan = gate.plan(change) if change.files else Plan()
        except CannotTell as error:
            plan = Plan(doubts=[error.doubt])
        scope = summarise_scope(plan)
        chain = _chain(plan, change, why.removeprefix("./")) if why else None
    assert gate.base is not None
    if as_json:
        print_json(_as_json(gate.base, scope, change, plan, chain))
    elif chain:
        say("\n".join(f"{'  -> ' if step else ''}{one_line(line)}" for step, line in enumerate(chain)))
    else:
        _show(gate.base, scope, change, plan)


def _chain(plan: Plan, change: Change, test: str) -> list[str]:
    file = test.partition("::")[0]
    for suite in plan.suites:
        if suite.selection.source in ("traces", "imports") and (chain := suite.head.explain(change, test)):
            return chain
        if within(test, file, suite.selection.targets) and test not in suite.selection.reused:
            return [suite.selection.why, test]
    known = change.head.has(file) or change.base.has(file)
    return [f"{test} would not run: " + ("the change does not reach it" if known else f"there is no file {file}")]


def _as_json(base: Base, scope: ScopeSummary, change: Change, plan: Plan, chain: list[str] | None) -> dict[str, Any]:
    return {
        "base": {"commit": base.commit, "chosen_by": base.chosen_by},
        "changed_files": change.paths,
        "scope_source": scope.source,
        "test_targets": scope.targets,
        "affected": [test for suite in plan.suites for test in suite.selection.affected],
        "tests_reused": sum(len(suite.selection.reused) for suite in plan.suites),
        "matched_shard_groups": scope.shard_groups,
        "matched_composite_dirs": scope.composite_folders,
        "doubts": [doubt.cause for doubt in plan.doubts],
        "why": chain,
    }


def _show(base: Base, scope: ScopeSummary, change: Change, plan: Plan) -> None:
    changed = f"{count(len(change.files), 'file')} changed" + (f": {some(change.paths, 8)}" if change.files else "")
    say(f"Since {base.commit[:10]} ({base.chosen_by}), {changed}")
    for name, matched in (("Shard groups", scope.shard_groups), ("Composite folders", scope.composite_folders)):
        if matched:
            say(f"{name}: {', '.join(matched)}")
    for suite in plan.suites:
        selection = suite.selection
        reused = f"; {len(selection.reused):,} results are reused" if selection.reused else ""
        say(f"{suite.head.name} in {suite.head.root or '.'}: {selection.why}{reused}", bold=True)
        if suite.why_whole:
            say(f"  A check runs every test, as {suite.why_whole}.")
        for target in selection.targets[:_SHOWN]:
            say(f"  {one_line(target) or 'every test'}")
        if len(selection.targets) > _SHOWN:
            say(f"  and {len(selection.targets) - _SHOWN:,} more; --json lists all")
    for doubt in plan.doubts:
        say(f"Cannot tell: {doubt.cause}. {doubt.fix}", "yellow")
    if not (scope.targets or any(suite.why_whole for suite in plan.suites)):
        say("No test would run.")
