"""A runner that follows a script, so that a comparison starts no test process.

A script maps each test's id to a function. It is given the ids that ran before it in the same run, and gives a status.
A key with no `::` is a file, and its function gives the error that keeps the file from loading, or None.
"""

from dataclasses import replace
from itertools import chain, repeat

from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.pipeline import open_gate
from taskgate.gate.result import GateRequest
from taskgate.gate.verdict import classify
from taskgate.project.project import Project
from taskgate.project.sides import Progress
from taskgate.runners.model import (
    EVERYTHING,
    Coverage,
    Recalled,
    Result,
    Run,
    Runner,
    Selection,
    Status,
    restricted,
    within,
)
from taskgate.scope.plan import Suite

PASS, FAIL, SKIP, HANG = Status.PASSED, Status.FAILED, Status.SKIPPED, "hang"


def in_turn(*answers):
    """One answer for each run. The last one stays."""
    stream = chain(answers, repeat(answers[-1]))
    return lambda earlier: next(stream)


def needs(other):
    return lambda earlier: PASS if other in earlier else FAIL


def spoiled_by(other):
    return lambda earlier: FAIL if other in earlier else PASS


def result(test_id, status, **fields):
    return Result(test_id, test_id.partition("::")[0], status, "assert 0" if status is FAIL else "", **fields)


class ScriptedRunner(Runner):
    name, root, isolates_files = "scripted", "", False

    def __init__(self, script, recorded=None, troubles=({},), shared=()):
        """`recorded` is what an earlier run left. `troubles` are fields of Run, for each run in turn."""
        self.script = {key: step if callable(step) else in_turn(step) for key, step in script.items()}
        self.recorded, self.trouble, self.shared = recorded, in_turn(*troubles), list(shared)
        self.requests = []

    def run(self, side, request):
        self.requests.append(request)
        run = Run(in_context=request.targets == EVERYTHING and not request.skip)
        loaded = (*request.targets, *(test.file for test in request.tests.values()))
        for path in (key for key in self.script if "::" not in key and within(key, key, loaded)):
            if error := self.script[path](()):
                run.load_errors[path] = error
        for key in (key for key in self.script if "::" in key):
            file = key.partition("::")[0]
            if file in run.load_errors or not (key in request.tests or within(key, file, request.targets)):
                continue
            if key in request.skip and key not in request.tests:
                run.left_out.add(key)
                continue
            files = [other.partition("::")[0] for other in self.script] if request.collect_all else loaded
            answer = self.script[key]([*run.results, *files])
            run.timed_out = answer == HANG
            run.results[key] = result(key, FAIL, hung=True) if run.timed_out else _as_result(key, answer)
            run.stopped = request.stop_at_failure and answer is FAIL
            if run.timed_out or run.stopped:
                break
        return replace(run, **self.trouble(()))

    def recall(self, side, targets):
        if self.recorded is None:
            return Recalled(unknown=targets)
        known = restricted({key: result(key, status) for key, status in self.recorded.items()}, targets)
        red = {key: test for key, test in known.items() if test.status is FAIL}
        return Recalled((), {key: known[key] for key in known if key not in red}, red, frozenset(red))

    def shared_inputs(self, change):
        return self.shared

    def coverage(self, change, head):
        return Coverage()

    def is_test_file(self, path):
        return False


def _as_result(key, answer):
    return answer if isinstance(answer, Result) else result(key, answer)


class Compared:
    """`base` and `head` are runners, or their scripts. `targets` is the selection, and `reused` its reused passes."""

    def __init__(self, repo, base, head, targets=EVERYTHING, reused=(), fail_fast=False):
        self.base, self.head = (ScriptedRunner(each) if isinstance(each, dict) else each for each in (base, head))
        passes = {key: result(key, PASS) for key in reused}
        selection = Selection("full", "the script", targets, EVERYTHING if reused else targets, reused=passes)
        with open_gate(Project(repo.root), GateRequest(), Progress()) as gate:
            self.comparison = SuiteComparison(Suite(self.head, self.base, selection), gate.change())
            self.comparison.run_all(fail_fast)
        self.kinds = {finding.key: finding.kind.value for finding in classify(self.comparison.seen)}
        self.doubts = {outcome.value: doubt.cause for outcome, doubt in self.comparison.doubts}
