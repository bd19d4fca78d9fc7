"""Reading the pushed refs from the `git push` above us, for a hook that was not given them all."""

from contextlib import suppress
from pathlib import Path

import psutil

from taskgate.repo.git import Repo
from taskgate.repo.pushes import Remote, Update, default_refspec
from taskgate.repo.queries import full_ref

_TAKE_A_VALUE = ("-o", "--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules")


def push_arguments() -> list[str] | None:
    """None: no `git push` is running this process."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            words = parent.cmdline()
            if words and Path(words[0]).stem == "git" and "push" in words:
                return words[words.index("push") + 1 :]
    return None


def named_remote(arguments: list[str]) -> str | None:
    return next(iter(_operands(arguments)), None)


def named_updates(repo: Repo, remote: Remote, arguments: list[str]) -> list[Update]:
    pairs = refspecs(repo, remote, arguments)
    return [Update(source, ref, remote.tip(ref.removeprefix("refs/heads/")) or "") for ref, source in pairs]


def refspecs(repo: Repo, remote: Remote, arguments: list[str]) -> list[tuple[str, str]]:
    """Each remote ref with its source."""
    if {"-d", "--delete"} & set(arguments):
        return []
    specs = _operands(arguments)[1:]
    specs += ["refs/heads/*"] if {"--all", "--branches", "--mirror"} & set(arguments) else []
    specs += ["refs/tags/*"] if {"--tags", "--mirror"} & set(arguments) else []
    specs = specs or repo.setting(f"remote.{remote.name}.push") or [default_refspec(repo)]
    local = repo.refs("refs/heads", "refs/tags")
    return [pair for spec in specs for pair in _expand(repo, remote, spec.removeprefix("+"), local)]


def _operands(arguments: list[str]) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in _TAKE_A_VALUE and not word.startswith("-")]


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
