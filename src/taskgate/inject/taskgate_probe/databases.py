"""The project's SQLite files. Their reads and writes happen in native code, so an open one counts as used."""

from __future__ import annotations

from contextlib import suppress
from os import fsdecode, fstat, listdir, stat, stat_result  # tests may patch the os module
from os.path import samestat
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from . import marks
from .tracer import Tracer


class Databases:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self.is_writable: dict[str, bool] = {}  # by path

    def on_connect(self, name: Any) -> None:
        file, mode = _file_and_mode(name)
        if file and file != ":memory:" and mode != "memory" and (path := self.tracer.project_path(file)):
            self.is_writable[path] = self.is_writable.get(path) or mode != "ro"
            self.tracer.opens[path] += 1
            self._mark(path)

    def note_open(self) -> None:
        """A connection that is kept, as by a pool, may serve the test that starts now."""
        held = _open_files() if self.is_writable else []
        for path in self.is_writable:
            with suppress(OSError):  # it has been removed
                file = stat(self.tracer.root + path)
                if held is None or any(samestat(file, each) for each in held):
                    self._mark(path)

    def _mark(self, path: str) -> None:
        self.tracer.mark(marks.READ + path)
        if self.is_writable[path]:
            self.tracer.written.add(path)
            self.tracer.mark(marks.WRITTEN + path)


def _file_and_mode(name: Any) -> tuple[str, str | None]:
    try:
        text = fsdecode(name)
        if not text.startswith("file:"):
            return text, None
        parts = urlsplit(text)
    except (TypeError, ValueError):  # the call itself is about to fail
        return "", None
    return unquote(parts.path), dict(parse_qsl(parts.query)).get("mode")


def _open_files() -> list[stat_result] | None:
    """None where the system does not list them."""
    try:
        numbers = listdir("/dev/fd")
    except OSError:
        return None
    files = []
    for number in numbers:
        with suppress(OSError):  # the listing's own
            files.append(fstat(int(number)))
    return files
