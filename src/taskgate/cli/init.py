import sys
from contextlib import ExitStack, closing

import click

from taskgate.boards.backlog.board import REVIEW_STATUS, BacklogBoard
from taskgate.cli.common import json_option
from taskgate.config.write import update_config
from taskgate.core.store import Store
from taskgate.errors import CannotTell
from taskgate.project.project import Project
from taskgate.project.sides import Session, Side
from taskgate.repo.base import Branches
from taskgate.report.text import print_json, say, warn
from taskgate.runners.registry import runners_for
from taskgate.workflow.agents_page import SKILLS, add_page, add_skills


@click.command()
@click.option("--block", is_flag=True, help="Refuse new failures, and tests that cannot be run or compared.")
@click.option("--add-review-status", is_flag=True, help="Add a review status to a Backlog.md board that has none.")
@click.option("--agents", is_flag=True, help="Add instructions for coding agents to AGENTS.md, and as a skill.")
@json_option
def command(block: bool, add_review_status: bool, agents: bool, as_json: bool) -> None:
    project = Project()
    _offer_review_status(project, add_review_status, as_json)
    found = {
        "board": project.board.kind,
        "runner": _runners(project),
        "trunk": project.config.review.trunk or Branches(project.repo).detect_trunk() or "none found: set review.trunk",
        "policy": "block" if block or project.config.blocks else "warn",
    }
    if agents:
        found["agents"] = f"instructions {'written to' if add_page(project.repo.root) else 'already in'} AGENTS.md"
        found["skill"] = f"{'written to' if add_skills(project.repo.root) else 'already in'} {' and '.join(SKILLS)}"
    switches = ("review.fail_on_pre_review_regression", "review.fail_on_inconclusive") if block else ()
    path, changed = update_config(project.repo.root, dict.fromkeys(switches, True))
    if as_json:
        print_json({**found, "file": path.name, "changed": changed})
        return
    for name, value in found.items():
        say(f"{name + ':':<8}{value}")
    say(f"Wrote {path.name}. Commit it." if changed else f"{path.name} is already set up.")


def _offer_review_status(project: Project, is_wanted: bool, as_json: bool) -> None:
    board = project.board
    if not isinstance(board, BacklogBoard) or board.has_review_status:
        return
    question = f'The board has no status for review, which the gate needs. Add "{REVIEW_STATUS}"?'
    can_ask = sys.stdin.isatty() and sys.stderr.isatty()
    if is_wanted or (can_ask and click.confirm(question, default=True, err=True)):
        board.add_review_status()
        say(f'Added "{REVIEW_STATUS}" to {board.settings.path.name}.', err=as_json)
    else:
        warn(board.lanes.no_review)


def _runners(project: Project) -> str:
    with ExitStack() as resources:
        store = resources.enter_context(closing(Store(project.repo.cache_dir)))
        session = Session(project.repo, store, resources)
        side = Side(session, "head", project.working_tree(), project.repo.head, project.config, in_place=True)
        try:
            return "; ".join(runner.describe() for runner in runners_for(side)) or "none found: set review.test_command"
        except CannotTell as error:
            return str(error)
