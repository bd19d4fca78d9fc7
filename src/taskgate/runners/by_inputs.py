"""What the Go and JavaScript runners share: whole test files as targets, reused while their inputs stay the same."""

import re
from abc import abstractmethod
from dataclasses import replace

from taskgate.core.files import is_under
from taskgate.errors import CannotTell, some
from taskgate.inject.taskgate_probe.shards import in_shard
from taskgate.project.sides import Change, Side
from taskgate.repo.trees import ChangedFile
from taskgate.runners.by_tree import RunConditions, TreeRecords, conditions_of
from taskgate.runners.input_coverage import InputCoverage
from taskgate.runners.inputs import Difference, Observations, Span
from taskgate.runners.ledger import Assessment, FileRecord, Ledger
from taskgate.runners.model import (
    EVERYTHING,
    Coverage,
    Recalled,
    Request,
    Result,
    Results,
    Run,
    Runner,
    Selection,
    Status,
    Targets,
    holds_tests,
    restricted,
    with_status,
)

# Stands for a failure in a file's teardown, or an error that no test caught. It is a result only while it fails.
OUTSIDE = "::(outside any test)"


def outside_failure(file: str, message: str) -> Results:
    return {file + OUTSIDE: Result(file + OUTSIDE, file, Status.FAILED, message)}


def as_pattern(name: str) -> str:
    """A regular expression for Go or JavaScript. `re.escape` also escapes characters for which they allow no escape."""
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", name)


