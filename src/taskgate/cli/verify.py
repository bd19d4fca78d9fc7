from itertools import groupby

import click

from taskgate.audit.verification import Verification, verification_base
from taskgate.cli import common
from taskgate.errors import REFUSED, count
from taskgate.project.project import Project
from taskgate.report.text import one_line, print_json, say


@click.command()
@common.base_option
@common.json_option
def command(base: str | None, as_json: bool) -> int:
    project = Project()
    chosen = verification_base(project, base)
    notes = Verification(project, chosen).notes()
    faults = [note for note in notes if note.fails]
    if as_json:
        found = [{**note._asdict(), "fails": note.fails} for note in notes]
        print_json({"ok": not faults, "base": {"commit": chosen.commit, "chosen_by": chosen.chosen_by}, "notes": found})
        return REFUSED if faults else 0
    say(f"Compared with {chosen.commit[:10]} ({chosen.chosen_by})")
    for kind, group in groupby(sorted(notes, key=lambda note: (note.fails, note.kind)), lambda note: note.kind):
        same = list(group)
        colour = "red" if same[0].fails else None if kind == "evidence" else "yellow"
        say("\n".join(f"  {kind:<12}{one_line(note.message)}" for note in same), colour)
    if faults:
        say(f"Not verified: {count(len(faults), 'problem')}.", "red", bold=True)
        return REFUSED
    tasks = f"{count(len(notes), 'task')} entered review on the record" if notes else "no task entered review"
    say(f"Verified: {tasks}, and the event log is intact.", "green", bold=True)
    return 0
