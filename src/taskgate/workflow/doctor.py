"""Walking the gate's path without running a test, and saying where it would stop."""

from collections.abc import Iterator
from typing import NamedTuple

lazy import tomlkit

from taskgate.boards import other_boards
from taskgate.checks.suggested import suggested_commands
from taskgate.errors import CannotTell, Doubt, TaskgateError, count, some
from taskgate.gate.pipeline import Gate, open_gate
from taskgate.gate.result import GateRequest
from taskgate.gate.verdict import UNREACHED
from taskgate.project.project import Project
from taskgate.project.sides import Change, Progress
from taskgate.runners.model import holds_tests
from taskgate.runners.registry import runners_for
from taskgate.scope.whole import MISSES
from taskgate.workflow.records import LAST_DOUBT
from taskgate.workflow.review import policy_of


class Diagnosis(NamedTuple):
    topic: str
    ok: bool
    found: str
    fix: str = ""


def _trouble(topic: str, doubt: Doubt) -> Diagnosis:
    return Diagnosis(topic, False, "\n".join(filter(None, (doubt.cause, doubt.detail))), doubt.fix)


def diagnose(project: Project, request: GateRequest) -> Iterator[Diagnosis]:
    listing = project.board.tasks()
    yield Diagnosis("board", True, f"{project.board.kind}, {count(len(listing.tasks), 'task')}")
    if others := other_boards(project.board):
        yield Diagnosis("board", True, others)
    yield from (Diagnosis("board", False, problem) for problem in listing.problems)
    try:
        with open_gate(project, request, Progress()) as gate:
            items = []
            for item in _gate_items(gate):
                items.append(item)
                yield item
            last = gate.session.store.get(LAST_DOUBT.at(gate.head.tree.id))
            if last and last.cause and not any(item.found.startswith(last.cause) for item in items):
                yield _trouble("last gate", last)
    except TaskgateError as error:
        yield Diagnosis("repository", False, str(error))


def _gate_items(gate: Gate) -> Iterator[Diagnosis]:
    base, policy = gate.base_context.base, policy_of(gate)
    levels = {
        "anything unverified": policy.on_unverified,
        "new failures, and tests that cannot be run or compared": policy.on_inconclusive,
        "new failures": policy.on_regression,
    }
    refuses = next((level for level, is_on in levels.items() if is_on), "nothing")
    yield Diagnosis("policy", True, f"refuses {refuses}")
    yield from (Diagnosis("policy", False, warning) for warning in gate.base_context.warnings)
    if isinstance(base, Doubt):
        yield _trouble("base", base)
        change = Change(gate.head, gate.head, [])
    else:
        change = gate.change()
        yield Diagnosis(
            "base", True, f"{base.commit[:10]} ({base.chosen_by}), {count(len(change.files), 'file')} changed"
        )
    runners = runners_for(gate.head)
    if not runners:
        yield Diagnosis(
            "runner", False, "no test suite was found", "Add tests, or set review.test_command in taskgate.toml."
        )
    for runner in runners:
        try:
            runner.check_ready(change)
            yield Diagnosis("runner", True, f"{runner.describe()}, in {runner.root or '.'}")
            yield from (_trouble("runner", doubt) for doubt in runner.diagnose(gate.head))
        except CannotTell as error:
            yield _trouble("runner", error.doubt)
    if change.files and runners:
        yield from _scope_items(gate, change)
    if suggested := suggested_commands(gate.head):
        table = tomlkit.dumps({"checks": {"commands": suggested}}).strip()
        yield Diagnosis("checks", True, f"to run the project's other tools too, add to taskgate.toml:\n{table}")
    if misses := gate.session.store.get(MISSES):
        found = f"whole runs found {count(len(misses), 'failure')} that selection would have left out"
        names = some(miss.partition(" ")[2] for miss in reversed(misses))
        yield Diagnosis("selection", False, f"{found}: {names}", "Avoid --quick, and raise review.run_all_under.")
    if gate.session.store.trouble:
        yield Diagnosis("cache", False, gate.session.store.trouble, "Set TASKGATE_CACHE_DIR to a writable folder.")


def _scope_items(gate: Gate, change: Change) -> Iterator[Diagnosis]:
    try:
        suites = gate.plan(change).suites
    except CannotTell as error:
        yield _trouble("scope", error.doubt)
        return
    if change.relevant and suites and not any(holds_tests(t) for suite in suites for t in suite.selection.covers):
        yield _trouble("scope", UNREACHED)
    yield from (Diagnosis("scope", True, suite.selection.why) for suite in suites if suite.selection.covers)
