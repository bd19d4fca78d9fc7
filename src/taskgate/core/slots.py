"""Slots: locked folders in the temporary folder that last between commands, and are removed once unused."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

lazy from filelock import FileLock, Timeout

from taskgate.core.files import remove, write_atomic
from taskgate.core.pids import is_alive
from taskgate.core.scratch import scratch_root
from taskgate.core.store import digest

_UNUSED_SECONDS = 14 * 24 * 3600


@contextmanager
def free_slot(kind: Literal["checkout", "installed"], owner: Path) -> Iterator[Path]:
    """A folder for a copy of `owner`, ours until the block ends."""
    for number in itertools.count():
        slot = scratch_root() / f"{kind}-{digest(str(owner))}-{number}"
        if not slot.exists():
            _remove_abandoned()
        try:
            held = FileLock(slot.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            slot.mkdir(exist_ok=True)
            (slot / ".owner").write_bytes(os.fsencode(owner))
            marker = slot.with_suffix(f".{os.getpid()}.in-use")
            marker.touch()
            try:
                yield slot
            finally:
                marker.unlink(missing_ok=True)
        return


def writable_git_dir(common_dir: Path) -> Path:
    """A folder for our files and new objects when `.git` is read-only, as in a coding agent's sandbox."""
    slot = scratch_root() / f"git-{digest(str(common_dir))}"
    with FileLock(slot.with_suffix(".lock")):
        write_atomic(slot / ".owner", os.fsencode(common_dir))
    return slot


def remove_interrupted() -> None:
    """Remove the checkouts of killed commands, since they still hold copies of ignored files."""
    for marker in scratch_root().glob("*.in-use"):
        name, pid, _ = marker.name.split(".")
        if not is_alive(int(pid)):
            if name.startswith("checkout-"):
                _remove(marker.with_name(name))
            marker.unlink(missing_ok=True)


def remove_slots(checkouts: Iterable[Path]) -> list[Path]:
    """Remove the checkouts of these working trees and all copies of packages. Returns those that are in use."""
    _remove_abandoned()
    patterns = [*(f"checkout-{digest(str(root))}-*/" for root in checkouts), "installed-*/"]
    return [slot for pattern in patterns for slot in scratch_root().glob(pattern) if not _remove(slot)]


def _remove_abandoned() -> None:
    for slot in (slot for kind in ("checkout", "installed", "git") for slot in scratch_root().glob(f"{kind}-*/")):
        owner = slot / ".owner"
        with suppress(OSError):
            is_owned = owner.exists()  # not if a command was killed while making or removing it
            gone = is_owned and not os.path.exists(owner.read_bytes())
            is_unwanted = gone or not is_owned or owner.stat().st_mtime < time.time() - _UNUSED_SECONDS
            if is_unwanted and _remove(slot) and gone:
                slot.with_suffix(".lock").unlink()


def _remove(slot: Path) -> bool:
    """False if it is in use."""
    with suppress(Timeout), FileLock(slot.with_suffix(".lock")).acquire(blocking=False):
        remove(slot)
        return True
    return False
