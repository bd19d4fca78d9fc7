"""A test report in any format, once it has been read."""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    suite: str
    classname: str
    name: str
    file: str
    outcome: str  # passed, failed, errored or skipped
    message: str = ""
    flaky: bool = False

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failed", "errored")


class CaseReport(NamedTuple):
    cases: list[Case]
    is_cut_off: bool = False  # the runner ended before it had come to all of its tests


def without_retries(cases: list[Case], is_retried: Callable[[Case], bool]) -> list[Case]:
    """Some runners write a case for each attempt. The last one counts. `is_retried` is asked about an earlier one."""
    kept: list[Case] = []
    latest: dict[tuple[str, ...], int] = {}
    for case in cases:
        index = latest.get(case[:4])
        if index is not None and is_retried(kept[index]):
            kept[index] = case._replace(flaky=case.outcome == "passed")
        else:
            latest[case[:4]] = len(kept)
            kept.append(case)
    return kept
