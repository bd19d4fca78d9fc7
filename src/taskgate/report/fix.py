"""What `taskgate fix` prints."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from taskgate.errors import count, some
from taskgate.gate.verdict import Kind
from taskgate.repair.chain import Step
from taskgate.repair.model import place
from taskgate.report.terminal import Line, failure_lines
from taskgate.workflow.fix import Fix, FixOutcome

_SHOWN = 40


def fix_json(fix: Fix, dry_run: bool) -> dict[str, Any]:
    return {
        "outcome": fix.outcome.value,
        "reason": fix.reason,
        "dry_run": dry_run,
        "files": fix.files,
        "repairs": [asdict(step) for step in fix.chain.applied],
        "refusals": [asdict(step) for step in fix.chain.refused],
        "errors": [asdict(error) for error in fix.chain.errors],
        "worse_nodeids": [finding.test.id for finding in fix.judgement.against],
        "still_failing_nodeids": [finding.test.id for finding in fix.judgement.still_failing],
        "diff": fix.diff,
    }


def fix_lines(fix: Fix, dry_run: bool) -> Iterator[Line]:
    is_kept = fix.outcome is FixOutcome.REPAIRED
    made = "Tried on a copy:" if not is_kept else "Would repair:" if dry_run else "Repaired:"
    yield from _section(made, list(map(_step, fix.chain.applied)))
    yield from _section("Refused:", list(map(_step, fix.chain.refused)), "yellow")
    left = "Errors that remained in the copy:" if fix.chain.applied else "Errors:"
    yield from _section(left, list(map(str, fix.chain.errors)), "red")
    yield from failure_lines([finding for finding in fix.judgement.against if finding.kind is not Kind.REMOVED])
    yield from _section("Removed:", [f.test.id for f in fix.judgement.against if f.kind is Kind.REMOVED], "red")
    if failing := [finding.test.id for finding in fix.judgement.still_failing]:
        yield Line(f"Still not passing: {some(failing, 10)}", "yellow")
    if is_kept:
        checked = "nothing that passed before fails now" if fix.judgement.is_tested else "no test reaches the repairs"
        files = f"{count(len(fix.files), 'file')} {'would change' if dry_run else 'changed'}"
        yield Line(f"{fix.outcome}: {files}; {checked}", "green" if fix.judgement.is_tested else "yellow", True)
        yield Line("Next: run it without --dry-run." if dry_run else "Next: read the changes, then `taskgate check`.")
    elif fix.reason:
        yield Line(f"{fix.outcome}: {fix.reason}. No file was changed.", "red", True)
    else:
        yield Line(f"{fix.outcome}: no repair applies to the changed or promised files")


def _step(step: Step) -> str:
    return ": ".join(filter(None, (place(step.path, step.line), step.text))) + f" [{step.repair}]"


def _section(title: str, entries: list[str], colour: str | None = None) -> Iterator[Line]:
    if entries:
        yield Line(title)
    yield from (Line("  " + entry.replace("\n", "\n    "), colour) for entry in entries[:_SHOWN])
    if len(entries) > _SHOWN:
        yield Line(f"  and {len(entries) - _SHOWN:,} more", colour)
