"""Python trusts a .pyc whose source has the same size and second. A quick edit must not run the old code."""

import os
import posixpath
from contextlib import suppress
from pathlib import Path

from taskgate.project.sides import Side


def remove_stale(side: Side, prefix: Path | None) -> None:
    """Remove the project's bytecode that is not younger than its source. `prefix` is PYTHONPYCACHEPREFIX."""
    for folder in {posixpath.dirname(path) for path in side.files if path.endswith(".py")}:
        sources = side.root / folder
        cache = prefix.joinpath(*sources.parts[1:]) if prefix else sources / "__pycache__"
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(cache) as entries:
            for entry in entries:
                with suppress(OSError):
                    source = os.stat(f"{sources}/{entry.name.partition('.')[0]}.py")
                    if entry.stat().st_mtime_ns <= max(source.st_mtime_ns, source.st_ctime_ns):
                        os.unlink(entry)
