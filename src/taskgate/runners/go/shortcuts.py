"""Where less than a whole package, or less than all that were asked for, gives the same answer."""

from taskgate.runners.go.packages import GoPackage
from taskgate.runners.ledger import FileRecord, Ledger
from taskgate.runners.model import Results, Run, Status, Targets, with_status


def only_for_skips(
    ledger: Ledger, holding: dict[str, FileRecord], packages: list[GoPackage], targets: Targets
) -> dict[str, FileRecord]:
    """The targets in packages whose records all hold, and which are to run only since a test was skipped."""
    found, wanted = dict[str, FileRecord](), set(targets)
    for package in packages:
        files = wanted.intersection(package.test_files)
        entries = {file: holding[file] for file in files & holding.keys()}
        if len(entries) == len(files) and all(
            ledger.must_run(entry) and not ledger.inputs(entry).is_opaque for entry in entries.values()
        ):
            found |= entries
    return found


def is_still_skipped(run: Run, skipped: Results) -> bool:
    is_sound = not (run.doubt or run.timed_out or run.load_errors or with_status(run.results, Status.FAILED))
    return is_sound and not run.wrong_checkout and skipped.keys() <= with_status(run.results, Status.SKIPPED).keys()
