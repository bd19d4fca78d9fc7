"""What a push brings to a remote, and what each part is compared with."""

from typing import NamedTuple

from taskgate.errors import Doubt, TaskgateError
from taskgate.repo.base import Base, pulled_since
from taskgate.repo.git import Repo
lazy from taskgate.core.store import digest


class Update(NamedTuple):
    """One ref of a push."""

    source: str  # an object id, or anything else that names one. Empty for a deletion
    ref: str  # on the remote
    old: str  # what the remote has there. Empty if nothing


def parse_updates(text: str) -> list[Update]:
    updates = []
    for line in filter(str.strip, text.splitlines()):
        words = line.rsplit(maxsplit=3)  # the local ref may hold spaces
        if len(words) != 4:
            raise TaskgateError(f"standard input is not what git gives a pre-push hook: {line[:80]!r}")
        new, old = (word if word.strip("0") else "" for word in words[1::2])
        updates.append(Update(new, words[2], old))
    return updates


class Remote:
    """A remote as we last saw it."""

    def __init__(self, repo: Repo, name_or_url: str | None) -> None:
        self.repo = repo
        lines = (repo.ask("config", "--get-regexp", r"^remote\..*\.(push)?url$") or "").splitlines()
        urls = [(key[len("remote.") : key.rindex(".")], url) for key, _, url in (x.partition(" ") for x in lines)]
        self.names = list(dict.fromkeys(name for name, _ in urls))
        wanted = name_or_url or usual_remote(repo)
        self.name = wanted if wanted in self.names else next((name for name, url in urls if url == wanted), None)

    def tip(self, branch: str) -> str | None:
        return self.repo.commit(f"refs/remotes/{self.name}/{branch}") if self.name else None

    def new_commits(self, updates: list[Update]) -> dict[Update, str]:
        """Deletions, notes, tags of blobs and commits that the remote has are left out.

        A branch that moves on to such a commit stays in, since it may be the trunk.
        """
        found = {}
        for update in updates:
            if update.source and not update.ref.startswith("refs/notes/"):
                commit = self.repo.commit(update.source)
                if commit and (self.advances(update, commit) or not self.has(commit, updates)):
                    found[update] = commit
                elif not commit and self.repo.ask("cat-file", "-e", "--", update.source) is None:
                    raise TaskgateError(f"{update.source}, pushed to {update.ref}, is not in this repository")
        return found

    def advances(self, update: Update, commit: str) -> bool:
        is_known_branch = bool(update.old) and update.ref.startswith("refs/heads/")
        return is_known_branch and not self.repo.is_ancestor(commit, update.old)

    def has(self, commit: str, updates: list[Update]) -> bool:
        known = [*(f"^{update.old}" for update in updates if update.old), commit]
        tracked = ["--not", f"--remotes={self.name}"] if self.name else []
        query = ("rev-list", "--max-count=1", "--ignore-missing", "--stdin", *tracked)
        return not self.repo.git(*query, stdin="\n".join(known).encode())

    def base_for(self, update: Update, commit: str, trunk: str | None, updates: list[Update]) -> Base | Doubt | None:
        """None if there is nothing to compare with, as on the first push of the trunk."""
        base = self._base(update, commit, trunk, updates)
        if not isinstance(base, Base):
            return base
        # Bringing a branch to the trunk is the pusher's doing, whoever wrote it.
        branches = f"*/{trunk}" if update.ref == f"refs/heads/{trunk}" else "*"
        pulled = self._published_by_others(base.commit, commit, branches)
        return base._replace(may_predate_pulls=True, pulled=pulled) if pulled else base

    def _published_by_others(self, base: str, commit: str, branches: str) -> frozenset[str]:
        repo = self.repo
        unpublished = set(repo.git("rev-list", commit, "--not", base, f"--remotes={branches}", "--").split())
        others = {other for stretch in pulled_since(repo, base, commit) for other in stretch.commits}
        return frozenset(others - unpublished)

    def _base(self, update: Update, commit: str, trunk: str | None, updates: list[Update]) -> Base | Doubt | None:
        repo, is_trunk = self.repo, update.ref == f"refs/heads/{trunk}"
        old = repo.commit(update.old) if update.old else None
        if is_trunk and old:
            return Base(old, f"the remote's {trunk}")
        # A fork's branch may be built on another remote's trunk, which is further on.
        names = [f"refs/remotes/{name}/{trunk}" for name in self.names]
        names += [other.old for other in updates if other.old and other.ref == f"refs/heads/{trunk}"]
        tips = list(filter(None, map(repo.commit, names))) if trunk else []
        if is_trunk and update.old and (fetched := self.tip(str(trunk))):
            tips = [fetched]
        if tips and (found := repo.merge_base(commit, *tips)):
            return Base(found, f"merge-base with the remote's {trunk}")
        if is_trunk and update.old:
            return Doubt(f"the remote's {trunk} is not in this repository", "Run `git fetch`, then push again.")
        if is_trunk:
            return None
        if trunk and (found := repo.merge_base(commit, f"refs/heads/{trunk}")) and (found != commit or not old):
            return Base(found, f"merge-base with {trunk}")
        if old:
            return Base(old, f"the remote's {short_ref(update.ref)}")
        if repo.is_shallow:
            return Doubt("this shallow clone does not reach a base", "Run `git fetch --unshallow`, then push again.")
        return None if trunk else Doubt("no trunk was found", "Set review.trunk in taskgate.toml.")


def usual_remote(repo: Repo) -> str:
    """Where a plain `git push` goes."""
    keys = (f"branch.{repo.branch}.pushRemote", "remote.pushDefault", f"branch.{repo.branch}.remote")
    chosen = next((name for key in keys if (name := repo.ask("config", key)) not in (None, ".")), None)
    names = repo.git("remote").split()
    return chosen or (names[0] if len(names) == 1 else "origin")


def default_refspec(repo: Repo) -> str:
    mode = repo.ask("config", "push.default")
    upstream = repo.ask("config", f"branch.{repo.branch}.merge") if mode in ("upstream", "tracking") else None
    return ":" if mode == "matching" else f"HEAD:{upstream}" if upstream else "HEAD"


def short_ref(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/tags/")


def authorships(repo: Repo, *revisions: str) -> dict[str, str]:
    """Each commit's author and time of writing, which a rebase and an amend both keep. Newest first."""
    lines = repo.git("log", "--no-show-signature", "--format=%H %at %ae", *revisions, "--").splitlines()
    return {commit: digest(stamp) for commit, stamp in (line.split(" ", 1) for line in lines)}


def has_equivalent(repo: Repo, head: str, commit: str) -> bool:
    """Whether `head` holds a commit that makes the same change."""
    return (repo.ask("cherry", head, commit, f"{commit}^") or "").startswith("-")
