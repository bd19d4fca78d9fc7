"""From what was seen to an outcome. Pure: plain data in, plain data out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate

from taskgate.core.files import is_under
from taskgate.errors import Doubt
from taskgate.inject.taskgate_probe.ids import UNCOLLECTED
from taskgate.runners.model import Result, Results, Status

MOVED = "renamed or moved to "
RETIRED = "named by retires_tests"
UNREACHED = Doubt("no passing test reaches the change", "Add one. Files that need none go in scope.ignore.")


class Outcome(StrEnum):
    NEW_FAILURES = "new_failures"
    RUN_FAILED = "run_failed"
    UNVERIFIED_BASELINE = "unverified_baseline"
    NO_COVERAGE = "no_coverage"
    NO_NEW_FAILURES = "no_new_failures"
    SKIPPED = "skipped"


class Kind(StrEnum):
    BROKEN = "broken"
    MISSING = "missing"
    ADDED = "added"
    REMOVED = "removed"
    WEAKENED = "weakened"  # its old version fails now, and its new one passes on the old code too
    UPDATED = "updated"  # its old version fails now, and its new one pins the new behaviour
    REMOVED_WITH_CODE = "removed_with_code"
    EDITED_TO_PASS = "edited_to_pass"  # its old version fails on both sides
    PRE_EXISTING = "pre-existing"
    FIXED = "fixed"
    FLAKY = "flaky"
    UNVERIFIED = "unverified"  # does not pass, and the base cannot say whether it did


FAILURES = (Kind.BROKEN, Kind.MISSING, Kind.ADDED, Kind.REMOVED, Kind.WEAKENED)
BEHAVIOUR_CHANGES = (Kind.UPDATED, Kind.REMOVED_WITH_CODE, Kind.EDITED_TO_PASS)


@dataclass(frozen=True)
class Finding:
    kind: Kind
    key: str
    test: Result
    excuse: str | None = None  # why this is not held against the change
    rerun: str = ""
    lines: str = ""  # the changed lines that it ran
    diff: str = ""  # of an edited test's file

    @property
    def is_new_failure(self) -> bool:
        return self.excuse is None and self.kind in FAILURES


@dataclass
class Observed:
    """One suite at both sides. A failure in `base` was seen in this call."""

    head: Results = field(default_factory=dict)
    base: Results = field(default_factory=dict)
    head_errors: dict[str, str] = field(default_factory=dict)
    base_errors: dict[str, str] = field(default_factory=dict)
    flaky: set[str] = field(default_factory=set)
    recorded_failures: frozenset[str] = frozenset()  # recorded as failing at the base
    unknown_at_base: set[str] = field(default_factory=set)  # keys or paths whose state at the base could not be told


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    doubt: Doubt | None = None  # the cause and the fix, where the outcome is not a real verdict
    nothing_to_test: bool = False  # only ignored files changed


def load_error_for(file: str, errors: Mapping[str, str]) -> str | None:
    return errors.get(file) or next((error for path, error in errors.items() if is_under(file, path)), None)


def classify(seen: Observed) -> list[Finding]:
    """The verdict table. A test that passes on both sides is no finding."""
    findings = [found for key, test in seen.head.items() if (found := _at_head(key, test, seen))]
    for key in (finding.key for finding in findings[:] if finding.kind is Kind.PRE_EXISTING):
        findings += [
            Finding(kind, key + name, seen.head[key]._replace(id=seen.head[key].id + name, message=error))
            for name, error, kind in newly_red(seen.base[key], seen.head[key])
        ]
    for key, test in seen.base.items():
        if key in seen.head and seen.head[key].status is not Status.SKIPPED:
            continue
        error = _why_missing(test, seen) if key not in seen.head else None
        if test.status is Status.PASSED:
            gone = "skipped or marked xfail" if key in seen.head else "deleted or deselected"
            findings.append(Finding(Kind.MISSING if error else Kind.REMOVED, key, test._replace(message=error or gone)))
        elif test.status is Status.FAILED and key in seen.unknown_at_base:
            findings.append(Finding(Kind.UNVERIFIED, key, test))
        elif test.status is Status.FAILED:
            findings.append(Finding(Kind.PRE_EXISTING if error else Kind.REMOVED, key, test, "failed at the base"))
    # An error that took passing tests away is told by them.
    lost = {t.file for key, t in seen.base.items() if t.status is Status.PASSED and key not in seen.head}
    told = {finding.test.file for finding in findings if finding.key not in seen.head}
    for path, error in seen.head_errors.items():
        was_broken = load_error_for(path, seen.base_errors) is not None
        if not any(is_under(file, path) for file in (told if was_broken or path in seen.unknown_at_base else lost)):
            kind = Kind.UNVERIFIED if path in seen.unknown_at_base else Kind.PRE_EXISTING if was_broken else Kind.ADDED
            findings.append(Finding(kind, path, Result(path or "the test run", path, Status.FAILED, error)))
    return findings


def _why_missing(test: Result, seen: Observed) -> str | None:
    """The error of its file, or of a class that it is in."""
    classes = accumulate(test.id.split("::"), lambda outer, name: f"{outer}::{name}")
    errors = (seen.head[key].message for name in classes if (key := name + UNCOLLECTED) in seen.head)
    return load_error_for(test.file, seen.head_errors) or next(errors, None)


def newly_red(before: Result, now: Result) -> list[tuple[str, str, Kind]]:
    """Of a test that fails on both sides, the subtests that did not fail at the base, each with its error."""
    was = dict(before.subtests)
    if not was:
        return []
    is_complete = not was[""]  # else the test's own error may have kept later subtests from running
    failing = [(name, error) for name, error in now.subtests or [("", now.message)] if error and not was.get(name)]
    return [
        (name, error, Kind.BROKEN if name in was else Kind.ADDED)
        for name, error in failing
        if name in was or is_complete
    ]


def _at_head(key: str, test: Result, seen: Observed) -> Finding | None:
    before = seen.base[key].status if key in seen.base else None
    if key in seen.flaky or (test.flaky and test.status is Status.PASSED):
        return Finding(Kind.FLAKY, key, test)
    if test.status is Status.PASSED:
        was_red = before is Status.FAILED or (before is None and key in seen.recorded_failures)
        return Finding(Kind.FIXED, key, test) if was_red else None
    if test.status is Status.SKIPPED:
        return None
    if key in seen.unknown_at_base:
        return Finding(Kind.UNVERIFIED, key, test)
    kinds = {Status.PASSED: Kind.BROKEN, Status.FAILED: Kind.PRE_EXISTING}
    return Finding(kinds.get(before or Status.SKIPPED, Kind.ADDED), key, test)


def conclude(
    findings: Iterable[Finding], doubts: Iterable[tuple[Outcome, Doubt]], is_reached: bool, only_ignored: bool
) -> Verdict:
    """The first outcome that applies. `is_reached`: a passing test reaches the change."""
    if any(finding.is_new_failure for finding in findings):
        return Verdict(Outcome.NEW_FAILURES)
    first = dict(reversed(list(doubts)))
    for outcome in (Outcome.RUN_FAILED, Outcome.UNVERIFIED_BASELINE, Outcome.NO_COVERAGE):
        if outcome in first:
            return Verdict(outcome, first[outcome])
    if is_reached:
        return Verdict(Outcome.NO_NEW_FAILURES)
    if only_ignored:
        return Verdict(Outcome.NO_COVERAGE, Doubt("only files that need no test changed"), nothing_to_test=True)
    return Verdict(Outcome.NO_COVERAGE, UNREACHED)
