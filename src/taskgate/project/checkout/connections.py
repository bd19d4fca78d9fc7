"""What a checkout's processes use that no checkout can hold: servers, databases and files elsewhere.

Python and Node report it themselves, through `inject/`. Each line is a kind and a name, with a tab between.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

lazy import psutil

from taskgate import inject
from taskgate.core.scratch import scratch_root

_NODE_PRELOAD = Path(inject.__file__).with_name("connections.cjs")
_SYSTEM = ("/dev/fd", "/proc", "/sys", "/etc", "/usr", "/lib")
_THIS_MACHINE = ("localhost", "127.", "::1", "0.0.0.0", "::ffff:127.")


class Connections:
    def __init__(self, folder: Path, root: Path) -> None:
        self.log, self.private = folder / "connections", os.pathsep.join(map(str, (root, scratch_root(), *_SYSTEM)))
        self.log.touch()
        self.started = self.log.stat().st_ctime
        self._files: set[str] = set()  # shared, though this checkout's tests may have written them since

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        options = f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(_NODE_PRELOAD), ensure_ascii=False)}"
        return {
            "TASKGATE_CONNECTIONS": str(self.log),
            "TASKGATE_PRIVATE": self.private,
            "NODE_OPTIONS": options.strip(),
        }

    def take(self, since: float) -> list[str]:
        """What has been used since the last call, and is still there now that the run's own processes have ended.

        A file counts if it was written after `since`, and before this checkout's first run.
        """
        lines = dict.fromkeys(self.log.read_text("utf-8", "replace").splitlines())
        self.log.write_bytes(b"")
        shared = set()
        for kind, _, name in (line.partition("\t") for line in lines):
            if kind == "tcp":
                host, _, port = name.rpartition(":")
                is_local = host in ("", "::") or host.startswith(_THIS_MACHINE)
                shared |= {f"the server at {name}"} if not is_local or _is_listened_on(port) else set()
            elif kind == "socket":
                shared |= {f"the server at {name}"} if _is_listened_on(name) else set()
            elif kind == "file":
                written, _, path = name.partition(" ")
                self._files |= {path} if since <= float(written) < self.started else set()
                shared |= self._files & {path}
            else:
                shared.add(name)
        return sorted(shared)


def _is_listened_on(address: str) -> bool:
    """A port or a socket's path."""
    try:
        if not address.isdigit():
            return any(
                os.path.realpath(str(s.laddr)) == os.path.realpath(address) for s in psutil.net_connections("unix")
            )
        return any(
            s.status == psutil.CONN_LISTEN and s.laddr[1:] == (int(address),) for s in psutil.net_connections("tcp")
        )
    except psutil.AccessDenied:
        return True  # so that it excuses nothing
