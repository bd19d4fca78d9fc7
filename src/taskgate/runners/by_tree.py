"""Results kept by tree, for runners that cannot say what each test depends on."""

import os
import time
from typing import NamedTuple

from taskgate.core.files import is_under
from taskgate.core.store import Key, Record, digest
from taskgate.inject.taskgate_probe.variables import steady_variables
from taskgate.project.sides import Session, Side
from taskgate.repo.git import Repo
from taskgate.repo.ignored import ignored_stamps
from taskgate.runners.model import (
    EVERYTHING,
    Recalled,
    Request,
    Result,
    Results,
    Run,
    Status,
    Targets,
    restricted,
    with_status,
)

# Such a runner may depend on anything at all, so a pass stands in for a run at head only for a short while.
_HEAD_REUSE_SECONDS = 3600


class TargetRecord(NamedTuple):
    """The results of one file or folder."""

    tests: dict[str, tuple[str, str, str]]  # by key: id, file and status
    conditions: str | None  # None: they must not stand in for a run at head
    time: float


TreeRecord = dict[str, TargetRecord]
_TREES = Record[TreeRecord]("tree", lambda stored: {target: TargetRecord(*row) for target, row in stored.items()})


class RunConditions(NamedTuple):
    """What a run depends on besides its tree."""

    common: str
    ignored: dict[str, str]  # the stamps of files. An edit of one matters only if it is used


def conditions_of(repo: Repo, environment: object) -> RunConditions:
    stamps, variables = ignored_stamps(repo), steady_variables(repo.test_environment())
    return RunConditions(digest(environment, os.name, variables, stamps.others, list(stamps.files)), stamps.files)


class TreeRecords:
    def __init__(self, session: Session, *identity: object) -> None:
        """`identity` is whatever else decides which tests there are: the runner, its folder, its command."""
        self.session = session
        self.identity = digest(*identity)
        self._runs: dict[str, list[tuple[Targets, Run]]] = {}

    def note(self, side: Side, request: Request, run: Run, ran: Targets) -> None:
        """`ran` is the files or folders whose every test is in the run."""
        if not (request.is_rerun or run.doubt or run.timed_out or run.stopped):
            self._runs.setdefault(side.tree.id, []).append((ran, run))

    def has_news(self, side: Side) -> bool:
        return side.tree.id in self._runs

    def keep(self, side: Side, environment: object = None) -> None:
        for ran, run in self._runs.pop(side.tree.id, []):
            record = self._record(side)
            conditions = self.conditions_now(environment) if not (run.wrong_checkout or side.missing) else None
            by_file: dict[str, Results] = {}
            for key, result in run.results.items():
                by_file.setdefault(result.file, {})[key] = result
            for target in ran:
                own = by_file[target] if target and target in by_file else restricted(run.results, (target,))
                broken = any(is_under(path, target) or is_under(target, path) for path in run.load_errors)
                rows = {k: (r.id, r.file, r.status.value) for k, r in own.items()}
                record.pop(target, None)  # so that the newest comes last
                if not broken:
                    record[target] = TargetRecord(rows, conditions, time.time())
            self.session.store.put(self._key(side), record)

    def recall(self, side: Side, targets: Targets) -> Recalled:
        results, unknown = self._lookup(self._record(side), targets)
        red = {key: result for key, result in results.items() if result.status is Status.FAILED}
        return Recalled(unknown, {k: r for k, r in results.items() if k not in red}, red, frozenset(red))

    def passed_earlier(self, side: Side) -> Results:
        results, _ = self._lookup(self.session.store.get(self._key(side)) or {}, EVERYTHING)
        return with_status(results, Status.PASSED)

    def reusable(self, side: Side, targets: Targets, environment: object = None) -> Results | None:
        """The results of `targets`, if all were just seen on this very tree in these conditions, and none failed."""
        record = {
            target: row for target, row in self._record(side).items() if row.time > time.time() - _HEAD_REUSE_SECONDS
        }
        conditions = self.conditions_now(environment) if record else None
        results, unknown = self._lookup({t: row for t, row in record.items() if row.conditions == conditions}, targets)
        return None if unknown or any(r.status is Status.FAILED for r in results.values()) else results

    @staticmethod
    def _lookup(record: TreeRecord, targets: Targets) -> tuple[Results, Targets]:
        results = {
            key: Result(test_id, file, Status(status))
            for rows, _, _ in record.values()
            for key, (test_id, file, status) in rows.items()
        }
        unknown = tuple(t for t in targets if t not in record and not any(is_under(t, known) for known in record))
        return restricted(results, targets), unknown

    def conditions_now(self, environment: object) -> str:
        return digest(*conditions_of(self.session.repo, environment))

    def _record(self, side: Side) -> TreeRecord:
        return {} if self.session.fresh else dict(self.session.store.get(self._key(side)) or {})

    def _key(self, side: Side) -> Key[TreeRecord]:
        return _TREES.at(self.identity, side.tree.id)
