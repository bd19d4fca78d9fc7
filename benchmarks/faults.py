"""Run tests/faults at full size: some 300 seeded kills, 32 moves at once, and each degree of a full disk.

Usage: python -m benchmarks.faults [PYTEST ARGUMENT...]. The disks take root on Linux.
"""

import os
import sys

import pytest

from benchmarks.common import ROOT, markdown_table


class Table:
    def __init__(self) -> None:
        self.rows: list[list[object]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            name = report.nodeid.partition("::test_")[2].replace("_", " ")
            self.rows.append([name, dict(report.user_properties).get("faults", ""), report.outcome])


if __name__ == "__main__":
    os.environ["ALL_FAULTS"] = "1"
    table = Table()
    code = pytest.main([str(ROOT / "tests/faults"), "-q", *sys.argv[1:]], plugins=[table])
    print(markdown_table(["Promise", "Faults", "Result"], table.rows))
    sys.exit(code)
