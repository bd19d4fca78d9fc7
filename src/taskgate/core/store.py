"""The one cache: values by key in SQLite, shared by all worktrees, bounded in size, safe to delete."""

import marshal
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
lazy from hashlib import blake2b

from taskgate.core.files import MEGABYTE

SIZE_LIMIT = 256 * MEGABYTE
_FILE = "records-1.sqlite"
_BATCH = 500
_SMALL = 4096
_STALE_SECONDS = 3600


class Key[T](str):
    """Names one stored value, and says what type it has."""

    load: Callable[[Any], T]


class Record[T]:
    """A kind of stored value. It must be made of plain types, or be a named tuple of them that `load` rebuilds."""

    def __init__(self, name: str, load: Callable[[Any], T] = lambda stored: stored) -> None:
        self.name, self.load = name, load

    def at(self, *parts: object) -> Key[T]:
        key: Key[T] = Key(":".join(map(str, (self.name, *parts))))
        key.load = self.load
        return key


class Store:
    """Writes are held back until `save`, so that the results of a run whose inputs changed can be discarded."""

    def __init__(self, folder: Path, size_limit: int = SIZE_LIMIT) -> None:
        self.path = folder / _FILE
        self.size_limit = size_limit
        self.trouble: str | None = None  # why the store could not be used; the gate then runs more
        self._unsaved: dict[str, Any] = {}
        self._used: list[str] = []
        self._connection: sqlite3.Connection | None = None

    def get[T](self, key: Key[T]) -> T | None:
        return self.get_many([key]).get(key)

    def get_many[T](self, keys: Iterable[Key[T]]) -> dict[Key[T], T]:
        wanted = list(dict.fromkeys(keys))
        found = self._stored(wanted)
        return {key: key.load(found[key]) for key in wanted if key in found}

    def put[T](self, key: Key[T], value: T) -> None:
        self._hold(key, _plain(value))

    def _stored(self, wanted: Sequence[str]) -> dict[str, Any]:
        found = {key: self._unsaved[key] for key in wanted if key in self._unsaved}
        missing = [key for key in wanted if key not in found]
        for start in range(0, len(missing), _BATCH):
            found.update(self._read(missing[start : start + _BATCH]))
        return found

    def _hold(self, key: str, value: Any) -> None:
        self._unsaved[key] = value

    def discard(self) -> None:
        self._unsaved.clear()

    def save(self) -> None:
        if self._unsaved or self._used:
            self._with_recovery(self._write)
        self._unsaved.clear()
        self._used.clear()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def delete(self) -> None:
        self.close()
        for file in self.path.parent.glob(_FILE + "*"):
            file.unlink(missing_ok=True)

    def _read(self, keys: list[str]) -> dict[str, Any]:
        def read(database: sqlite3.Connection) -> dict[str, Any]:
            query = f"SELECT key, value, used FROM entry WHERE key IN ({','.join('?' * len(keys))})"
            stored = {_encode(key): key for key in keys}
            rows = database.execute(query, list(stored)).fetchall()
            self._used += [stored[key] for key, _, used in rows if used < time.time() - _STALE_SECONDS]
            return {stored[key]: marshal.loads(zlib.decompress(value)) for key, value, _ in rows}

        return self._with_recovery(read) or {}

    def _write(self, database: sqlite3.Connection) -> None:
        now = time.time()
        rows = [(_encode(key), _packed(value), now) for key, value in self._unsaved.items()]
        with database:
            database.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?, ?)", rows)
            database.executemany("UPDATE entry SET used = ? WHERE key = ?", [(now, _encode(key)) for key in self._used])
            while self._bytes_in_use(database) > self.size_limit:
                oldest = "SELECT key FROM entry ORDER BY used LIMIT (SELECT count(*) / 4 + 1 FROM entry)"
                if not database.execute(f"DELETE FROM entry WHERE key IN ({oldest})").rowcount:
                    break

    @staticmethod
    def _bytes_in_use(database: sqlite3.Connection) -> int:
        pages, free, size = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def _with_recovery[T](self, action: Callable[[sqlite3.Connection], T], rebuild: bool = True) -> T | None:
        """A damaged file is deleted and made again. If it is only unavailable, `trouble` says why."""
        try:
            return action(self._connection or self._connect())
        except (sqlite3.Error, zlib.error, OSError, TypeError) as error:
            self.close()
            unavailable = ("BUSY", "LOCKED", "FULL", "READONLY", "CANTOPEN", "IOERR", "PERM")
            code = getattr(error, "sqlite_errorname", "")
            if not rebuild or isinstance(error, OSError) or any(name in code for name in unavailable):
                self.trouble = f"the record store could not be used ({error})"
                return None
            self.delete()
            return self._with_recovery(action, rebuild=False)

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = database = sqlite3.connect(self.path, timeout=30)
        database.execute("PRAGMA synchronous = OFF")  # zlib checksums each value, and all can be recomputed
        database.execute("CREATE TABLE IF NOT EXISTS entry (key BLOB PRIMARY KEY, value BLOB, used REAL)")
        return database


def _plain(value: Any) -> Any:
    """Turn named tuples, which marshal rejects, into plain ones: the value itself, or a dictionary's values."""
    if isinstance(value, dict) and hasattr(next(iter(value.values()), None), "_fields"):
        return {key: tuple(row) for key, row in value.items()}
    return tuple(value) if isinstance(value, tuple) else value


def _packed(value: Any) -> bytes:
    data = marshal.dumps(value, 4)
    if len(data) > _SMALL:
        return zlib.compress(data, 1)
    packer = zlib.compressobj(1, wbits=12, memLevel=4)  # the default tables cost more to set up than to use
    return packer.compress(data) + packer.flush()


def _encode(key: str) -> bytes:
    return key.encode(errors="surrogateescape")


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
