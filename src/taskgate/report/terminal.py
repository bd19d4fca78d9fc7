"""The gate's answer for a person or an agent: the comparison, the findings, one verdict line, the next step."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from taskgate.boards.model import Task
from taskgate.errors import count, some
from taskgate.gate.result import GateResult
from taskgate.gate.rules.lines import line_ranges
from taskgate.gate.verdict import RETIRED, Finding, Kind, Outcome
from taskgate.report.checks import check_lines
from taskgate.report.hints import fix_hints
from taskgate.report.text import one_line, say
from taskgate.workflow.review import Review

_IN_FULL = 20  # new failures shown with their errors
_BY_NAME = 200
_OF_A_FILE = 20  # named, of the tests in a file that cannot be loaded
_ERROR_LINES = 6
_SOURCES = {
    "frontmatter": "the task's pre_review_test_scope",
    "config": "review.pre_review_test_command",
    "groups": "path groups",
    "traces": "traces",
    "imports": "imports",
    "full": "the whole suite",
}


class Line(NamedTuple):
    text: str
    colour: str | None = None
    bold: bool = False


def show_review(review: Review, err: bool = False) -> None:
    for line in review_lines(review):
        say(line.text, line.colour, bold=line.bold, err=err)


def review_lines(review: Review) -> Iterator[Line]:
    result = review.result
    if not review.verdict.nothing_to_test:
        yield from _comparison(result)
        yield from _behaviour_changes(result)
        yield from failure_lines(result.new_failures, review.request.task)
        yield from _other_findings(result)
        yield from _gaps(review)
    yield from (Line(f"warning: {warning}", "yellow") for warning in result.warnings)
    yield from _verdict(review)
    yield from (Line(*line) for line in check_lines(review))
    yield from map(Line, fix_hints(review))


def _comparison(result: GateResult) -> Iterator[Line]:
    if result.base:
        head = "the working tree" if result.is_dirty else result.head_commit[:10]
        changed = f": {count(len(result.changed), 'file')} changed" if result.changed else ""
        yield Line(f"Compared {head} with {result.base.commit[:10]} ({result.base.chosen_by}){changed}")
    if result.scope.source and (result.scope.tests_run or result.scope.tests_reused):
        reused = f", reused {count(result.scope.tests_reused, 'earlier result')}" if result.scope.tests_reused else ""
        where = (
            f" in {some(result.scope.targets)}"
            if result.scope.tests_run and not result.scope.is_whole and "." not in (result.scope.targets or ".")
            else ""
        )
        early = ", then stopped early" if result.scope.stopped_early else ""
        where = " (all)" if result.scope.is_whole and result.scope.source != "full" and not reused else where
        yield Line(
            f"Ran {count(result.scope.tests_run, 'test')}{where}{early}{reused}. Scope: {_SOURCES[result.scope.source]}"
        )


def _behaviour_changes(result: GateResult) -> Iterator[Line]:
    changes = result.behaviour_changes
    for finding in changes[:_IN_FULL]:
        yield Line(f"  {finding.kind:<8} {one_line(finding.test.id)}", "yellow")
        yield Line(f"           its old version: {one_line(finding.test.message.partition(chr(10))[0])[:200]}")
    if len(changes) > _IN_FULL:
        yield Line(f"  and {len(changes) - _IN_FULL:,} more changes of behaviour", "yellow")


def failure_lines(failures: list[Finding], task: Task | None = None, may_retire: bool = True) -> Iterator[Line]:
    shown = 0
    # Tests of one file that cannot be loaded share an error and a command.
    alike = groupby(failures, lambda f: f.key if f.kind is not Kind.MISSING else (f.test.file, f.test.message))
    groups = [list(same) for _, same in alike]
    for group in groups[:_BY_NAME]:
        if shown <= _IN_FULL:
            yield Line("")
        yield from (Line(f"  {finding.kind:<8} {one_line(finding.test.id)}", "red") for finding in group[:_OF_A_FILE])
        if len(group) > _OF_A_FILE:
            yield Line(f"           and {len(group) - _OF_A_FILE} more with this error", "red")
        if (shown := shown + 1) <= _IN_FULL:
            lines = group[0].test.message.strip().splitlines()
            lines = lines if len(lines) <= _ERROR_LINES else [*lines[: _ERROR_LINES - 2], "...", lines[-1]]
            yield from (Line(f"           {line[:240]}") for line in lines)
            if group[0].lines:
                yield Line(f"           changed lines that it ran: {group[0].lines}")
            if group[0].kind is Kind.WEAKENED:
                yield Line("           That is its old version on the new code. The new one does not pin the change.")
            elif group[0].kind is not Kind.REMOVED:
                yield Line(f"           rerun: {group[0].rerun}")
    if len(groups) > _BY_NAME:
        yield Line(f"  and {sum(map(len, groups[_BY_NAME:])):,} more", "red")
    if may_retire and (
        removed := [finding.test.id for finding in failures if finding.kind in (Kind.REMOVED, Kind.WEAKENED)]
    ):
        yield Line("")
        listed = json.dumps(removed[:_BY_NAME], ensure_ascii=False)
        if task is None:
            yield Line("If these tests are meant to go, add this to the commit message:")
            yield from (Line(f"  Retires-Tests: {one_line(test)}") for test in removed[:_IN_FULL])
        elif not task.holds_settings:
            yield Line("If these tests are meant to go, add this to taskgate.toml:")
            yield Line(f"  [tasks.{json.dumps(task.id, ensure_ascii=False)}]\n  retires_tests = {listed}")
        else:
            yield Line("If these tests are meant to go, add this line to the task's settings:")
            yield Line(f"  retires_tests: {listed}")
    if failures:
        yield Line("")


def _other_findings(result: GateResult) -> Iterator[Line]:
    def ids(kind: Kind) -> list[str]:
        return [one_line(finding.test.id) for finding in result.of_kind(kind)]

    if old := ids(Kind.PRE_EXISTING):
        yield Line(f"{count(len(old), 'pre-existing failure')}, not held against this change")
    if fixed := ids(Kind.FIXED):
        yield Line(f"{len(fixed):,} fixed: {some(fixed)}", "green")
    if flaky := ids(Kind.FLAKY):
        yield Line(f"{len(flaky):,} flaky (failed, then passed on a rerun): {some(flaky, 20)}", "yellow")
    if unverified := ids(Kind.UNVERIFIED):
        yield Line(f"{len(unverified):,} not passing, unknown at the base: {some(unverified, 20)}", "yellow")
    excused = [f for f in result.findings if f.excuse and f.kind is not Kind.PRE_EXISTING]
    for finding in excused[:_IN_FULL]:
        yield Line(f"{finding.kind}: {one_line(finding.test.id)} ({finding.excuse})")
    if len(excused) > _IN_FULL:
        yield Line(f"and {len(excused) - _IN_FULL:,} more like these")


def _gaps(review: Review) -> Iterator[Line]:
    result = review.result
    if result.uncovered_lines:
        places = [f"{path}:{line_ranges(lines)}" for path, lines in result.uncovered_lines.items()]
        yield Line(f"No test ran these changed lines: {some(places, 10)}", "yellow")
    if result.scope.left_out:
        yield Line(f"Affected, but left out by the override: {some(result.scope.left_out, 10)}", "yellow")
    yield from (Line(f"note: {difference}") for difference in result.differences)
    for doubt in result.doubts:
        if doubt != review.verdict.doubt:
            yield Line(f"Not checked: {doubt.cause}. {doubt.fix}", "yellow")


def _verdict(review: Review) -> Iterator[Line]:
    result, outcome, doubt = review.result, review.verdict.outcome, review.verdict.doubt
    if doubt:
        yield from (Line(f"  | {line[:240]}") for line in doubt.detail.splitlines())
    summary, colour = {
        Outcome.NEW_FAILURES: (count(len(result.new_failures), "new failure"), "red"),
        Outcome.NO_NEW_FAILURES: ("nothing that passed before fails now", "green"),
        Outcome.SKIPPED: ("no test was run", "yellow"),
    }.get(outcome, (doubt.cause if doubt else "", "yellow"))
    if outcome is Outcome.NO_NEW_FAILURES and any(
        f.excuse and f.kind in (Kind.BROKEN, Kind.MISSING) for f in result.findings
    ):
        summary, colour = "none beyond those that were let through", "yellow"
    if changes := result.behaviour_changes:
        changed = f"{count(len(changes), 'behaviour change')} ({some(one_line(f.test.id) for f in changes)})"
        is_green = outcome is Outcome.NO_NEW_FAILURES
        summary, colour = (
            (f"{changed}; nothing else fails now", "yellow") if is_green else (f"{summary}; {changed}", colour)
        )
    if retired := [finding for finding in result.findings if finding.excuse == RETIRED]:
        is_green = colour == "green"
        summary = "nothing else fails now" if is_green else summary
        summary, colour = f"{count(len(retired), 'test')} retired; {summary}", "yellow" if is_green else colour
    if result.scope.tests_reused and not doubt:
        summary += f"; {count(result.scope.tests_reused, 'result')} reused"
    if result.uncovered and outcome in (Outcome.NEW_FAILURES, Outcome.NO_NEW_FAILURES, Outcome.NO_COVERAGE):
        summary += f"; uncovered: {some(result.uncovered, 5)}"
    nothing_to_test = review.verdict.nothing_to_test
    yield Line(
        f"{outcome}: {summary} ({review.seconds:.1f} s)", None if nothing_to_test else colour, bold=not nothing_to_test
    )
    if review.decision.loud and doubt:
        yield Line(
            f"WARNING: blocking is on, but could not be enforced: {doubt.cause}. This change is NOT verified.",
            "red",
            True,
        )
    elif outcome is Outcome.NEW_FAILURES and not review.policy.on_regression:
        yield Line("warning: blocking is off, so this is allowed. `taskgate init --block` turns it on.", "yellow")
    if doubt and doubt.fix:
        yield Line(f"Next: {doubt.fix}")
