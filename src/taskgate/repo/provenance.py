"""Which commits are known to come from elsewhere: they were here before a given moment, or were fetched since.

An author's address cannot tell: pulled commits may carry the user's own, and an agent may sign with another.
"""

import re
from functools import cache
from typing import NamedTuple

from taskgate.repo.git import Repo

# The messages that git itself writes to a reflog.
_MADE = re.compile(
    r"(commit|cherry-pick|revert|am)\b|(pull|merge)\b.*: Merge made by"
    r"|(pull|rebase)\b.* \((pick|reword|edit|squash|fixup|continue|merge)\): "
)
_FETCHED_FROM = re.compile(r"(?:fetch|pull)(?: -\S+)* (\S+?)(?: |: )")
_REWROTE = re.compile(r"commit \(amend\)|(pull|rebase)\b.* \((start|finish)\): ")
_PUSHED = "update by push"


class Move(NamedTuple):
    """One entry of a reflog."""

    ref: str
    time: int
    commit: str
    how: str


def reflog(repo: Repo, which: str = "HEAD") -> list[Move]:
    """Oldest first. `--all` takes in every ref, and the HEAD of every worktree."""
    lines = repo.ask("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gD %H %gs", which, "--")
    entries = re.findall(r"(?m)^(\S+)@\{(\d+)\} (\w+) (.*)$", lines or "")
    return [Move(ref, int(time), commit, how) for ref, time, commit, how in reversed(entries)]


def tips(repo: Repo) -> list[str]:
    """The commits from which all present history can be reached."""
    return repo.git("rev-list", "--no-walk", "--exclude=refs/stash", "--all").split()


def from_elsewhere(repo: Repo, start: str, head: str, old_tips: list[str]) -> frozenset[str]:
    """Of the commits in `start..head`, those that `old_tips` held, and those that were fetched and not made here."""
    moves = reflog(repo, "--all")
    made = {move.commit for move in moves if _MADE.match(move.how)}
    pushed = {move.commit for move in moves if move.how == _PUSHED}
    fetches = [move for move in moves if (named := _FETCHED_FROM.match(move.how)) and _is_foreign(repo, named[1])]
    fetched = {move.commit for move in moves if move.ref.startswith("refs/remotes/")}
    fetched |= {move.commit for move in fetches} - made
    fetched |= {*repo.git("rev-list", "--no-walk", "--remotes").split(), *_last_fetch(repo)}
    parents = _new_history(repo, {head, *fetched}, [start, *old_tips])
    for move in fetches:
        if move.commit in made:  # a merge commit: what was pulled is its other parent
            fetched.update(parents.get(move.commit, [])[1:])
    arrivals = [_reach(parents, tip) for tip in fetched & parents.keys()]
    # A removed worktree takes its reflog along. A push still shows what left from here, unless that had arrived first.
    for tip in pushed & parents.keys():
        made |= _reach(parents, tip).difference(*(arrival for arrival in arrivals if tip not in arrival))
    own = parents.keys() - (set[str]().union(*arrivals) - made)
    return frozenset(set(repo.git("rev-list", head, f"^{start}").split()) - own)


def rewritten_tips(repo: Repo, since: int) -> list[str]:
    """Where a branch or a HEAD stood before each amend or rebase since that time."""
    last, found = dict[str, str](), []
    for move in reflog(repo, "--all"):
        if move.time >= since and move.ref in last and _REWROTE.match(move.how):
            found.append(last[move.ref])
        last[move.ref] = move.commit
    return list(dict.fromkeys(found))


def before_own_commits(repo: Repo, commit: str, old_tips: list[str]) -> str:
    """The newest commit on the first-parent line of `commit` that holds nothing made here since `old_tips`."""
    new = _new_history(repo, {commit}, old_tips)
    if not (new and old_tips):
        return commit
    own = new.keys() - from_elsewhere(repo, old_tips[0], commit, old_tips)
    while new.get(commit) and own & _reach(new, commit):
        commit = new[commit][0]
    return commit


def branches_left(repo: Repo, since: int) -> dict[str, str]:
    """The branches that end in a commit made in this worktree since that time, and not in HEAD. With their trees."""
    made = {move.commit for move in reflog(repo) if move.time >= since and _MADE.match(move.how)} - {repo.head}
    if not (made and repo.head):
        return {}
    listed = repo.git(
        "for-each-ref", "--no-merged=HEAD", "--format=%(objectname) %(refname:short) %(tree)", "refs/heads"
    )
    return {branch: tree for commit, branch, tree in map(str.split, listed.splitlines()) if commit in made}


def _last_fetch(repo: Repo) -> list[str]:
    """A fetch from a URL moves no ref."""
    path = repo.git_dir / "FETCH_HEAD"
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    sources = ((line.split()[0], line.split("\t")[-1].rpartition(" of ")[2]) for line in filter(None, lines))
    return [commit for commit, source in sources if _is_foreign(repo, source)]


@cache
def _is_foreign(repo: Repo, source: str) -> bool:
    """A URL, a remote or another clone. A folder that is gone may have been one of our worktrees."""
    if repo.setting(f"remote.{source}.url"):
        return True
    folder = (repo.root / source).resolve()
    return folder not in repo.worktrees if folder.is_dir() else bool(re.match(r"[^/\\]{2,}:", source))


def _new_history(repo: Repo, newest: set[str], old: list[str]) -> dict[str, list[str]]:
    wanted = "\n".join([*newest, *(f"^{commit}" for commit in old)]).encode()
    lines = repo.git("rev-list", "--parents", "--ignore-missing", "--stdin", stdin=wanted).splitlines()
    return {commit: parents for commit, *parents in map(str.split, lines)}


def _reach(parents: dict[str, list[str]], tip: str) -> set[str]:
    found, waiting = set[str](), [tip]
    while waiting:
        if (commit := waiting.pop()) in parents and commit not in found:
            found.add(commit)
            waiting += parents[commit]
    return found
