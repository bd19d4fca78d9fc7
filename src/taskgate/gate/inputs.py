"""After a run in the working tree: what the tests wrote there, and whether someone else changed it meanwhile."""

import os
import posixpath
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from taskgate.project import Project
from taskgate.repo.trees import diff
from taskgate.repo.working import known_outputs
from taskgate.sides import SOURCE_SUFFIXES, Change, Side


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
    found = Aftermath([], [], [])
    known = known_outputs(repo).keys() if touched else set[str]()
    tracked = set(repo.fields("ls-files", "-z")) if touched else set()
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
    return found


def written_in_checkout(side: Side, paths: Iterable[str], since_ns: int) -> list[str]:
    """Those of the working tree's files that the tests also wrote in a checkout, where nobody else writes."""

    def is_written(path: str) -> bool:
        file, folder = side.root / path, posixpath.dirname(path)
        if not file.exists():
            return path in side.files or (not side.has(folder) and any((side.root / folder).glob("*")))
        return path not in side.files or file.stat().st_mtime_ns > since_ns

    return list(filter(is_written, paths))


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
