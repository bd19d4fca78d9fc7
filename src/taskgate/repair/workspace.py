"""The scratch copy that repairs work on."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from taskgate.repair.model import TextEdit, apply_edits

# The editable files that exist, by path.
Contents = Mapping[str, bytes]


class Workspace:
    def __init__(self, root: Path, editable: Iterable[str]) -> None:
        self.root = root.resolve()
        self.editable = frozenset(path for path in editable if self._is_own_file(path))

    def _is_own_file(self, path: str) -> bool:
        # A write through a link would land somewhere else.
        file = self.root / path
        return not file.is_symlink() and file.resolve() == file and file.is_relative_to(self.root) and not file.is_dir()

    def read(self, path: str) -> bytes | None:
        file = self.root / path
        return file.read_bytes() if file.is_file() else None

    def contents(self) -> Contents:
        return {path: content for path in sorted(self.editable) if (content := self.read(path)) is not None}

    def fill(self, contents: Contents) -> None:
        for path in self.editable & contents.keys():
            if self.read(path) != contents[path]:
                (self.root / path).write_bytes(contents[path])

    def apply(self, edits: Iterable[TextEdit]) -> None:
        edits = list(edits)
        for path in {edit.path for edit in edits}:
            self.fill({path: apply_edits(self.read(path) or b"", (edit for edit in edits if edit.path == path))})


def differing(old: Contents, new: Contents) -> Contents:
    """The files of `new` that are added or changed since `old`."""
    return {path: content for path, content in new.items() if content != old.get(path)}
