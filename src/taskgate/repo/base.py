"""Choosing the commit that a change is compared with."""

from typing import NamedTuple

from taskgate.errors import CannotTell, TaskgateError
from taskgate.repo.git import Repo

_USUAL_TRUNKS = ("main", "master", "trunk", "develop")
_UNSHALLOW = "Run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`), or pass --base."


class Base(NamedTuple):
    commit: str
    chosen_by: str
    tree: str | None = None  # set if the base is a snapshot of a working tree. `commit` is then its HEAD
    may_hold_work: bool = False  # the task's own commits may already be in it
    may_predate_pulls: bool = False  # other people's commits may have come in since
    pulled: frozenset[str] | None = None  # those commits, if known. Otherwise the author's address tells
    is_given: bool = False  # by --base
    left_trunk_at: str | None = None  # where the base is another task's work: the commit of the trunk beneath that


def short_name(ref: str) -> str:
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]


class Branches:
    """Local and remote branches by their short name: `main` is also `origin/main`."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.tips: dict[str, list[str]] = {}
        self.with_upstream: set[str] = set()
        self.remote_defaults: list[str] = []
        listed = repo.git(
            "for-each-ref", "--format=%(objectname) %(refname) %(symref) %(upstream)", "refs/heads", "refs/remotes"
        )
        for line in listed.splitlines():
            commit, ref, target, upstream = line.split(" ")
            if upstream:
                self.with_upstream.add(short_name(ref))
            if not target:
                self.tips.setdefault(short_name(ref), []).append(commit)
            elif ref.endswith("/HEAD"):
                position = 0 if ref == "refs/remotes/origin/HEAD" else len(self.remote_defaults)
                self.remote_defaults.insert(position, short_name(target))

    def commits(self, name: str) -> list[str]:
        return self.tips.get(name) or list(filter(None, [self.repo.commit(name)]))

    def holding(self, commit: str) -> list[str]:
        refs = self.repo.git("for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads", "refs/remotes")
        return [name for name in dict.fromkeys(map(short_name, refs.splitlines())) if name in self.tips]

    def detect_trunk(self) -> str | None:
        usual = [name for name in _USUAL_TRUNKS if name in self.tips]
        # A clone of a repository that had a feature branch checked out calls that branch its default.
        defaults = [name for name in self.remote_defaults if name != self.repo.branch or name in usual]
        for name in (*defaults, *usual):
            if name in self.tips:
                return name
        if not self.tips:
            return self.repo.branch  # no commit yet
        default = self.repo.ask("config", "init.defaultBranch")
        if default in self.tips:
            return default
        return next(iter(self.tips)) if len(self.tips) == 1 and not self.repo.is_shallow else None


def given_base(repo: Repo, revision: str) -> Base:
    if commit := repo.commit(revision):
        return Base(commit, f"--base {revision}", is_given=True)
    hint = " This is a shallow clone: run `git fetch --unshallow`." if repo.is_shallow else ""
    raise TaskgateError(f"--base {revision!r} is not a commit in this repository.{hint}")


def branch_base(branches: Branches, head: str, name: str) -> Base:
    tips = branches.commits(name)
    if tips and (commit := branches.repo.merge_base(head, *tips)):
        return Base(commit, f"merge-base with {name}")
    if branches.repo.is_shallow:
        raise CannotTell(f"this shallow clone does not reach a merge-base with {name}", _UNSHALLOW)
    if not tips:
        raise CannotTell(f"there is no branch {name}", "Fetch it, correct its name, or pass --base.")
    raise CannotTell(f"this branch shares no history with {name}", "Pass --base.")


def choose_base(
    branches: Branches, head: str, trunk: str | None, base_branch: str | None, started_at: str | None, has_task: bool
) -> Base:
    """`started_at` is the commit at which the task first entered in_progress."""
    repo = branches.repo
    if repo.branch is None or repo.branch not in (trunk, base_branch):
        if name := base_branch or trunk:
            return branch_base(branches, head, name)
        if repo.is_shallow:
            raise CannotTell("this shallow clone has no trunk to compare with", _UNSHALLOW)
        raise CannotTell("no trunk was found", "Set review.trunk in taskgate.toml, or pass --base.")
    if started_at:
        if repo.commit(started_at) and (commit := repo.merge_base(head, started_at)):
            chosen_by = "start of the task" if commit == started_at else "merge-base with the start of the task"
            return Base(commit, chosen_by, may_predate_pulls=True)
        fix = _UNSHALLOW if repo.is_shallow else "Pass --base."
        raise CannotTell(f"commit {started_at[:10]}, where the task started, is not in this repository", fix)
    if repo.branch in branches.with_upstream and (commit := repo.merge_base(head, "@{upstream}")):
        return Base(commit, "merge-base with the upstream", may_hold_work=has_task)
    return Base(head, "HEAD", may_hold_work=has_task)


class Pulled(NamedTuple):
    """A connected run of other people's commits."""

    tip: str
    commits: list[str]
    built_on: list[str]  # its parents among our own commits since the base


def pulled_since(repo: Repo, base: str, head: str, known: frozenset[str] | None = None) -> list[Pulled]:
    wanted = "\n".join([head, *sorted(known or ()), f"^{base}"]).encode()  # `head` may hold only a copy of a known one
    log = repo.git("log", "--no-show-signature", "--format=%H%x00%P%x00%ae", "--stdin", stdin=wanted).splitlines()
    commits = {sha: (parents, author) for sha, parents, author in (line.split("\0") for line in log)}
    parents = {sha: commit[0].split() for sha, commit in commits.items()}
    theirs = [sha for sha, (_, author) in commits.items() if author.casefold() != repo.actor.casefold()]
    theirs = theirs if known is None else [sha for sha in commits if sha in known]
    inner = {parent for sha in theirs for parent in parents[sha]}
    stretches = []
    for tip in (sha for sha in theirs if sha not in inner):
        stretch, ours = [tip], list[str]()
        for sha in stretch:
            for parent in parents[sha]:
                if parent in commits and parent not in stretch:
                    (stretch if parent in theirs else ours).append(parent)
        stretches.append(Pulled(tip, stretch, ours))
    return stretches
