"""Carrying a snapshot over the commits that have come from elsewhere since it was taken."""

from taskgate.repo.base import Base, pulled_since
from taskgate.repo.git import GitError, Repo
from taskgate.repo.provenance import from_elsewhere
from taskgate.repo.working import FIXED_IDENTITY


def after_pulls(repo: Repo, start: Base, branch: str | None, tips: list[str]) -> Base:
    """`start` with what has arrived since. It was noted on `branch`, when the refs were at `tips`."""
    head = repo.require_settled()
    if head == start.commit:
        return start
    pulled = from_elsewhere(repo, start.commit, head, tips)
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


def _merged(repo: Repo, ancestor: str, ours: str, theirs: str) -> str:
    """The tree `ours`, with the changes from `ancestor` to `theirs`."""

    def commit(revision: str, *parent: str) -> str:
        return repo.git("commit-tree", "--no-gpg-sign", "-m", "-", *parent, f"{revision}^{{tree}}", env=FIXED_IDENTITY)

    root = commit(ancestor)
    return repo.git("merge-tree", "--write-tree", commit(ours, "-p", root), commit(theirs, "-p", root))
