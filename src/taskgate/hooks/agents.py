"""What each coding agent calls its hooks, and how it is answered."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple


def _block(text: str) -> dict[str, Any]:
    return {"decision": "block", "reason": text}


def _block_both_copilots(text: str) -> dict[str, Any]:
    """The CLI reads the top level, and VS Code the inner object."""
    return {**_block(text), "hookSpecificOutput": {"hookEventName": "Stop", **_block(text)}}


def _system_message(text: str) -> dict[str, Any]:
    return {"systemMessage": text}


class Agent(NamedTuple):
    name: str
    settings: str
    start_event: str = "SessionStart"
    stop_event: str = "Stop"
    layout: Literal["grouped", "flat", "script"] = "grouped"
    refusal: Callable[[str], dict[str, Any]] = _block
    notice: Callable[[str], dict[str, Any]] = _system_message  # for the user
    ticks_a_second: int = 1  # the unit of a hook's timeout
    always_answers: bool = False  # it expects JSON even when there is nothing to say
    trust: str = ""  # what the user must do before the agent runs a project's hooks


AGENTS = {
    agent.name: agent
    for agent in (
        Agent("claude", ".claude/settings.json"),
        Agent("codex", ".codex/hooks.json", trust="Trust this project in Codex, and both hooks under /hooks."),
        Agent(
            "copilot",
            ".github/hooks/taskgate.json",
            layout="flat",
            refusal=_block_both_copilots,
            trust="Trust this folder when Copilot or VS Code asks.",
        ),
        Agent(
            "cursor",
            ".cursor/hooks.json",
            "sessionStart",
            "stop",
            layout="flat",
            refusal=lambda text: {"followup_message": text},
            notice=lambda text: {},  # it has no such field, and shows standard error in its Hooks panel
            always_answers=True,
        ),
        Agent(
            "gemini",
            ".gemini/settings.json",
            stop_event="AfterAgent",
            refusal=lambda text: {"decision": "deny", "reason": text},
            ticks_a_second=1000,
            always_answers=True,
            trust="If Gemini's folder trust is on, trust this folder under /permissions.",
        ),
        Agent("opencode", ".opencode/plugins/taskgate.js", layout="script"),
    )
}
CLAUDE_PLUGIN = AGENTS["claude"]._replace(name="claude-plugin")  # hooks/hooks.json in our own repository
CALLERS = {**AGENTS, CLAUDE_PLUGIN.name: CLAUDE_PLUGIN}


def listener(agent: Agent, given: dict[str, Any]) -> Agent:
    """Who reads the answer. Copilot also runs Claude Code's hooks; unlike Claude Code it sends a timestamp."""
    if agent.name != "copilot" and not (agent.name.startswith("claude") and "timestamp" in given):
        return agent
    if "stop_reason" in given:  # the CLI, which shows the user nothing but progress lines
        return AGENTS["copilot"]._replace(notice=lambda text: {"type": "progress", "message": text})
    return AGENTS["copilot"]
