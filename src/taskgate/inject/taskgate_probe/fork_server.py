"""A copy of the process from just after collection, in which failures can be rerun almost for free."""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

# One confirmed failure settles the outcome, so a wide break is only sampled.
_SAMPLE_SECONDS = 0.25
_AT_LEAST, _UNLESS_SECONDS = 3, 2.0
_SECONDS_A_TEST, _SECONDS_A_FILE = 0.004, 0.05  # what rerunning them here and at the base adds
_ROUNDS, _ROUNDS_SECONDS = 4, 0.08

Rerun = Callable[["list[Any]"], "list[Any]"]


class ForkServer:
    def __init__(self, items: list[Any], orders: int, done: int) -> None:
        self.index = {item: number for number, item in enumerate(items)}
        self.orders, self.done = orders, done

    @classmethod
    def start(cls, items: list[Any], rerun: Rerun) -> ForkServer | None:
        """None where a fork would not be a faithful copy. The gate then starts a new process."""
        if sys.platform != "linux" or not items or not _can_fork():
            return None
        orders, done = os.pipe(), os.pipe()
        if middle := os.fork():
            os.waitpid(middle, 0)
            os.close(orders[0])
            os.close(done[1])
            return cls(items, orders[1], done[0])
        try:
            if not os.fork():  # twice, so that no test finds a child that it did not start
                os.close(orders[1])
                try:
                    _serve([items[number] for number in marshal.loads(os.read(orders[0], 4096))], rerun)
                finally:
                    os.write(done[1], b".")  # workers that a test has left would keep the pipe from closing
        finally:
            os._exit(0)

    def confirm(self, failed: list[tuple[Any, float]]) -> None:
        sample: list[int] = []
        cost, files = 0.0, set()
        for item, seconds in sorted(failed, key=lambda failure: round(failure[1], 1)):
            cost += seconds + _SECONDS_A_TEST + (0 if item.path in files else _SECONDS_A_FILE)
            if sample and cost > (_SAMPLE_SECONDS if len(sample) >= _AT_LEAST else _UNLESS_SECONDS):
                break
            files.add(item.path)
            sample.append(self.index[item])
        with suppress(OSError):  # a test closed our pipe or killed the spare: the gate reruns instead
            os.write(self.orders, marshal.dumps(sorted(sample)))
            if sample:
                os.read(self.done, 1)


def _can_fork() -> bool:
    try:
        with os.scandir("/proc/self/fd") as descriptors:
            has_socket = any(int(fd.name) > 2 and os.readlink(fd.path).startswith("socket:") for fd in descriptors)
        return not has_socket and len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def _serve(items: list[Any], rerun: Rerun) -> None:
    deadline = monotonic() + _ROUNDS_SECONDS
    for _ in range(_ROUNDS if items and sys.platform == "linux" else 0):
        if not (child := os.fork()):
            try:
                os._exit(0 if len(rerun(items)) == len(items) else 1)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] or monotonic() > deadline:
            return
