"""Reading and writing files so that nothing is lost."""

import os
import re
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from taskgate.core.pids import is_alive
from taskgate.errors import TaskgateError

MEGABYTE = 1024 * 1024
DOCUMENT_LIMIT = 4 * MEGABYTE
STAGED_SUFFIX = ".taskgate-tmp"
_STAGED_BY = re.compile(rf"\.(\d+)-\w+{re.escape(STAGED_SUFFIX)}")


def read_bytes(path: Path | str, limit: int = DOCUMENT_LIMIT) -> bytes:
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise TaskgateError(f"{os.path.basename(path)} is larger than the limit of {limit // MEGABYTE} MB")
        return file.read()


def decode(data: bytes, name: str) -> str:
    """Text exactly as saved, BOM and line ends included, so that encoding it gives the same bytes."""
    if b"\n" not in data and data.count(b"\r") > 1:
        raise TaskgateError(f"{name}: its lines end in CR alone. Save the file with LF or CRLF line ends.")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TaskgateError(f"{name}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def for_sniffing(data: bytes) -> bytes:
    """For detecting a file's format even in UTF-16 or with bare CRs, so that `decode` gets to report those."""
    return data.replace(b"\0", b"").replace(b"\r", b"\n")


def read_text(path: Path, limit: int = DOCUMENT_LIMIT) -> str:
    return decode(read_bytes(path, limit), path.name)


class Follower:
    """Reads a file that another process is still writing, a whole line at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.offset = path, 0

    def new_lines(self) -> list[bytes]:
        if not self.path.exists():
            return []
        with open(self.path, "rb") as file:
            file.seek(self.offset)
            whole, end, _ = file.read().rpartition(b"\n")
        self.offset += len(whole + end)
        return whole.split(b"\n") if end else []


def staging_path(path: Path, owner: str | None = None) -> Path:
    # Beside the real file: a rename must not cross file systems or replace a symlink.
    return path.resolve().with_name(f".{owner or os.getpid()}-{zlib.crc32(os.fsencode(path.name)):x}{STAGED_SUFFIX}")


def remove_abandoned(folder: Path, names: Iterable[str]) -> None:
    """Remove the staged files among `names` whose process has died."""
    for name in names:
        staged = _STAGED_BY.fullmatch(os.path.basename(name)) if name.endswith(STAGED_SUFFIX) else None
        if staged and not is_alive(int(staged[1])):
            with suppress(OSError):
                (folder / name).unlink()


def stage(path: Path, data: bytes, owner: str | None = None) -> Path:
    """Write new content beside `path`, ready for an atomic rename. With an `owner`, it outlives a killed process."""
    staged = staging_path(path, owner)
    staged.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(staged.parent, os.listdir(staged.parent))
    try:
        with open(staged, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            staged.chmod(stat.S_IMODE(path.stat().st_mode))
    except BaseException:
        staged.unlink(missing_ok=True)
        raise
    return staged


def write_atomic(path: Path, data: bytes) -> None:
    os.replace(stage(path, data), path.resolve())


def append_line(path: Path, line: str) -> None:
    """Append durably. A torn last line is closed first, and a failed write is taken back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        data = (b"" if file.read(1) in (b"", b"\n") else b"\n") + line.encode() + b"\n"
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def remove(path: Path | str) -> None:
    """Remove a file, a link or a whole folder, read-only parts included. Links are not followed."""
    if not os.path.isdir(path) or os.path.islink(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        os.chmod(path, 0o700)
        for folder, folders, files in os.walk(path):
            for name in folders + (files if os.name == "nt" else []):
                if not os.path.islink(inner := os.path.join(folder, name)):
                    os.chmod(inner, 0o700)
        shutil.rmtree(path)


def make_link(link: Path | str, target: str, is_folder: bool) -> None:
    if sys.platform == "win32" and is_folder:  # a symlink would need a privilege
        import _winapi

        _winapi.CreateJunction(os.path.join(os.path.dirname(link), target), str(link))
    else:
        os.symlink(target, link)


@contextmanager
def locked(path: Path, seconds: float = 120) -> Iterator[None]:
    try:
        held = FileLock(path).acquire(timeout=seconds, poll_interval=0.02)
    except Timeout:
        raise TaskgateError(f"another command has held {path} for {seconds:.0f} s") from None
    with held:
        yield


def is_under(path: str, folder: str) -> bool:
    """For repository paths. The root folder is the empty string."""
    return not folder or path == folder or path.startswith(folder + "/")
