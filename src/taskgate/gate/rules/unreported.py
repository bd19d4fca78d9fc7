"""A command with no report passes when its failing tests are taken out. So their old versions are put back and run."""

import posixpath
import re
from collections.abc import Iterable

from taskgate.core.paths import SOURCE_SUFFIXES
from taskgate.errors import Doubt, some
from taskgate.gate.comparison import SuiteComparison
from taskgate.gate.rules.context import RuleContext
from taskgate.gate.rules.removed import STILL_PASSES, is_retired, with_files_of
from taskgate.gate.rules.thinning import Thinning
from taskgate.gate.verdict import RETIRED, Finding, Kind, Outcome
from taskgate.project.sides import Side
from taskgate.repo.trees import Tree, with_files
from taskgate.runners.model import EVERYTHING, WHOLE_COMMAND, Request, Result, Runner, Status, with_status

# A shell reads an unquoted `**` as `*`, so a file in a new folder can take the place of all the others.
_BARE_GLOB = re.compile(r"""\s[^\s'"]*\*\*""")


def find_removed_without_report(findings: list[Finding], context: RuleContext) -> list[Finding]:
    comparison = context.comparison
    passes = WHOLE_COMMAND in comparison.base_keys and WHOLE_COMMAND in with_status(comparison.seen.head, Status.PASSED)
    return findings + _find(comparison, context.retires) if passes else findings


def _find(comparison: SuiteComparison, retires: Iterable[str]) -> list[Finding]:
    change, base, head = comparison.change, comparison.suite.base, comparison.suite.head
    paths = [p for p in change.paths if p.endswith(SOURCE_SUFFIXES) and base.owns(p) and base.is_test_file(p)]
    thinning = Thinning({path: (change.base.text(path), change.head.text(path)) for path in paths})
    thinned = list(dict.fromkeys([*thinning.thinned(), *_moved_out_of_reach(thinning, comparison)]))
    retired = [path for path in thinned if any(is_retired(_test(path), entry) for entry in retires)]
    findings, files = _removed(retired, RETIRED), [path for path in thinned if path not in retired]
    is_rewired = base.invocation(change.base) != head.invocation(change.head)
    others = [path for path in change.paths if is_rewired and base.is_runner_config(path)]
    has_new_folder = not all(change.base.has(posixpath.dirname(path)) for path in thinning.added())
    others += paths if has_new_folder and _BARE_GLOB.search(getattr(head, "command", "")) else []
    if not (files or others or is_rewired):
        return findings

    def passes_with(old: list[str]) -> bool:
        side = with_files_of(change.base, change.head, "removed", old)
        return _passes(base, side, "running the base's tests on the head's code")

    if passes_with(files + others):
        return findings + _removed(files, STILL_PASSES)
    is_proven = not (is_rewired or base.shared_inputs(change)) and _passes(base, change.base, "comparing with the base")
    # Each fails for a second time here, so it is no flake.
    if lost := [path for path in files if is_proven and thinning.only_loses(path) and not passes_with([path])]:
        return findings + _removed(lost, None)
    what = f"tests were taken out of {some(files)}" if files else "the command may run other tests than it did"
    fix = "Name the files in retires_tests, if that is meant." if files else "Land that change by itself."
    doubt = Doubt(f"{what}, and the base's version fails on the head's code, with no report to say where", fix)
    comparison.doubts.append((Outcome.UNVERIFIED_BASELINE, doubt))
    return findings


def _moved_out_of_reach(thinning: Thinning, comparison: SuiteComparison) -> list[str]:
    """The command does not run a file if it passes with that file spoilt."""
    head = comparison.change.head

    def is_unrun(path: str) -> bool:
        tree = Tree(*(with_files(head.session.repo, tree, {path: b") spoilt (\n"}) for tree in head.tree))
        side = Side(head.session, "removed", tree, head.commit, head.config)
        return _passes(comparison.suite.head, side, f"seeing whether {path} is run")

    return [path for path, heir in thinning.moves().items() if is_unrun(heir)]


def _test(path: str) -> Result:
    return Result(path, path, Status.PASSED, "deleted, or has lost or muted a test")


def _removed(paths: list[str], excuse: str | None) -> list[Finding]:
    return [Finding(Kind.REMOVED, path, _test(path), excuse) for path in paths]


def _passes(runner: Runner, side: Side, doing: str) -> bool:
    side.session.progress.stage(doing)
    run = runner.run(side, Request(EVERYTHING, is_rerun=True))
    whole = run.results.get(WHOLE_COMMAND)
    return whole is not None and whole.status is Status.PASSED and not (run.doubt or run.wrong_checkout)
