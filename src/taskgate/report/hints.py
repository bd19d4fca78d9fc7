"""Whether to suggest `taskgate fix`. The gate's output asks on every run, so this reads only what the gate has."""

import re

from taskgate.core.shell import shell_words
from taskgate.workflow.review import Review

_REPAIRABLE = (
    r"\.go:\d+:\d+: (undefined: \w+\s|.* imported (as \S+ )?and not used|assignment mismatch|multiple-value "
    r"|too many arguments in call to .*\s+have \(.*, error\)|cannot use .* as error value|.*\berr\b.*mismatched types)"
)


def fix_hints(review: Review) -> list[str]:
    result, task = review.result, review.request.task
    messages = [f"{finding.test.message}\n" for finding in result.new_failures if ".go:" in finding.test.message]
    promises = [entry for entry in (task.settings.deliverables if task else ()) if ".go:" in entry]
    promised = tuple(entry.partition(":")[0].removeprefix("./") + " " for entry in promises)
    unmet = [line for checked in review.checks if checked.name == "deliverables" for line in checked.report.findings]
    if any(re.search(_REPAIRABLE, text) for text in messages) or any(line.startswith(promised) for line in unmet):
        command = shell_words(["taskgate", "fix", *([task.id] if task else [])])
        return [f"hint: `{command}` may be able to repair this."]
    return []
