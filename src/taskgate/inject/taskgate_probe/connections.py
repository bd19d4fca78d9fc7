"""Notes the servers, databases and outside files that a checkout's Python meets, for checkout/connections.py."""

from __future__ import annotations

import os
import sys
from io import FileIO
from os import stat  # tests may patch the os module

from . import django_database
from .on_import import on_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These connect from native code, which no audit hook sees. By module, what is called for each connection.
_DRIVERS = {
    "psycopg": "BaseConnection.__init__",
    "psycopg2": "_connect",
    "MySQLdb.connections": "Connection.__init__",
    "pyodbc": "connect",
}


class ConnectionLog:
    def __init__(self, log: str) -> None:
        private = (*os.environ.get("TASKGATE_PRIVATE", "").split(os.pathsep), sys.prefix, sys.base_prefix)
        self.log, self.private = log, tuple(folder + os.sep for folder in private)
        self.noted: set[str] = set()
        sys.addaudithook(self._audit)
        for module in _DRIVERS:
            on_import(module, self._watch_driver)

    def note(self, kind: str, name: str) -> None:
        if name not in self.noted and os.path.exists(self.log):
            self.noted.add(name)
            with FileIO(self.log, "a") as file:
                file.write(f"{kind}\t{name}\n".encode(errors="replace"))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.bind") and not _is_private_database():
            address = arguments[1]
            if isinstance(address, str):
                self.note("socket", address)
            elif isinstance(address, tuple) and len(address) > 1 and address[1] and arguments[0].type == 1:  # a stream
                self.note("tcp", f"{address[0] if event == 'socket.connect' else ''}:{address[1]}")
        elif event in ("open", "sqlite3.connect") and isinstance(arguments[0], (str, os.PathLike)):
            path = os.fsdecode(arguments[0])
            if os.path.isabs(path) and not path.startswith(self.private) and not path.endswith((".py", ".pyc")):
                try:
                    written = stat(path).st_mtime
                except (OSError, ValueError):
                    return
                is_read = event != "open" or not arguments[2] & os.O_WRONLY
                if is_read and os.path.isfile(path):  # a device such as /dev/null keeps nothing
                    self.note("file", f"{written} {path}")

    def _watch_driver(self, module: Any) -> None:
        *owners, name = _DRIVERS[module.__name__].split(".")
        owner = getattr(module, owners[0], None) if owners else module
        connect = getattr(owner, name, None)

        def watched(*arguments: Any, **options: Any) -> Any:
            connection = connect(*arguments, **options)  # type: ignore[misc]
            if not _is_private_database():
                self.note("database", f"a database, through {module.__name__.partition('.')[0]}")
            return connection

        if connect:
            setattr(owner, name, watched)


def _is_private_database() -> bool:
    frame = sys._getframe() if django_database.is_private else None
    while frame and not frame.f_globals.get("__name__", "").startswith("django.db.backends."):
        frame = frame.f_back
    return frame is not None
