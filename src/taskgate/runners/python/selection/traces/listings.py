"""Who would notice that a file came or went."""

import posixpath
from collections.abc import Iterable
from functools import cached_property

from taskgate.inject.taskgate_probe import marks
from taskgate.repo.trees import ChangedFile
from taskgate.runners.inputs import folders_of


class Listings:
    def __init__(self, paths: Iterable[str], changed: Iterable[ChangedFile]) -> None:
        """`paths` are those of the tree that the change leads to."""
        self.paths, self.added = paths, {file.path for file in changed if not file.old}

    @cached_property
    def _lasting(self) -> set[str]:
        """The folders that both trees have."""
        parents = {posixpath.dirname(path) for path in self.paths if path not in self.added}
        return {"", *(folder for parent in parents for folder in folders_of(f"{parent}/"))}

    def of(self, file: ChangedFile) -> list[str]:
        """The marks of a look for it or for a folder that came or went with it, and of a listing that shows either."""
        if file.old and file.new:
            return []
        folders = [folder for folder in folders_of(file.path) if folder not in self._lasting]
        listed = {*folders, *map(posixpath.dirname, (file.path, *folders))}
        return [*(marks.LOOKED_FOR + path for path in (file.path, *folders)), *(marks.LISTED + path for path in listed)]
