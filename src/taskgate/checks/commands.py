"""`[checks.commands]`: a linter, a type checker or the like, held against a change only if it passed at the base."""

from functools import partial

from taskgate.checks.model import Check, Work
from taskgate.checks.result import CheckStatus, Report
from taskgate.core.process import Finished
from taskgate.core.scratch import scratch_folder
from taskgate.errors import CannotTell
from taskgate.gate.verdict import Outcome
from taskgate.project.sides import Side
lazy from taskgate.runners.command import tool_environment

_OUTPUT_LINES = 30


class Commands:
    def __init__(self, head: Side) -> None:
        self.head = head

    def checks(self, commands: dict[str, str]) -> dict[str, Check]:
        return {name: partial(self._check, name, line) for name, line in commands.items()}

    def _check(self, name: str, line: str, work: Work) -> Report | None:
        is_another_shards = work.shard is not None and work.shard[0] > 1
        if work.result.verdict.outcome is Outcome.SKIPPED or is_another_shards or not work.change().files:
            return None
        now = _run(self.head, name, line)
        if not now.code:
            return Report(CheckStatus.PASSED)
        output = now.tail(_OUTPUT_LINES)
        try:
            before = _run(work.change().base, name, line)
        except CannotTell as error:
            cause = f"`{line}` exits with {now.code}, and at the base {error.doubt.cause}"
            return Report(CheckStatus.UNVERIFIED, [cause], error.doubt.fix, output)
        if before.code:
            cause = f"`{line}` fails at the base too, so it cannot tell what this change did"
            return Report(CheckStatus.UNVERIFIED, [cause], "Make it pass on the trunk.", output)
        finding = f"`{line}` exits with {now.code}, and passed at the base"
        return Report(CheckStatus.FAILED, [finding], "Run it, and fix what it reports.", output)


def _run(original: Side, name: str, line: str) -> Finished:
    """Such tools write: a build, a migration, a reformatted file. Neither the user nor the next one may see that."""
    original.session.progress.stage(f"running the check {name} at the {original.name}")
    with original.elsewhere().used_once() as side, scratch_folder() as scratch:
        finished = side.session.run(side, line, "", tool_environment(side, scratch))
    if finished.timed_out:
        raise CannotTell(f"the check {name} did not finish in time", "Raise review.timeout.")
    return finished
