"""The project's files that stay open, as a pool's database or a log does. No event tells when they are used."""

from __future__ import annotations

from contextlib import suppress
from os import O_RDONLY, O_RDWR, O_WRONLY, fsdecode, listdir, readlink  # tests may patch the os module
from os.path import isdir
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from . import marks
from .tracer import Tracer

_FILES = "/proc/self/fd"
_IS_TOLD = isdir(_FILES)  # elsewhere, a database counts as open once it has been
if _IS_TOLD:
    from fcntl import F_GETFL, fcntl


class OpenFiles:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self._held: set[tuple[str, int]] = set()  # paths, each with how it was opened

    def on_connect(self, name: Any) -> None:
        """SQLite opens its file in native code."""
        file, mode = _file_and_mode(name)
        if file and file != ":memory:" and mode != "memory" and (path := self.tracer.project_path(file)):
            self.tracer.opens[path] += 1
            self._mark(path, access := O_RDONLY if mode == "ro" else O_RDWR)
            if not _IS_TOLD:
                self._held.add((path, access))

    def look(self) -> None:
        """This test may have used what is open now, or was at the last look."""
        before, self._held = self._held, self._open_now()
        for path, access in before | self._held:
            self._mark(path, access)

    def _mark(self, path: str, access: int) -> None:
        if access != O_WRONLY:
            self.tracer.mark(marks.READ + path)
        if access != O_RDONLY:
            self.tracer.on_write(path)

    def _open_now(self) -> set[tuple[str, int]]:
        try:
            numbers = listdir(_FILES)
        except OSError:  # not Linux, or the test has faked the file system
            return self._held
        found = set()
        for number in numbers:
            with suppress(OSError):  # the listing's own
                file = readlink(f"{_FILES}/{number}")
                is_ours = file.startswith(self.tracer.root) and not file.endswith(" (deleted)")
                if is_ours and (path := self.tracer.project_path(file)):
                    found.add((path, fcntl(int(number), F_GETFL) & (O_WRONLY | O_RDWR)))
        return found


def _file_and_mode(name: Any) -> tuple[str, str | None]:
    try:
        text = fsdecode(name)
        if not text.startswith("file:"):
            return text, None
        parts = urlsplit(text)
    except (TypeError, ValueError):  # the call itself is about to fail
        return "", None
    return unquote(parts.path), dict(parse_qsl(parts.query)).get("mode")
