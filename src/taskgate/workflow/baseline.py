"""Running every test at the base ahead of time."""

from taskgate.errors import CannotTell, some
from taskgate.gate import history
from taskgate.gate.inputs import inspect_working_tree, learning_outputs
from taskgate.gate.pipeline import Gate
from taskgate.project.sides import Change, Side
from taskgate.runners.model import EVERYTHING, Request, Run, joined_reads
from taskgate.runners.registry import runners_for
from taskgate.scope.whole import note_whole_run


def record_baseline(gate: Gate) -> list[Run]:
    change = gate.change()
    side = change.base if change.files else gate.head  # the same tree needs no checkout
    gate.session.will_run = True
    return _record(gate, change, side)


def _record(gate: Gate, change: Change, side: Side) -> list[Run]:
    runners = runners_for(side)
    if not runners:
        raise CannotTell("no test suite was found at the base", "Add tests, or set review.test_command.")
    runs = []
    for runner in runners:
        gate.session.progress.stage(f"running {runner.name} at the base")
        try:
            runs.append(runner.run(side, Request(EVERYTHING)))
        except CannotTell as error:  # the other suites are still worth recording
            runs.append(Run(doubt=error.doubt, read=set()))
    if side.in_place:
        written, read = {path for run in runs for path in run.written}, joined_reads(run.read for run in runs)
        aftermath = inspect_working_tree(gate.project, Change(side, side, []), gate.started_ns, written, read)
        if aftermath.disturbed:
            raise CannotTell(f"{some(aftermath.disturbed)} changed during the run", "Run it again.")
        if aftermath.unclear:
            with learning_outputs(copy := side.elsewhere(), aftermath.unclear):
                return _record(gate, change, copy)
    for runner, run in zip(runners, runs, strict=True):
        if not (run.timed_out or run.doubt):
            runner.keep(side)
            note_whole_run(runner, side)
            history.renew(runner, change, side, run)
    gate.session.store.save()  # an error would discard it
    for run in runs:
        if run.timed_out:
            raise CannotTell("the tests did not finish in time", "Raise review.timeout.")
        if run.doubt:
            raise CannotTell(*run.doubt)
    return runs
