"""Records that survive a crash: each process appends to a file of its own, unbuffered."""

from __future__ import annotations

import os
from io import FileIO
from marshal import dumps, loads
from os import getpid

TYPE_CHECKING = False  # every Python process imports this module, and typing is slow to load
if TYPE_CHECKING:
    from typing import Any


class Writer:
    def __init__(self, folder: str) -> None:
        # Tests may patch the os module, or fake the whole file system. Neither reaches an open file.
        self.file = FileIO(os.path.join(folder, str(os.getpid())), "a")
        self.owner = getpid()

    @property
    def is_forked(self) -> bool:
        return getpid() != self.owner

    def send(self, *record: object) -> None:
        if self.is_forked:  # a test's child must not speak for the test
            return
        data = dumps(record, 4)  # type: ignore[arg-type]
        data = len(data).to_bytes(4, "big") + data
        while data:
            data = data[self.file.write(data) :]


class Reader:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = folder
        self.offsets: dict[str, int] = {}

    def news(self) -> list[tuple[str, Any]]:
        """The whole records written since the last call, each with its process."""
        records = []
        for name in sorted(os.listdir(self.folder)):
            with open(os.path.join(self.folder, name), "rb") as file:
                file.seek(self.offsets.get(name, 0))
                data = file.read()
            start = 0
            while (end := start + 4 + int.from_bytes(data[start : start + 4], "big")) <= len(data):
                records.append((name, loads(data[start + 4 : end])))
                start = end
            self.offsets[name] = self.offsets.get(name, 0) + start
        return records


def read_folder(folder: str | os.PathLike[str]) -> list[Any]:
    return [record for _, record in Reader(folder).news()]


def read_plan(path: str) -> Any:
    with open(path, "rb") as file:
        return loads(file.read())


def await_plan(path: str) -> Any:
    """The process may have been started ahead of need."""
    from time import sleep

    parent = os.getppid()
    while not os.path.exists(path):
        if os.getppid() != parent or not os.path.isdir(os.path.dirname(path)):
            os._exit(0)
        sleep(0.003)
    return read_plan(path)
