"""pytest's several reports for a test, as one status and a short error."""

from __future__ import annotations

import re
from hashlib import blake2b
from traceback import walk_tb
from typing import Any

from .ids import Keys

_MESSAGE_LIMIT = 2000


class TestOutcome:
    def __init__(self, root: str) -> None:
        self.root = root
        self.status = "skipped"  # until its body is seen to pass
        self.message = self.place = ""
        self.flaky = self.failed_in_import = False
        self.seconds = 0.0
        self._subtests: list[tuple[str, str]] = []
        self._own_error = self._teardown_error = ""

    @property
    def parts(self) -> tuple[tuple[str, str], ...]:
        """A failed test's subtests and teardown, each with its error if any. The one with no name is its own code."""
        if self.status != "failed":
            return ()
        keys = Keys(self.root[:-1])
        subtests = ((keys.next(f"[{name}]"), error) for name, error in self._subtests)
        return (*subtests, ("::(teardown)", self._teardown_error), ("", self._own_error))

    def add(self, report: Any) -> None:
        self.seconds += float(report.duration)
        error = self._error(report) if report.failed else ""
        if context := getattr(report, "context", None):
            values = [f"{name}={value}" for name, value in sorted(context.kwargs.items())]
            name = ", ".join([*([str(context.msg)] if context.msg else []), *values])
            self._subtests += [] if report.skipped else [(name, error)]
        elif report.when == "teardown":
            self._teardown_error = error
        else:
            self._own_error = self._own_error or error
        if report.outcome == "rerun":
            self.flaky = True
        elif report.failed and self.status != "failed":
            self.status, self.message = "failed", error
        elif report.when == "call" and self.status != "failed" and not hasattr(report, "context"):  # not a subtest
            self.status = "passed" if report.passed and not hasattr(report, "wasxfail") else "skipped"

    def note_exception(self, error: BaseException) -> None:
        """It comes before the report that it leads to."""
        frames = [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]
        own = [
            f"{code.co_filename[len(self.root) :]}:{line}"
            for code, line in frames
            if code.co_filename.startswith(self.root) and "site-packages" not in code.co_filename
        ]
        self.place = f"\nat {own[-1]}" if own else ""
        self.failed_in_import |= isinstance(error, ImportError) or any(code.co_name == "<module>" for code, _ in frames)

    def _error(self, report: Any) -> str:
        if examples := getattr(report.longrepr, "reprlocation_lines", None):  # a doctest, after its page's text
            place, lines = examples[0]
            story = [
                line for line in "\n".join(lines).splitlines() if not re.match(r"\d{3,} |\?\?\? |EXAMPLE LOC", line)
            ]
            told = story[:1] if story and story[0].startswith("UNEXPECTED") else story
            return "\n".join(told)[:_MESSAGE_LIMIT] + f"\nat {str(place.path).removeprefix(self.root)}:{place.lineno}"
        crash = getattr(report.longrepr, "reprcrash", None)
        said = str(crash.message if crash else getattr(report.longrepr, "errorstring", report.longrepr))
        phase = "" if report.when == "call" else f"in {report.when}: "
        return f"{phase}{said.strip()}"[:_MESSAGE_LIMIT] + self.place


def values_of_numbered_case(item: Any) -> str:
    """pytest calls a case `cart0` if it cannot spell its value. Empty for any other test, or if values look alike."""
    case = getattr(item, "callspec", None)
    if case is None or not any(re.search(rf"{re.escape(name)}\d", case.id) for name in case.params):
        return ""
    try:
        shown = ascii(case.params)
    except Exception:  # a __repr__ may raise anything
        return ""
    return "" if " at 0x" in shown or "..." in shown else blake2b(shown.encode(), digest_size=8).hexdigest()


def collection_error(report: Any, root: str) -> str:
    text = str(report.longrepr).replace(root, "")
    marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    lines = marked[-4:] or text.strip().splitlines()[-1:]
    return "\n".join(lines[-1:] + lines[:-1])[:_MESSAGE_LIMIT]
