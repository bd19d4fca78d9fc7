"""The bypasses of a change, and a person's consent to them.

They come from the events that the change adds, and from the change itself: a setting can be eased with no gate run.
"""

from collections.abc import Iterator
from functools import cached_property

from taskgate.audit.arrivals import added_between
from taskgate.audit.consent import APPROVAL, LISTS, RETIREMENT, SETTING, Bypass, bypasses_in
from taskgate.audit.freshness import Freshness, Standing
from taskgate.audit.noted import noted_events
from taskgate.audit.removals import deleted_items, removed_hooks
from taskgate.audit.trailers import retirement_of, retiring_commits
from taskgate.audit.verification import Note
from taskgate.boards.model import Task
from taskgate.config.differences import differences, eased_terms, granted
from taskgate.config.options import Config
from taskgate.config.read import config_at
from taskgate.core import globs
from taskgate.core.shell import shell_words
from taskgate.core.store import digest
from taskgate.errors import TaskgateError, some
from taskgate.events.log import Event, evidence_of, in_order
from taskgate.gate.verdict import Outcome
from taskgate.project.project import Project
from taskgate.repo.queries import authors
from taskgate.repo.trees import Tree, change_id
from taskgate.workflow.evidence import local_places

_PASSED = (Outcome.NO_NEW_FAILURES, Outcome.NO_COVERAGE)


class Bypasses:
    def __init__(self, project: Project, base: str, commit: str, tree: Tree) -> None:
        """`tree` is the commit's, or the working tree that stands on it."""
        self.project, self.repo, self.base, self.commit, self.tree = project, project.repo, base, commit, tree
        self.authors = authors(self.repo, base, commit)
        self.change_id = change_id(self.repo, project.tree(base).id, tree.id)
        # A rebase or a squash leaves a note behind, on a commit of the same change.
        notes = [
            e
            for e in noted_events(self.repo).events
            if str(e.get("commit")) in self.authors or e.get("change_id") == self.change_id
        ]
        self.events = in_order([*added_between(self.repo, base, tree.whole), *notes])

    @cached_property
    def present(self) -> list[Bypass]:
        in_change, trailers = list(self._in_the_change()), list(self._in_trailers())
        return [*recorded(self.events), *in_change, *trailers, *self._open_ended(in_change, trailers)]

    def of_task(self, task: Task) -> list[Bypass]:
        """Its own, however old, and those of the change that are no task's."""
        own = recorded(self.project.log.read(task.id).events)
        return [*own, *(bypass for bypass in self.present if bypass.task_id in (None, task.id))]

    def notes(self) -> Iterator[Note]:
        approvals = [event for event in self.events if event["kind"] == APPROVAL]
        for same in grouped(self.present):
            subject = next((bypass.task_id for bypass in same if bypass.task_id), None) or self._last_work[:10]
            if waiting := [bypass for bypass in same if not bypass.approvers(approvals)]:
                who = "A person" if all(bypass.agent for bypass in waiting) else "Another person"
                command = shell_words(["taskgate", "approve", subject])
                yield Note("unapproved", subject, f"{described(waiting[0])}. {who} must run `{command}`.")
            else:
                yield Note(
                    "approved", subject, f"{described(same[0])}, approved by {some(same[0].approvers(approvals))}"
                )

    @cached_property
    def _last_work(self) -> str:
        """CI's trial merge is in nobody's clone."""
        return next((commit for commit in reversed(self.authors) if not self.repo.commit(f"{commit}^2")), self.commit)

    def _in_the_change(self) -> Iterator[Bypass]:
        """Each is the work of the first commit that has it, and of an agent only if an event says so."""
        eased, makers = self._eased(self.tree), dict[str, str]()
        for commit, author in self.authors.items():
            if eased.keys() <= makers.keys():
                break
            try:
                makers = dict.fromkeys(self._eased(self.project.tree(commit)), author) | makers
            except TaskgateError:
                continue  # its configuration cannot be read, so it eases nothing
        seen = [bypass for event in self.events for bypass in bypasses_in(event)]
        for line, (kind, task_id) in eased.items():
            # The key is of the line itself, since what gets masked differs from machine to machine.
            text = local_places(self.repo.root).sub("...", self.project.secrets.mask(line))
            actor = makers.get(line) or next((bypass.actor for bypass in seen if bypass.text == text), self.repo.actor)
            agent = next((b.agent for b in seen if b.text == text and b.actor.casefold() == actor.casefold()), None)
            yield Bypass(digest(kind, line), kind, text, task_id, actor, agent, True)

    def _in_trailers(self) -> Iterator[Bypass]:
        for commit in retiring_commits(self.project, f"{self.base}..{self.commit}"):
            event = retirement_of(self.project, commit, self.events) or {}
            agent = event.get("agent") if str(event.get("actor")).casefold() == commit.author.casefold() else None
            for entry in commit.values:
                text = self.project.secrets.mask(entry)
                yield Bypass(digest(RETIREMENT, entry), RETIREMENT, text, None, commit.author, agent, True)

    def _open_ended(self, in_change: list[Bypass], trailers: list[Bypass]) -> Iterator[Bypass]:
        """A glob or a folder lets any test in it go. With no gate to name them, consent holds only for this code."""
        declared = [(trailer, trailer.text.split(", ")) for trailer in trailers]
        for task in self.project.tasks_touched(self.project.tree(self.base), self.tree):
            entries = [self.project.secrets.mask(entry) for entry in task.settings.retires_tests]
            said = f"{task.id}: retires_tests "
            declared += [(bypass, entries) for bypass in in_change if bypass.text.startswith(said)]
        for source, entries in declared:
            # Whoever approved a file's name while it still held tests has not approved the loss of them all.
            for path in (entry for entry in entries if "::" not in entry and self._is_deleted(entry)):
                yield source._replace(key=digest(source.key, path), kind=RETIREMENT, text=f"every test in {path}")
            if (wide := list(filter(self._is_wide, entries))) and not self._was_judged:
                text = f"any test in {', '.join(wide)}, in code for which no gate has listed them"
                yield source._replace(key=digest(source.key, self.change_id), kind=RETIREMENT, text=text)

    def _is_wide(self, entry: str) -> bool:
        """Whether it could come to name more tests than it does now."""
        if "::" in entry:
            return "*" in entry or "?" in entry
        return globs.is_glob(entry) or self._has(self.tree.id, entry)

    def _is_deleted(self, path: str) -> bool:
        return self._has(self.base, path) and not self._has(self.tree.id, path)

    def _has(self, revision: str, path: str) -> bool:
        return self.repo.objects.get(f"{revision}:{globs.clean_path(path)}") is not None

    @cached_property
    def _was_judged(self) -> bool:
        """Whether the tasks' last gates, whose retired tests each need approval, ran on this very code."""
        gates = {e.get("task_id"): e for e in self.events if e["kind"] == "move" and evidence_of(e)}.values()
        if any((evidence_of(event) or {}).get("outcome") not in _PASSED for event in gates):
            return False
        branch = self.repo.branch if self.commit == self.repo.head else None
        place = Freshness(self.project, self.commit, self.tree.id, branch, self.base)
        if any((evidence_of(event) or {}).get("change_id") == self.change_id for event in gates):
            return True
        standings = set(map(place.standing, gates))
        return Standing.CURRENT in standings and Standing.OUTDATED not in standings

    def _eased(self, tree: Tree) -> dict[str, tuple[str, str | None]]:
        """Each as a line, with its kind and its task."""
        project, base = self.project, self.project.tree(self.base)
        lines = [
            *differences(self._base_config, config_at(self.repo, tree.whole)),
            *removed_hooks(project, base.whole, tree.whole),
        ]
        found: dict[str, tuple[str, str | None]] = dict.fromkeys(lines, (SETTING, None))
        for task in project.tasks_touched(base, tree):
            before, after = project.settings_at(base.whole, task), task.settings
            lines = [*granted(task.id, before, after), *eased_terms(task.id, before, after)]
            lines += deleted_items(project, task, base.whole, tree.whole)
            if after.retires_tests and after.retires_tests == before.retires_tests and base.id != tree.id:
                lines.append(f"{task.id}: retires_tests lets this change remove {', '.join(after.retires_tests)}")
            found |= dict.fromkeys(lines, (SETTING, task.id))
        return found

    @cached_property
    def _base_config(self) -> Config:
        try:
            return config_at(self.repo, self.base)
        except TaskgateError:
            return Config()  # the change mends it, and then all that it sets is shown


