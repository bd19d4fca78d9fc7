import click

from taskgate.cli import common
from taskgate.errors import count
from taskgate.gate.result import GateRequest
from taskgate.hooks.git_hooks import GitHooks
from taskgate.project.project import Project
from taskgate.report.text import print_json, say
from taskgate.workflow.doctor import Diagnosis, diagnose


@click.command()
@common.optional_task
@common.json_option
def command(task_id: str | None, as_json: bool) -> None:
    project, task = common.open_task(task_id)
    items = list(diagnose(project, GateRequest(task))) + _hook_problems(project)
    if as_json:
        print_json([item._asdict() for item in items])
        return
    for item in items:
        lines = [*item.found.splitlines(), *(f"Fix: {item.fix}".splitlines() if item.fix else [])]
        say(
            f"{'ok' if item.ok else 'PROBLEM':<8}{item.topic:<11}" + f"\n{'':19}".join(lines),
            None if item.ok else "red",
        )
    problems = sum(not item.ok for item in items)
    say(f"{count(problems, 'problem')} found." if problems else "The gate can reach a verdict here.", bold=True)


def _hook_problems(project: Project) -> list[Diagnosis]:
    starved = GitHooks(project.repo).starved()
    return [Diagnosis("hooks", False, starved.problem, starved.fix)] if starved else []
