"""Events with no task, such as forced pushes, as lines in git notes: a hook may not change tracked files."""

from taskgate.core.files import locked
from taskgate.errors import TaskgateError
from taskgate.repo.git import GitError, Repo
from taskgate.repo.trees import entries
from taskgate.repo.working import FIXED_IDENTITY

REF = "refs/notes/taskgate"
_FETCHED = "refs/taskgate/fetched-notes"
_ATTEMPTS = 5
Notes = dict[str, bytes]  # by the commit that each is attached to


def read_notes(repo: Repo) -> Notes:
    return _notes_at(repo, repo.commit(REF))


def add_note(repo: Repo, commit: str, line: str) -> None:
    _merge_notes(repo.public, {commit: line.encode()}, None)


def sync_notes(repo: Repo, remote: str) -> tuple[int, int]:
    """Give both sides every line that either has. Returns how many were received, and sent."""
    repo, received = repo.public, 0
    for _ in range(_ATTEMPTS):
        tip = _fetch(repo, remote)
        theirs = _notes_at(repo, tip)
        received += _merge_notes(repo, theirs, tip) if tip else 0
        if repo.commit(REF) == tip:
            return received, 0
        try:
            only_this = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
            repo.git("push", *only_this, "--", remote, f"{REF}:{REF}")
        except GitError:
            if _fetch(repo, remote) == tip:  # the remote has not moved, so trying again would not help
                raise
        else:
            return received, sum(len(_new_lines(theirs.get(key, b""), note)) for key, note in read_notes(repo).items())
    raise TaskgateError(f"{REF} keeps changing on {remote}. Nothing was lost: try again.")


def _fetch(repo: Repo, remote: str) -> str | None:
    if not repo.git("ls-remote", "--", remote, REF):
        return None
    quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
    repo.git("fetch", *quietly, "--", remote, f"+{REF}:{_FETCHED}")
    tip = repo.commit(_FETCHED)
    repo.git("update-ref", "-d", _FETCHED)
    return tip


def _blobs_at(repo: Repo, tip: str | None) -> dict[str, str]:
    """Each note's blob, by commit. git may shard notes into folders by the first digits of the commit's id."""
    return {path.replace("/", ""): entry.blob for path, entry in entries(repo, tip).items()} if tip else {}


def _notes_at(repo: Repo, tip: str | None) -> Notes:
    blobs = _blobs_at(repo, tip)
    contents = repo.read_many(set(blobs.values())) if blobs else {}
    return {commit: contents[blob] for commit, blob in blobs.items()}


def _new_lines(note: bytes, other: bytes) -> list[bytes]:
    held = {b"", *note.split(b"\n")}
    return [line for line in dict.fromkeys(other.split(b"\n")) if line not in held]


def _merge_notes(repo: Repo, others: Notes, source: str | None) -> int:
    """Add the lines that we lack. `git notes merge` would instead drop those that the other side has removed."""
    with locked(repo.common_dir / "taskgate-notes.lock"):
        tip = repo.commit(REF)
        ours, blobs = _notes_at(repo, tip), _blobs_at(repo, tip)
        theirs, added = _blobs_at(repo, source), 0
        for commit, other in others.items():
            own = ours.get(commit, b"")
            added += len(lines := _new_lines(own, other))
            if commit in theirs and not _new_lines(other, own):
                blobs[commit] = theirs[commit]
            elif lines:
                note = b"\n".join([*own.splitlines(), *lines, b""])
                blobs[commit] = repo.git("hash-object", "-w", "--stdin", stdin=note)
        if source and blobs == theirs and not (tip and repo.is_ancestor(source, tip)):
            repo.git("update-ref", REF, source)
        elif added or not (tip and source and repo.is_ancestor(source, tip)):
            tree = repo.git("mktree", stdin="".join(f"100644 blob {b}\t{name}\n" for name, b in blobs.items()).encode())
            parents = [word for parent in (tip, source) if parent for word in ("-p", parent)]
            made = repo.git("commit-tree", "--no-gpg-sign", *parents, "-m", "Notes", tree, env=_identity(repo))
            repo.git("update-ref", REF, made)
    return added


def _identity(repo: Repo) -> dict[str, str]:
    return {} if repo.ask("var", "GIT_COMMITTER_IDENT") else FIXED_IDENTITY
