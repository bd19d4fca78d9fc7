"""A private folder in the temporary folder. Each command removes what killed commands left there."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from taskgate.core.files import MEGABYTE, remove
from taskgate.core.pids import is_alive
from taskgate.errors import CannotTell, TaskgateError


@cache
def scratch_root() -> Path:
    temporary = Path(tempfile.gettempdir()).resolve()
    if sys.platform == "win32":  # the temporary folder is already the user's own
        root = temporary / "taskgate"
        root.mkdir(exist_ok=True)
    else:
        root = temporary / f"taskgate-{os.getuid()}"
        root.mkdir(mode=0o700, exist_ok=True)
        if root.lstat().st_uid != os.getuid():
            raise TaskgateError(f"{root} belongs to another user. Set TMPDIR to a folder of your own.")
    for folder in root.glob("run-*"):
        if not is_alive(int(folder.name.split("-")[1])):
            with suppress(OSError):  # another command may be removing it too
                remove(folder)
    return root


def require_space(project: Path) -> None:
    """Raise on a full disk, where a failing test says nothing about the code."""
    for folder, name in ((scratch_root(), "the temporary folder"), (project, "the project's disk")):
        usage = shutil.disk_usage(folder)
        if usage.total and usage.free < MEGABYTE:  # some file systems give no figures
            raise CannotTell(f"{name} is out of space", "Free some space.")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    prefix = f"run-{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=scratch_root(), ignore_cleanup_errors=True) as folder:
        yield Path(folder)
