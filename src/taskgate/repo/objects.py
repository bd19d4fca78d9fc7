"""Reading git's objects through one long-lived process. A gate asks for dozens, and each process costs milliseconds."""

import os
import subprocess
import weakref
from collections.abc import Callable, Iterable
from typing import NamedTuple

_BATCH_BYTES = 2000  # fits in any pipe's buffer, so that writing cannot block while git waits for us to read


class Object(NamedTuple):
    id: str
    kind: str
    data: bytes


class Objects:
    def __init__(self, start: Callable[[], subprocess.Popen[bytes]]) -> None:
        """`start` starts `git cat-file --batch`."""
        self._start = start
        self._process: subprocess.Popen[bytes] | None = None

    def get(self, name: str) -> Object | None:
        return self.get_many([name]).get(name)

    def get_many(self, names: Iterable[str]) -> dict[str, Object]:
        """By any revision expression. Those that name nothing are left out."""
        wanted, found, done = [name for name in names if "\n" not in name], {}, 0
        while done < len(wanted):
            if self._process is None:
                self._process = self._start()
                weakref.finalize(self, self._process.communicate)
            stdin, stdout = self._process.stdin, self._process.stdout
            assert stdin and stdout
            end, batch = done, b""
            while end < len(wanted) and len(batch) < _BATCH_BYTES:
                batch, end = batch + os.fsencode(wanted[end]) + b"\n", end + 1
            stdin.write(batch)
            stdin.flush()
            for name in wanted[done:end]:
                done += 1
                header = stdout.readline().split()
                if not header:  # some expressions, such as an upstream that is not set, end git
                    self._process = None
                    break
                if header[-1].isdigit():
                    data = stdout.read(int(header[2]) + 1)[:-1]
                    found[name] = Object(header[0].decode(), header[1].decode(), data)
        return found
