"""Small questions about files and commits."""

from collections.abc import Iterable
from typing import NamedTuple

from taskgate.repo.base import short_name
from taskgate.repo.git import Repo


def tracked_files(repo: Repo) -> set[str]:
    return set(repo.fields("ls-files", "-z"))


def untracked_files(repo: Repo, patterns: Iterable[str], outside: str) -> list[str]:
    """Ignored ones too, but none in a folder named `outside`."""
    return repo.fields("ls-files", "-z", "-o", f"--exclude={outside}", "--", *patterns)


def is_complete(repo: Repo, *revisions: str) -> bool:
    """Whether every object of these trees or commits is still here."""
    return repo.ask("rev-list", "--objects", "--quiet", "--no-walk", *revisions) is not None


def ancestors(repo: Repo, commit: str) -> set[str]:
    return set(repo.git("rev-list", commit).split())


def newest_of(repo: Repo, commits: Iterable[str]) -> list[str]:
    """Those that no other one descends from."""
    return repo.git("merge-base", "--independent", *commits).split()


def committed_at(repo: Repo, commit: str) -> int:
    return int(repo.git("rev-list", "-1", "--timestamp", commit).split()[0])


def written_at(repo: Repo, base: str, head: str) -> list[float]:
    """The author's time of each commit since `base`."""
    return list(map(float, repo.git("log", "--no-show-signature", "--format=%at", f"{base}..{head}", "--").split()))


def commit_that_added(repo: Repo, text: str, path: str) -> str | None:
    commits = repo.git("log", "--format=%H", f"-S{text}", "--", f":(literal){path}").split()
    return commits[-1] if commits else None


def full_ref(repo: Repo, name: str) -> str:
    return repo.ask("rev-parse", "--symbolic-full-name", name) or ""


def is_submodule(repo: Repo) -> bool:
    return bool(repo.ask("rev-parse", "--show-superproject-working-tree"))


def first_parents(repo: Repo, *revisions: str, limit: int = -1) -> list[str]:
    """Newest first."""
    return repo.git("rev-list", "--first-parent", f"--max-count={limit}", *revisions, "--").split()


def parents(repo: Repo, commit: str) -> list[str]:
    return repo.git("rev-parse", f"{commit}^@").split()


def first_parent_edits(repo: Repo, tip: str, folder: str) -> dict[str, list[str]]:
    """For each file in `folder`, the commits that changed it on the first-parent line of `tip`, newest first."""
    options = ("--no-show-signature", "--first-parent", "-m", "--root", "--no-renames", "--name-only", "-z")
    edits, commit = dict[str, list[str]](), ""
    for field in repo.fields("-c", "log.follow=false", "log", *options, "--format=%H", tip, "--", folder):
        if (field := field.lstrip("\n")).startswith(folder):
            edits.setdefault(field, []).append(commit)
        else:
            commit = field
    return edits


def authors(repo: Repo, base: str, head: str) -> dict[str, str]:
    """The address behind each commit since `base`, oldest first."""
    log = repo.git(
        "log", "--no-show-signature", "--topo-order", "--reverse", "--format=%H %ae", f"{base}..{head}", "--"
    )
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in log.splitlines()}


def unmerged_branches(repo: Repo) -> list[tuple[str, str, str]]:
    """Local and remote ones with commits that HEAD lacks, newest first: the name, that with its remote, the tip."""
    if repo.head is None:
        return []
    options = ("--no-merged=HEAD", "--sort=-committerdate", "--format=%(refname) %(objectname) %(symref)")
    rows = [line.split(" ") for line in repo.git("for-each-ref", *options, "refs/heads", "refs/remotes").splitlines()]
    return [(short_name(ref), ref.split("/", 2)[2], commit) for ref, commit, target in rows if not target]


class Trailers(NamedTuple):
    commit: str
    author: str
    written: int
    subject: str
    values: list[str]


def commits_with_trailer(repo: Repo, key: str, revisions: str) -> list[Trailers]:
    form = f"--format=%H%n%ae%n%at%n%s%n%(trailers:key={key},valueonly,unfold)"
    logged = repo.fields("log", "-z", "--no-show-signature", "-i", "-F", f"--grep={key}", form, revisions, "--")
    rows = (entry.split("\n") for entry in logged)
    found = (Trailers(row[0], row[1], int(row[2] or 0), row[3], list(filter(str.strip, row[4:]))) for row in rows)
    return [commit for commit in found if commit.values]


def trailers(repo: Repo, key: str, base: str, head: str) -> list[str]:
    return [value for commit in commits_with_trailer(repo, key, f"{base}..{head}") for value in commit.values]
