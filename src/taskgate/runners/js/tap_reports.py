"""What counts as a test in the TAP of each runner: they put its name in different places."""

import re
from collections.abc import Iterator
from dataclasses import replace

from taskgate.runners.cases import Case, CaseReport
from taskgate.runners.tap import Point, Stream

_TOP_LEVEL = "(top level)"  # holds the assertions that are in no test
_TAP_UNFINISHED = "test unfinished"  # the process ended during a test, which is not named
_TAPE_TOTALS = re.compile(r"(tests|pass|todo|fail) +\d+|ok")
_TAPE_UNENDED = "test exited without ending: "


def of_node(stream: Stream, files: list[str]) -> CaseReport:
    return CaseReport(list(_node_cases(stream.points, "")), not stream.is_complete)


def _node_cases(points: list[Point], suite: str) -> Iterator[Case]:
    """A test with subtests has a result of its own. A suite has one only if it fails by itself, as in a hook."""
    for point in points:
        yield from _node_cases(point.children, point.name)
        is_inherited = point.outcome == "failed" and point.detail("failureType") == "subtestsFailed"
        outcome = "passed" if is_inherited else point.outcome
        if outcome == "failed" or point.detail("type") != "suite":
            # Of a file that cannot be loaded, the error is in the comments before it.
            said = point.comments[:-1] if point.detail("exitCode") else []
            message = "\n".join([*said, point.detail("error"), point.detail("stack")]) if outcome == "failed" else ""
            yield Case(suite, "", point.name, "", outcome, message)


def of_tap(stream: Stream, files: list[str]) -> CaseReport:
    """The outermost points are files."""
    cases: list[Case] = []
    for file in stream.points:
        points = [point for point in file.children if point.name != _TAP_UNFINISHED]
        cases += _tap_cases(replace(file, children=points), file.name, [])
        if file.outcome == "failed" and (points != file.children or all(p.outcome != "failed" for p in points)):
            cases.append(Case("", "", file.name, file.name, "failed", f"exit code {file.detail('exitCode')}"))
    return CaseReport(cases, not stream.is_complete)


def _tap_cases(test: Point, file: str, names: list[str]) -> Iterator[Case]:
    inner = [point for point in test.children if point.is_subtest or point.outcome == "skipped"]
    assertions = [point for point in test.children if not (point.is_subtest or point.outcome == "skipped")]
    for point in inner:
        yield from _tap_cases(point, file, [*names, point.name])
    failed = [point for point in assertions if point.outcome == "failed"]
    if names and test.outcome == "failed" and not any(point.outcome == "failed" for point in test.children):
        failed = [test]
    if names or assertions:
        outcome = "failed" if failed else "skipped" if test.outcome == "skipped" else "passed"
        yield Case(file, "", " > ".join(names) or _TOP_LEVEL, file, outcome, _message(failed))


def of_tape(stream: Stream, files: list[str]) -> CaseReport:
    """A comment names the test, and the points after it are its assertions."""
    tests: list[tuple[str, list[Point]]] = [(_TOP_LEVEL, [])]
    unended = [point for point in stream.points if point.name.startswith(_TAPE_UNENDED)]
    for point in stream.points:
        tests += [(name, []) for name in point.comments]
        tests[-1][1].append(point)
    last = [name for name in stream.comments if not (stream.is_complete and _TAPE_TOTALS.fullmatch(name))]
    tests += [(name, []) for name in last]
    if not stream.is_complete and len(tests) > 1:
        tests[-1][1].append(Point("ended the test process", "failed", [], []))
    cases = []
    for title, points in tests if tests[0][1] else tests[1:]:
        name, failed = re.sub(r"^(SKIP|TODO) ", "", title), [point for point in points if point.outcome == "failed"]
        outcome = "failed" if failed else "passed" if name == title else "skipped"
        cases.append(Case("", "", name, "", outcome, _message(failed)))
    return CaseReport(cases, len(unended) > 1 or not stream.is_complete)


def of_ava(stream: Stream, files: list[str]) -> CaseReport:
    """`files` are those that AVA started. With several, it puts a short form of the file's path before each title."""
    cases, errors = [], list[Point]()
    for point in stream.points:
        failed = [point] if point.outcome == "failed" else []
        prefix, joint, title = point.name.rpartition(" \u203a ")
        if broken := next((file for file in files if failed and file in point.name.split()), None):
            cases.append(Case("", "", broken, broken, "failed", _message([*errors, point])))
            errors = []
        elif failed and len(files) > 1 and not joint:
            errors.append(point)
        else:
            file = files[0] if len(files) == 1 else _ava_file(prefix, files)
            name = title if file and len(files) > 1 else point.name
            cases.append(Case(file, "", name, file, point.outcome, _message(failed)))
    cases += [Case("", "", point.name, "", "failed", point.details) for point in errors]
    return CaseReport(cases, not stream.is_complete)


def _ava_file(prefix: str, files: list[str]) -> str:
    def short(file: str) -> list[str]:
        name = re.sub(r"\.(spec|test)(?=\.)|test-|\.\w+$", "", file)
        return [part for part in name.split("/") if part != "__tests__"]

    parts = prefix.split(" \u203a ")
    return min((file for file in files if short(file)[-len(parts) :] == parts), key=len, default="")


def _message(failed: list[Point]) -> str:
    return "\n".join(f"{point.name}\n{point.details}" for point in failed)[:4000]


READERS = {"node": of_node, "borp": of_node, "tap": of_tap, "tape": of_tape, "ava": of_ava}
