"""Whether a change to a module's imports alters what gets loaded, or in what order."""

import sys

from taskgate.core.paths import is_conftest
from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import ACTS
from taskgate.runners.python.selection.source.graph import ImportGraph
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline
from taskgate.runners.python.selection.source.sources import Sources, module_name
from taskgate.runners.python.selection.traces.harmless import require_harmless
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why
from taskgate.runners.python.selection.traces.users import MODULE, Users


class Imports:
    def __init__(self, impact: Impact, users: Users, new: Sources, gone: list[str]) -> None:
        self.impact, self.users, self.new, self.graph = impact, users, new, ImportGraph(new, gone)
        self._finished = {path: position for position, path in enumerate(impact.state.modules)}
        self._assessed: set[tuple[str, str | None]] = set()
        self._now: dict[str, list[str]] = {}

    def compare(self, path: str, old: Outline, new: Outline, why: Why) -> None:
        before, after = self._loads(path, old), self._loads(path, new)
        if [name for name in before if "__future__" in name] != [
            name for name in after if "__future__" in name
        ] and old.places:
            raise Everything((*why, "its annotations are evaluated in another way"))
        in_order = zip((m for m in before if m in after), (m for m in after if m in before), strict=True)
        moved = [one for one, other in in_order if one != other]
        was, now = self._points(path, old), self._points(path, new)
        moved += [module for module in before if module.endswith(".py") and was[module] != now.get(module, was[module])]
        for module in (*(m for m in before if m not in after), *moved):
            if not module.endswith(".py"):
                if not self._stays_loaded(module):
                    raise Everything((*why, f"it no longer imports {module}, on which other code may lean"))
                self._lose_submodules(path, why)
            elif self._was_first_to_load(path, module):  # it may load later now, or never
                self.load(module, (*why, f"{path} imports {module} at another point"))
                self.users.follow(module, module_name(module), why, via=MODULE)
        for module in (module for module in after if module not in before):
            if module.endswith(".py"):
                if old.places and self._leads_back(module, path):
                    raise Everything((*why, f"it and {module} import each other, so which comes first matters"))
                if not self._is_loaded_before(module, path):
                    self.load(module, (*why, f"{path} now imports {module}"), importer=path)
            elif not self._is_loaded_library(module):
                raise Everything((*why, f"it imports {module}, which no test has loaded"))

    def load(self, path: str, why: Why, importer: str | None = None) -> None:
        """A module that is now loaded, or loaded at another time, must do nothing but bind names.

        So must those that it brings along: what it was the first to import, or what a new `importer` comes before.
        """
        if (path, importer) in self._assessed:
            return
        self._assessed.add((path, importer))
        outline = self.new.outline(path) if path in self.new.blobs else self.impact.sources.outline(path)
        places = [place for place in outline.places if not place.function]
        require_harmless(self.impact, path, places, why)
        self.users.subclassed(places, why)
        self._lose_submodules(path, why)
        if path not in self.impact.loaded:
            self.compare(path, Outline(EMPTY), outline, why)
        for module in (module for module in self._loads(path, outline) if module in self._finished):
            if not self._is_loaded_before(module, importer) if importer else self._was_first_to_load(path, module):
                self.load(module, why, importer)

    def _lose_submodules(self, path: str, why: Why) -> None:
        own_traces, _ = self.impact.state.modules.get(path, ((), ""))
        for mark in self.impact.touches.marks_of(set(own_traces)) if own_traces else ():
            if mark.startswith(marks.SUBMODULE):
                self.users.submodule_went(mark[1:], why)

    def _was_first_to_load(self, path: str, module: str) -> bool:
        own_traces, _ = self.impact.state.modules.get(path, ((), ""))
        return not self.impact.touches.marked(marks.LOADED + module).isdisjoint(own_traces)

    def _is_loaded_before(self, module: str, path: str) -> bool:
        """Or might as well be. A new test file may come first, which matters if one of the others prepares for it."""
        if module not in self._finished:
            return False
        if path in self._finished or not self.impact.is_test_file(path):
            return self._finished[module] < self._finished.get(path, len(self._finished))
        has_passed_a_test = False
        for file in (file for file in self._finished if file in self.impact.state.tests or is_conftest(file)):
            has_passed_a_test |= not is_conftest(file)
            statements = (place.node for place in self.impact.sources.outline(file).places if not place.owners)
            if has_passed_a_test and any(node.kind == "statement" and node.flags & ACTS for node in statements):
                return False
            if self._finished[module] <= self._finished[file]:
                return True
        return False

    def _leads_back(self, module: str, path: str) -> bool:
        """Not by way of a file's own packages, which always come first."""
        seen, waiting = set(), [(path, module)]
        for importer, file in waiting:
            is_own_package = file.endswith("__init__.py") and importer.startswith(file.removesuffix("__init__.py"))
            if file.endswith(".py") and not (is_own_package or file in seen):
                seen.add(file)
                waiting += [(file, other) for other in self._loads_now(file)]
        return path in seen

    def _loads_now(self, path: str) -> list[str]:
        if path not in self._now:
            self._now[path] = self._loads(path, self.new.outline(path))
        return self._now[path]

    def _stays_loaded(self, dotted: str) -> bool:
        """Loading a library's module makes it an attribute of its package, and may register anything."""
        libraries = self.impact.state.libraries
        module = dotted if dotted in libraries else dotted.rpartition(".")[0]
        if module in sys.stdlib_module_names or module not in libraries:
            return True

        def is_in_it(name: str) -> bool:
            return f"{name}.".startswith(f"{module}.")

        importers = (p for p, s in self.new.summaries_of(self._finished).items() if any(map(is_in_it, s.imports)))
        return any(any(map(is_in_it, self._loads_now(path))) for path in importers)

    def _is_loaded_library(self, dotted: str) -> bool:
        libraries = self.impact.state.libraries
        return (
            dotted.partition(".")[0] in sys.stdlib_module_names
            or dotted in libraries
            or dotted.rpartition(".")[0] in libraries
        )

    def _loads(self, path: str, outline: Outline) -> list[str]:
        return list(self._points(path, outline))

    def _points(self, path: str, outline: Outline) -> dict[str, tuple[int, int]]:
        """In order: the project's files, and the dotted names of other modules. A lazy import loads nothing yet.

        Each has the number of statements that act before its import, and the import's key if that is conditional.
        """
        plain, acts, found = {node.key for node in outline.module.children()}, 0, dict[str, tuple[int, int]]()
        for node in (place.node for place in outline.places if not place.function):
            acts += bool(node.flags & ACTS and node.kind == "statement")
            if node.kind == "import" and not node.flags & ACTS:
                for name in [*self.graph.resolve(path, node.name)] or [node.name]:
                    if name != path and (name.endswith(".py") or name[0] != "."):
                        found.setdefault(name, (acts, 0 if node.key in plain else node.key))
        return found
