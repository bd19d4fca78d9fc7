"""Whether what the task promised is there: its paths, no hollow new file, no unticked item."""

import posixpath
import re
from collections.abc import Iterator

from taskgate.checks.model import Work
from taskgate.checks.result import Report
from taskgate.config.options import split_deliverable
from taskgate.core import globs
from taskgate.errors import CannotTell
from taskgate.project.sides import Change
lazy from taskgate.checks.hollow import hollow_files, is_placeholder

_FIX = "Finish what is named, or delete a file that is not needed."
_KEYWORDS = "type|class|struct|interface|enum|trait|record|def|func|function|fn|const|let|var"


def deliverables(work: Work) -> Report | None:
    promised = list(dict.fromkeys(entry for terms in work.terms for entry in terms.deliverables))
    items = work.project.board.checklist(work.task) if work.task else []
    faults = [fault for entry in promised for fault in _undelivered(work, entry)]
    unticked = [f"item {i.number} is not ticked: {i.title}" for i in items if not i.ticked]
    try:
        added = _added(work.change())
    except CannotTell:
        if not (faults or unticked):
            raise
        added = {}
    if added:
        faults += _hollow_lines(hollow_files(work.head, added, promised=False))
    return Report.of([*dict.fromkeys(faults), *unticked], _FIX) if promised or items or added else None


def _added(change: Change) -> dict[str, str]:
    """Blobs by path. A file that only moved is not the change's work."""
    gone = {(posixpath.basename(file.path), file.old) for file in change.files if file.new is None}
    return {
        file.path: file.new
        for file in change.files
        if file.new and file.old is None and (posixpath.basename(file.path), file.new) not in gone
    }


def _undelivered(work: Work, entry: str) -> Iterator[str]:
    head = work.head
    path, name = (entry, None) if entry in head.files else split_deliverable(entry)
    named = [path] if path in head.files else [file for file in head.files if globs.names_path(path, file)]
    found = {file: head.files[file].blob for file in named}
    if not found:
        yield from _absent(work, path)
        return
    hollow = hollow_files(head, found, promised=True)
    if path in hollow:
        yield from _hollow_lines(hollow)
    elif path not in found and all(file in hollow or is_placeholder(head, file) for file in found):
        yield f"{path} holds only empty or hollow files"
    elif name and not any(_declares(text, name) for text in work.project.repo.read_many(found.values()).values()):
        yield f"{path} does not declare {name}"


def _absent(work: Work, path: str) -> Iterator[str]:
    repo = work.project.repo
    if repo.has_object(f"{work.head.tree.whole}:{path}"):
        return  # one of the board's own files
    is_ignored = repo.is_ignored(path) and (repo.root / path).exists()
    yield f"{path} is ignored by git, so it is no part of the change" if is_ignored else f"{path} does not exist"


def _hollow_lines(hollow: dict[str, str]) -> list[str]:
    return [f"{path} {why}" for path, why in hollow.items()]


def _declares(source: bytes, name: str) -> bool:
    """After a keyword or a Go receiver, or first on its line, as in an assignment or a Go `type (...)` group."""
    line_start = r"(?m)^(?![ \t]*(?:#|//|/?\*))"
    forms = rf".*\b(?:{_KEYWORDS})\*?[ \t]+{name}\b|func \(.*?\) {name}\b|{name}[ \t]*[:=]|\t{name}[ \[]+[\w\[*=]"
    return re.search(f"{line_start}(?:{forms})", source.decode("utf-8-sig", errors="replace")) is not None
