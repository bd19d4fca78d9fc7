"""A board's statuses, and which of the standard lanes each one means."""

import re
from collections.abc import Iterable
from functools import cache

from taskgate.errors import TaskgateError, nearest

PLANNED, IN_PROGRESS, FOR_REVIEW, DONE = "planned", "in_progress", "for_review", "done"
BLOCKED, CANCELED = "blocked", "canceled"
LANES = (PLANNED, IN_PROGRESS, FOR_REVIEW, DONE, BLOCKED, CANCELED)
_SPELLINGS = {
    PLANNED: "planned todo todos backlog notstarted",
    IN_PROGRESS: "inprogress doing wip workinprogress ongoing started",
    FOR_REVIEW: "forreview review inreview codereview readyforreview needsreview toreview underreview awaitingreview",
    DONE: "done complete completed finished closed",
    BLOCKED: "blocked onhold",
    CANCELED: "canceled cancelled wontdo",
}
_MEANINGS = {word: lane for lane, words in _SPELLINGS.items() for word in words.split()}


@cache
def _bare(name: str) -> str:
    """Without case, spaces, punctuation or emoji."""
    return re.sub(r"[\W_]", "", name).casefold() or name.strip()


def known_lane(name: str) -> str | None:
    return _MEANINGS.get(_bare(name))


def with_unknown(usual: tuple[str, ...], found: Iterable[str]) -> list[str]:
    """A format's statuses, then those that people made up, so that a task can go back to one."""
    taken = {PLANNED, *map(known_lane, usual)} - {None}
    return list(dict.fromkeys([*usual, *sorted(status for status in set(found) if known_lane(status) not in taken)]))


class Lanes:
    """A status that means no standard lane, or one that is taken, is a lane under its own name."""

    def __init__(
        self, statuses: Iterable[str], review: str | None = None, no_review: str = "", planned: str | None = None
    ) -> None:
        """`review` names the gated status, and `planned` the first. `no_review` is the advice where none is gated."""
        names = list(statuses)
        if review and _bare(review) not in map(_bare, names):
            raise TaskgateError(f"board.review_lane: the board has no lane {review!r}. It has: {', '.join(names)}.")
        self.no_review = no_review
        self._by_name = {_bare(review): FOR_REVIEW} if review else {}
        if planned:
            self._by_name.setdefault(_bare(planned), PLANNED)
        for name in sorted(names, key=lambda name: _bare(name) == "backlog"):  # To Do comes before it as `planned`
            lane = known_lane(name)
            self._by_name.setdefault(_bare(name), lane if lane and lane not in self._by_name.values() else name)
        self.labels: dict[str, str] = {}  # the board's own name for each lane, in the board's order
        for name in names:
            self.labels.setdefault(self.of(name), name)

    def of(self, status: str) -> str:
        """The lane of a status as found in a file, where one that the board does not list may stand."""
        lane = known_lane(status)
        return self._by_name.get(_bare(status)) or (lane if lane in self._by_name.values() else None) or status

    def named(self, typed: str) -> str:
        if (lane := self.of(typed)) in self.labels:
            return lane
        if known_lane(typed) == FOR_REVIEW and self.no_review:
            raise TaskgateError(self.no_review)
        names = self.labels.values()
        raise TaskgateError(
            f"unknown lane {typed!r}. Did you mean {nearest(typed, names)}? The lanes: {', '.join(names)}."
        )

    def label(self, lane: str) -> str:
        return self.labels.get(lane, lane)

    def skips_review(self, start: str, end: str) -> bool:
        """Whether a move would get past the gated lane without having been in it."""
        if FOR_REVIEW not in self.labels or start in (FOR_REVIEW, DONE, end):
            return False
        order = list(self.labels)
        later = [lane for lane in order[order.index(FOR_REVIEW) + 1 :] if lane not in LANES]
        if DONE in order:
            later = [lane for lane in later if order.index(lane) < order.index(DONE)]
        return start not in later and (end == DONE or (end in later and known_lane(end) == FOR_REVIEW))
