"""Finding what is being pushed, however the pre-push hook was called."""

import os
import sys

from taskgate.errors import TaskgateError
from taskgate.hooks.shared_input import starved_by
from taskgate.repo.git import Repo
from taskgate.repo.pushes import Remote, Update, parse_updates
from taskgate.report.text import warn
lazy from taskgate.hooks.pre_commit_run import leave_own_environment, told_updates
lazy from taskgate.hooks.push_command import named_remote, named_updates, push_arguments


def pushed_refs(repo: Repo, remote_name: str | None) -> tuple[Remote, list[Update]]:
    if not sys.stdin.isatty() and (updates := parse_updates(os.fsdecode(sys.stdin.buffer.read()))):
        _protect_uploads(repo)
        return Remote(repo, remote_name), updates
    if os.environ.get("PRE_COMMIT"):
        leave_own_environment()
        remote = Remote(repo, os.environ.get("PRE_COMMIT_REMOTE_NAME"))
        return remote, told_updates(repo, remote)
    # Either there is nothing to push, or a manager or an earlier line has kept the refs from us.

    if (arguments := push_arguments()) is not None:
        remote = Remote(repo, remote_name or named_remote(arguments))
        return remote, named_updates(repo, remote, arguments)
    if sys.stdin.isatty() and not remote_name:
        raise TaskgateError("git calls this, with the pushed refs on standard input. Try `taskgate check`.")
    warn("the pre-push hook got no refs on standard input, so nothing was checked. Run `taskgate check`.")
    return Remote(repo, remote_name), []


def _protect_uploads(repo: Repo) -> None:
    """Earlier versions printed a line for husky that leaves Git LFS no refs. Such a push must not go through."""
    starved = starved_by(repo.root / ".husky" / "pre-push", repo.root)
    if starved and starved.loses_uploads:
        raise TaskgateError(f"{starved.problem}. Nothing was pushed. {starved.fix}")
