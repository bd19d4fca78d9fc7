"""Whether a change to a module's imports alters what gets loaded, or in what order."""

import sys

from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import ACTS
from taskgate.runners.python.selection.source.graph import ImportGraph
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline
from taskgate.runners.python.selection.source.sources import Sources, module_name
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why
from taskgate.runners.python.selection.traces.users import MODULE, Users


class Imports:
    def __init__(self, impact: Impact, users: Users, new: Sources, gone: list[str]) -> None:
        self.impact, self.users, self.new, self.graph = impact, users, new, ImportGraph(new, gone)
        self._finished = {path: position for position, path in enumerate(impact.state.modules)}
        self._assessed: set[str] = set()

    def compare(self, path: str, old: Outline, new: Outline, why: Why) -> None:
        before, after = self._loads(path, old), self._loads(path, new)
        if [name for name in before if "__future__" in name] != [
            name for name in after if "__future__" in name
        ] and old.places:
            raise Everything((*why, "its annotations are evaluated in another way"))
        in_order = zip((m for m in before if m in after), (m for m in after if m in before), strict=True)
        moved = [one for one, other in in_order if one != other]
        own_traces = set(self.impact.state.modules.get(path, ((), ""))[0])
        for module in (*(m for m in before if m not in after), *moved):
            if not module.endswith(".py"):
                continue
            if own_traces & self.impact.touches.marked(marks.LOADED + module):  # it may load later now, or never
                self.load(module, (*why, f"{path} imports {module} at another point"))
                self.users.follow(module, module_name(module), why, via=MODULE)
        for module in (module for module in after if module not in before):
            if module.endswith(".py"):
                if self._finished.get(module, len(self._finished)) >= self._finished.get(path, len(self._finished)):
                    self.load(module, (*why, f"{path} now imports {module}"))
            elif not self._is_loaded_library(module):
                raise Everything((*why, f"it imports {module}, which no test has loaded"))

    def load(self, path: str, why: Why) -> None:
        """A module that is now loaded, or loaded at another time, must do nothing but bind names."""
        if path in self._assessed:
            return
        self._assessed.add(path)
        outline = self.new.outline(path) if path in self.new.blobs else self.impact.sources.outline(path)
        places = [place for place in outline.places if not place.function]
        self.users.require_harmless(path, places, why)
        if path not in self.impact.loaded:
            self.users.subclassed(places, why)
            self.compare(path, Outline(EMPTY), outline, why)

    def _is_loaded_library(self, dotted: str) -> bool:
        libraries = self.impact.state.libraries
        return (
            dotted.partition(".")[0] in sys.stdlib_module_names
            or dotted in libraries
            or dotted.rpartition(".")[0] in libraries
        )

    def _loads(self, path: str, outline: Outline) -> list[str]:
        """In order: the project's files, and the dotted names of other modules. A lazy import loads nothing yet."""
        nodes = (place.node for place in outline.places if place.node.kind == "import" and not place.function)
        imports = (node.name for node in nodes if not node.flags & ACTS)
        loads = (name for dotted in imports for name in [*self.graph.resolve(path, dotted)] or [dotted])
        return [name for name in dict.fromkeys(loads) if name != path and (name.endswith(".py") or name[0] != ".")]
