"""Naming the test in flight, and noticing when it has run far past its recorded time."""

from collections.abc import Callable, Iterable
from time import monotonic

from taskgate.core.store import Record
from taskgate.project.sides import Session

_TIMES, _LEAST_SECONDS = 20, 30
_DURATIONS = Record[dict[str, int]]("durations")


def patience(usual_seconds: float) -> float:
    return max(_LEAST_SECONDS, _TIMES * usual_seconds)


class Watchdog:
    def __init__(self, session: Session, recorded: Callable[[str], float | None]) -> None:
        """`recorded` gives the time that a test took to pass. It is asked only about one that is slow now."""
        self.progress, self.recorded = session.progress, recorded
        self.hung: dict[str, float] = {}  # each with how long it had run
        self.seconds: dict[str, float] = {}  # how long each was seen in flight
        self._since: dict[str, float] = {}
        self._limits: dict[str, float] = {}

    def see(self, in_flight: Iterable[str]) -> bool:
        """Whether one of these hangs."""
        now = monotonic()
        self._since = {test: self._since.get(test, now) for test in in_flight}
        self.progress.running(min(self._since, key=self._since.__getitem__, default=""))
        for test, since in self._since.items():
            self.seconds[test] = now - since
            if now - since > _LEAST_SECONDS and now - since > self._limit(test):
                self.hung[test] = now - since
        return bool(self.hung)

    def _limit(self, test: str) -> float:
        if test not in self._limits:
            usual = self.recorded(test)
            self._limits[test] = float("inf") if usual is None else patience(usual)
        return self._limits[test]


class Durations:
    """How long each of a suite's tests took to pass, for runners that keep no such record themselves."""

    def __init__(self, session: Session, runner: str, root: str) -> None:
        self.store, self.key = session.store, _DURATIONS.at(runner, root)

    def of(self, test: str) -> float | None:
        return (self.store.get(self.key) or {}).get(test)

    def note(self, passed: Iterable[str], watchdog: Watchdog) -> None:
        known = self.store.get(self.key) or {}
        now = {test: round(watchdog.seconds.get(test, 0)) for test in passed}
        if not now.items() <= known.items():
            self.store.put(self.key, known | now)
