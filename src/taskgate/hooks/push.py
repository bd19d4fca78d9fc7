"""The pre-push hook: each pushed commit through the gate, as it was committed."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from taskgate.audit.noted import loosenings, note_event
from taskgate.config.read import config_at
from taskgate.errors import TaskgateError, some
from taskgate.events.log import evidence_of
from taskgate.gate.base_context import find_trunk
from taskgate.gate.result import GateRequest
from taskgate.gate.verdict import Outcome
from taskgate.hooks.overrides import Overrides, described
from taskgate.project.project import Project
from taskgate.repo.base import Base, Branches
from taskgate.repo.git import Repo
from taskgate.repo.pushes import Remote, Update, short_ref
from taskgate.report.progress import TerminalProgress
from taskgate.report.terminal import show_review
from taskgate.report.text import one_line, say
from taskgate.workflow.evidence import LIST_LIMIT, evidence
from taskgate.workflow.review import run_review

FORCE = "TASKGATE_FORCE"


class Push:
    def __init__(self, repo: Repo, remote: Remote, updates: list[Update]) -> None:
        self.repo, self.remote, self.updates = repo, remote, updates
        self.reason = os.environ.pop(FORCE, "").strip() or None  # it is not for pushes that the tests make
        self.seen: set[tuple[str, str | None]] = set()
        self.records: list[tuple[str, dict[str, Any], dict[str, Any]]] = []

    def is_allowed(self, commits: dict[Update, str]) -> bool:
        refused = [short_ref(update.ref) for update, commit in commits.items() if not self._allows(update, commit)]
        if refused:
            _say(f"Refused: {some(refused, 10)}. Nothing was pushed.", "red", bold=True)
            _say(f'To override, on the record: {FORCE}="why" git push')
            return False
        for commit, proof, fields in self.records:
            note_event(self.repo, "push", commit, proof, force=bool(self.reason), reason=self.reason, **fields)
        if self.records and self.reason:
            _say("Forced, and recorded. `taskgate audit --sync` shares the record.", "yellow")
        return True

    def _allows(self, update: Update, commit: str) -> bool:
        try:
            return self._judge(Project(Path.cwd(), config_at(self.repo, commit)), update, commit)
        except TaskgateError as error:
            if not self.reason:
                raise TaskgateError(f"{short_ref(update.ref)}: {error}") from None
            _say(f"taskgate: {short_ref(update.ref)} is NOT verified: {error}", "red")
            proof = {"outcome": Outcome.RUN_FAILED, "reason": "the gate could not start", "force_bypassed": True}
            self.records.append((commit, proof, {"ref": update.ref}))
            return True

    def _judge(self, project: Project, update: Update, commit: str) -> bool:
        trunk = find_trunk(Branches(self.repo), commit, project.config)
        if update.ref != f"refs/heads/{trunk}" and self.remote.has(commit, self.updates):
            return True
        base, name = self.remote.base_for(update, commit, trunk, self.updates), short_ref(update.ref)
        since = base.commit if isinstance(base, Base) else None
        if (commit, since) in self.seen:
            return True
        self.seen.add((commit, since))
        if since and project.tree(since).id == project.tree(commit).id:
            _say(f"taskgate: {name} changes no code")
            return True
        overrides = Overrides(project, since, commit, update.ref)
        if skipped := overrides.skipped_run():
            _say(
                f"taskgate: {name} is NOT verified. Its tests were skipped by {one_line(described(skipped))}", "yellow"
            )
            return True
        _say(f"taskgate: checking {name} at {commit[:10]}")
        request = GateRequest(base=base, head=commit, force=bool(self.reason), excuse=overrides.excuse)
        if base is None:
            nothing = Base(commit, "nothing: this is the first push", tree=project.repo.empty_tree)
            request = replace(request, base=nothing, with_checks=False, is_first_push=True)
        review = run_review(project, request, TerminalProgress())
        show_review(review, err=True)
        proof = evidence(review, self.repo.root)
        is_on_record = any(loosenings(evidence_of(push)) == loosenings(proof) for push in overrides.pushes)
        if self.reason or (loosenings(proof) and not is_on_record):
            stamps = list(overrides.stamps.values())[:LIST_LIMIT]
            self.records.append((commit, proof, {"ref": update.ref, "authorships": stamps}))
        if review.decision.refused and not review.result.new_failures and (event := overrides.any_of_this_tree()):
            _say(f"This very code was let through by {one_line(described(event))}", "yellow")
            return True
        return not review.decision.refused


def _say(text: str, colour: str | None = None, bold: bool = False) -> None:
    say(text, colour, bold=bold, err=True)  # stdout is git's, as under `push --porcelain`
