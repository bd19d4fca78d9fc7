"""What earlier commands saw of a suite's failures on one tree. It decides whether a failure predates a change."""

from collections.abc import Iterable
from typing import NamedTuple

from taskgate.core.store import Key, Record
from taskgate.project.sides import Change, Side
from taskgate.runners.model import Run, Runner, Status, with_status


class History(NamedTuple):
    """Keys of tests, and paths of files that could not be loaded."""

    baseline_red: frozenset[str] = frozenset()  # seen by `taskgate baseline`, which overrules earlier passes
    installed: str | None = None  # the packages that it ran with, if those were the tree's own
    red: frozenset[str] = frozenset()  # seen while this tree was a head, or with no shared state
    passed: frozenset[str] = frozenset()  # passed once and failed later, so the runner's own record has lost them


def history_of(runner: Runner, side: Side) -> History:
    return side.session.store.get(_key(runner, side)) or History()


def note(runner: Runner, side: Side, red: Iterable[str] = (), passed: Iterable[str] = ()) -> None:
    old, passed = history_of(runner, side), frozenset(passed)
    new = old._replace(baseline_red=old.baseline_red - passed, red=old.red.union(red), passed=old.passed | passed)
    if new != old:
        side.session.store.put(_key(runner, side), new)


def renew(runner: Runner, change: Change, side: Side, run: Run) -> None:
    is_sound = not (run.wrong_checkout or side.missing)
    red = frozenset({*with_status(run.results, Status.FAILED), *run.load_errors} if is_sound else ())
    installed = None if runner.shared_inputs(change) else runner.installed()
    side.session.store.put(_key(runner, side), History(red, installed))


def _key(runner: Runner, side: Side) -> Key[History]:
    return Record("history", History._make).at(runner.name, runner.root, side.tree.id)
