"""Whether each change of behaviour that edited tests show was declared."""

from taskgate.checks.model import Work
from taskgate.checks.result import Report


def behaviour(work: Work) -> Report | None:
    changes = work.result.behaviour_changes
    if not changes or work.options.behaviour != "block":  # the verdict names them anyway
        return None
    undeclared = [f"{finding.test.id} is {finding.kind}" for finding in changes if not finding.excuse]
    return Report.of(undeclared, "If that is meant, name them in retires_tests or in a Retires-Tests: trailer.")
