"""From the files that differ between a recorded tree and another, to the recorded results that no longer hold."""

import posixpath
from collections.abc import Callable, Iterable

from taskgate.errors import some
from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import DECORATED, GENERATOR
from taskgate.repo.trees import ChangedFile
from taskgate.runners.python.selection.source.cold import changes_the_setting
from taskgate.runners.python.selection.source.edits import Edits, compare
from taskgate.runners.python.selection.source.graph import ImportGraph
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline, Place
from taskgate.runners.python.selection.source.sources import Sources
from taskgate.runners.python.selection.traces.impact import Everything, Impact
from taskgate.runners.python.selection.traces.kept import Kept
from taskgate.runners.python.selection.traces.names import Names
from taskgate.runners.python.selection.traces.touches import listings


class Assessor:
    def __init__(self, impact: Impact, new: Sources, is_bystander: Callable[[str], bool]) -> None:
        """`is_bystander` tells a file that matters only to the tests which are seen to read it, such as a README."""
        self.impact, self.new, self.is_bystander = impact, new, is_bystander
        self.kept = Kept(impact)
        self.names = Names(impact, self.kept)
        self._graph = ImportGraph(new)
        self._arrived: set[str] = set()

    def assess(self, changed: list[ChangedFile], variables: set[str]) -> None:
        """Fills in the impact, or raises Everything."""
        code = [file for file in changed if file.path.endswith(".py")]
        for file in changed:
            if file not in code or (file.path not in self.new.blobs and file.path not in self.impact.sources.blobs):
                self._other_file(file)
        for file in code:
            self._python_file(file)
        if variables:
            self._variables_differ(variables)
        if cause := next((f"{f.path} changed" for f in changed if not self.is_bystander(f.path)), None):
            self._marked(marks.UNSEEN, cause, "the test could not be traced")
        if changed or variables:
            self._marked(marks.STARTED, cause or "a file or a variable differs", "the test starts a process")
        self.names.settle()
        while self.impact.traces and self.kept.follow():
            self.names.settle()

    def _marked(self, mark: str, *why: str) -> None:
        if traces := self.impact.touches.marked(mark):
            self.impact.unplaced |= traces
            self.impact.hit(traces, why)

    def _variables_differ(self, names: set[str]) -> None:
        """Code that goes through them all at import is after particular ones: those that the project spells out."""
        readers = self.impact.touches.marked(marks.ALL_VARIABLES)
        if not all(map(self.impact.is_of_a_test, readers)):
            words = " ".join(summary.mentions for summary in self.impact.sources.summaries.values()).lower()
            spellings = (spelling for name in names for spelling in _spellings(name.lower()))
            readers = (
                readers if any(f" {s} " in words for s in spellings) else set(filter(self.impact.is_of_a_test, readers))
            )
        self.impact.unplaced |= readers
        self.impact.hit(readers, (f"the variables {some(sorted(names))} differ", "all variables are read"))

    def _other_file(self, file: ChangedFile) -> None:
        """Libraries cache what they read, and native code reads unseen, so any reader stands for every test."""
        state, touches = self.impact.state, self.impact.touches
        if file.path in state.tests or (file.old is None and state.is_named_like_a_test(file.path)):
            self.impact.whole_files[file.path] = (f"{file.path} changed",)
        elif any(touches.marked(mark) for mark in (marks.READ + file.path, *listings(file))):
            raise Everything((f"{file.path} changed", "a test reads it, or lists its folder"))
        elif not (file.old and file.new) and self._is_named(file.path):
            raise Everything((f"{file.path} came or went", "code names it, and no trace shows a look for a file"))
        elif not self.is_bystander(file.path):
            raise Everything((f"{file.path} changed", "it is not Python, so traces cannot show who depends on it"))

    def _is_named(self, path: str) -> bool:
        name, summaries = posixpath.basename(path), self.impact.sources.summaries.items()
        return any(
            text.endswith(name)
            for file, summary in summaries
            if self.impact.is_loaded(file)
            for text in summary.strings
        )

    def _python_file(self, file: ChangedFile) -> None:
        path, why = file.path, (f"{file.path} changed",)
        self._marked(marks.READ + path, *why, "the test reads it as text")
        for mark in listings(file):
            self._marked(mark, *why, "the test lists its folder")
        if setting := changes_the_setting(file, self.new):
            raise Everything((setting,))
        if not (file.old and file.new):
            self.names.module_came_or_went(path, why)
        is_conftest = posixpath.basename(path) == "conftest.py"
        if not (self.impact.is_loaded(path) or is_conftest):
            if self.impact.is_test_file(path) and path not in self.impact.state.passed_over:
                self._arrive(path)
            return
        old, new = self.new.outlines.get(file.old), self.new.outlines.get(file.new)
        if path in self.impact.state.tests and (old is None or new is None):
            self.impact.whole_files[path] = why
            new = Outline(EMPTY)
        if old is None or new is None:
            raise Everything((f"{path} is not valid Python",))
        edits = compare(old, new)
        if is_conftest and (edits.at_import or edits.triggers):
            raise Everything(why)
        self._apply(file, edits)

    def _apply(self, file: ChangedFile, edits: Edits) -> None:
        path, impact = file.path, self.impact
        summaries = self.new.outlines.summaries({blob: blob for blob in (file.old, file.new) if blob})
        if file.new in summaries:
            self.names.effects.origins[path] = summaries[file.new or ""].origins
        for place in edits.triggers:
            impact.ran(path, [place], (f"{path}:{_line_now(place, edits)} changed",))
        for old, new in edits.functions:
            why = (f"{new.node.name} in {path} changed",)
            self.kept.function_edited(path, [(summaries[file.old or ""], old), (summaries[file.new or ""], new)], why)
            # A compiler such as numba runs a function without running its lines.
            may_be_compiled = old.node.flags & DECORATED and not impact.touches.running(path, [old])
            if may_be_compiled or (old.node.flags ^ new.node.flags) & GENERATOR:
                self.names.callers_affected(path, old, why)
        for old, new in edits.headers:
            self.names.header_edited(path, old, new)
        for place in edits.removed:
            self.names.edited(path, place, is_addition=False)
        for place in edits.added:
            self.names.edited(path, place, is_addition=True)
        before, after = ({*summaries[blob].imports} if blob in summaries else set() for blob in (file.old, file.new))
        if before != after:
            self._imports_changed(path, after - before, set() if path in impact.state.tests else before - after)
        if edits.triggers and not impact.touches.running(path, edits.triggers):  # it may parse, and not compile
            impact.imports.setdefault(path, (f"{path} changed",))

    def _imports_changed(self, path: str, gained: Iterable[str], lost: Iterable[str]) -> None:
        """A module may be imported for what it does. One that is now loaded, or may no longer be, counts as edited."""
        for module in self._modules(path, gained):
            if not self.impact.is_loaded(module):
                self._arrive(module)
        summary = self.new.summary(path)
        for module in self._modules(path, lost) - self._modules(path, summary.imports if summary else ()):
            if self.impact.is_loaded(module) and module != path:
                self._count_as_edited(module)
                self.names.module_came_or_went(module, (f"{path} no longer imports {module}",))

    def _modules(self, importer: str, imports: Iterable[str]) -> set[str]:
        return {module for dotted in imports for module in self._graph.resolve(importer, dotted)}

    def _arrive(self, module: str) -> None:
        if module not in self._arrived and (summary := self.new.summary(module)):
            self._arrived.add(module)
            self._count_as_edited(module)
            self._imports_changed(module, summary.imports, ())

    def _count_as_edited(self, module: str) -> None:
        summary = self.new.summary(module)
        self.names.effects.origins[module] = summary.origins if summary else {}
        for node in self.new.outline(module).module.children():
            self.names.effects_changed(module, Place(node, ()))


def _spellings(variable: str) -> list[str]:
    """As itself, as a setting's name, by a prefix in a string, or by the library whose name it starts with."""
    prefixes = ["." + variable[: index + 1] for index, letter in enumerate(variable) if letter == "_" and index]
    return [variable, "." + variable, "%" + variable.partition("_")[0], *prefixes]


def _line_now(trigger: Place, edits: Edits) -> int:
    """Where to look in the file as it is."""
    function = trigger.function or trigger.node
    written = [place for place in edits.written if place.function and place.function.key == function.key]
    nearest = min(written, key=lambda place: abs(place.node.first - trigger.node.first), default=trigger)
    return nearest.node.first
