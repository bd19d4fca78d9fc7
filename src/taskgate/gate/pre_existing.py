"""A test fails on both sides. That is excused only on evidence that the failure predates the change.

The base may fail for the head's reasons: it runs on the same packages and servers, and on copies of ignored files
that the head's code may have written.
"""

import re
import tempfile
from collections.abc import Callable, Container
from dataclasses import replace
from functools import cached_property

from taskgate.core.paths import SOURCE_SUFFIXES, is_dotenv
from taskgate.core.scratch import scratch_root
from taskgate.errors import CannotTell, Doubt, some
from taskgate.gate import history
from taskgate.gate.base_results import BaseResults
from taskgate.gate.verdict import load_error_for
from taskgate.project.sides import Side
from taskgate.repo.search import files_with
from taskgate.runners.model import WHOLE_COMMAND, Coverage, Request, Results, Runner, Status, restricted, with_status

_LACKS_A_FILE = re.compile(r"[Nn]o such file|FileNotFound|ENOENT|not a git repo")
# Written by installing the project. A change to an extension's sources counts as one to the packages.
_FROM_INSTALLING = re.compile(r"(^|[/_])version_*\.py$|\.(so|pyd)$")
_RECORD_IT = (
    "Give each side its own, with review.setup_command and TASKGATE_SIDE. Or run `taskgate baseline` before the change."
)
Errors = dict[str, str | None]  # by key or path. Empty for a pass, and None where a run does not say


