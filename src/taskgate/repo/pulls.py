"""Carrying a snapshot over the commits that have come from elsewhere since it was taken."""

from taskgate.repo.base import Base, Pulled, pulled_since
from taskgate.repo.git import GitError, Repo
from taskgate.repo.provenance import from_elsewhere, rewritten_tips
from taskgate.repo.pushes import authorships
from taskgate.repo.working import FIXED_IDENTITY


def after_pulls(repo: Repo, start: Base, branch: str | None, tips: list[str], time: int) -> Base:
    """`start` with what has arrived since. It was noted at `time` on `branch`, with the refs at `tips`."""
    head = repo.require_settled()
    if head == start.commit:
        return start
    pulled = from_elsewhere(repo, start.commit, head, tips)
    originals = _originals(repo, start.commit, head, pulled, tips, time)
    tree, held = str(start.tree), [start.commit]
    try:
        was_left = branch and branch != repo.branch and repo.is_ancestor(start.commit, f"refs/heads/{branch}")
        if was_left and (fork := repo.merge_base(start.commit, head)) not in (None, start.commit):
            tree, held = _merged(repo, start.commit, tree, str(fork)), [str(fork)]
        arrived = pulled_since(repo, start.commit, head, pulled) if pulled else []
        for stretch in (*reversed(arrived), *originals):
            ancestor = repo.merge_base(stretch.tip, *held, *stretch.built_on) or repo.empty_tree
            tree = _merged(repo, ancestor, tree, stretch.tip)
            held.append(stretch.tip)
    except GitError:  # a conflict, or git before 2.38. The gate then looks for each failure in the pulled commits
        pulled = pulled.union(*(stretch.commits for stretch in originals))
        return start._replace(may_predate_pulls=True, pulled=pulled)
    return start._replace(tree=tree)


def _originals(repo: Repo, start: str, head: str, pulled: frozenset[str], tips: list[str], time: int) -> list[Pulled]:
    """Commits from elsewhere that `head` holds only as amended or rebased here. Just the difference is new work."""
    found = list[Pulled]()
    for old in rewritten_tips(repo, time):
        kept = {stamp for commit, stamp in authorships(repo, head, f"^{start}").items() if commit not in pulled}
        copied = {commit for commit, stamp in authorships(repo, old, f"^{head}").items() if stamp in kept}
        if copied:
            found += reversed(pulled_since(repo, head, old, from_elsewhere(repo, head, old, tips) & copied))
    return found


def files_pulled(repo: Repo, base: Base) -> set[str]:
    """The files changed by the pulled commits that could not be merged into `base`."""
    if not base.pulled:
        return set()
    commits = repo.git("rev-list", "--stdin", stdin="\n".join([*base.pulled, f"^{base.commit}"]).encode()).split()
    query = ("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id")
    return set(
        repo.git(*query, stdin="".join(f"{commit}\n" for commit in commits if commit in base.pulled).encode()).split(
            "\0"
        )
    )


def _merged(repo: Repo, ancestor: str, ours: str, theirs: str) -> str:
    """The tree `ours`, with the changes from `ancestor` to `theirs`."""

    def commit(revision: str, *parent: str) -> str:
        return repo.git("commit-tree", "--no-gpg-sign", "-m", "-", *parent, f"{revision}^{{tree}}", env=FIXED_IDENTITY)

    root = commit(ancestor)
    return repo.git("merge-tree", "--write-tree", commit(ours, "-p", root), commit(theirs, "-p", root))
