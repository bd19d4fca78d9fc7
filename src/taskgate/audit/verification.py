"""What CI checks: that no event was rewritten since the base, and that tasks entered review with evidence."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from taskgate.audit.arrivals import LOGS, Arrival, has_evidence, log_name, moves_in, moves_of
from taskgate.audit.freshness import Freshness, Standing
from taskgate.audit.hand_edits import step_since
from taskgate.boards.model import FOR_REVIEW
from taskgate.core.shell import shell_words
from taskgate.errors import Doubt, TaskgateError, some
from taskgate.events.log import Event, author_of, evidence_of, judged_tree, lines_of, parse_log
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

    def notes(self) -> list[Note]:
        problems = [*self.step.problems, *self.project.board.unauditable()]
        unreadable = [Note("unreadable", problem.partition(":")[0], problem) for problem in problems]
        entered = [arrival for arrival in self.step.arrivals if self.review.is_entered_by(arrival)]
        entered = [arrival for arrival in entered if not self.review.is_covered(arrival)]
        wrong_checkout = self._never_gated({arrival.task_id for arrival in entered}) if self.base.may_hold_work else ()
        judged = [self._note(arrival, self._evidence_for(arrival)) for arrival in entered]
        return [*unreadable, *self._rewritten(), *judged, *wrong_checkout, *self._only_in_the_log(entered)]

    @cached_property
    def freshness(self) -> Freshness:
        return Freshness.of_working_tree(self.project, self.base.commit)

    def _evidence_for(self, arrival: Arrival) -> Event | None:
        if event := self.step.newest_evidence(arrival):
            return event
        moves, added = self.step.moves(arrival.task_id)
        event = self.review.gate_event(arrival, moves or moves_in(self.project.log.read(arrival.task_id).events))
        if event is None or event["event_id"] in added or (arrival.from_lane is None and not arrival.ungated):
            return event
        # The base holds this evidence, so it was for an earlier stay in review, unless it is of the very same code.
        return (
            event
            if judged_tree(evidence_of(event)) == self.freshness.tree or self._review_was_hidden(arrival)
            else None
        )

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
            return Note("no_evidence", task, f"{task} {went} with no evidence. {fix}")
        evidence = evidence_of(event)
        said = str(evidence["outcome"]) if evidence and has_evidence(event) else "not through the gate"
        if event.get("force"):
            said += f", forced by {author_of(event)}: {event.get('reason') or 'no reason given'}"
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