def recorded(events: list[Event]) -> list[Bypass]:
    """Every force; and the settings and retirements of each task's last gate, as made by whoever first had them."""
    first: dict[tuple[str | None, str], Bypass] = {}
    forces, standing = list[Bypass](), dict[str, list[Bypass]]()
    for event in events:
        found = [first.setdefault((bypass.task_id, bypass.key), bypass) for bypass in bypasses_in(event)]
        if event["kind"] == "refused":
            continue
        forces += [bypass for bypass in found if bypass.kind not in LISTS.values()]
        if task_id := event.get("task_id"):
            held = standing.setdefault(str(task_id), [])
            if event["kind"] == "move" and evidence_of(event) and not event.get("force"):
                held.clear()
            held += [bypass for bypass in found if bypass.kind in LISTS.values()]
    return list(dict.fromkeys([*forces, *(bypass for held in standing.values() for bypass in held)]))


def grouped(bypasses: list[Bypass]) -> list[list[Bypass]]:
    """An event and the change itself may show the same one."""
    groups: dict[str, list[Bypass]] = {}
    for bypass in bypasses:
        groups.setdefault(bypass.text if bypass.kind in LISTS.values() else bypass.key, []).append(bypass)
    return list(groups.values())


def described(bypass: Bypass) -> str:
    text = f"retired {bypass.text}" if bypass.kind == RETIREMENT else bypass.text
    task = f"{bypass.task_id}: " if bypass.task_id and not text.startswith(f"{bypass.task_id}: ") else ""
    return f"{task}{text} (by {f'{bypass.agent} for ' if bypass.agent else ''}{bypass.actor})"
