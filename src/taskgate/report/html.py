"""The board and its evidence as one page that needs no other file, no network and no script."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from taskgate.errors import count
from taskgate.report.task_report import TaskReport
from taskgate.report.task_status import Lane, tone_of
from taskgate.report.text import plain


def page(name: str, lanes: list[Lane], task_reports: list[TaskReport], left_out: int, problems: list[str]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(tone=tone_of, count=count)
    anchors = {task_report.card.task.id: f"task-{number}" for number, task_report in enumerate(task_reports, 1)}
    values = {"name": name, "lanes": lanes, "task_reports": task_reports, "left_out": left_out, "problems": problems}
    return plain(templates.get_template("page.html").render(values, anchors=anchors)) + "\n"
