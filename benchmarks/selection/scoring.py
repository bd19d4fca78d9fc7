"""An answer against the truth."""

from collections import Counter
from dataclasses import dataclass

from benchmarks.selection.contenders import Answer

ID_LIMIT = 200  # where taskgate cuts its lists


@dataclass(frozen=True)
class Score:
    false_greens: int = 0
    false_blocks: int = 0
    no_verdicts: int = 0
    missed: int = 0
    wrongly_named: int = 0

    def __add__(self, other: Score) -> Score:
        return Score(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def __str__(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in vars(self).items() if count) or "exact"


def score(answer: Answer, broken: list[str], *, stops_early: bool = False) -> Score:
    """Where the list of ids is cut, the rest is judged by the count."""
    right = (Counter(answer.named) & Counter(broken)).total()
    unlisted = answer.failure_count - len(answer.named) if len(answer.named) >= ID_LIMIT else 0
    found = min(right + unlisted, len(broken))
    due = min(len(broken), 1) if stops_early else len(broken)
    return Score(
        false_greens=int(bool(broken) and answer.verdict == "green"),
        false_blocks=int(not broken and answer.verdict == "red"),
        no_verdicts=int(answer.verdict == "none"),
        missed=max(due - found, 0),
        wrongly_named=max(answer.failure_count, len(answer.named)) - found,
    )
