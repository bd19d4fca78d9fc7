"""Each hook loads what it needs only once it knows that there is work."""

from pathlib import Path

import click

from taskgate.errors import REFUSED
from taskgate.hooks.firings import note_firing
from taskgate.repo.git import Repo
lazy from taskgate.hooks.agent_io import answer_agent
lazy from taskgate.hooks.backlog_status import gate_status_change
lazy from taskgate.hooks.commit import is_commit_allowed
lazy from taskgate.hooks.push import Push
lazy from taskgate.hooks.pushed_refs import pushed_refs


@click.group()
def command() -> None:
    pass


def _fired(hook: str) -> Repo:
    repo = Repo(Path.cwd())
    note_firing(repo, hook)
    return repo


@command.command("pre-push")
@click.argument("remote_name", metavar="[REMOTE]", required=False)
@click.argument("url", required=False)
def pre_push(remote_name: str | None, url: str | None) -> int:
    """Judge the commits that git lists on standard input."""
    repo = _fired("pre-push")
    remote, updates = pushed_refs(repo, remote_name)
    if not (commits := remote.new_commits(updates)):
        return 0

    return 0 if Push(repo, remote, updates).is_allowed(commits) else REFUSED


@command.command("pre-commit")
def pre_commit() -> int:
    """Look for staged tasks that went to review or done by hand. Runs no tests."""
    _fired("pre-commit")
    return 0 if is_commit_allowed() else REFUSED


@command.command("backlog-status")
def backlog_status() -> int:
    """Gate a move that Backlog.md has just made. Its onStatusChange calls this."""
    _fired("backlog")
    return gate_status_change()


# To an agent, exit 2 means "do not stop". So these two take any arguments, and report their own mistakes.
_LENIENT = {"ignore_unknown_options": True}


@command.command("agent-start", context_settings=_LENIENT)
@click.argument("words", metavar="--agent NAME", nargs=-1, type=click.UNPROCESSED)
def agent_start(words: tuple[str, ...]) -> None:
    """Note the working tree as a coding agent finds it. Runs no tests."""
    answer_agent(words, is_stop=False)


@command.command("agent-stop", context_settings=_LENIENT)
@click.argument("words", metavar="--agent NAME", nargs=-1, type=click.UNPROCESSED)
def agent_stop(words: tuple[str, ...]) -> None:
    """Refuse an agent's finish if a test that passed at its start no longer does."""
    answer_agent(words, is_stop=True)
