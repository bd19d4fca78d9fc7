"""From the files that differ between a recorded tree and another, to the recorded results that no longer hold."""

import posixpath

from taskgate.core.paths import is_conftest, is_for_one_language
from taskgate.errors import some
from taskgate.inject.taskgate_probe import marks
from taskgate.repo.trees import ChangedFile
from taskgate.runners.python.locks import is_python_lock
from taskgate.runners.python.selection.source.cold import changes_the_setting
from taskgate.runners.python.selection.source.edits import Edits, compare
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline, Place
from taskgate.runners.python.selection.source.sources import Sources
from taskgate.runners.python.selection.traces.harmless import require_harmless
from taskgate.runners.python.selection.traces.impact import Everything, FileKinds, Impact, Why
from taskgate.runners.python.selection.traces.imports import Imports
from taskgate.runners.python.selection.traces.listings import Listings
from taskgate.runners.python.selection.traces.users import Users
from taskgate.runners.python.settings import pytest_settings


class Assessor:
    def __init__(
        self, impact: Impact, new: Sources, kinds: FileKinds, changed: list[ChangedFile], listings: Listings
    ) -> None:
        self.impact, self.new, self.changed, self.listings = impact, new, changed, listings
        self.is_bystander, self.is_setting = kinds
        self.users = Users(impact)
        self.imports = Imports(impact, self.users, new, [file.path for file in changed if file.path.endswith(".py")])

    def assess(self, variables: set[str]) -> None:
        """Fills in the impact, or raises Everything."""
        known = self.new.blobs.keys() | self.impact.sources.blobs.keys()
        code = [file for file in self.changed if file.path in known]
        self.new.outlines.prepare(blob for file in code for blob in (file.old, file.new) if blob)()
        for file in self.changed:
            self._python_file(file) if file.path in known else self._other_file(file)
        if variables:
            self._variables_differ(variables)
        if cause := next((f"{f.path} changed" for f in self.changed if not self.is_bystander(f.path)), None):
            self._marked(marks.UNSEEN, cause, "the test could not be traced")
        if self.changed or variables:
            self._marked(marks.STARTED, cause or "a file or a variable differs", "the test starts a process")
        for file in self.changed:
            if not ((file.old and file.new) or self.impact.is_test_file(file.path)):
                self._marked(marks.IN_CHILD, f"{file.path} came or went", "a process may look for it")
        has_other_tests = any(self.impact.is_test_file(file.path) for file in self.changed)
        if has_other_tests or self.impact.collections or self.impact.whole_files:
            if self.impact.touches.marked(marks.ALL_TESTS):
                raise Everything(("a test or a fixture looks at the list of all tests",))
            if shared := self.impact.touches.sharing_a_file:
                raise Everything((f"the tests share {min(shared.values())}, which a new test may use too",))
        starters = self.impact.touches.marked(marks.STARTED) | self.impact.touches.marked(marks.IN_CHILD)
        if not self.impact.of_single_tests(starters).isdisjoint(self.impact.traces):
            self.impact.files.add(marks.A_PROCESS)

    def _marked(self, mark: str, *why: str) -> None:
        self.impact.hit(self.impact.touches.marked(mark), why)

    def _variables_differ(self, names: set[str]) -> None:
        """Code that goes through them all at import is after particular ones: those that the project spells out."""
        readers = self.impact.touches.marked(marks.ALL_VARIABLES)
        if readers != (of_tests := self.impact.of_single_tests(readers)):
            words = " ".join(summary.words for summary in self.impact.sources.summaries.values()).lower()
            spellings = (spelling for name in names for spelling in _spellings(name.lower()))
            readers = readers if any(f" {spelling} " in words for spelling in spellings) else of_tests
        self.impact.hit(readers, (f"the variables {some(sorted(names))} differ", "all variables are read"))

    def _other_file(self, file: ChangedFile) -> None:
        impact, path, why = self.impact, file.path, (f"{file.path} changed",)
        if path in impact.state.tests or (file.old is None and impact.state.is_named_like_a_test(path)):
            impact.whole_files[path] = why
            return
        readers = impact.touches.marked(marks.READ + path)
        lookers = {trace for mark in self.listings.of(file) for trace in impact.touches.marked(mark)}
        if self.is_setting(path) and not is_python_lock(path):
            is_accounted_for = self._is_same_for_pytest(file)
            if not path.endswith(".toml") and impact.state.tests:  # pytest has a stricter parser of its own
                impact.collections.setdefault(min(impact.state.tests, key=lambda f: len(impact.state.tests[f])), why)
        else:  # a lock file acts through what is installed, and a record holds only for the same packages
            is_read_in_sight = bool(readers) and path not in (impact.state.opened or ())
            is_accounted_for = is_read_in_sight or self.is_bystander(path) or self._is_unopened(file)
        if not is_accounted_for or (impact.touches.marked(marks.EARLY) and not self.is_bystander(path)):
            raise Everything((*why, "no trace can show who depends on it"))
        if lookers or (readers and readers <= impact.state.stale_traces):
            raise Everything((*why, "a test looks for it or lists its folder, and the answer may be kept"))
        impact.hit(readers - impact.state.stale_traces, (*why, "the test reads it"), source=path)
        self._marked(marks.LOOKED_FOR + path, *why, "the test looks at it")
        impact.files |= {path} if readers else set()

    def _is_unopened(self, file: ChangedFile) -> bool:
        """Data that nothing opened or looked at. A look at a source's date is enough to start a build."""
        path, opened = file.path, self.impact.state.opened
        is_data = is_python_lock(path) or path.endswith(".pyi") or not is_for_one_language(path)
        is_edited_data = bool(file.old and file.new) and file.old != file.new and is_data
        looks = (marks.LOOKED_FOR + path, marks.LISTED + posixpath.dirname(path))
        return (
            is_edited_data
            and opened is not None
            and path not in opened
            and not any(map(self.impact.touches.marked, looks))
        )

    def _is_same_for_pytest(self, file: ChangedFile) -> bool:
        """pytest reads its part before any trace begins. What is to be installed acts only once it is."""
        if not (file.old and file.new):
            return False
        texts = self.new.outlines.session.repo.read_many([file.old, file.new])
        old, new = (pytest_settings(file.path, texts[blob].decode(errors="replace")) for blob in (file.old, file.new))
        return old == new

    def _python_file(self, file: ChangedFile) -> None:
        impact, path, why = self.impact, file.path, (f"{file.path} changed",)
        self._marked(marks.READ + path, *why, "the test reads it as text")
        self._marked(marks.LOOKED_FOR + path, *why, "the test looks at it")
        impact.files |= {path} if impact.touches.marked(marks.READ + path) else set()
        parts = [] if file.old and file.new else path.removesuffix(".py").split("/")
        places = {*parts, *("/".join(parts[: count + 1]) for count in range(len(parts)))}
        listed = (mark for mark in self.listings.of(file) if mark != marks.LOOKED_FOR + path)
        if any(map(impact.touches.marked, (*listed, *(marks.MISSED + place for place in places)))):
            raise Everything((*why, "a test looks for it or lists its folder, and the answer may be kept"))
        if setting := changes_the_setting(file, self.new):
            raise Everything((setting,))
        if not (file.old and file.new):
            self.users.module_came_or_went(path, why)
        if path not in impact.loaded:
            self._marked(marks.IN_CHILD + path, *why, "the test starts a Python that imports it")
        if path not in impact.loaded and not is_conftest(path):
            if impact.is_test_file(path) and path not in impact.state.passed_over and file.new:
                self.imports.load(path, why)
            return
        old, new = self.new.outlines.get(file.old), self.new.outlines.get(file.new)
        if path in impact.state.tests and (old is None or new is None):
            impact.whole_files[path] = why
            new = Outline(EMPTY)
        if old is None or new is None:
            raise Everything((f"{path} is not valid Python",))
        edits = compare(old, new)
        if edits.have_moved:
            self.users.lines_moved((*why, "its lines moved, and the test uses line numbers"))
        if edits.at_import or edits.triggers:
            if edits.at_import:
                self._marked(marks.IN_CHILD + path, *why, "the test starts a Python that imports it")
            if edits.at_import or not impact.touches.running(path, edits.triggers):
                impact.imports.setdefault(path, why)  # it may parse, and not compile
            if _lists_exports(old) != _lists_exports(new) and self.users.star_importers(path):
                raise Everything((*why, "its `__all__` comes or goes, and `import *` may now give any other names"))
            self.imports.compare(path, old, new, why)
            self._apply(path, edits, why)

    def _apply(self, path: str, edits: Edits, why: Why) -> None:
        impact, users = self.impact, self.users
        for place in edits.triggers:
            impact.ran(path, [place], (f"{path}:{_line_now(place, edits)} changed",))
        for old, _ in edits.functions:
            if not impact.state.is_a_test(path, old.node.name) and impact.touches.marked(
                f"{marks.COMPILED}{path}:{old.node.name}"
            ):
                raise Everything((*why, f"a library reads the bytecode of {old.node.name}"))
        for old, new in edits.headers:
            if old.node.heads[0] == new.node.heads[0]:
                users.described(path, old, (f"the docstring or annotations of {old.node.name or path} changed",))
            else:
                users.changed(path, old, (f"{old.node.name} in {path} changed",))
                require_harmless(self.impact, path, [new], why)
                if list(map(set, old.node.mentions)) != list(map(set, new.node.mentions)):  # as by a new decorator
                    users.changed(path, new, (f"{old.node.name} in {path} changed",), is_new=True)
        for place in edits.removed:
            users.changed(path, place, (f"{path}:{place.node.first} changed or went",), is_gone=True)
        for place in edits.added:
            users.changed(path, place, (f"{path}:{place.node.first} is new",), is_new=True)
        lost = {name for place in edits.removed for name in place.node.binds} - {
            name for place in edits.added for name in place.node.binds
        }
        for file in {
            file for name in lost for file, p in impact.sources.mentioning("lookups", name) if p.node.kind == "import"
        } | set(users.star_importers(path) if lost else ()):
            impact.imports.setdefault(file, why)


def _lists_exports(outline: Outline) -> bool:
    return any("__all__" in place.node.binds for place in outline.places if not place.owners)


def _spellings(variable: str) -> list[str]:
    """As itself, or by a prefix in a string."""
    prefixes = [variable[: index + 1] for index, letter in enumerate(variable) if letter == "_" and index]
    return [variable, *prefixes]


def _line_now(trigger: Place, edits: Edits) -> int:
    """Where to look in the file as it is."""
    function = trigger.function or trigger.node
    written = [place for place in edits.written if place.function and place.function.key == function.key]
    nearest = min(written, key=lambda place: abs(place.node.first - trigger.node.first), default=trigger)
    return nearest.node.first
