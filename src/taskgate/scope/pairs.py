"""Matching the head's suites with the base's. Each side runs as it is set up."""

from taskgate.core.paths import sets_up_suite
from taskgate.errors import TaskgateError
from taskgate.project.sides import Change, Side
from taskgate.runners.model import Coverage, Recalled, Request, Result, Results, Run, Runner, Selection, Targets
from taskgate.runners.registry import runners_for


class Absent(Runner):
    """Stands in on the side that lacks a suite."""

    def __init__(self, other: Runner) -> None:
        self.other, self.name, self.root, self.splits_by_file = other, other.name, other.root, other.splits_by_file

    def select(self, change: Change) -> Selection:
        return Selection("full", "the suite is absent", (), ())

    def run(self, side: Side, request: Request) -> Run:
        return Run(in_context=True)

    def recall(self, side: Side, targets: Targets) -> Recalled:
        return Recalled(())

    def keep(self, side: Side) -> None:
        return

    def coverage(self, change: Change, head: Results) -> Coverage:
        return Coverage(frozenset(change.paths))

    def is_test_file(self, path: str) -> bool:
        return self.other.is_test_file(path)

    def rerun_command(self, test: Result) -> str:
        return self.other.rerun_command(test)


def paired_runners(change: Change) -> list[tuple[Runner, Runner]]:
    """Head and base. Where both are set up alike, one runner serves both."""
    heads = runners_for(change.head)
    is_alike = _settings(change.base) == _settings(change.head)
    if is_alike and all(f.old and f.new and not sets_up_suite(f.path) for f in change.files):
        return [(head, head) for head in heads]
    try:
        bases = runners_for(change.base)
    except TaskgateError:  # the change may be what fixes the configuration
        bases = []
    twins = {id(head): base for head in heads for base in bases if _setup(head) == _setup(base)}
    left = [base for base in bases if base not in twins.values()]
    pairs = []
    for head in heads:
        earlier = None if id(head) in twins else _predecessor(head, left, change)
        left = [base for base in left if base is not earlier]
        pairs.append((head, earlier or (head if change.base.has(head.root) else Absent(head))))
    return pairs + [(base if is_alike and _still_runs(base, change) else Absent(base), base) for base in left]


def _settings(side: Side) -> object:
    return side.config.review.test_command, side.config.review.test_report, side.config.suite


def _setup(runner: Runner) -> object:
    return runner.name, runner.root, getattr(runner, "command", None), getattr(runner, "report", None)


def _predecessor(head: Runner, bases: list[Runner], change: Change) -> Runner | None:
    """The suite that ran in the same folder in another way, or the same way in a folder that is gone."""
    in_place = (base for base in bases if base.root == head.root)
    moved = (base for base in bases if base.name == head.name and not change.head.has(base.root))
    return next(in_place, None) or next(moved, None)


def _still_runs(base: Runner, change: Change) -> bool:
    """A suite can stop being evident, as when its last test is deleted, and still be there to run."""
    return change.head.has(base.root) and not hasattr(base, "command")
