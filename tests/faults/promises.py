"""What must hold after any fault."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

from taskgate.core.files import STAGED_SUFFIX

FULL = bool(os.environ.get("ALL_FAULTS"))  # benchmarks/faults.py sets this


def keep_work_aside(repo):
    """Give the user a stash and a staged edit to lose."""
    repo.write({"NOTES.md": "stashed\n"})
    repo.git("add", "NOTES.md")
    repo.git("stash", "push", "-q", "--", "NOTES.md")
    repo.write({"NOTES.md": "staged\n"})
    repo.git("add", "NOTES.md")


def git_state(repo):
    names = ("index", "HEAD", "refs/stash", "logs/refs/stash", "refs/heads/work", "refs/heads/main")
    return {name: (repo.root / ".git" / name).read_bytes() for name in names}


def files(repo):
    """The user's files and hooks, apart from event logs and caches, and without a board's own ids and times."""
    found = {}
    for top in (repo.root, repo.root / ".git/hooks"):
        for folder, inner, names in os.walk(top):
            inner[:] = set(inner) - {".git", ".taskgate", "__pycache__", ".pytest_cache"}
            found |= {Path(folder, n): Path(folder, n).read_bytes() for n in names if not n.endswith(STAGED_SUFFIX)}
    return {path: re.sub(rb"\b[0-9A-Z]{26}\b|\d{4}-\d\d-\d\dT[\d:.]+", b"", data) for path, data in found.items()}


def event_ids(repo):
    """Read without taskgate, so that a line which it would pass over is an error here."""
    logs = sorted(repo.root.glob(".taskgate/events/*.jsonl"))
    lines = [line for log in logs for line in log.read_text().splitlines()]
    if (repo.root / ".git/refs/notes/taskgate").exists():
        lines += repo.git("grep", "-h", "", "refs/notes/taskgate").splitlines()
    return [json.loads(line)["event_id"] for line in lines]


def litter(repo):
    scratch = Path(os.environ["TMPDIR"])
    left = [*repo.root.rglob(f"*{STAGED_SUFFIX}"), *repo.root.glob(".git/taskgate/running/*")]
    left += [*repo.root.glob(".git/taskgate-pending.json"), *repo.root.glob(".git/index.lock")]
    return [*left, *scratch.glob("*/run-*")]


def checkouts():
    return set(Path(os.environ["TMPDIR"]).glob("*/checkout-*/"))


def processes():
    """Those that this test started, which have its HOME. One whose input has just closed gets a moment to end."""
    for _ in range(50):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.pid != os.getpid() and process.environ().get("HOME") == os.environ["HOME"]:
                    found.append(process.cmdline())
        if not found:
            break
        time.sleep(0.1)
    return found
