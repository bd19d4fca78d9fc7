"""Telling the commits that were made in this worktree from those that arrived, and carrying a snapshot over the latter.

An author's address cannot tell: pulled commits may carry the user's own, and an agent may sign with another.
"""

import re

from taskgate.repo.base import Base, pulled_since
from taskgate.repo.git import GitError, Repo
from taskgate.repo.working import FIXED_IDENTITY

_ONLY_MOVES = re.compile(
    r"(checkout|reset|clone|[bB]ranch):|initial pull|(pull|merge) .*: Fast-forward|pull: Fast-forward"
    r"|(pull|rebase)\b.* \((start|finish|abort|reset)\): "
)


def reflog(repo: Repo) -> list[tuple[int, str, str]]:
    """When HEAD moved, to which commit, and how. Oldest first."""
    lines = repo.ask("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd %H %gs", "HEAD", "--")
    entries = re.findall(r"(?m)^HEAD@\{(\d+)\} (\w+) (.*)$", lines or "")
    return [(int(time), commit, how) for time, commit, how in reversed(entries)]


def after_pulls(repo: Repo, start: Base, branch: str | None, time: int, moves: int) -> Base:
    """`start` with what has arrived since. It was noted on `branch`, at `time`, when the reflog had `moves` entries."""
    head = repo.require_settled()
    if head == start.commit:
        return start
    pulled = _pulled(repo, start.commit, head, time, moves)
    tree, held = str(start.tree), [start.commit]
    try:
        was_left = branch and branch != repo.branch and repo.is_ancestor(start.commit, f"refs/heads/{branch}")
        if was_left and (fork := repo.merge_base(start.commit, head)) not in (None, start.commit):
            tree, held = _merged(repo, start.commit, tree, str(fork)), [str(fork)]
        for stretch in reversed(pulled_since(repo, start.commit, head, pulled)) if pulled else ():
            ancestor = repo.merge_base(stretch.tip, *held, *stretch.built_on) or repo.empty_tree
            tree = _merged(repo, ancestor, tree, stretch.tip)
            held.append(stretch.tip)
    except GitError:  # a conflict, or git before 2.38. The gate then looks for each failure in the pulled commits
        return start._replace(may_predate_pulls=True, pulled=pulled)
    return start._replace(tree=tree)


def _pulled(repo: Repo, start: str, head: str, time: int, moves: int) -> frozenset[str]:
    commits = set(repo.git("rev-list", head, f"^{start}").split())
    log = reflog(repo)
    if not log:
        return frozenset(commits - set(repo.git("rev-list", head, f"^{start}", "--not", "--remotes").split()))
    # Entries expire, which shifts the count; and their time is the committer's, which may be set.
    since = [entry for position, entry in enumerate(log) if position >= moves or entry[0] > time]
    own = {commit for _, commit, how in since if not _ONLY_MOVES.match(how)}
    # A reset to a commit that no remote has, such as one made by `git commit-tree`, is no pull.
    reset = [commit for _, commit, how in since if how.startswith("reset:") and commit in commits]
    if reset:
        others = (f"--exclude={repo.branch}", "--branches", "--remotes", "--tags")
        own |= set(repo.git("rev-list", *reset, f"^{start}", "--not", *others).split())
    return frozenset(commits - own)


def _merged(repo: Repo, ancestor: str, ours: str, theirs: str) -> str:
    """The tree `ours`, with the changes from `ancestor` to `theirs`."""

    def commit(revision: str, *parent: str) -> str:
        return repo.git("commit-tree", "--no-gpg-sign", "-m", "-", *parent, f"{revision}^{{tree}}", env=FIXED_IDENTITY)

    root = commit(ancestor)
    return repo.git("merge-tree", "--write-tree", commit(ours, "-p", root), commit(theirs, "-p", root))
