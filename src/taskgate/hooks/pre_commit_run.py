"""Running under pre-commit or prek, which change the environment and tell a hook of one ref only."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from taskgate.repo.git import Repo
from taskgate.repo.pushes import Remote, Update
from taskgate.repo.queries import full_ref

_CHANGED = ("VIRTUAL_ENV", "PYTHONHOME", "PIP_DISABLE_PIP_VERSION_CHECK")
_MARKERS = (".install_state_v1", ".install_state_v2", ".prek-hook.json")
_TAKE_A_VALUE = ("-o", "--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules")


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
    sources = {**dict(_refspecs(repo, remote, _push_arguments())), ref: source}
    # FROM_REF may be the remote's tip or a fork point, so it serves only where nothing has been fetched.
    told = {ref: env.get("PRE_COMMIT_FROM_REF", "")}
    return [
        Update(source, ref, remote.tip(ref.removeprefix("refs/heads/")) or told.get(ref, ""))
        for ref, source in sources.items()
    ]


def _push_arguments() -> list[str]:
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            words = parent.cmdline()
            if words and Path(words[0]).stem == "git" and "push" in words:
                return words[words.index("push") + 1 :]
    return []


def _refspecs(repo: Repo, remote: Remote, arguments: list[str]) -> list[tuple[str, str]]:
    """Each remote ref with its source."""
    if {"-d", "--delete"} & set(arguments):
        return []
    plain = [w for before, w in zip(["", *arguments], arguments, strict=False) if before not in _TAKE_A_VALUE]
    specs = [word for word in plain if not word.startswith("-")][1:]
    specs += ["refs/heads/*"] if {"--all", "--branches", "--mirror"} & set(plain) else []
    specs += ["refs/tags/*"] if {"--tags", "--mirror"} & set(plain) else []
    if not specs:
        specs = repo.setting(f"remote.{remote.name}.push")
        specs = specs or ([":"] if repo.setting("push.default")[-1:] == ["matching"] else [])
    local = repo.refs("refs/heads", "refs/tags") if specs else []
    return [pair for spec in specs for pair in _expand(repo, remote, spec.removeprefix("+"), local)]


def _expand(repo: Repo, remote: Remote, spec: str, local: list[str]) -> list[tuple[str, str]]:
    if spec == ":":
        return [(ref, ref) for ref in local if remote.tip(ref.removeprefix("refs/heads/"))]
    source, _, target = spec.partition(":")
    if "*" in source:
        start, _, end = source.partition("*")
        matched = [ref for ref in local if ref.startswith(start) and ref.endswith(end)]
        return [((target or source).replace("*", ref.removeprefix(start).removesuffix(end)), ref) for ref in matched]
    if not source or not repo.commit(source):
        return []
    full = full_ref(repo, source)
    kind = "refs/tags/" if full.startswith("refs/tags/") else "refs/heads/"
    return [(target if target.startswith("refs/") else kind + target if target else full, source)]
