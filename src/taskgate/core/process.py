"""Running a test process: captured, time-limited, and never outliving us."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

lazy import psutil

from taskgate.core.files import MEGABYTE
from taskgate.core.pids import is_alive
from taskgate.errors import CannotTell

OUTPUT_LIMIT = 16 * MEGABYTE  # only the end of longer output is kept
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FOREIGN_FRAME = re.compile(r"[ \t]+at .*(?:node_modules|node:|<anonymous>\))")
_TICK_SECONDS = 0.05
_RUN_VARIABLE = "TASKGATE_RUN"  # marks every descendant, even one that leaves the process group
_live_tokens: set[str] = set()  # process ids are reused, so a run must be killed only once


class Finished(NamedTuple):
    code: int
    output: str  # stdout and stderr together
    timed_out: bool

    def tail(self, lines: int = 12) -> str:
        return "\n".join(without_noise(self.output[-20_000:]).splitlines()[-lines:])


def without_noise(output: str) -> str:
    """Without colour codes, blank lines, and Node's stack frames outside the project."""
    lines = _COLOUR.sub("", output).split("\n")
    return "\n".join(line for line in lines if line.strip() and not _FOREIGN_FRAME.match(line)).strip()


class Running(NamedTuple):
    child: subprocess.Popen[bytes]
    token: str

    def wait(self, timeout: float, tick: Callable[[], bool | None], keep_children: bool = False) -> Finished:
        """`tick` returns True to end the run as if its time were up. Kept children end with the `started` block."""
        child, output = self.child, bytearray()
        reader = threading.Thread(target=_drain, args=(child.stdout or child.stderr, output), daemon=True)
        waiter = threading.Thread(target=child.wait, daemon=True)  # Popen.wait(timeout) polls, and returns late
        deadline = time.monotonic() + timeout
        try:
            reader.start()
            waiter.start()
            while waiter.is_alive() and time.monotonic() < deadline:
                waiter.join(_TICK_SECONDS)
                if tick():
                    break
        finally:
            unfinished = child.returncode is None
            if unfinished or not keep_children:
                self.end()
        reader.join(0.1 if keep_children else 1)  # a daemon may hold the pipe open
        return Finished(child.wait(), bytes(output[-OUTPUT_LIMIT:]).decode(errors="replace"), unfinished)

    def end(self) -> None:
        if self.token in _live_tokens:
            _live_tokens.remove(self.token)
            _kill_runs({self.token}, self.child.pid if self.child.returncode is None else None)
            _kill_group(self.child)


@contextmanager
def started(
    command: Sequence[str] | str, cwd: Path, env: Mapping[str, str], registry: Path, stdout: Path | None = None
) -> Iterator[Running]:
    """Start an argument list, or a shell line that the user wrote. With `stdout`, that stream goes to a file whole.

    `registry` is a folder where running processes are noted, for `end_orphans`.
    """
    token = f"{os.getpid()}-{time.time_ns()}"
    note, running = registry / token, None
    with suppress(OSError):  # a read-only or full cache must not stop the tests
        registry.mkdir(parents=True, exist_ok=True)
        note.touch()
    try:
        with open(stdout or os.devnull, "wb") as file:
            child = _start(command, cwd, {**env, _RUN_VARIABLE: token}, file if stdout else None)
        running = Running(child, token)
        _live_tokens.add(token)
        with _ended_with_us(child):
            yield running
    finally:
        if running:
            running.end()
            running.child.wait()
        with suppress(OSError):
            note.unlink()


@contextmanager
def _ended_with_us(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """If we are killed outright, a shell sees its input close, and ends the child's process group."""
    if sys.platform == "win32":
        yield
        return
    watch = ["/bin/sh", "-c", 'read -r _ || kill -s KILL -- "-$0"', str(child.pid)]
    quiet = subprocess.DEVNULL
    shell = subprocess.Popen(watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        yield
    finally:
        shell.communicate(b"\n")


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)


def _start(
    command: Sequence[str] | str, cwd: Path, env: Mapping[str, str], stdout: IO[bytes] | None
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=cwd,
            env={**env, "PWD": str(cwd)},
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        program = os.path.basename(command[0]) if not isinstance(command, str) else "the test command"
        raise CannotTell(f"{program} could not be started ({error.strerror})", "Run `taskgate doctor`.") from None


def _drain(pipe: IO[bytes], output: bytearray) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 65536):
            output += chunk
            if len(output) > 2 * OUTPUT_LIMIT:
                del output[:-OUTPUT_LIMIT]


def _kill_runs(tokens: set[str], parent: int | None = None) -> None:
    """Kill these runs' processes and wait for them, so that their ports and locks are free for the next run."""
    if parent is None and not _may_be_running(tokens):
        return

    victims = []
    if parent is not None:
        with suppress(psutil.Error):
            victims = [psutil.Process(parent), *psutil.Process(parent).children(recursive=True)]
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_RUN_VARIABLE) in tokens:
                victims += [process, *process.children(recursive=True)]
    for process in victims:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 2
    for process in victims:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.002)


def _may_be_running(tokens: set[str]) -> bool:
    """A quick test through /proc: most runs leave nothing behind, and psutil is slow to import."""
    if not os.path.isdir("/proc/self"):
        return True
    marks = [f"{_RUN_VARIABLE}={token}".encode() for token in tokens]
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            if any(map(file.read().__contains__, marks)):
                return True
    return False


def end_orphans(registry: Path) -> None:
    """Kill the processes that a killed command's tests left running outside their process group."""
    if notes := list(registry.glob("*-*")):
        dead = [note for note in notes if not is_alive(int(note.name.partition("-")[0]))]
        if dead:
            _kill_runs({note.name for note in dead})
        for note in dead:
            with suppress(OSError):
                note.unlink()
