"""Each tool, used as its documentation says: one recording run, then one command after an edit."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from benchmarks import common
from benchmarks.common import BenchmarkError, Timed
from benchmarks.selection.checkout import Checkout, steady_id
from benchmarks.selection.edits import failed_tests

FULL, TESTMON, PRONGS, TASKGATE, FAIL_FAST = TOOLS = ("full", "testmon", "prongs", "taskgate", "fail-fast")

Verdict = Literal["red", "green", "none"]


@dataclass(frozen=True)
class Answer:
    """What one command said, and what it cost."""

    seconds: float
    cpu_seconds: float | None
    peak_mb: float | None
    verdict: Verdict
    outcome: str  # in the tool's own words
    tests_run: int | None = None
    failure_count: int = 0
    named: list[str] = field(default_factory=list)  # may be cut short of the count
    pre_existing_count: int = 0


class Contender(Protocol):
    name: str
    owner: str  # of the checkout that it works in

    def record(self, checkout: Checkout) -> Timed: ...

    def check(self, checkout: Checkout) -> Answer: ...


@dataclass(frozen=True)
class Pytest:
    name: str
    owner: str
    arguments: tuple[str, ...] = ()

    def record(self, checkout: Checkout) -> Timed:
        done, _ = checkout.pytest(*self._arguments(checkout))
        if done.exit_code:
            raise BenchmarkError(f"{self.name} is not green on {checkout.project.name} unedited:\n{done.tail()}")
        return done

    def check(self, checkout: Checkout) -> Answer:
        done, outcomes = checkout.pytest(*self._arguments(checkout))
        failed = failed_tests(outcomes)
        verdict = "red" if failed else "green" if done.exit_code in (0, 5) else "none"  # 5: nothing was selected
        return Answer(*_cost(done), verdict, f"exit {done.exit_code}", len(outcomes), len(failed), failed)

    def _arguments(self, checkout: Checkout) -> list[str]:
        left_out = checkout.project.crashes_testmon if self.name == TESTMON else ()
        # Native tracebacks, as prongs has: the default ones cost seconds on a wide break.
        return ["--tb=native", *self.arguments, *(f"--deselect={test}" for test in left_out)]


class Prongs:
    """Without its optional daemon, as no other tool keeps a process alive."""

    name = owner = PRONGS

    def record(self, checkout: Checkout) -> Timed:
        done = common.checked([checkout.python, "-m", "pytest", "-q", "--prongs-cov"], checkout.path)
        # Or else every edit would pay again for folding that run into the map.
        common.checked([checkout.python, "-m", "prongs", "rollup"], checkout.path)
        return done

    def check(self, checkout: Checkout) -> Answer:
        done = common.timed([checkout.python, "-m", "prongs", "run"], checkout.path)
        report = _document(done)
        if "summary" not in report:
            return _no_answer(self.name, done)
        groups, summary = report.get("failures", []), report["summary"]
        failed = sorted(
            steady_id(test) for group in groups for test in [group["representative"], *group["also_failed"]]
        )
        verdict = "red" if failed else "green" if done.exit_code == 0 else "none"
        return Answer(*_cost(done), verdict, summary["status"], summary.get("ran", 0), len(failed), failed)


@dataclass(frozen=True)
class Taskgate:
    command: Path
    name: str = TASKGATE
    arguments: tuple[str, ...] = ()
    owner = TASKGATE

    def record(self, checkout: Checkout) -> Timed:
        return common.checked([self.command, "baseline"], checkout.path)

    def check(self, checkout: Checkout) -> Answer:
        done = common.timed([self.command, "check", "--quick", *self.arguments, "--json"], checkout.path)
        return read_evidence(done)


def read_evidence(done: Timed) -> Answer:
    evidence = _document(done)
    if "outcome" not in evidence:
        return _no_answer(TASKGATE, done)
    return Answer(
        *_cost(done),
        {"new_failures": "red", "no_new_failures": "green"}.get(evidence["outcome"], "none"),
        evidence["outcome"],
        evidence["tests_run"],
        evidence["new_failure_count"],
        sorted(map(steady_id, evidence["new_failure_nodeids"])),
        evidence["pre_existing_failure_count"],
    )


def choose(names: list[str], taskgate: Path | None) -> list[Contender]:
    contenders: list[Contender] = [
        Pytest(FULL, FULL),
        # testmon stops selecting when a project's own options hold -m, unless it is forced to.
        Pytest(TESTMON, TESTMON, ("--testmon", "--testmon-forceselect")),
        Prongs(),
    ]
    if taskgate:
        contenders += [Taskgate(taskgate), Taskgate(taskgate, FAIL_FAST, ("--fail-fast",))]
    return [contender for contender in contenders if contender.name in names]


def _cost(done: Timed) -> tuple[float, float | None, float | None]:
    return done.seconds, done.cpu_seconds, done.peak_mb


def _document(done: Timed) -> dict:
    try:
        return json.loads(done.stdout)
    except json.JSONDecodeError:
        return {}


def _no_answer(tool: str, done: Timed) -> Answer:
    common.progress(f"{tool} gave no report:\n{done.tail()}")
    return Answer(*_cost(done), "none", f"no report, exit {done.exit_code}")
