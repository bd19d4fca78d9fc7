"""The pre-commit hook: a staged task may reach review or done only together with its event."""

from glob import escape

from taskgate.audit.arrivals import Arrival, BoardChange, log_name, moves_in
from taskgate.audit.hand_edits import landings, parents_of_next_commit, step_since, unaccounted, uncommitted
from taskgate.boards.model import FOR_REVIEW
from taskgate.config.read import config_at
from taskgate.core.shell import shell_words
from taskgate.errors import TaskgateError, count
from taskgate.events.log import parse_log
from taskgate.project.project import Project
from taskgate.repo.board_history import commits
from taskgate.report.text import one_line, say, warn

_SHOWN = 20


def is_commit_allowed() -> bool:
    project = Project()
    if not (parents := parents_of_next_commit(project)):
        return True  # a first commit brings a board in as it is
    step = step_since(project, parents, staged=True)
    for problem in step.problems[:_SHOWN]:
        warn(f"a staged task cannot be read, so its status was not checked: {problem}")
    suspects = [
        arrival for arrival in step.arrivals if not (step.own_event(arrival) or step.review.is_covered(arrival))
    ]
    faults = [fault for arrival in suspects if (fault := _fault(project, step, arrival))]
    if not faults:
        return True
    for fault in faults[:_SHOWN]:
        say(f"taskgate: {one_line(fault)}", "yellow", err=True)
    if len(faults) > _SHOWN:
        say(f"taskgate: and {count(len(faults) - _SHOWN, 'more task')}", "yellow", err=True)
    if _blocks(project):
        say("Refused: nothing was committed.", "red", bold=True, err=True)
        return False
    warn("blocking is off, so this is allowed. `taskgate audit` lists hand edits.")
    return True


def _fault(project: Project, step: BoardChange, arrival: Arrival) -> str | None:
    task, log = arrival.task_id, log_name(arrival.task_id)
    went = f"{task} went to {project.label(arrival.lane)}"
    if event := step.review.matching_event(arrival, moves_in(project.log.read(task).events)):
        committed = parse_log(project.repo.read("HEAD", log) or b"", log).events
        if all(old["event_id"] != event["event_id"] for old in committed):
            if project.home is not project.repo:
                return None  # the log is kept, and committed, in another checkout
            return f"{went}, but its event is not staged. Run: git add .taskgate"
        earlier = landings(project, commits(project.repo, [escape(arrival.path), log], ["HEAD"]))
        now = next(landing for landing in uncommitted(project, step) if landing.arrival == arrival)
        if now not in unaccounted(project, [*earlier, now]):
            return None
    needs_gate = step.review.is_gated and step.review.is_entered_by(arrival)
    lanes = dict.fromkeys([FOR_REVIEW, arrival.lane] if needs_gate else [arrival.lane])
    commands = " && ".join(shell_words(["taskgate", "move", task, "--to", lane]) for lane in lanes)
    how = "outside the gate" if arrival.ungated else "by hand"
    return f"{went} {how}, with no matching event. Run: {commands} && git add .taskgate"


def _blocks(project: Project) -> bool:
    """A commit cannot loosen its own gate."""
    try:
        return project.config.blocks or config_at(project.repo, "HEAD").blocks
    except TaskgateError:
        return True
