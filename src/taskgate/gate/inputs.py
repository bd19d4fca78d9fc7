"""After a run in the working tree: what the tests wrote there, and whether someone else changed it meanwhile."""

import os
import posixpath
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from taskgate.core.paths import SOURCE_SUFFIXES
from taskgate.errors import CannotTell, some
from taskgate.project.project import Project
from taskgate.project.sides import Change, Side
from taskgate.repo.queries import tracked_files
from taskgate.repo.trees import diff
from taskgate.repo.working import known_outputs, remember_outputs


class Aftermath(NamedTuple):
    outputs: list[str]  # written by the tests
    disturbed: list[str]  # changed by someone else, and read by the tests
    unclear: list[str]  # changed, and the runner cannot say by whom or whether it was read


def inspect_working_tree(
    project: Project, change: Change, started_ns: int, written: set[str], read: set[str] | None
) -> Aftermath:
    """A file is output only if tests have been seen to write it, now or before."""
    repo, head, now_ns = project.repo, change.head, time.time_ns()
    differing = {file.path for file in diff(repo, head.tree.id, project.working_tree().id)}
    touched = set(differing)
    for path in head.files:  # also what was changed and changed back, as by a stash and a pop
        with suppress(OSError):
            if started_ns < os.lstat(f"{repo.root}/{path}").st_mtime_ns <= now_ns:
                touched.add(path)
    found, read = Aftermath([], [], []), None if head.session.has_setup else read
    known = known_outputs(repo).keys() if touched else set[str]()
    tracked = tracked_files(repo) if touched else set()
    output_folders = {folder for folder in map(posixpath.dirname, known) if not head.has(folder)}

    for path in sorted(touched):
        is_source, is_new = path.endswith(SOURCE_SUFFIXES), path not in head.files
        was_output = path in known or (is_new and posixpath.dirname(path) in output_folders)
        if path in written or (was_output and read is None and (is_new or not is_source or path not in differing)):
            if is_source and not is_new:
                found.disturbed.extend(differing & {path})
            elif path in differing or not (path in tracked or path in change.base.files):
                found.outputs.append(path)
        elif not (is_source or path in differing) or _is_our_output(f"{repo.root}/{path}"):
            continue
        elif read is not None:
            is_listed = (is_new or not os.path.lexists(repo.root / path)) and not read.isdisjoint(_folders(path, head))
            found.disturbed.extend([path] if path in read or is_listed else [])
        elif is_source and not is_new and path in differing:
            found.disturbed.append(path)
        elif not change.is_ignored(path) or change.mentioned([path]):
            found.unclear.append(path)
    remember_outputs(repo, found.outputs)
    return found


@contextmanager
def learning_outputs(copy: Side, unclear: list[str]) -> Iterator[list[str]]:
    """Run the tests again in `copy` within this block. Afterwards the list names what a person changed."""
    session, warnings = copy.session, list[str]()
    session.store.discard()
    session.progress.stage(f"starting again in a checkout, since {some(unclear)} changed during the run")
    try:
        root, since_ns = copy.root, time.time_ns()
    except CannotTell:  # it is said when the tests are run
        yield warnings
        return
    yield warnings
    outputs = [path for path in unclear if _is_written(copy, root, path, since_ns)]
    rewritten = [path for path in outputs if path.endswith(SOURCE_SUFFIXES) and path in copy.files]
    remember_outputs(session.repo, [path for path in outputs if path not in rewritten], rewritten)
    if saved := [path for path in unclear if path not in outputs]:
        warnings.append(f"{some(saved)} changed during the run. The verdict is for the tree before that")


def _is_written(side: Side, root: Path, path: str, since_ns: int) -> bool:
    """By the tests, since nobody else writes in a checkout. In a folder of their own, the names may differ."""
    file, folder = root / path, posixpath.dirname(path)
    if not file.exists():
        return path in side.files or (not side.has(folder) and any((root / folder).glob("*")))
    return path not in side.files or file.stat().st_mtime_ns > since_ns


def _folders(path: str, side: Side) -> list[str]:
    """The folders whose listing changes when this file comes or goes."""
    folder = posixpath.dirname(path)
    return [folder] if side.has(folder) else [folder, *_folders(folder, side)]


def _is_our_output(path: str) -> bool:
    """As with `taskgate check > gate.txt`."""
    with suppress(OSError, ValueError):
        ours = (os.fstat(stream.fileno()) for stream in (sys.stdout, sys.stderr))
        return any(stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.stat(path)) for status in ours)
    return False
