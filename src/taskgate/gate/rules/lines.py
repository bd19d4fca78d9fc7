"""Naming the changed lines that a newly failing test ran."""

from dataclasses import replace
from itertools import groupby

from taskgate.errors import some
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.verdict import Finding

_NAMED = 20  # failures, which is as many as are shown in full


def add_changed_lines(findings: list[Finding], context: RuleContext) -> list[Finding]:
    comparison, change = context.comparison, context.comparison.change

    def changed_lines(key: str) -> str:
        ran = comparison.lines(key) or {}
        hit = {
            path: sorted(n for hunk in change.hunks(path) for n in hunk.new if n in ran[path])
            for path in change.paths
            if path in ran and not comparison.suite.head.is_test_file(path)
        }
        return some((f"{path}:{line_ranges(lines)}" for path, lines in hit.items() if lines), 5)

    shown = [finding.key for finding in findings if finding.is_new_failure][:_NAMED]
    return [
        replace(f, lines=f.lines or changed_lines(f.key)) if f.key in shown and f.key in comparison.ran else f
        for f in findings
    ]


def line_ranges(lines: list[int]) -> str:
    """`3-5,9`."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
