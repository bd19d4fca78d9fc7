"""Running under pre-commit or prek, which change the environment and tell a hook of one ref only."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from taskgate.hooks.push_command import push_arguments, refspecs
from taskgate.repo.git import Repo
from taskgate.repo.pushes import Remote, Update

_CHANGED = ("VIRTUAL_ENV", "PYTHONHOME", "PIP_DISABLE_PIP_VERSION_CHECK")
_MARKERS = (".install_state_v1", ".install_state_v2", ".prek-hook.json")


def leave_own_environment() -> None:
    """The hook's environment was put over the user's. The tests must not run in it."""
    own = Path(sys.prefix)
    if not any((own / marker).exists() for marker in _MARKERS):
        return
    folders = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if Path(folder).parent != own]
    os.environ["PATH"] = os.pathsep.join(folders)
    active = [Path(folder).parent for folder in folders if (Path(folder).parent / "pyvenv.cfg").exists()]
    before = {"VIRTUAL_ENV": str(active[0])} if active else {}  # a guess, for when the manager cannot be asked
    with suppress(psutil.Error):
        starters = (parent.environ() for parent in psutil.Process().parents())
        before = next((env for env in starters if env.get("VIRTUAL_ENV") != os.environ.get("VIRTUAL_ENV")), before)
    for name in _CHANGED:
        os.environ.pop(name, None)
    os.environ.update({name: before[name] for name in _CHANGED if name in before})


def told_updates(repo: Repo, remote: Remote) -> list[Update]:
    """The ref that we are told of, and the others that the `git push` above us names."""
    env = os.environ
    ref = env.get("PRE_COMMIT_REMOTE_BRANCH") or f"refs/heads/{repo.branch or 'HEAD'}"
    source = env.get("PRE_COMMIT_TO_REF") or env.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    arguments = push_arguments()
    sources = {**dict(refspecs(repo, remote, arguments) if arguments is not None else []), ref: source}
    # FROM_REF may be the remote's tip or a fork point, so it serves only where nothing has been fetched.
    told = {ref: env.get("PRE_COMMIT_FROM_REF", "")}
    return [
        Update(source, ref, remote.tip(ref.removeprefix("refs/heads/")) or told.get(ref, ""))
        for ref, source in sources.items()
    ]
