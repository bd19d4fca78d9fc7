"""Running every test at the base ahead of time."""

from taskgate.errors import CannotTell, some
from taskgate.gate.inputs import inspect_working_tree
from taskgate.gate.pipeline import Gate
from taskgate.gate.upgrades import note_red
from taskgate.runners import runners_for
from taskgate.runners.model import EVERYTHING, Request, Run
from taskgate.sides import Change


def record_baseline(gate: Gate) -> list[Run]:
    change = gate.change()
    side = change.base if change.files else gate.head  # the same tree needs no checkout
    runners = runners_for(side)
    if not runners:
        raise CannotTell("no test suite was found at the base", "Add tests, or set review.test_command.")
    runs = []
    for runner in runners:
        gate.session.progress.stage(f"running {runner.name} at the base")
        runs.append(runner.run(side, Request(EVERYTHING)))
    if side.in_place:
        written = {path for run in runs for path in run.written}
        _, disturbed = inspect_working_tree(gate.project, Change(side, side, []), gate.started_ns, written)
        if disturbed:
            raise CannotTell(f"{some(disturbed)} changed during the run", "Run it again.")
    for runner, run in zip(runners, runs, strict=True):
        if run.timed_out:
            raise CannotTell("the tests did not finish in time", "Raise review.timeout.")
        if run.doubt:
            raise CannotTell(*run.doubt)
        runner.keep(side)
        note_red(runner, change, run)
    return runs
