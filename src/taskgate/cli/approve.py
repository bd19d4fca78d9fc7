import click

from taskgate.audit.consent import APPROVAL
from taskgate.audit.noted import note_event
from taskgate.audit.verification import base_of_commit, verification_base
from taskgate.boards.ids import NoSuchTask
from taskgate.boards.model import Task
from taskgate.cli import common
from taskgate.errors import REFUSED, TaskgateError
from taskgate.events.agents import running_agent
from taskgate.events.log import Event, new_event
from taskgate.project.project import Project
from taskgate.report.text import one_line, print_json, say, warn
from taskgate.workflow.approval import Bypasses, described, grouped


@click.command()
@common.required_task
@common.reason_option
@common.base_option
@common.commit_option
@common.json_option
def command(task_id: str, reason: str | None, base: str | None, commit: bool, as_json: bool) -> int:
    """ID is a task, else a commit or a branch. A bypass that is made later needs a new approval."""
    if agent := running_agent():
        say(f"Refused: only a person can approve, and this is run by {one_line(agent)}.", "red", bold=True, err=True)
        say("Tell the user what was bypassed and why. They can approve it in a terminal of their own.", err=True)
        return REFUSED
    project = Project()
    subject = _subject(project, task_id)
    if isinstance(subject, Task):
        project = project.working_on(subject)
        start = verification_base(project, base).commit
        change = Bypasses(project, start, project.repo.require_settled(), project.working_tree())
        found, name = change.of_task(subject), subject.id
    elif commit:
        raise click.UsageError("--commit is for a task. The approval of a commit goes in a git note")
    else:
        change = Bypasses(project, base_of_commit(project, subject, base), subject, project.tree(subject))
        found, name = change.present, subject[:10]
    own = {bypass.key for bypass in found if not bypass.may_be_approved_by(project.repo.actor)}
    groups, event = grouped(found), None
    if allowed := [same for same in groups if own.isdisjoint(bypass.key for bypass in same)]:
        keys, texts = sorted({bypass.key for same in allowed for bypass in same}), [described(s[0]) for s in allowed]
        event = _record(project, subject, change, {"reason": reason, "approves": keys, "approved": texts})
        say("\n".join([f"Approved, for {one_line(name)}:", *(f"  {one_line(text)}" for text in texts)]), err=as_json)
    elif not groups:
        say(f"{one_line(name)} has no bypass to approve.", err=as_json)
    for same in (same for same in groups if same not in allowed):
        warn(f"you made this yourself, so another person must approve it: {one_line(described(same[0]))}")
    if event and not isinstance(subject, Task):
        say("Next: share it with `taskgate audit --sync`.", err=as_json)
    elif event and commit:
        project.commit(project.find(name), [], f"Approve the bypasses of {name}")
    elif event:
        say("Next: commit .taskgate/, and push.", err=as_json)
    if as_json:
        print_json(event)
    return 0


def _subject(project: Project, name: str) -> Task | str:
    try:
        return project.find(name)
    except NoSuchTask as error:
        if commit := project.repo.commit(name):
            return commit
        raise TaskgateError(f"{error} There is no such commit either.") from None


def _record(project: Project, subject: Task | str, change: Bypasses, fields: Event) -> Event:
    if isinstance(subject, Task):
        event = new_event(project.repo, APPROVAL, subject.id, **fields)
        with project.journal.writing():
            project.journal.record(event)
        return event
    return note_event(project.repo, APPROVAL, subject, None, change_id=change.change_id, **fields)
