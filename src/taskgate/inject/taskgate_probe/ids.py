"""Keys for tests: their ids, without the paths, addresses and times that differ from one run to the next."""

from __future__ import annotations

import re
import tempfile
import time

UNCOLLECTED = "::(collection)"  # after a class's id: the test that stands for it while it cannot be collected


class Keys:
    def __init__(self, root: str) -> None:
        self.seen: dict[str, int] = {}
        now = time.time()
        moments = [
            convert(now + 60 * minutes) for minutes in range(-30, 2) for convert in (time.localtime, time.gmtime)
        ]
        clocks = "|".join(sorted({time.strftime("%H:%M", moment) for moment in moments}))
        self.root = re.compile("|".join(map(re.escape, {root, ascii(root)[1:-1]})))
        self.random = re.compile(
            r"0x[0-9a-fA-F]{8,}|[0-9a-f]{8}-[0-9a-f]{4}-[147][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}"
            rf"|{re.escape(tempfile.gettempdir())}[/\\][\w./\\-]*"
        )
        # Only a time near the present can have come from the clock. Dates tell cases apart, so they stay.
        year, epoch = time.localtime(now).tm_year, str(int(now))[:4]
        minutes = "|".join(sorted({time.strftime("%M", moment) for moment in moments[-14:]}))
        # The present, moved by whole hours or days.
        shifted = rf"{year}\D?\d\d\D?\d\d\D?\d\d\D?(?:{minutes})\D?(?!00(?![.\d]))\d\d|{year}(?:, \d+){{6}}"
        self.present = re.compile(rf"(?<!\d)(?:{shifted}|(?:{clocks}):\d\d|{epoch}\d{{6}})")

    def next(self, test_id: str) -> str:
        """Call once for each test, in order: tests whose keys would be equal are numbered."""
        start = test_id.find("[") + 1 or test_id.rfind("::") + 1
        name, case = test_id[:start], test_id[start:]
        if "[" in name or " " in case or "/" in case:
            case = self.random.sub("*", self.root.sub("<root>", case))
            if self.present.search(case):
                case = re.sub(r"\d+(?:\.\d+)?", "*", case)
        key = name + case
        self.seen[key] = count = self.seen.get(key, 0) + 1
        return key if count == 1 else f"{key}#{count}"
