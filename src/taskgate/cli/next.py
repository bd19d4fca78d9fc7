import click

from taskgate.cli import common
from taskgate.core.shell import shell_words
from taskgate.project.project import Project
from taskgate.report.text import print_json, say
from taskgate.workflow.send_backs import send_back_of


@click.command()
@common.required_task
@common.json_option
def command(task_id: str, as_json: bool) -> None:
    project = Project()
    task = project.board.find(task_id)
    items = project.board.checklist(task)
    left = [item for item in items if not item.ticked]
    sent_back = send_back_of(project, task)
    if sent_back and not as_json:
        say(f"{task.id} was sent back {sent_back}\nDeal with that before it goes to review again.\n", "yellow")
    if as_json:
        item = {"number": left[0].number, "text": left[0].text} if left else None
        review = {"sent_back": sent_back.as_json()} if sent_back else {}
        print_json({"task_id": task.id, "item": item, "remaining": len(left), "total": len(items), **review})
    elif left:
        say(f"{task.id}, item {left[0].number}: {len(left)} of {len(items)} remaining", bold=True)
        say(f"\n{left[0].text}\n")
        say(f"Do only this, then: {shell_words(['taskgate', 'tick', task.id, str(left[0].number)])}")
    else:
        all_ticked = f"{task.id}: every item is ticked, 0 of {len(items)} remaining."
        say(all_ticked if items else f"{task.id} has no checklist.")
        say(f"When the work is done: {shell_words(['taskgate', 'move', task.id, '--to', 'for_review'])}")
