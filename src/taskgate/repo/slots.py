"""Folders that we keep for a repository in the temporary folder, and their removal once nobody can use them."""

import itertools
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from taskgate.files import write_atomic
from taskgate.scratch import scratch_root
from taskgate.store import digest

_UNUSED_SECONDS = 14 * 24 * 3600


@contextmanager
def free_slot(root: Path) -> Iterator[Path]:
    """A folder for a checkout, ours until the block ends."""
    for number in itertools.count():
        slot = scratch_root() / f"checkout-{digest(str(root))}-{number}"
        if not slot.exists():
            _remove_abandoned()
        try:
            held = FileLock(slot.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            slot.mkdir(exist_ok=True)
            (slot / ".owner").write_bytes(os.fsencode(root))
            yield slot
        return


def stand_in_for(common_dir: Path) -> Path:
    """For a `.git` that cannot be written to, as in a coding agent's sandbox. It takes our files and new objects."""
    slot = scratch_root() / f"git-{digest(str(common_dir))}"
    with FileLock(slot.with_suffix(".lock")):
        write_atomic(slot / ".owner", os.fsencode(common_dir))
        write_atomic(slot / "objects/info/alternates", os.fsencode(common_dir / "objects") + b"\n")
    return slot


def _remove_abandoned() -> None:
    for slot in [*scratch_root().glob("checkout-*/"), *scratch_root().glob("git-*/")]:
        owner, lock = slot / ".owner", slot.with_suffix(".lock")
        with suppress(Timeout, OSError):
            is_owned = owner.exists()  # not if a command was killed while making or removing it
            gone = is_owned and not os.path.exists(owner.read_bytes())
            if gone or not is_owned or owner.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                with FileLock(lock).acquire(blocking=False):
                    shutil.rmtree(slot, ignore_errors=True)
                if gone:
                    lock.unlink()
