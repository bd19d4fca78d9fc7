"""Whether a kept value may come from affected code, that is, whether that code may run beneath its keeper.

The recorded calls are each function's first in each test, so they can lack one. Calls that the source spells out
make up for that, and stand in for all of them on a Python that records none.
"""

from collections.abc import Iterator
from functools import cached_property

from taskgate.inject.taskgate_probe.nodes import Assignment, Node
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import calls_in
from taskgate.runners.python.selection.traces.impact import Impact

Code = tuple[str, Place]
_SETTER_STATEMENTS = 4
_READS_THE_OUTSIDE = {
    *("open", "read_text", "read_bytes", "getsource", "getsourcelines"),
    *("listdir", "scandir", "iterdir", "glob", "rglob", "walk", "iter_modules"),
    *("run", "check_output", "check_call", "Popen", "system", "popen"),
}


class Beneath:
    def __init__(self, impact: Impact) -> None:
        self.impact, self.sources, self.touches = impact, impact.sources, impact.touches
        self._above: list[set[tuple[str, int]]] | None = None
        self._callees: dict[tuple[str, int], list[Code]] = {}
        self._runners: dict[tuple[str, int], set[int]] = {}

    @cached_property
    def _has_calls(self) -> bool:
        return any(callers for _, callers in self.touches.call_graphs)

    def refresh(self) -> None:
        """More code is affected than before."""
        self._above = None

    def holds_the_change(self, path: str, function: Place, store: Assignment, fillers: set[int]) -> bool:
        """`fillers` are the affected traces that wrote the value."""
        pending = [(path, function)]
        # What a general-purpose cache or a setter keeps is chosen by those who use it.
        if store.kind == "closure" and function.function:
            pending += self._users(path, function.function, fillers)
        elif _is_short(function.node) and not (store.is_memo and self._has_calls):
            pending += self._users(path, function.node, fillers)
        is_outside_changed, seen = not fillers.isdisjoint(self.impact.unplaced), set()
        while pending:
            path, place = pending.pop()
            if (path, place.node.key) in seen:
                continue
            seen.add((path, place.node.key))
            if (path, (place.function or place.node).key) in self.impact.changed_code or self._is_above(path, place):
                return True
            if is_outside_changed and any(call.rpartition(".")[2] in _READS_THE_OUTSIDE for call in calls_in(place)):
                return True
            pending += (code for code in self._called_by(path, place) if not fillers.isdisjoint(self._running(*code)))
        return False

    def _is_above(self, path: str, place: Place) -> bool:
        """Whether recorded calls lead from this function down to affected code."""
        if place.node.kind != "def":
            return False
        if self._above is None:
            self._above = [self._climb(blobs, callers) for blobs, callers in self.touches.call_graphs]
        return any(
            (path, line) in above
            for (blobs, _), above in zip(self.touches.call_graphs, self._above, strict=True)
            for line in self._lines(blobs, path, place.node.key)[:1]
        )

    def _climb(
        self, blobs: dict[str, str], callers: dict[tuple[str, int], list[tuple[str, int]]]
    ) -> set[tuple[str, int]]:
        changed = self.impact.changed_code if callers else ()
        pending = [
            (path, line) for path, key in changed for line in self._lines(blobs, path, key) if (path, line) in callers
        ]
        above = set(pending)
        while pending:
            found = set(callers.get(pending.pop(), ())) - above
            above |= found
            pending += found
        return above

    def _lines(self, blobs: dict[str, str], path: str, key: int) -> list[int]:
        outline = self.sources.outlines.get(blobs.get(path))
        places = outline.by_key.get(key, ()) if outline else ()
        return [line for place in places for line in range(place.node.first, place.node.last + 1)]

    def _running(self, path: str, place: Place) -> set[int]:
        key = (path, place.node.key)
        if key not in self._runners:
            self._runners[key] = self.touches.running(path, [place]) if self.touches.has_run(path) else set()
        return self._runners[key]

    def _users(self, path: str, function: Node, fillers: set[int]) -> Iterator[Code]:
        users = [*self.sources.users(path, function.name), *self.sources.mentioning("~" + function.name, [path])]
        for file, place in list(users):
            for alias in place.node.binds if place.node.kind == "import" else ():
                users += self.sources.mentioning(alias, [file])
        for file, place in users:
            if not (place.function or place.node.kind == "def") or not fillers.isdisjoint(self._running(file, place)):
                yield file, place
                yield from (code for name in place.node.names for code in self.sources.called(file, name, 1))

    def _called_by(self, path: str, place: Place) -> list[Code]:
        key = (path, place.node.key)
        if key not in self._callees:
            is_alone = not self._has_calls
            found = [code for call in calls_in(place) for code in self.sources.called(path, call, 5 if is_alone else 1)]
            self._callees[key] = found + (list(self._implicitly_called(path, place)) if is_alone else [])
        return self._callees[key]

    def _implicitly_called(self, path: str, place: Place) -> Iterator[Code]:
        """Properties, callbacks, tables of functions, special methods, and `getattr(self, "visit_" + kind)`."""
        nodes = [place.node, *place.node.descendants()]
        names = {name for node in nodes for name in node.names}
        for name in {word for node in nodes for word in node.words}:
            yield from self.sources.called(path, name, 1)
            for file, variable in self.sources.binding(name.lstrip(".~")):
                yield file, variable
                yield from (code for inner in variable.node.names for code in self.sources.called(file, inner, 1))
        if place.top_class and (place.node.name == "__init__" or "?own" in names):
            methods = (member for member in Place(place.top_class, ()).inside() if member.node.name)
            yield from ((path, method) for method in methods if "?own" in names or method.node.name.startswith("__"))
        prefixes = [f" {name[1:]}" for name in names if name[0] == "." and name.endswith("_") and name[1] != "_"]
        for summary in self.sources.summaries.values() if prefixes and "?own" in names else ():
            for name in summary.defines.split():
                yield from self.sources.defining(name) if f" {name}".startswith(tuple(prefixes)) else ()


def _is_short(function: Node) -> bool:
    return sum(1 for _ in function.descendants()) <= _SETTER_STATEMENTS
