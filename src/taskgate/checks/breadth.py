"""Whether the change stays within its task's files, and within the project's limits of size."""

from collections.abc import Callable, Iterator

from taskgate.checks.model import Work
from taskgate.checks.result import Report
from taskgate.config.options import TaskSettings, split_deliverable
from taskgate.core import globs
from taskgate.core.paths import is_lock_file, is_test_path
from taskgate.repo.sizes import churn


def breadth(work: Work) -> Report | None:
    owners, options = [terms for terms in work.terms if terms.owned_files], work.options
    is_limited = (options.max_changed_files, options.max_changed_lines) != (None, None)
    if not (owners or is_limited):
        return None

    def counts(path: str) -> bool:
        is_test = is_test_path(path) or any(suite.runner.is_test_file(path) for suite in work.result.suites)
        return not (is_test or is_lock_file(path))

    faults = list(_past_limits(work, counts)) if is_limited else []
    strays = [path for path in work.change().paths if not all(_owns(terms, path) for terms in owners)]
    faults += [f"{path} is outside owned_files" for path in strays if counts(path)]
    return Report.of(faults, "Take what the task does not need out of this change, or split the task.")


def _owns(terms: TaskSettings, path: str) -> bool:
    excluded = [entry[1:] for entry in terms.owned_files if entry.startswith("!")]
    named = [entry for entry in terms.owned_files if not entry.startswith("!")] or [""]
    named += [split_deliverable(entry)[0] for entry in terms.deliverables]
    return any(globs.names_path(e, path) for e in named) and not any(globs.names_path(e, path) for e in excluded)


def _past_limits(work: Work, counts: Callable[[str], bool]) -> Iterator[str]:
    files = [f for f in churn(work.project.repo, work.change().base.tree.id, work.result.head.id) if counts(f.path)]
    for unit, size, limit in (
        ("files", len(files), work.options.max_changed_files),
        ("lines", sum(file.lines for file in files), work.options.max_changed_lines),
    ):
        if limit is not None and size > limit:
            yield f"changed {unit}: {size}, past max_changed_{unit} = {limit}"
