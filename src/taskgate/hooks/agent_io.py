"""Talking to a coding agent: JSON in, JSON out, and always exit 0. No fault of ours may trap it, or go unsaid."""

import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from taskgate.errors import CannotTell, TaskgateError
from taskgate.hooks.agent_session import consult
from taskgate.hooks.agents import AGENTS, CALLERS, listener
from taskgate.report.text import plain, say
lazy from taskgate.errors import log_traceback

_LONGEST = 9000  # Claude Code cuts a string at 10,000 characters


def answer_agent(words: Sequence[str], is_stop: bool) -> None:
    named = re.fullmatch(r"--agent[ =]([\w-]+)", " ".join(words))
    agent = CALLERS.get(named[1].casefold()) if named else None
    given: dict[str, Any] = {}
    refusal: Sequence[str] = ()
    notice: Sequence[str]
    try:
        if agent is None:
            raise TaskgateError(f"the hook needs --agent, with one of {', '.join(AGENTS)}")
        given = _read_input()
        refusal, notice = consult(agent, given, is_stop)
    except KeyboardInterrupt:
        notice = [_unchecked("it was interrupted, or ran past guard.timeout")]
    except (TaskgateError, CannotTell, OSError) as error:
        notice = [_unchecked(str(error))]
    except Exception as error:
        notice = [_unchecked(f"this is a bug in taskgate: {error!r}. The traceback is in {log_traceback()}")]
    agent = listener(agent or AGENTS["claude"], given)
    if refusal:
        print(json.dumps(agent.refusal(_text([*notice, *refusal]))))
    elif notice:
        say(_text(notice), err=True)
        print(json.dumps(agent.notice(_text(notice))))
    elif agent.always_answers:
        print("{}")


def _unchecked(why: str) -> str:
    return f"taskgate's finish guard could not check this work, so it is NOT verified: {why}"


def _text(lines: Sequence[str]) -> str:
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
