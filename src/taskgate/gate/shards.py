"""One part of a gate that is spread over several machines."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from taskgate.core.store import Store
from taskgate.errors import Doubt
from taskgate.gate.verdict import Outcome, Verdict
from taskgate.inject.taskgate_probe.shards import in_shard
from taskgate.project.sides import Change, Shard
from taskgate.runners.model import (
    Request,
    Result,
    Run,
    Selection,
    Status,
    Targets,
    holds_tests,
    of_shard,
    restricted,
    with_status,
)
from taskgate.scope.plan import Plan, Suite


class ShardStore(Store):
    """Reads what whole runs recorded, and writes where only the same shard looks."""

    def __init__(self, folder: Path, shard: Shard) -> None:
        super().__init__(folder)
        self.prefix = "shard {}/{}:".format(*shard)

    def _stored(self, wanted: Sequence[str]) -> dict[str, Any]:
        own = super()._stored([self.prefix + key for key in wanted])
        whole = super()._stored([key for key in wanted if self.prefix + key not in own])
        return whole | {key.removeprefix(self.prefix): value for key, value in own.items()}

    def _hold(self, key: str, value: Any) -> None:
        super()._hold(self.prefix + key, value)


def narrowed(plan: Plan, change: Change, shard: Shard) -> Plan:
    """Folders stay in every shard's targets: the runner finds the files in them, and leaves out the others'."""
    suites = [replace(suite, selection=_share(suite, change, shard)) for suite in plan.suites]
    for suite in suites:
        if not (suite.splits_by_file or in_shard(suite.head.root, shard)):
            suite.why_whole = None
    is_shared = any(holds_tests(target) for suite in plan.suites for target in suite.selection.covers)
    return replace(plan, suites=suites, affected=_ours(plan.affected, change, shard), has_other_shards=is_shared)


def _share(suite: Suite, change: Change, shard: Shard) -> Selection:
    selection = suite.selection
    if not suite.splits_by_file:
        is_ours = in_shard(suite.head.root, shard)
        return selection if is_ours else replace(selection, targets=(), covers=(), reused={}, why="another shard's")
    targets, covers = _ours(selection.targets, change, shard), _ours(selection.covers, change, shard)
    return replace(selection, targets=targets, covers=covers, reused=of_shard(selection.reused, shard))


def _ours(targets: Targets, change: Change, shard: Shard) -> Targets:
    files = {target: target.partition("::")[0] for target in targets}
    return tuple(target for target, file in files.items() if in_shard(file, shard) or not is_file(file, change))


def is_file(path: str, change: Change) -> bool:
    return path in change.head.files or path in change.base.files


def new_in_other_shards(suite: Suite, change: Change) -> list[Result]:
    """The passing tests that the change adds to other shards' files: one of ours may have moved there."""
    session = change.head.session
    shard, changed = session.shard, (file.path for file in change.files if file.new)
    files = tuple(path for path in changed if not in_shard(path, shard) and suite.head.is_test_file(path))
    if not files:
        return []
    request, session.shard = Request(files, explicit=suite.explicit, is_rerun=True), None
    try:
        now = suite.head.run(change.head, request)
        before = suite.base.run(change.base, request) if any(map(change.base.has, files)) else Run()
    finally:
        session.shard = shard
    passing = with_status(restricted(now.results, files), Status.PASSED) if not before.doubt else {}
    return [test for key, test in passing.items() if key not in before.results]


NOTHING_HERE = Verdict(Outcome.NO_COVERAGE, Doubt("no test in this shard reaches the change"), nothing_to_test=True)
