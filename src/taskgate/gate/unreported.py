"""A command with no report passes when its failing tests are taken out. Only the sources can show that they were."""

import re
from collections import Counter
from collections.abc import Iterable

from taskgate.errors import Doubt, some
from taskgate.gate.removed import RETIRED, is_retired, with_files_of
from taskgate.gate.trial import Trial
from taskgate.gate.verdict import Finding, Kind, Outcome
from taskgate.runners.model import EVERYTHING, WHOLE_COMMAND, Request, Result, Status
from taskgate.sides import SOURCE_SUFFIXES, Side

_TEST_NAME = re.compile(
    r"""(?m)^[^#/\n]*?(?<!\w)(?:test|it|specify)(?:\.(?:serial|concurrent))?[( ]\s*["'`](.+?)["'`]"""
    r"|^[^#/\n]*?\b(?:def|func|function|void|fun|fn) (\w*[Tt]est\w*)"
    r"|^\s*(?:#\[\S*test\]|@Test|\[(?:Test|Fact)\])\s[^(]*?(\w+)\("
)
_MUTES = re.compile(r"(?i)[.@\[](skip|todo|only|xfail|failing|ignore|disabled)|\b(skip|todo|only): *true|\bxdescribe\b")


def removed_unreported(trial: Trial, retires: Iterable[str]) -> list[Finding]:
    """A deleted file that would fail is a removed test. Of an edited one, the exit code cannot say which test fails."""
    change, base = trial.change, trial.suite.base
    thinned = [Result(path, path, Status.PASSED, "deleted") for path in _thinned(trial)]
    retired = [test for test in thinned if any(is_retired(test, entry) for entry in retires)]
    findings = [Finding(Kind.REMOVED, test.id, test, RETIRED) for test in retired]
    files = [test for test in thinned if test not in retired]
    is_rewired = base.invocation(change.base) != trial.suite.head.invocation(change.head)
    if not (files or is_rewired):
        return findings
    settings = [path for path in change.paths if is_rewired and base.is_runner_config(path)]

    def passes_with(tests: list[Result], also: Iterable[str] = ()) -> bool:
        paths = [*(test.file for test in tests), *also]
        return _passes(trial, with_files_of(change.base, change.head, "removed", paths))

    if passes_with(files, settings):
        excuse = "its base version passes on the head's code"
        return findings + [Finding(Kind.REMOVED, test.id, test, excuse) for test in files]
    is_proven = _passes(trial, change.base) and not base.shared_inputs(change)
    deleted = [test for test in files if _is_gone(test.file, trial)]
    if is_proven and deleted and not is_rewired and not passes_with(deleted):  # a second failure, so no flake
        if len(deleted) > 1:
            deleted = [test for test in deleted if not passes_with([test])]
        if deleted:
            return findings + [Finding(Kind.REMOVED, test.id, test) for test in deleted]
    what = f"tests were taken out of {some(test.file for test in files)}" if files else "the test command changed"
    fix = "Use a command that writes JUnit XML" + (", or name the files in retires_tests." if files else ".")
    doubt = Doubt(f"{what}, and the base's version fails on the head's code, with no report to say where", fix)
    trial.doubts.append((Outcome.UNVERIFIED_BASELINE, doubt))
    return findings


def _thinned(trial: Trial) -> list[str]:
    """Changed test files that lost a test, other than to another file, or that mute more than they did."""
    change, runner = trial.change, trial.suite.base
    paths = [p for p in change.paths if p.endswith(SOURCE_SUFFIXES) and runner.owns(p) and runner.is_test_file(p)]
    texts = {path: (change.base.text(path), change.head.text(path)) for path in paths}
    lost = sum((_names(old) for old, _ in texts.values()), Counter[str]())
    lost -= sum((_names(new) for _, new in texts.values()), Counter[str]())

    def is_thinner(old: str, new: str) -> bool:
        if not (new or _names(old)):  # a plain script of assertions
            return all(old != other for _, other in texts.values())
        return bool((_names(old) - _names(new)) & lost) or len(_MUTES.findall(new)) > len(_MUTES.findall(old))

    return [path for path, (old, new) in texts.items() if old and is_thinner(old, new)]


def _is_gone(path: str, trial: Trial) -> bool:
    """A script whose tests have no names may live on as any new test file."""
    change = trial.change
    has_heir = any(not file.old and trial.suite.head.is_test_file(file.path) for file in change.files)
    return path not in change.head.files and (bool(_names(change.base.text(path))) or not has_heir)


def _names(source: str) -> Counter[str]:
    return Counter("".join(groups) for groups in _TEST_NAME.findall(source))


def _passes(trial: Trial, side: Side) -> bool:
    side.session.progress.stage(f"running the base's tests on {'its own' if side.name == 'base' else 'the new'} code")
    run = trial.suite.base.run(side, Request(EVERYTHING, is_rerun=True))
    whole = run.results.get(WHOLE_COMMAND)
    return whole is not None and whole.status is Status.PASSED and not (run.doubt or run.unproven)
