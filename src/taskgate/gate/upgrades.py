"""After an upgrade both sides run on the new packages, so only `baseline` knows what was red on the old ones."""

from taskgate.runners.model import Run, Runner, Status, with_status
from taskgate.sides import Change, Side


def note_red(runner: Runner, change: Change, run: Run) -> None:
    if not (runner.shared_inputs(change) or run.unproven):
        red = {*with_status(run.results, Status.FAILED), *run.load_errors}
        change.base.session.store.put(_key(runner, change.base), (runner.installed(), red))


def red_before_upgrade(runner: Runner, base: Side) -> set[str]:
    installed, red = base.session.store.get(_key(runner, base)) or (None, ())
    # With the same packages as now, the upgrade had already been installed.
    return set(red) if installed not in (None, runner.installed()) else set()


def _key(runner: Runner, base: Side) -> str:
    return f"red:{runner.name}:{runner.root}:{base.tree.id}"
