"""What CI checks: that no event was rewritten since the base, and that tasks entered review with evidence."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from taskgate.audit.arrivals import LOGS, Arrival, has_evidence, is_closed_again, log_name, moves_in, moves_of
from taskgate.audit.freshness import Freshness, Standing
from taskgate.audit.hand_edits import step_since
from taskgate.audit.reopenings import Reopenings
from taskgate.boards.model import DONE, FOR_REVIEW, PLANNED
from taskgate.core.shell import shell_words
from taskgate.errors import Doubt, TaskgateError, some
from taskgate.events.log import Event, author_of, evidence_of, judged_tree, lines_of, parse_log, reason_of
from taskgate.gate.base_context import find_base_context, find_trunk
from taskgate.project.project import Project
from taskgate.repo.base import Base, Branches, branch_base, given_base
from taskgate.repo.board_history import Versions, changes_since, commits, contents


class Note(NamedTuple):
    kind: str  # no_evidence, rewritten, unreadable or unapproved, which fail; outdated, forced, approved or evidence
    subject: str  # a task or a file
    message: str

    @property
    def fails(self) -> bool:
        return self.kind in ("no_evidence", "rewritten", "unreadable", "unapproved")


def verification_base(project: Project, revision: str | None) -> Base:
    repo = project.repo
    head = repo.require_settled()
    if revision is not None:
        given = given_base(repo, revision)
        # What the other branch has gained since is not something that this one removed.
        return given._replace(commit=repo.merge_base(head, given.commit) or given.commit)
    base = find_base_context(project, None, head, project.config, None).base
    if isinstance(base, Doubt):
        raise TaskgateError(f"{base.cause}. {base.fix}")
    if base.commit != head:
        return base
    if parent := repo.commit("HEAD^"):
        return Base(parent, "the commit before HEAD; --base reaches further", may_hold_work=True)
    if repo.is_shallow:
        raise TaskgateError("this clone is too shallow to verify. In GitHub Actions, set `fetch-depth: 0`.")
    return base._replace(may_hold_work=True)


def base_of_commit(project: Project, commit: str, revision: str | None) -> str:
    """Where its branch left the trunk. For a commit of the trunk itself, its parent."""
    repo = project.repo
    branches = Branches(repo)
    name = given_base(repo, revision).commit if revision else find_trunk(branches, commit, project.config)
    if name is None:
        raise TaskgateError("no trunk was found. Set review.trunk in taskgate.toml, or pass --base.")
    fork = branch_base(branches, commit, name).commit
    if fork == commit and not revision and (pushed := repo.merge_base(commit, f"{name}@{{upstream}}")):
        fork = pushed
    return fork if fork != commit else repo.commit(f"{commit}^") or commit


class Verification:
    def __init__(self, project: Project, base: Base) -> None:
        self.project, self.base = project, base
        self.step = step_since(project, [base.commit])
        self.review = self.step.review
        self._hides_review: dict[tuple[str, str | None], bool] = {}
        self._hidden_since: list[str] = []  # when each review began that the base's files do not show
        self._spent: set[str] = set()

    def notes(self) -> list[Note]:
        problems = [*self.step.problems, *self.project.board.unauditable()]
        unreadable = [Note("unreadable", problem.partition(":")[0], problem) for problem in problems]
        entered = [arrival for arrival in self.step.arrivals if self.review.is_entered_by(arrival)]
        entered = [arrival for arrival in entered if not self.review.is_covered(arrival)]
        found = self._without_spent([(arrival, self._evidence_for(arrival)) for arrival in entered])
        entered, judged = [arrival for arrival, _ in found], [self._note(*each) for each in found]
        wrong_checkout = self._never_gated({arrival.task_id for arrival in entered}) if self.base.may_hold_work else ()
        return [*unreadable, *self._rewritten(), *judged, *wrong_checkout, *self._only_in_the_log(entered)]

    @cached_property
    def freshness(self) -> Freshness:
        return Freshness.of_working_tree(self.project, self.base.commit)

    def _evidence_for(self, arrival: Arrival) -> Event | None:
        if event := self.step.newest_evidence(arrival):
            return event
        moves, added = self.step.moves(arrival.task_id)
        moves = moves or self._moves(arrival)
        event = self.review.gate_event(arrival, moves)
        if event is None or event["event_id"] in added or (arrival.from_lane is None and not arrival.ungated):
            return event
        # The base holds this evidence, so it was for an earlier stay in review, unless it is of the very same code.
        if judged_tree(evidence_of(event)) == self.freshness.tree:
            return event
        lane_at_base = [move["to_lane"] for move in moves if move["event_id"] not in added][-1]
        if (lane_at_base == DONE and not arrival.archived) or not self._review_was_hidden(arrival):  # a box shows done
            return None
        self._hidden_since.append(event["at"])
        return event

    def _was_closed_again(self, arrival: Arrival) -> bool:
        last = self._moves(arrival)[-1:] if arrival.closed_at else ()
        return any(is_closed_again(str(move.get("closed_at")), arrival.closed_at) for move in last)

    def _moves(self, arrival: Arrival) -> list[Event]:
        return moves_in(self.project.log.read(arrival.task_id).events)

    def _without_spent(self, found: list[tuple[Arrival, Event | None]]) -> list[tuple[Arrival, Event | None]]:
        """Evidence ends when its task is reopened. That also adds tasks which look the same as at the base."""
        searched = [Reopenings(self.project, self.review, f"{self.base.commit}..HEAD")]
        if self._hidden_since:
            since = f"--since={min(self._hidden_since)[:19]}Z"
            searched.append(Reopenings(self.project, self.review, since, self.base.commit))

        def unspent(arrival: Arrival, event: Event | None) -> Event | None:
            if event and (any(each.follow(event) for each in searched) or self._was_closed_again(arrival)):
                if self.freshness.standing(event) is Standing.CURRENT:
                    return event
                self._spent.add(arrival.task_id)
                return None
            return event

        known = {arrival.task_id for arrival, _ in found}
        back = [
            Arrival.of(task, PLANNED, path)
            for task, path in searched[0].finished_before()
            if task.lane in self.review.lanes and not task.is_remark and task.id not in known
        ]
        return [(arrival, unspent(arrival, event)) for arrival, event in found] + [
            (arrival, None)
            for arrival in back
            if not self.review.is_covered(arrival)
            if not unspent(arrival, self.review.gate_event(arrival, self._moves(arrival)))
        ]

    def _review_was_hidden(self, arrival: Arrival) -> bool:
        """Where a file cannot show review, a task that was in review at the base looks as if it was not."""
        if arrival.lane == FOR_REVIEW or not self.review.is_gated:
            return False
        if (key := (arrival.path, arrival.from_lane)) not in self._hides_review:
            self._hides_review[key] = self.project.board.hides_review(arrival.task_id, *key)
        return self._hides_review[key]

    def _never_gated(self, judged: set[str]) -> Iterator[Note]:
        """With no real base, the whole board counts, but for finished tasks that taskgate never saw."""
        log = self.project.log
        for task in self.project.board.tasks().tasks:
            if task.lane in self.review.lanes and task.id not in judged:
                events = log.newest(task.id, b'"outcome"', b"true")
                if any(e["kind"] == "move" and (has_evidence(e) or e.get("force")) for e in events):
                    continue
                if task.is_remark or self.review.is_covered(Arrival.of(task, None, "")):
                    continue
                if task.lane == FOR_REVIEW or (self.review.is_gated and log.path(task.id).exists()):
                    yield self._note(Arrival(task.id, None, task.lane, ""), None)

    def _only_in_the_log(self, entered: list[Arrival]) -> Iterator[Note]:
        """Evidence that was renewed, or for a board whose files cannot show review."""
        judged = {log_name(arrival.task_id) for arrival in entered}
        for path in sorted(self.step.logs.keys() - judged):
            moves, added = moves_of(self.step.logs[path])
            arrival = Arrival(str(moves[-1].get("task_id")), None, FOR_REVIEW, path) if added else None
            if arrival and (event := self.review.gate_event(arrival, moves)) and event["event_id"] in added:
                yield self._note(arrival, event)

    def _note(self, arrival: Arrival, event: Event | None) -> Note:
        task = arrival.task_id
        renew = f"Run `{shell_words(['taskgate', 'move', task, '--to', FOR_REVIEW])}`, and commit."
        if not event:
            fix = renew if self.review.is_gated else f"Mind that {self.project.board.lanes.no_review}"
            went = "was archived" if arrival.archived else f"entered {self.project.label(arrival.lane)}"
            if task in self._spent:
                went = f"was reopened, and {went} again"
            return Note("no_evidence", task, f"{task} {went} with no evidence. {fix}")
        evidence = evidence_of(event)
        said = str(evidence["outcome"]) if evidence and has_evidence(event) else "not through the gate"
        if event.get("force"):
            said += f", forced by {author_of(event)}: {reason_of(event)}"
        if evidence and self.freshness.standing(event) is Standing.OUTDATED:
            return Note("outdated", task, f"{task}: the code has changed since its evidence ({said}). {renew}")
        return Note("forced" if event.get("force") else "evidence", task, f"{task}: {said}")

    def _rewritten(self) -> Iterator[Note]:
        """Every line that the base or any commit since has held must still be there."""
        repo, lost = self.project.repo, dict[str, set[bytes]]()
        history = commits(repo, [LOGS + "*"], [f"{self.base.commit}..HEAD"])
        edited = [file for commit in history for file in commit.files if any(blob.strip("0") for blob in file.before)]
        steps = chain(self.step.logs.values(), contents(repo, edited), changes_since(repo, [LOGS + "*"], ["HEAD"]))
        for file in steps:
            if dropped := _dropped(file):
                lost.setdefault(file.path, set()).update(dropped)
        for path, lines in sorted(lost.items()):
            now = (repo.root / path).read_bytes() if (repo.root / path).is_file() else b""
            kept = parse_log(now, path).events  # the same event may be spelled another way
            if events := [e for e in parse_log(b"\n".join(sorted(lines)), path).events if e not in kept]:
                ids = some(event["event_id"] for event in events)
                yield Note(
                    "rewritten", path, f"{path}: event {ids} was changed or removed. Restore it from git's history."
                )


def _lines(data: bytes | None) -> set[bytes]:
    return set(map(bytes.strip, lines_of(data or b"")))


def _dropped(file: Versions) -> set[bytes]:
    cut = [data for data in file.before if data and not (file.after or b"").startswith(data)]
    return set().union(*map(_lines, cut)) - _lines(file.after) if cut else set()
