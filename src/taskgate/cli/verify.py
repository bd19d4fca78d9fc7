from itertools import groupby

import click

from taskgate.audit.verification import Note, Verification, verification_base
from taskgate.cli import common
from taskgate.errors import REFUSED, count
from taskgate.project.project import Project
from taskgate.report.text import in_github_actions, one_line, print_json, say
lazy from taskgate.report import github, markdown
lazy from taskgate.workflow.approval import Bypasses


@click.command()
@common.base_option
@click.option("--require-approval", is_flag=True, help="Exit 1 for a bypass that no other person has approved.")
@common.json_option
def command(base: str | None, require_approval: bool, as_json: bool) -> int:
    project = Project()
    chosen = verification_base(project, base)
    notes = Verification(project, chosen).notes()
    entered = len(notes)
    if require_approval:
        notes += Bypasses(project, chosen.commit, str(project.repo.head), project.working_tree()).notes()
    faults = [note for note in notes if note.fails]
    if as_json:
        found = [{**note._asdict(), "fails": note.fails} for note in notes]
        print_json({"ok": not faults, "base": {"commit": chosen.commit, "chosen_by": chosen.chosen_by}, "notes": found})
        return REFUSED if faults else 0
    say(f"Compared with {chosen.commit[:10]} ({chosen.chosen_by})")
    for kind, group in groupby(sorted(notes, key=lambda note: (note.fails, note.kind)), lambda note: note.kind):
        same = list(group)
        colour = "red" if same[0].fails else None if kind in ("evidence", "approved") else "yellow"
        say("\n".join(f"  {kind:<12}{one_line(note.message)}" for note in same), colour)
    if faults and in_github_actions():
        _publish(faults)
    if faults:
        say(f"Not verified: {count(len(faults), 'problem')}.", "red", bold=True)
        return REFUSED
    tasks = f"{count(entered, 'task')} entered review on the record" if entered else "no task entered review"
    say(f"Verified: {tasks}, and the event log is intact.", "green", bold=True)
    return 0


def _publish(faults: list[Note]) -> None:
    github.write_summary(markdown.faults("taskgate verify", [(note.kind, note.message) for note in faults]))
    for note in faults:
        click.echo(github.annotation("error", f"{note.kind}: {note.subject}", note.message))
