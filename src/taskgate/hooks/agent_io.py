"""Talking to a coding agent: JSON in, JSON out, and always exit 0. No fault of ours may trap it, or go unsaid."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taskgate.errors import CannotTell, TaskgateError
from taskgate.hooks.agents import AGENTS, Agent
from taskgate.report.text import plain, say

if TYPE_CHECKING:
    from taskgate.hooks.guard import Guard, Watch


_LONGEST = 9000  # Claude Code cuts a string at 10,000 characters


def answer_agent(words: Sequence[str], is_stop: bool) -> None:
    named = re.fullmatch(r"--agent[ =](\w+)", " ".join(words))
    agent = AGENTS.get(named[1].casefold()) if named else None
    refusal, notice = list[str](), list[str]()
    try:
        if agent is None:
            raise TaskgateError(f"the hook needs --agent, with one of {', '.join(AGENTS)}")
        refusal, notice = _consult(agent, _read_input(), is_stop)
    except KeyboardInterrupt:
        notice = [_unchecked("it was interrupted, or ran past guard.timeout")]
    except (TaskgateError, CannotTell, OSError) as error:
        notice = [_unchecked(str(error))]
    except Exception as error:
        from taskgate.errors import log_traceback

        notice = [_unchecked(f"this is a bug in taskgate: {error!r}. The traceback is in {log_traceback()}")]
    agent = agent or AGENTS["claude"]
    if refusal:
        print(json.dumps(agent.refusal(_text(refusal))))
    elif notice:
        say(_text(notice), err=True)
        print(json.dumps(agent.notice(_text(notice))))
    elif agent.name in ("cursor", "gemini"):  # these expect JSON every time
        print("{}")


def _unchecked(why: str) -> str:
    return f"taskgate's finish guard could not check this work, so it is NOT verified: {why}"


def _text(lines: list[str]) -> str:
    text = plain("\n".join(lines))
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 600]}\n...\n{text[-500:]}"


def _read_input() -> dict[str, Any]:
    try:
        given = None if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read())
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise TaskgateError("standard input is not the agent's JSON object")
    return given


def _consult(agent: Agent, given: dict[str, Any], is_stop: bool) -> tuple[list[str], list[str]]:
    """The lines for the agent, and those for the user."""
    from taskgate.hooks.guard import Guard

    refusal, notice = list[str](), list[str]()
    session = str(given.get("session_id") or given.get("conversation_id") or "")
    if given.get("status") in ("aborted", "error"):  # Cursor: the agent was stopped, and did not try to finish
        return refusal, notice
    for root in _repositories(given):
        guard = Guard(root, agent.name, session)
        if agent.name != "cursor" and "cursor_version" in given and _has_cursor_guard(guard.repo.root):
            continue  # Cursor runs Claude Code's hooks as well as its own
        if not is_stop:
            guard.start()
            continue
        refuses, lines = guard.stop(_judge)
        (refusal if refuses else notice).extend(lines)
    return refusal and notice + refusal, notice


def _repositories(given: dict[str, Any]) -> list[Path]:
    """Of an editor's folders, only some may be repositories."""
    folders = [Path(str(folder)) for folder in given.get("workspace_roots") or [given.get("cwd") or os.getcwd()]]
    inside = [folder for folder in folders if any((up / ".git").exists() for up in (folder, *folder.parents))]
    if not inside or not all(folder.is_dir() for folder in inside):
        raise TaskgateError(f"{folders[0]} is not a folder in a git repository")
    return inside


def _has_cursor_guard(root: Path) -> bool:
    from taskgate.hooks.agent_settings import AgentSettings

    return AgentSettings(root, AGENTS["cursor"]).is_installed


def _judge(guard: "Guard", watch: "Watch", tree: str) -> tuple[bool, list[str]]:
    from taskgate.hooks.finish import judge_finish  # an unedited tree does without the gate

    return judge_finish(guard, watch, tree)