class PreExisting:
    def __init__(self, base_results: BaseResults, written: set[str], in_order: Callable[[Results], Request]) -> None:
        """`written` is what the head's tests were seen to write."""
        self.base_results, self.written, self.in_order = base_results, written, in_order
        self.suite, self.change, self.seen = base_results.suite, base_results.change, base_results.seen
        self.base, self.failing = self.change.base, with_status(self.seen.head, Status.FAILED)
        at_base = with_status(self.seen.base, Status.FAILED)
        self.at_base = {key: test.message for key, test in at_base.items()} | self.seen.base_errors
        self.at_head = {key: test.message for key, test in self.failing.items()} | self.seen.head_errors

    def review(self) -> None:
        seen, at_base, at_head = self.seen, self.at_base, self.at_head
        self._doubt_incomplete_passes()
        self._doubt_foreign_files()
        was_red = history.history_of(self.suite.base, self.base).baseline_red
        history.note(self.suite.base, self.base, passed=was_red & with_status(seen.base, Status.PASSED).keys())
        both = [key for key in at_base if key in at_head and key not in seen.unknown_at_base]
        gone = [key for key in with_status(seen.base, Status.FAILED) if key not in seen.head]
        if gone and self.base.missing:  # they may have passed, and been removed
            self.base_results.distrust(gone, self._incomplete())
        if WHOLE_COMMAND in both:
            fix = "Add {output_file} to the command, so that its tests can be compared one by one."
            self.base_results.distrust(both, Doubt("the test command fails on both sides, and writes no report", fix))
        elif both and (shared := self.suite.head.shared_inputs(self.change)):
            self._after_upgrade(both, shared)
        elif both:
            lacking = [k for k in both if _LACKS_A_FILE.search(at_base[k]) and not _LACKS_A_FILE.search(at_head[k])]
            cause = f"{some(lacking)} failed at the base for want of a file that its checkout lacks"
            if self.base.missing or not lacking:
                self._weigh(both)
            else:
                self.base_results.distrust(lacking, Doubt(cause, "Commit that file, or have git ignore it."))
                self._weigh([key for key in both if key not in lacking])

    def _after_upgrade(self, both: list[str], shared: list[str]) -> None:
        """Both sides run on the new packages, so only earlier records know what held on the old ones."""
        earlier, past = self.suite.base.passed_earlier(self.base), history.history_of(self.suite.base, self.base)
        broken = {key: earlier[key] for key in earlier.keys() & both} | restricted(
            earlier, tuple(self.seen.head_errors)
        )
        self.seen.base |= broken
        # With the same packages as now, the upgrade had already been installed.
        red = past.baseline_red if past.installed not in (None, self.suite.base.installed()) else ()
        if unknown := [key for key in both if key not in broken and key not in red and not restricted(broken, (key,))]:
            cause = f"{some(shared)} changed, so the base ran with the head's dependencies or builds"
            fix = "Stash the change, install or build as the base does, and run `taskgate baseline`. Then go back."
            self.base_results.distrust(unknown, Doubt(cause, fix))

    def _weigh(self, both: list[str]) -> None:
        runner, past = self.suite.base, history.history_of(self.suite.base, self.base)
        earlier = runner.passed_earlier(self.base) | with_status(self.base_results.recalled.results, Status.PASSED)
        lost = {key: test for key, test in earlier.items() if key not in self.seen.head}  # part of a file may load
        passed = {*earlier, *past.passed, *(path for path in self.seen.base_errors if restricted(lost, (path,)))}
        both = [key for key in both if key not in past.baseline_red]
        contradicted = [key for key in both if key in passed]
        unrecorded = [key for key in both if key not in passed and key not in past.red]
        history.note(runner, self.base, passed=contradicted)
        if contradicted or unrecorded:
            self._investigate(contradicted, unrecorded)

    def _investigate(self, contradicted: list[str], unrecorded: list[str]) -> None:
        keys, suspects = contradicted + unrecorded, self._suspect_files()
        outside = self._outside_state()
        usual = self._errors(self.base, keys) if suspects or outside else {}
        outside = outside and self._outside_state()  # by these tests alone
        clean = self._errors(self.base.elsewhere(suspects), keys) if suspects else usual
        broken = self._blame([key for key in keys if suspects and clean[key] == ""], suspects)
        if contradicted := [key for key in contradicted if key not in broken]:
            cause = f"{some(contradicted)} passed at the base before, and fails there now"
            fix = "Look for a database, a server or a generated file that the change has altered. "
            self.base_results.distrust(
                contradicted, Doubt(cause, fix + "If it is not the change, run `taskgate baseline`.")
            )
        keys = [key for key in unrecorded if key not in broken]
        if keys and self.base.missing:
            self.base_results.distrust(keys, self._incomplete())
            return
        if misplaced := self._failing_for_the_place(keys):
            cause = f"{some(misplaced)} fails in any checkout, for something that only the working tree has"
            self.base_results.distrust(misplaced, Doubt(cause, "Stash the change, and run `taskgate baseline`."))
            keys = [key for key in keys if key not in misplaced]
        unlike = [key for key in keys if suspects and not self._is_alike(key, clean, usual)]
        needing = [key for key in unlike if clean[key] == ""]
        needing += self._may_carry_change([key for key in unlike if key not in needing], suspects, usual)
        if needing:
            cause = f"{some(needing)} fails on both sides, but only with ignored files that the change may have shaped"
            self.base_results.distrust(needing, Doubt(f"{cause} ({some(suspects)})", _RECORD_IT))
        if reaching := outside and [key for key in keys if key not in needing and not self._is_apart(key)]:
            cause = f"{some(reaching)} fails on both sides, which share {some(outside)}"
            self.base_results.distrust(reaching, Doubt(cause, _RECORD_IT))
        history.note(self.suite.base, self.base, red=[] if outside else [key for key in keys if key not in unlike])

    def _suspect_files(self) -> list[str]:
        """The ignored files that were written since the base, or that tests write."""
        copies, since = self.base.checkout.copies, self.change.times.start * 1e9
        newer = (path for path, written in copies.items() if written >= since or self._is_written(path))
        return list(filter(_may_be_generated, newer))

    def _is_written(self, path: str) -> bool:
        return path in self.written or self.base.session.ignored.has_changed(path)

    def _may_carry_change(self, keys: list[str], suspects: list[str], usual: Errors) -> list[str]:
        """Of tests that need some suspect file, those that need one which the change's code may have written."""
        if not (keys and self._is_plain_code):  # a schema, say, reaches tests only through what is made from it
            return keys
        copies, since = self.base.checkout.copies, self.change.times.first_edit * 1e9
        is_reached = not all(map(self._is_apart, keys))
        risky = [path for path in suspects if self._is_written(path) or (is_reached and copies[path] >= since)]
        if not risky or risky == suspects:
            return keys if risky else []
        errors = self._errors(self.base.elsewhere(risky), keys)
        return [key for key in keys if not self._is_alike(key, errors, usual)]

    def _is_alike(self, key: str, errors: Errors, usual: Errors) -> bool:
        """If two runs at the base gave different messages, the numbers in them say nothing."""
        one, other = errors[key], usual[key]
        is_random = other != _steady(self.at_base[key], self.base)
        return bool(one and other) and (one == other or (is_random and _shape(str(one)) == _shape(str(other))))

    def _failing_for_the_place(self, keys: list[str]) -> list[str]:
        """The two sides fail differently, and in a checkout the head fails as the base does."""
        head = self.change.head
        at_base = {key: _shape(_steady(self.at_base[key], self.base)) for key in keys}
        unlike = [key for key in keys if head.in_place and at_base[key] != _shape(_steady(self.at_head[key], head))]
        errors = self._errors(head.elsewhere(), unlike, self.suite.head) if unlike else {}
        return [key for key in unlike if errors[key] is None or _shape(str(errors[key])) == at_base[key]]

    def _outside_state(self) -> list[str]:
        shared, session = self.base.connections.take(self.change.times.start), self.base.session
        if not (shared and session.has_setup):
            return shared
        # The variable is how a project gives each side a database of its own.
        return [] if files_with(session.repo, self.change.head.tree.id, ["TASKGATE_SIDE"], []) else shared

    def _doubt_foreign_files(self) -> None:
        """A pushed commit gets the ignored files of whatever is checked out, which may be made from another schema."""
        head = self.change.head
        blamed = [key for key in self.at_head if key not in self.at_base]
        if head.in_place or not blamed or all(path.endswith(SOURCE_SUFFIXES) for path in self.change.relevant):
            return
        if files := [path for path in head.checkout.copies if _may_be_generated(path)]:
            errors = self._errors(head.elsewhere(files), blamed, self.suite.head)
            if unsure := [k for k in blamed if _shape(errors[k] or "") != _shape(_steady(self.at_head[k], head))]:
                cause = f"{some(unsure)} needs ignored files ({some(files)}) that were not made from this commit"
                self.base_results.distrust(unsure, Doubt(cause, "Check that commit out, or set review.setup_command."))

    def _is_apart(self, key: str) -> bool:
        return self._is_plain_code and key in self._unreached

    @cached_property
    def _coverage(self) -> Coverage:
        return self.suite.head.coverage(self.change, self.seen.head)

    @cached_property
    def _unreached(self) -> Container[str]:
        return self._coverage.unreached()

    @cached_property
    def _is_plain_code(self) -> bool:
        """Whether the change is all source that the tests themselves run."""
        return all(
            path.endswith(SOURCE_SUFFIXES) and path not in self._coverage.uncovered for path in self.change.relevant
        )

    def _blame(self, passing: list[str], without: list[str]) -> list[str]:
        """These pass at the base without the files. If the head still fails without them, the change is the cause."""
        errors = self._errors(self.change.head.elsewhere(without), passing, self.suite.head) if passing else {}
        broken = [key for key in passing if errors[key]]
        for key in broken:
            self.seen.base_errors.pop(key, None)
            tests = {key: self.seen.base[key]} if key in self.failing else restricted(self.seen.base, (key,))
            self.seen.base |= {same: test._replace(status=Status.PASSED) for same, test in tests.items()}
        return broken

    def _doubt_incomplete_passes(self) -> None:
        """With files left out, a test may skip or have nothing to check. So the head must fail there too."""
        blamed = [
            key for key in self.failing if key in self.seen.base and self.seen.base[key].status is not Status.FAILED
        ]
        if blamed and self.base.missing and self.change.head.in_place:
            errors = self._errors(self.change.head.elsewhere(), blamed, self.suite.head)
            if unsure := [key for key in blamed if not errors[key]]:
                self.base_results.distrust(unsure, self._incomplete())

    def _incomplete(self) -> Doubt:
        cause = (
            f"the base ran without {some(self.base.missing)}: too large to copy, unreadable, or changed by the tests"
        )
        return Doubt(cause, "Raise review.copy_limit. Or stash the change, and run `taskgate baseline`.")

    def _errors(self, side: Side, keys: list[str], runner: Runner | None = None) -> Errors:
        tests = {key: self.failing[key] for key in keys if key in self.failing}
        files = tuple(key for key in keys if key not in tests)
        request = Request(files, tests=tests, explicit=self.suite.explicit)
        if any(test.isolated_status is Status.PASSED for test in tests.values()) and not files:
            request = self.in_order(tests)
        side.session.progress.stage(f"seeing what {len(keys)} that fail depend on, at the {side.name}")
        try:
            with side.used_once():
                run = (runner or self.suite.base).run(side, replace(request, is_rerun=True))
        except CannotTell:
            return dict.fromkeys(keys)

        def error(key: str) -> str | None:
            test, file = run.results.get(key), tests[key].file if key in tests else key
            if run.doubt or run.wrong_checkout or (test and test.status is Status.SKIPPED):
                return None
            if test:
                return "" if test.status is Status.PASSED else _steady(test.message, side) or "failed"
            if unloaded := load_error_for(file, run.load_errors):
                return _steady(unloaded, side)
            return "" if key in files and restricted(run.results, (key,)) else None

        return {key: error(key) for key in keys}


def _may_be_generated(path: str) -> bool:
    return not (is_dotenv(path) or _FROM_INSTALLING.search(path))


def _shape(message: str) -> str:
    """Without the words that hold a digit."""
    return re.sub(r"[\w-]+", lambda word: "*" if any(map(str.isdigit, word[0])) else word[0], message)


def _steady(message: str, side: Side) -> str:
    """Without the places, addresses and durations that differ from run to run."""
    temporary = "|".join(map(re.escape, (str(scratch_root()), tempfile.gettempdir())))
    changing = rf"(?:{temporary})[^\s'\"]*|0x[0-9a-f]{{6,}}|[\d.]{{1,12}} ?m?s\b"
    return re.sub(changing, "*", message.replace(str(side.root), ""))
