"""What a module-level statement may do besides binding its names: register, configure, patch."""

import sys
from collections.abc import Iterator

from taskgate.inject.taskgate_probe.nodes import CALLS, DECORATED, INERT, PLAIN, Node
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why
from taskgate.runners.python.selection.traces.kept import Kept

Global = tuple[str, str]  # a file and a name
_PLUGS_IN = {"fixture", ".fixture", ".hookimpl"}


def has_effects(node: Node) -> bool:
    return _is_action(node) or bool(node.flags & (CALLS | DECORATED))


def _is_action(node: Node) -> bool:
    """It is there for what it does, and not for a name that it binds."""
    only_branches = bool(node.blocks) and not node.flags & CALLS
    return node.kind == "statement" and not (node.flags & (PLAIN | INERT) or only_branches)


class Effects:
    def __init__(self, impact: Impact, kept: Kept) -> None:
        self.impact, self.kept, self.sources = impact, kept, impact.sources
        self.origins: dict[str, dict[str, str]] = {}  # what the new version of a changed file imports

    def globals_changed_by(self, path: str, node: Node, why: Why, is_edit: bool) -> Iterator[Global]:
        """Raises Everything where there is no telling."""
        if is_edit and not self.impact.is_test_file(path) and not _PLUGS_IN.isdisjoint(node.names):
            raise Everything((*why, "it defines a fixture or a hook"))
        origins, roots = self._origins_in(path), set(node.roots)
        is_foreign = any(name in origins and self.sources.is_foreign(origins[name]) for name in roots)
        if _is_action(node) and (is_edit or (is_foreign and not node.blocks)):
            raise Everything((*why, "it acts on something when the module is imported"))
        # An object that it is called on or handed to may be changed, as `app` is by `@app.route(...)`.
        passed = roots - set(node.calls) if _is_action(node) else set()
        for name in passed | roots.intersection(node.receivers):
            yield from self._behind(path, name, node, is_any_kind=True)
        for name in roots.intersection(node.calls) if is_edit else ():
            yield from self._behind_alias(path, name)
        for file, name in set(self.kept.receivers_beneath(path, node, is_edit)):
            yield from self._behind(file, name, node, is_any_kind=False)
        for file, base in self.sources.ancestors(node) if node.kind == "class" and is_edit else ():
            if self._is_a_librarys(file, base.node):  # as a declarative base, it may collect its subclasses
                yield file, base.node.name

    def _origins_in(self, path: str) -> dict[str, str]:
        summary = self.sources.summaries.get(path)
        return {**(summary.origins if summary else {}), **self.origins.get(path, {})}

    def _is_a_librarys(self, path: str, statement: Node) -> bool:
        origins = (origin for name, origin in self._origins_in(path).items() if name in statement.names)
        return any(self.sources.is_foreign(o) and o.partition(".")[0] not in sys.stdlib_module_names for o in origins)

    def _behind(self, path: str, name: str, statement: Node, is_any_kind: bool) -> Iterator[Global]:
        """The objects that a name may stand for. `is_any_kind`: functions and classes too, as a command group is."""
        origin = self._origins_in(path).get(name)
        if origin and self.sources.is_foreign(origin):
            return
        homes = [path] if origin is None and path not in self.sources.with_star_imports else None
        # Behind an imported name there may be a module, and the object one of its attributes.
        for word in {(origin or name).rpartition(".")[2], *(statement.receivers if origin and is_any_kind else ())}:
            yield from self.kept.objects_named(word, homes)
            defined = self.sources.defining(word, homes) if is_any_kind else []
            yield from ((file, word) for file, place in defined if not place.owners)

    def _behind_alias(self, path: str, name: str) -> Iterator[Global]:
        """Calling `route`, where `route = app.route`, may change `app`."""
        for file, alias in self.sources.binding(self._origins_in(path).get(name, name).rpartition(".")[2]):
            for root in alias.node.roots:
                yield from self._behind(file, root, alias.node, is_any_kind=False)
