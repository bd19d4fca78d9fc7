"""Selecting tests is a risk, so it is taken only for a saving that is known and worth it."""

from taskgate.core.store import Record
from taskgate.errors import CannotTell
from taskgate.project.sides import Change, Side
from taskgate.runners.model import EVERYTHING, Runner, Selection

_RAN_WHOLE = Record[tuple[str | None]]("whole")  # by suite and tree: the installed packages
_TOO_SLOW = Record[float]("too-slow")  # by suite: the time limit that a whole run went past
MISSES = Record[list[str]]("misses").at()  # failures that a whole run found, and that selection would have left out


def why_whole(runner: Runner, selection: Selection, change: Change, has_groups: bool) -> str | None:
    """None if the selection stands."""
    head, saved = change.head, selection.saved_seconds
    is_concerned = selection.covers or (any(map(runner.owns, change.relevant)) and _can_run(runner, change))
    if not is_concerned or (selection.targets == EVERYTHING and not selection.reused):
        return None
    if is_too_slow(runner, head) or (selection.reused and has_run_whole(runner, head)):
        return None
    if saved is None:
        return None if has_groups else "there is no record to select by"
    if not (change.relevant or selection.affected):
        return None  # such as the settings of the docs, which no test was seen to load
    limit = max(side.config.review.run_all_under for side in (change.base, head))
    return f"selecting would save only {saved:.1f} s" if saved < limit and not head.session.quick else None


def _can_run(runner: Runner, change: Change) -> bool:
    """A suite that the change does not reach, as when it is in another language, need not be installed."""
    try:
        runner.check_ready(change)
    except CannotTell:
        return False
    return True


def has_run_whole(runner: Runner, side: Side) -> bool:
    known = side.session.store.get(_RAN_WHOLE.at(runner.name, runner.root, side.tree.id))
    return known is not None and known == (runner.installed(),)


def note_whole_run(runner: Runner, side: Side) -> None:
    side.session.store.put(_RAN_WHOLE.at(runner.name, runner.root, side.tree.id), (runner.installed(),))


def is_too_slow(runner: Runner, side: Side) -> bool:
    return (side.session.store.get(_TOO_SLOW.at(runner.name, runner.root)) or 0) >= side.config.review.timeout


def note_too_slow(runner: Runner, side: Side) -> None:
    side.session.store.put(_TOO_SLOW.at(runner.name, runner.root), side.config.review.timeout)


def note_misses(side: Side, tests: list[str]) -> None:
    if tests:
        known = side.session.store.get(MISSES) or []
        side.session.store.put(
            MISSES, list(dict.fromkeys([*known, *(f"{side.tree.id[:10]} {test}" for test in tests)]))
        )
