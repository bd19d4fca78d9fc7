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

from taskgate.errors import CannotTell
from taskgate.files import MEGABYTE
from taskgate.pids import is_alive

OUTPUT_LIMIT = 16 * MEGABYTE  # only the end of longer output is kept
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FOREIGN_FRAME = re.compile(r"\n[ \t]+at .*(?:node_modules|node:|<anonymous>\)).*")
_TICK_SECONDS = 0.05
_OWNER = "TASKGATE_RUN"  # marks every descendant, even one that leaves the process group


class Finished(NamedTuple):
    code: int
    output: str  # stdout and stderr together
    timed_out: bool

    def tail(self, lines: int = 12) -> str:
        return "\n".join(without_noise(self.output[-20_000:]).splitlines()[-lines:])


def without_noise(output: str) -> str:
    """Without colour codes, blank lines, and Node's stack frames outside the project."""
    return re.sub(r"\n\s*\n", "\n", _FOREIGN_FRAME.sub("", _COLOUR.sub("", output))).strip()


class Running(NamedTuple):
    child: "subprocess.Popen[bytes]"
    token: str

    def wait(self, timeout: float, tick: Callable[[], None]) -> Finished:
        child, output = self.child, bytearray()
        reader = threading.Thread(target=_drain, args=(child.stdout or child.stderr, output), daemon=True)
        waiter = threading.Thread(target=child.wait, daemon=True)  # Popen.wait(timeout) polls, and answers late
        deadline = time.monotonic() + timeout
        try:
            reader.start()
            waiter.start()
            while waiter.is_alive() and time.monotonic() < deadline:
                waiter.join(_TICK_SECONDS)
                tick()
        finally:
            unfinished = child.returncode is None
            if unfinished:
                _end_marked({self.token}, child.pid)
            _end_group(child)
        reader.join(1)  # a daemon that the tests started may hold the pipe open
        return Finished(child.wait(), bytes(output[-OUTPUT_LIMIT:]).decode(errors="replace"), unfinished)


@contextmanager
def started(
    command: Sequence[str] | str, cwd: Path, env: Mapping[str, str], registry: Path, stdout: Path | None = None
) -> Iterator[Running]:
    """Start an argument list, or a shell line that the user wrote. With `stdout`, that stream goes to a file whole.

    `registry` is a folder where running processes are noted, for `end_orphans`.
    """
    token = f"{os.getpid()}-{time.time_ns()}"
    note, child = registry / token, None
    with suppress(OSError):  # a read-only or full cache must not stop the tests
        registry.mkdir(parents=True, exist_ok=True)
        note.touch()
    try:
        with open(stdout or os.devnull, "wb") as file:
            child = _start(command, cwd, {**env, _OWNER: token}, file if stdout else None)
        with _ended_with_us(child):
            yield Running(child, token)
    finally:
        if child and child.returncode is None:  # nobody waited for it
            _end_group(child)
            child.wait()
        with suppress(OSError):
            note.unlink()


@contextmanager
def _ended_with_us(child: "subprocess.Popen[bytes]") -> Iterator[None]:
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


def _end_group(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)


def _start(
    command: Sequence[str] | str, cwd: Path, env: Mapping[str, str], stdout: IO[bytes] | None
) -> "subprocess.Popen[bytes]":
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


def _end_marked(tokens: set[str], parent: int | None = None) -> None:
    import psutil

    doomed = []
    if parent is not None:
        with suppress(psutil.Error):
            doomed = [psutil.Process(parent), *psutil.Process(parent).children(recursive=True)]
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_OWNER) in tokens:
                doomed.append(process)
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def end_orphans(registry: Path) -> None:
    """End what a killed command's tests had started outside their process group."""
    if notes := list(registry.glob("*-*")):
        dead = [note for note in notes if not is_alive(int(note.name.partition("-")[0]))]
        if dead:
            _end_marked({note.name for note in dead})
        for note in dead:
            with suppress(OSError):
                note.unlink()
