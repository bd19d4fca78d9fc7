"""From the ledger: which changed files a passing test reaches, and which changed lines no test ran."""

from taskgate.project.sides import Change
from taskgate.repo.trees import ChangedFile
from taskgate.runners.inputs import NOT_RUN, UNCALLED, folders_of, joined_lines
from taskgate.runners.ledger import FileRecord, Ledger
from taskgate.runners.model import Coverage, Results, Status, with_status


class InputCoverage:
    def __init__(self, ledger: Ledger, change: Change, head: Results) -> None:
        self.ledger, self.change, self.head = ledger, change, head
        fresh, files = ledger.fresh(change.head), {test.file for test in head.values()}
        kept = {} if files <= fresh.keys() else ledger.standing(change.head, ledger.entries(), is_head=True).holding
        self.entries = {file: entry for file, entry in (kept | fresh).items() if file in files}
        self.passing = {test.file for test in with_status(head, Status.PASSED).values()}
        self.inputs = [ledger.inputs(entry) for file, entry in self.entries.items() if file in self.passing]
        self.shared = ledger.shared(self.entries.values())
        self.by_children = ledger.by_children(self.entries.values())

    def summary(self, also_reached: set[str]) -> Coverage:
        lines, uncovered = {}, set()
        for file in self.change.files:
            states, is_idle = self._lines(file), False
            if states:
                changed = [number for hunk in self.change.hunks(file.path) for number in hunk.new]
                lines[file.path] = [n for n in changed if states[n - 1 : n] in (UNCALLED, NOT_RUN)]
                is_idle = bool(changed) and lines[file.path] == changed
            if is_idle or not (self.passing and (file.path in also_reached or self._is_reached(file))):
                uncovered.add(file.path)
        return Coverage(frozenset(uncovered), lines, self._unreached)

    def _is_reached(self, file: ChangedFile) -> bool:
        path, runner = file.path, self.ledger.runner
        if self.shared.uses(path) or any(inputs.uses(path) for inputs in self.inputs):
            return True
        if path in self.by_children and any(inputs.is_opaque for inputs in self.inputs):
            return True
        if not file.old and any(folders_of(path)[-1] in inputs.listed | inputs.browsed for inputs in self.inputs):
            return not path.endswith(self.ledger.language.suffixes)  # new code has to be loaded
        is_untraced = not self.passing <= self.entries.keys()
        # What is gone needs no test of its own.
        return self.ledger.language.is_setting(path) or (runner.owns(path) and (is_untraced or not file.new))

    def _lines(self, file: ChangedFile) -> str:
        """Empty unless every test that loaded the file was measured."""
        path, head = file.path, self.change.head
        is_hidden = path in self.by_children or self.shared.uses(path)
        if not file.new or is_hidden or self.ledger.runner.is_test_file(path):
            return ""
        each = []
        for entry in self.entries.values():
            lines, difference = self.ledger.inputs(entry).modules.get(path), self.ledger.difference(entry.tree, head)
            if lines is not None and difference and difference.old[path].blob == file.new:
                each.append(lines)
            elif lines is not None and not self._holds_at_base(entry, path):
                each.append("")
        return joined_lines(each)

    def _holds_at_base(self, entry: FileRecord, path: str) -> bool:
        """A test whose record holds for both versions of a file never called the edited functions."""
        difference, inputs = self.ledger.difference(entry.tree, self.change.base), self.ledger.inputs(entry)
        edits = [file for file in difference.files if file.path == path] if difference else []
        return not any(difference and difference.touches(inputs, file) for file in edits)

    def _unreached(self) -> set[str]:
        apart = self.ledger.apart(self.change.head, self.change.base)
        return {key for key, test in self.head.items() if test.file in apart}
