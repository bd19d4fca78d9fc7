"""Writing repairs to the working tree."""

import os
from pathlib import Path

from taskgate.core.files import stage, write_atomic
from taskgate.repair.workspace import Contents, Workspace


def deliver(root: Path, original: Contents, repaired: Contents) -> list[str]:
    """Write all the files, in order. If someone has edited any meanwhile, write none and return those.

    Each file is replaced by one rename, so a kill leaves it whole: either as it was, or repaired.
    """

    def holds(path: str, content: bytes | None) -> bool:
        tree = Workspace(root, [path])
        return path in tree.editable and tree.read(path) == content

    if edited := [path for path in repaired if not holds(path, original.get(path))]:
        return edited
    begun: list[str] = []
    is_complete = False
    try:
        for path, content in repaired.items():
            staged = stage(root / path, content)
            try:
                if not holds(path, original.get(path)):  # again, since writing to disk takes a while
                    return [path]
                begun.append(path)
                os.replace(staged, root / path)
            finally:
                staged.unlink(missing_ok=True)
        is_complete = True
        return []
    finally:
        for path in () if is_complete else reversed(begun):
            if holds(path, repaired[path]):
                _restore(root / path, original.get(path))


def _restore(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink()
    else:
        write_atomic(file, content)
