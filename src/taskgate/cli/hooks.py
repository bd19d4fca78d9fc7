from datetime import UTC, datetime
from textwrap import indent

import click

from taskgate.boards.backlog import callback
from taskgate.boards.backlog.board import BacklogBoard
from taskgate.cli.common import json_option
from taskgate.errors import TaskgateError
from taskgate.hooks import managers
from taskgate.hooks.agent_setup import guard_state, settings_of
from taskgate.hooks.agents import AGENTS, CLAUDE_PLUGIN
from taskgate.hooks.firings import last_firing
from taskgate.hooks.git_hooks import GitHooks
from taskgate.hooks.state import HookState
from taskgate.project.project import Project
from taskgate.report.text import print_json, say, warn


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall", "status"]))
@click.option(
    "--agent",
    "agents",
    type=click.Choice(list(AGENTS), case_sensitive=False),
    multiple=True,
    help="The finish guard for this coding agent, in place of git's hooks.",
)
@json_option
def command(action: str, agents: tuple[str, ...], as_json: bool) -> None:
    project = Project()
    states = [] if agents else _git_hooks(project, action, as_json)
    states += [] if agents else _backlog(project, action)
    states += [_guard(project, action, name) for name in agents or (AGENTS if action == "status" else ())]
    if action == "status" and not agents and last_firing(project.repo, CLAUDE_PLUGIN.name):
        states.append(HookState(CLAUDE_PLUGIN.name, True, "as of its last firing"))
    fired = {state.hook: _last_fired(project, state.hook) for state in states}
    if as_json:
        print_json([{**state._asdict(), "last_fired": fired[state.hook]} for state in states])
        return
    for state in states:
        line = f"{state.hook + ':':<11} {'installed' if state.installed else 'not installed'}"
        line += f" ({state.detail})" if state.detail else ""
        if action == "status" and state.installed:
            line += f", last fired {fired[state.hook]}" if fired[state.hook] else ", not seen to fire yet"
        say(line)
        if state.problem:
            say(indent(f"{state.problem}.\n{state.fix}", " " * 12), "yellow")


def _last_fired(project: Project, hook: str) -> str | None:
    time = last_firing(project.repo, hook)
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def _git_hooks(project: Project, action: str, err: bool) -> list[HookState]:
    hooks = GitHooks(project.repo)
    if action == "install":
        hooks.install()
    elif action == "uninstall":
        hooks.uninstall()
    states = hooks.status()
    if action == "install" and hooks.manager and not all(state.installed for state in states):
        say(managers.LINES[hooks.manager], err=err)
    elif action != "status" and hooks.is_shared:
        warn(f"core.hooksPath is {hooks.folder}, so this holds for every repository that uses that folder")
    if action == "uninstall" and any(state.installed for state in states):
        warn("your own hook configuration still calls taskgate. Take those lines out to finish.")
    return states


def _backlog(project: Project, action: str) -> list[HookState]:
    if not isinstance(project.board, BacklogBoard):
        return []
    settings = project.board.settings
    if action == "install":
        callback.install(settings)
        if not project.board.has_review_status:
            warn(project.board.lanes.no_review)
    elif action == "uninstall":
        callback.uninstall(settings)
    is_installed = callback.is_installed(settings)
    return [HookState("backlog", is_installed, f"onStatusChange in {settings.path.name}" if is_installed else "")]


def _guard(project: Project, action: str, name: str) -> HookState:
    try:
        settings = settings_of(project.repo, AGENTS[name])
    except TaskgateError as error:
        if action != "status":
            raise
        return HookState(name, False, str(error))
    if action == "install":
        settings.install(project.config.guard.timeout)
    elif action == "uninstall":
        settings.uninstall()
    return guard_state(project.repo, settings)