class InputRunner(Runner):
    suffixes: tuple[str, ...]  # of this language's source files
    companions: tuple[str, ...]  # the endings of its manifests, and of other languages that its builds take in
    has_native_readers = True
    splits_by_file = True

    def __init__(self, side: Side, root: str) -> None:
        self.side, self.root, self.session = side, root, side.session
        self.records = TreeRecords(self.session, self.name, root)
        self.ledger = Ledger(self, self, side)
        self._standing = Assessment()  # of the head, where some of its tests are reused
        self._head_results: Results = {}  # of this gate's observed runs

    @abstractmethod
    def may_concern(self, change: Change) -> bool:
        """By the names of its files alone."""

    @abstractmethod
    def test_files(self, side: Side) -> list[str]: ...

    @abstractmethod
    def run_files(self, side: Side, files: list[str], only: Results, seen: Observations | None) -> Run:
        """Run those of `files` that hold tests, and fill in `seen`. If `only` names tests, the others need not run."""

    @abstractmethod
    def environment(self) -> object:
        """Differs when the toolchain does."""

    @abstractmethod
    def is_setting(self, path: str) -> bool: ...

    @abstractmethod
    def affects_all(self, file: ChangedFile) -> bool: ...

    @abstractmethod
    def related(self, change: Change, difference: Difference) -> set[str] | None:
        """The test files that import the change, by the runner's own account. None if imports cannot tell."""

    def edited_functions(self, file: ChangedFile) -> list[Span] | None:
        return None

    def built_from(self, change: Change) -> set[str]:
        """Changed files that reach the tests through a build."""
        return set()

    def select(self, change: Change) -> Selection:
        ledger, head = self.ledger, change.head
        ledger.is_ignored = change.is_ignored
        known = [each[0] for each in ledger.entries().values()]
        if not (self.may_concern(change) or self._is_seen(change, known)):
            return self._unreached(known)
        self.check_ready(change)
        entries = ledger.entries(self._conditions()) if known else {}
        if not entries:
            why = "the packages, variables or ignored files have changed" if known else "no test's inputs are on record"
            return self._whole(change, why, None)
        standing = ledger.standing(head, entries, is_head=True)
        if standing.widening and not standing.holding:
            return self._whole(change, f"{some(standing.widening)} changed", 0)
        try:
            files = self.test_files(head)
        except CannotTell:  # the run will show whether the change is the cause
            return self._whole(change, "they could not be listed", 0)
        return self._selected(change, files, standing, entries)

    def _is_seen(self, change: Change, known: list[FileRecord]) -> bool:
        """Whether some test was seen to use a changed file."""
        difference = self.ledger.difference(change.base.tree.id, change.head) if known else None
        each = [self.ledger.shared(known), *map(self.ledger.inputs, known)]
        if not change.relevant:
            each = [replace(inputs, is_opaque=False) for inputs in each]
        return bool(difference and any(map(difference.cause, each)))

    def _unreached(self, known: list[FileRecord]) -> Selection:
        saved = sum(entry.seconds for entry in known) if known else None
        return Selection("traces" if known else "full", "the change does not reach it", (), (), saved_seconds=saved)

    def _whole(self, change: Change, why: str, saved: float | None) -> Selection:
        reused = self.records.reusable(change.head, EVERYTHING, self.environment()) or {}
        targets = () if reused else EVERYTHING
        return Selection("full", f"every test, as {why}", targets, EVERYTHING, EVERYTHING, reused, saved_seconds=saved)

    def _selected(
        self, change: Change, files: list[str], standing: Assessment, entries: dict[str, list[FileRecord]]
    ) -> Selection:
        ledger, every = self.ledger, [entry for each in entries.values() for entry in each]
        holding = standing.holding_of(files)
        at_base = ledger.standing(change.base, {file: [entry] for file, entry in holding.items()}, is_head=False)
        reused = {file: entry for file, entry in holding.items() if not ledger.must_run(entry)}
        stale = [entries[file][0] for file in files if file in entries and file not in reused]
        for path in standing.unseen - {path for entry in stale for path in ledger.inputs(entry).modules}:
            if loaders := [file for file, entry in reused.items() if path in ledger.inputs(entry).modules]:
                del reused[quickest := min(loaders, key=lambda file: reused[file].seconds)]
                standing.causes[quickest] = path
        targets = tuple(file for file in files if file not in reused)
        if standing.unseen and not targets:
            return self._whole(change, f"no test is known to use {some(sorted(standing.unseen))}", 0)
        covers = {*targets, *(holding.keys() - at_base.holding.keys()), *self._lost(change)}
        if not covers:
            return self._unreached(list(reused.values()))
        # A setting may have taken whole files out of the suite.
        is_set_up_alike = not ledger.widening(change.head.tree.id, change.base, every, is_head=False)
        again = self.records.reusable(change.head, targets, self.environment()) if targets else None
        self._standing = standing
        return Selection(
            "traces",
            "the tests that depend on the change",
            () if again else targets,
            tuple(sorted(covers)) if is_set_up_alike else EVERYTHING,
            tuple(sorted(covers.intersection(files))),
            ledger.results(reused) | (again or {}),
            saved_seconds=sum(entry.seconds for entry in reused.values()),
        )

    def select_fewer(self, change: Change, selection: Selection) -> Selection | None:
        try:
            files = set(self.test_files(change.head))
            reached = files.intersection(self._by_imports(change) or ())
        except CannotTell:
            return None
        planned = files if selection.targets == EVERYTHING else set(selection.targets)
        if not (reached and planned - reached):
            return None
        covers = tuple(sorted(reached | self._lost(change)))
        targets, reused = tuple(sorted(planned & reached)), restricted(selection.reused, covers)
        self._standing = Assessment()
        return Selection("imports", "the tests that import the change", targets, covers, covers, reused)

    def _by_imports(self, change: Change) -> set[str] | None:
        """Also those seen to depend on the change. None if what was seen shows that the runner misses imports."""
        ledger, head = self.ledger, change.head
        entries = {file: each[0] for file, each in ledger.entries().items()}
        failed = {file: entry for file, entry in ledger.fresh(head).items() if entries.get(file) != entry}
        difference, every = ledger.difference(change.base.tree.id, head), [*entries.values(), *failed.values()]
        shared = ledger.shared(every)
        if not difference or any(ledger.sets_up(file, difference, shared) for file in difference.files):
            return None
        if (related := self.related(change, difference)) is None:
            return None
        seen = {file: ledger.inputs(entry) for file, entry in (entries | failed).items() if file not in related}
        edited = [path for path in change.paths if path.endswith(self.suffixes)]
        # Only the record of some other file shows what is loaded for every test, as by a setup file.
        if not seen or any(path in inputs.modules for inputs in seen.values() for path in edited):
            return None
        touched = {file for file, inputs in seen.items() if difference.cause(inputs)}
        # A failure leaves no record, so the next run would not know of that file.
        return None if touched & failed.keys() else related | touched

    def _lost(self, change: Change) -> set[str]:
        paths = (file.path for file in change.files if file.old and self.is_test_file(file.path))
        return {path for path in paths if path.endswith(self.suffixes)}

    def _conditions(self) -> RunConditions:
        return conditions_of(self.session.repo, self.environment())

    def untracked_targets(self, side: Side) -> list[str]:
        """What can be run and is no file of the tree, such as test files that a build makes."""
        return []

    def run(self, side: Side, request: Request) -> Run:
        named = {target.partition("::")[0] for target in request.targets} | {t.file for t in request.tests.values()}
        asked = [key for key in (*request.tests, *request.until) if key.endswith(OUTSIDE)]
        is_alone = request.is_rerun and not request.targets
        only = dict(request.tests) if is_alone and not asked else {}
        try:
            files = {file for file in self._files(side, named) if in_shard(file, self.session.shard)}
            known = {} if request.is_rerun else self._known(side, request, files)
            files -= {test.file for test in known.values()}
            if short := self.shortcut(side, request, files):
                return replace(short, results=short.results | known)
            run = self._observed(side, files, only, request.is_rerun)
            if side is self.side and not (request.is_rerun or request.is_override) and self._has_surprise(run):
                rest = {file for file in self.test_files(side) if in_shard(file, self.session.shard)} - files
                run, named, files = _joined(run, self._observed(side, rest, {}, False)), set(EVERYTHING), files | rest
        except CannotTell as error:
            return Run(doubt=error.doubt)  # the gate then finds out whether the change is the cause
        run.in_context = not is_alone
        run.results |= known
        self._note(side, request, run, named, files)
        ran = set() if run.doubt or run.timed_out else files - run.load_errors.keys()
        for key in asked:
            if (file := key.removesuffix(OUTSIDE)) in ran and (run.results or not holds_tests(file)):
                run.results.setdefault(key, Result(key, file, Status.PASSED))
        return run

    def shortcut(self, side: Side, request: Request, files: set[str]) -> Run | None:
        """A run of less than the whole `files`, if that has given the answer."""
        return None

    def is_comparable(self, side: Side) -> bool:
        """Whether this is another side than the head, and only their trees differ. A setup may add other inputs."""
        return side is not self.side and not self.session.has_setup

    def _known(self, side: Side, request: Request, files: set[str]) -> Results:
        """The results of those files that need not run."""
        known = self._passing_on_record(side, files) if request.may_reuse else {}
        if not (self.is_comparable(side) and self._head_results):
            return known
        if request.tests:
            return self._failing_alike(side, files) | known
        return known if request.until or self.session.fresh else self._passing_alike(side, files) | known

    def _failing_alike(self, side: Side, files: set[str]) -> Results:
        """The head's results stand for the base's, in a file that failed there before and has the same inputs."""
        head = self.side
        if side.name != "base" or not side.files.keys() <= head.files.keys():  # a test may have looked in vain for one
            return {}
        alike: Results = {}
        for file in files & self.ledger.apart(head, side):
            now, before = restricted(self._head_results, (file,)), self.records.recall(side, (file,))
            if before.red and before.red == with_status(now, Status.FAILED).keys():
                alike |= now
        return alike

    def _passing_alike(self, side: Side, files: set[str]) -> Results:
        """Of those that have just passed at head, with inputs that are the same on `side`."""
        standing = self.ledger.standing(side, self.ledger.just_passed(self.side), is_head=False)
        return {} if standing.unseen else self.ledger.results(standing.holding_of(files))

    def _passing_on_record(self, side: Side, files: set[str]) -> Results:
        ledger = self.ledger
        standing = ledger.standing(side, ledger.entries(self._conditions()), is_head=True)
        if not self._accounts_for(standing.unseen, side):
            return {}
        return ledger.results(
            {f: entry for f, entry in standing.holding_of(files).items() if not ledger.must_run(entry)}
        )

    def _observed(self, side: Side, files: set[str], only: Results, is_rerun: bool) -> Run:
        seen = None if is_rerun else Observations()
        run = self.run_files(side, sorted(files), only, seen) if files else Run()
        if seen and not run.doubt:
            self.ledger.note(side, run, seen)
            self._head_results |= run.results if side is self.side and not (run.timed_out or run.wrong_checkout) else {}
        return run

    def _has_surprise(self, run: Run) -> bool:
        """Whether a new or edited file is still unaccounted for, now that the selected tests have run."""
        unseen, self._standing = self._standing.unseen, replace(self._standing, unseen=set())
        return not (self._accounts_for(unseen, self.side) or run.doubt or run.timed_out)

    def _accounts_for(self, unseen: set[str], side: Side) -> bool:
        """Whether the head's tests, and not the runner itself, have used these files as `side` has them."""
        fresh = self.ledger.fresh(self.side).values()
        shared = self.ledger.shared(fresh)
        return all(self.ledger.was_used(path, side, fresh) and not shared.uses(path) for path in unseen)

    def _files(self, side: Side, named: set[str]) -> set[str]:
        files = {path for path in named if path in side.files and path.endswith(self.suffixes)}
        if others := named - side.files.keys():
            files |= others.intersection(self.untracked_targets(side))
        if folders := [path for path in others if side.has(path)]:
            files |= {file for file in self.test_files(side) if any(is_under(file, folder) for folder in folders)}
        return files

    def _note(self, side: Side, request: Request, run: Run, named: set[str], files: set[str]) -> None:
        unsound = {**run.load_errors, **{t.file: "" for key, t in run.results.items() if key.endswith(OUTSIDE)}}
        noted = replace(run, results=dict(run.results), load_errors=unsound)
        self.records.note(side, request, noted, tuple(sorted(named | files if unsound else named)))

    def recall(self, side: Side, targets: Targets) -> Recalled:
        """A run on another tree serves too, if its inputs are the same here. That spares the base a run."""
        known = self.records.recall(side, targets)
        entries = self.ledger.entries() if known.unknown else {}
        standing = self.ledger.standing(side, entries, is_head=False)
        if not standing.holding or standing.unseen:
            return known
        try:
            files = self.records.recall(side, tuple(self._files(side, set(known.unknown))))
        except CannotTell:
            return known
        holding = standing.holding_of(files.unknown)
        unknown = tuple(sorted(file for file in files.unknown if file not in holding and holds_tests(file)))
        return replace(known, unknown=unknown, results=self.ledger.results(holding) | known.results)

    def users_of(self, paths: set[str]) -> set[str] | None:
        ledger = self.ledger
        records = [(file, entry) for file, each in ledger.entries().items() for entry in each]
        records += ledger.fresh(self.side).items()
        is_for_all = any(map(ledger.shared(entry for _, entry in records).uses, paths))
        users = {file for file, entry in records if is_for_all or any(map(ledger.inputs(entry).uses, paths))}
        return set(filter(holds_tests, users)) if records else None

    def passed_earlier(self, side: Side) -> Results:
        return self.records.passed_earlier(side)

    def keep(self, side: Side) -> None:
        if self.records.has_news(side):
            self.records.keep(side, self.environment())
            self.ledger.keep(side, self._conditions)

    def coverage(self, change: Change, head: Results) -> Coverage:
        return InputCoverage(self.ledger, change, head).summary(self.built_from(change))

    def explain(self, change: Change, test: str) -> list[str]:
        file = test.partition("::")[0]
        cause = self._standing.causes.get(file)
        return list(dict.fromkeys([cause, file])) if cause else []


def _joined(first: Run, rest: Run) -> Run:
    return Run(
        first.results | rest.results,
        first.load_errors | rest.load_errors,
        doubt=rest.doubt,
        timed_out=rest.timed_out,
        widened=True,
        wrong_checkout=first.wrong_checkout,
    )
