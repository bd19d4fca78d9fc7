"""An agent's attempt to finish on an edited tree: the gate's review, and how long to hold out."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from taskgate.audit.noted import loosenings, note_event, noted_events
from taskgate.errors import TaskgateError, count, some
from taskgate.events.log import evidence_of, judged_tree, listed
from taskgate.gate.pipeline import open_gate
from taskgate.gate.result import GateRequest
from taskgate.gate.verdict import RETIRED, Finding, Kind, Outcome
from taskgate.hooks.guard import Answer, Guard, Watch
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.repo.pulls import files_pulled
from taskgate.report.hints import fix_hints
from taskgate.report.terminal import failure_lines
from taskgate.report.text import one_line
from taskgate.workflow.evidence import evidence
from taskgate.workflow.review import Review, review_of

_BY_NAME = 20


def judge_finish(guard: Guard, watch: Watch, tree: str, is_pause: bool) -> Answer:
    """An error lets the agent go unchecked, so that is recorded too."""
    try:
        project = Project(guard.repo.root)
        with _time_limit(project.config.guard.timeout):
            return _judge(project, guard, watch, tree, is_pause)
    except TaskgateError, KeyboardInterrupt:
        if guard.repo.head:
            proof = {"outcome": Outcome.RUN_FAILED, "head": {"tree": tree}, "new_failure_nodeids": []}
            _note_once(guard, proof, "the finish guard met an error or ran out of time")
        raise


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """It acts as SIGTERM would, which ends the tests too."""
    limit = threading.Timer(seconds, _thread.interrupt_main, [signal.SIGTERM])
    limit.start()
    try:
        yield
    finally:
        limit.cancel()


def _judge(project: Project, guard: Guard, watch: Watch, tree: str, is_pause: bool) -> Answer:
    base = guard.base(watch)
    if project.tree(str(base.tree)).id == project.tree(tree).id:
        watch.refusals, watch.refused_a_pause, watch.passed = 0, False, tree
        return Answer()
    excuse = partial(_excuse_added, files_pulled(guard.repo, base))
    request = GateRequest(base=base, block=True, excuse=excuse, with_checks=False)
    with open_gate(project, request, Progress()) as gate:
        review = review_of(gate)
        patience = max(project.config.guard.max_refusals, gate.base_context.config.guard.max_refusals)
    failures = review.result.new_failures
    names = some((one_line(finding.test.id) for finding in failures), _BY_NAME)
    watch.unfinished = tree if failures else None
    if failures and is_pause and watch.refusals < patience:
        return _pause(watch, failures, names)
    if failures and watch.refusals < patience:
        watch.refusals += 1
        return Answer(refusal=(*_refusal(failures, is_last=watch.refusals == patience), *fix_hints(review)))
    refusals, watch.refusals, watch.refused_a_pause, watch.unfinished = watch.refusals, 0, False, None
    reason = f"the finish guard gave up after {count(refusals, 'refusal')}" if failures else None
    _record(guard, watch, review, reason)
    changes = _changes_to_tell(watch, review)
    if failures:
        told = f"taskgate: {reason}, and recorded that. Still failing: {names}"
        watch.given_up = (tree, told)
        return Answer(notice=(told, *changes))
    watch.given_up = None
    if review.verdict.outcome in (Outcome.NO_NEW_FAILURES, Outcome.NO_COVERAGE):  # the others may pass with time
        watch.passed = tree
    if (doubt := review.verdict.doubt) and not review.verdict.nothing_to_test:
        unverified = f"taskgate: this work is NOT verified ({review.verdict.outcome}): {doubt.cause}. {doubt.fix}"
        return Answer(notice=(unverified, *changes))
    return Answer(notice=changes)


def _changes_to_tell(watch: Watch, review: Review) -> tuple[str, ...]:
    """Edited tests that are no failure, but that only the user can approve. Each is named once."""
    result = review.result
    kinds = {finding.test.id: str(finding.kind) for finding in result.behaviour_changes}
    kinds |= {finding.test.id: "retired" for finding in result.findings if finding.excuse == RETIRED}
    lines = [f"  {kind} {one_line(test)}" for test, kind in kinds.items()]
    new, watch.told = [line for line in lines if line not in watch.told], lines
    if not new:
        return ()
    more = [f"  and {len(new) - _BY_NAME:,} more"] if len(new) > _BY_NAME else []
    heading = f"taskgate: the agent changed what {count(len(new), 'test')} expected. Check that this is meant:"
    return (heading, *new[:_BY_NAME], *more)


def _pause(watch: Watch, failures: list[Finding], names: str) -> Answer:
    """The agent may be waiting for the fix. But a server runs for ever, so it is refused once, which is not counted."""
    if watch.refused_a_pause:
        return Answer(notice=(f"taskgate: the agent has paused, with work in the background. Still failing: {names}",))
    watch.refused_a_pause = True
    return Answer(refusal=(*_refusal(failures, is_last=False), "If your background work will fix this, wait for it."))


def _excuse_added(pulled_files: set[str], finding: Finding) -> str | None:
    """A test that may have come with a pull is left to the gate, which runs it at the pulled commits."""
    is_agents = finding.kind is Kind.ADDED and finding.test.file not in pulled_files
    return "did not pass at the agent's start" if is_agents else None


def _refusal(failures: list[Finding], is_last: bool) -> list[str]:
    return [
        f"taskgate: {count(len(failures), 'test')} passed when you started, and no longer.",
        *(line.text for line in failure_lines(failures, may_retire=False)),
        "Fix the code before you finish. Do not delete, skip or weaken these tests to get past this check.",
        *(["If you cannot fix it, tell the user plainly which tests now fail."] if is_last else []),
    ]


def _record(guard: Guard, watch: Watch, review: Review, reason: str | None) -> None:
    proof = evidence(review, guard.repo.root) | {"blocked": False, "force_bypassed": bool(reason)}
    if not reason and set(loosenings(proof)) <= set(watch.recorded):
        return
    watch.recorded = loosenings(proof)
    _note_once(guard, proof, reason)


def _note_once(guard: Guard, proof: dict[str, Any], reason: str | None) -> None:
    """Two agents' hooks may fire for one finish."""
    for event in noted_events(guard.repo).events:
        old = evidence_of(event)
        is_same = listed(old, "new_failure_nodeids") == proof["new_failure_nodeids"]
        if is_same and (event.get("session"), judged_tree(old)) == (guard.session, judged_tree(proof)):
            return
    fields = {"force": bool(reason), "reason": reason, "agent": guard.agent, "session": guard.session}
    note_event(guard.repo, "stop", str(guard.repo.head), proof, **fields)
