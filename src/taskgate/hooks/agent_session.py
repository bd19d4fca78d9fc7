"""One call from a coding agent: which repositories it is about, and what their guards answer."""

import os
from pathlib import Path
from typing import Any

from taskgate.errors import TaskgateError
from taskgate.hooks.agent_paths import given_folder
from taskgate.hooks.agents import AGENTS, CLAUDE_PLUGIN, Agent
from taskgate.hooks.firings import note_firing
from taskgate.hooks.guard import CONTINUES, Answer, Guard, Watch, has_records
from taskgate.repo.queries import is_submodule
lazy from taskgate.hooks.agent_settings import AgentSettings
lazy from taskgate.hooks.finish import judge_finish

_PROJECT_FOLDERS = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")


def consult(agent: Agent, given: dict[str, Any], is_stop: bool) -> Answer:
    session = str(given.get("session_id") or given.get("sessionId") or given.get("conversation_id") or "")
    answers, seen = list[Answer](), set[Path]()
    for roots in _repositories(agent, given):
        guards = [Guard(root, agent.name, session) for root in (roots[0], *filter(has_records, roots[1:]))]
        watched = [guard for guard in guards if guard.watch()]
        note_firing((watched or guards)[0].repo, agent.name)
        if not is_stop:
            answers.append(_start(guards, watched, given.get("source")))
            continue
        for guard in _to_judge(guards, watched):
            if guard.repo.root not in seen and not _is_second_call(agent, guard):
                seen.add(guard.repo.root)
                answers.append(_stop(guard, given))
    return Answer(sum((answer.refusal for answer in answers), ()), sum((answer.notice for answer in answers), ()))


def _repositories(agent: Agent, given: dict[str, Any]) -> list[list[Path]]:
    """For each of the agent's folders: the repositories around it, innermost first, and then the project's."""
    named = given.get("workspace_roots") or [given.get("cwd") or os.getcwd()]
    folders = [given_folder(str(folder), Path) for folder in named]
    projects = [Path(os.environ[name]) for name in _PROJECT_FOLDERS if os.environ.get(name)]
    found = []
    for folder in folders:
        around = (up for start in (folder, *projects) for up in (start, *start.parents))
        found.append(list(dict.fromkeys(up.resolve() for up in around if _is_checkout(up))))
    if not any(found) and agent is not CLAUDE_PLUGIN:  # a plugin runs wherever Claude Code does
        raise TaskgateError(f"{folders[0]} is not a folder in a git repository")
    return list(filter(None, found))  # of an editor's folders, only some may be repositories


def _is_checkout(folder: Path) -> bool:
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()


def _start(guards: list[Guard], watched: list[Guard], source: str | None) -> Answer:
    """It fires again on a resume or a compaction, wherever the shell stands, and must not wipe out the work so far."""
    if guards[0] in watched or (watched and source in CONTINUES):
        return Answer()
    while source in CONTINUES and guards[1:] and is_submodule(guards[0].repo) and not has_records(guards[0].repo.root):
        guards = guards[1:]
    return guards[0].start(source)


def _to_judge(guards: list[Guard], watched: list[Guard]) -> list[Guard]:
    """Where the agent stands, and where the session is known. Of one repository's worktrees, only the first."""
    is_part_of_outer = watched and guards[0] not in watched and is_submodule(guards[0].repo)
    chosen: dict[Path, Guard] = {}
    for guard in watched if is_part_of_outer else [guards[0], *watched]:
        chosen.setdefault(guard.repo.common_dir, guard)
    return list(chosen.values())


def _is_second_call(agent: Agent, guard: Guard) -> bool:
    """Cursor and Copilot run Claude Code's hooks beside their own, and Claude Code a plugin's beside the project's."""
    if not agent.name.startswith("claude"):
        return False
    others = [name for name in ("cursor", "copilot", "claude") if name != agent.name and guard.is_watched_by(name)]
    if not others:
        return False

    return any(AgentSettings(guard.repo.root, AGENTS[name]).is_installed for name in others)


def _stop(guard: Guard, given: dict[str, Any]) -> Answer:
    if given.get("status") in ("aborted", "error"):  # the agent was stopped, and did not try to finish
        guard.interrupt()
        return Answer()

    def judge(guard: Guard, watch: Watch, tree: str) -> Answer:
        return judge_finish(guard, watch, tree, is_pause=bool(given.get("background_tasks")))

    return guard.stop(judge)
