"""Installing an agent's finish guard, and saying whether it will run."""

import shutil

from taskgate.hooks.agent_settings import AgentSettings
from taskgate.hooks.agents import Agent
from taskgate.hooks.firings import last_firing
from taskgate.hooks.opencode_plugin import OpenCodePlugin
from taskgate.hooks.state import HookState
from taskgate.repo.git import Repo


def settings_of(repo: Repo, agent: Agent) -> AgentSettings | OpenCodePlugin:
    return (OpenCodePlugin if agent.layout == "script" else AgentSettings)(repo.root, agent)


def guard_state(repo: Repo, settings: AgentSettings | OpenCodePlugin) -> HookState:
    agent = settings.agent
    if not settings.is_installed:
        return HookState(agent.name, False, "")
    if settings.is_switched_off:
        return HookState(agent.name, False, agent.settings, "that file switches its hooks off", "Switch them on.")
    if missing := next((program for program in settings.programs if not shutil.which(program)), None):
        fix = "Put it on PATH." if missing == "taskgate" else f"Run `taskgate hooks install --agent {agent.name}`."
        return HookState(agent.name, False, agent.settings, f"it runs {missing}, which is not found", fix)
    # Trust is kept in the agent's own files, and a change to a hook may end it. Only a firing shows that it was given.
    if agent.trust and (last_firing(repo, agent.name) or 0) < settings.path.stat().st_mtime:
        return HookState(agent.name, True, agent.settings, "it may be skipped until you trust it", agent.trust)
    return HookState(agent.name, True, agent.settings)
