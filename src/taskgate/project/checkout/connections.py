"""What a checkout's processes use that no checkout can hold: servers, databases and files elsewhere.

Python and Node report it themselves, through `inject/`. Each line is a kind and a name, with a tab between.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from taskgate import inject

_NODE_PRELOAD = Path(inject.__file__).with_name("connections.cjs")
_THIS_MACHINE = ("localhost", "127.", "::1", "0.0.0.0", "::ffff:127.")


class Connections:
    def __init__(self, folder: Path, root: Path, head_started: int | None) -> None:
        self.log, self.root = folder / "connections", root
        self.log.touch()
        self.head_ran = (head_started or 0, self.log.stat().st_ctime_ns if head_started else 0)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        options = f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(_NODE_PRELOAD), ensure_ascii=False)}"
        window = "{}-{}".format(*self.head_ran)
        return {"TASKGATE_CONNECTIONS": str(self.log), "TASKGATE_HEAD_RAN": window, "NODE_OPTIONS": options.strip()}

    def take(self) -> list[str]:
        """What has been used since the last call, and is still there now that the run's own processes have ended."""
        lines = set(self.log.read_text("utf-8", "replace").splitlines())
        self.log.write_bytes(b"")
        shared = set()
        for kind, _, name in (line.partition("\t") for line in lines):
            if kind == "tcp":
                host, _, port = name.rpartition(":")
                is_local = host in ("", "::") or host.startswith(_THIS_MACHINE)
                shared |= {f"the server at {name}"} if not is_local or _is_listened_on(port) else set()
            elif kind == "socket":
                shared |= {f"the server at {name}"} if _is_listened_on(name) else set()
            else:
                shared.add(name)
        return sorted(shared)


def _is_listened_on(address: str) -> bool:
    """A port or a socket's path."""
    import psutil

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
