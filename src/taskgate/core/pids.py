"""Whether a process is still running."""

import os

lazy import psutil


def is_alive(pid: int) -> bool:
    if os.path.isdir("/proc/self"):  # psutil is slow to import, and gates often run side by side
        return os.path.exists(f"/proc/{pid}")

    return psutil.pid_exists(pid)
