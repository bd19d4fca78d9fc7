"""Following a change at module or class level, by name, to the code that uses it."""

import builtins
import posixpath
import re
from collections import deque
from collections.abc import Iterable

from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import CALLS, DECORATED, INERT, PLAIN, Node
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import module_name
from taskgate.runners.python.selection.traces.effects import Effects, has_effects
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why
from taskgate.runners.python.selection.traces.kept import Kept

_OWN_REFLECTION = ("globals", "vars", "locals", "eval", "exec", ".modules")
_MODULE_LOOKUPS = (".import_module", "__import__", ".modules")
_DOC_READERS = (".__doc__", "~__doc__", "__doc__", ".getdoc", "help", ".render_doc")
_REFLECTING = frozenset(("getattr", "hasattr", "dir", "vars", ".getmembers", "getmembers", ".__dict__"))
_ENUMERATORS = ("dir", ".getmembers")
_PRIVATE = re.compile(r"_[^_].*[^_]")
_ORDINARY_DUNDERS = ("__all__", "__version__")


class Names:
    def __init__(self, impact: Impact, kept: Kept) -> None:
        self.impact, self.kept, self.sources = impact, kept, impact.sources
        self.effects = Effects(impact, kept)
        self.exports: dict[str, set[str]] = {}  # names that entered or left a file's __all__
        self._done: set[tuple[object, ...]] = set()
        self._pending: deque[tuple[str, Place, Why]] = deque()

    def _is_new(self, *event: object) -> bool:
        is_new = event not in self._done
        self._done.add(event)
        return is_new

    def settle(self) -> None:
        while self.exports:
            path, names = self.exports.popitem()
            for name in names:
                self._global_changed(path, name, (f"__all__ in {path} changed",))
        while self._pending or self.impact.changed_imports:
            if self._pending:
                self._touch(*self._pending.popleft(), is_edit=False)
                continue
            path, why = self.impact.changed_imports.pop()
            if self._is_new("import", path):
                self.impact.imports.setdefault(path, why)
                at_import = (place for place in self.sources.outline(path).places if place.function is None)
                self._pending += ((path, place, why) for place in at_import if self._computes(path, place.node))

    def _computes(self, path: str, node: Node) -> bool:
        """Whether running it may run the project's functions, be it through an operator or a property."""
        if node.kind == "import" or (node.kind != "statement" and not node.flags & (CALLS | DECORATED)):
            return False
        origins = self.sources.summaries[path].origins
        roots = (name for name in node.roots if not hasattr(builtins, name))
        return any(name not in origins or not self.sources.is_foreign(origins[name]) for name in roots)

    def edited(self, path: str, place: Place, is_addition: bool) -> None:
        """A statement at module or class level that was added, removed or replaced."""
        node = place.node
        why = (f"{path}:{node.first} changed",)
        if "__all__" in node.binds and not place.owners:
            self.exports[path] = self.exports.get(path, set()) ^ {name[1:] for name in node.names if name[0] == "."}
        for file in () if is_addition or place.owners else self.sources.holders(path)[1:]:  # __all__ may still name it
            if self.impact.is_loaded(file):
                self._imports_anew(file, Place(node._replace(kind="import", binds=()), ()), why)
        is_ours = path in self.impact.state.tests or place.top_class or node.kind == "import"
        for name in () if is_ours else node.binds:
            if name.startswith("pytest_") or (name.startswith("__") and name not in _ORDINARY_DUNDERS):
                raise Everything((*why, f"{name} is looked up by Python or by pytest"))
            was_a_variable = not is_addition and node.kind == "statement" and name != "__all__"
            if was_a_variable and not any(self.sources.users(path, name)):
                raise Everything((*why, f"no code names {name}, so something else may read it"))
        if not self._only_its_name_matters(path, place):
            self._touch(path, place, why, is_edit=True)
            return
        self._imports_anew(path, place, why)
        self.impact.ran(path, [place], why)
        for name in node.binds:
            words = {name, *re.findall(r"^_*[^_]+_", name), *re.findall(r"_[^_]+$", name)}  # as in "visit_" + kind
            for spelling in (*(prefix + word for word in words for prefix in ".~"), *_ENUMERATORS):
                self._used(self.sources.mentioning(spelling), (*why, f"it sets {name}"), is_deep=True)
            self._used(self.sources.mentioning(name, [path]), why, is_deep=True)
        self._used(self._computed_lookups(place), (*why, "attributes are looked up by computed names"), is_deep=False)

    def _computed_lookups(self, member: Place) -> Iterable[tuple[str, Place]]:
        """In the member's class, its ancestors and its descendants."""
        owner = member.owners[0]
        family = {owner.name, *(place.node.name for _, place in self.sources.ancestors(owner))}
        for file, place in self.sources.mentioning("?own"):
            cls = place.top_class
            if cls and (cls.name in family or any(up.node.name == owner.name for _, up in self.sources.ancestors(cls))):
                yield file, place

    def _only_its_name_matters(self, path: str, place: Place) -> bool:
        """A private member of a class that no library has a hand in."""
        node, owner = place.node, place.top_class
        if (
            owner is None
            or path in self.impact.state.tests
            or path in self.impact.state.dynamically_loaded
            or len(place.owners) > 1
        ):
            return False
        if node.flags & (CALLS | DECORATED) or not (node.kind == "def" or node.flags & PLAIN):
            return False
        return all(map(_PRIVATE.fullmatch, node.binds)) and self._is_self_contained(owner, set())

    def _is_self_contained(self, owner: Node, seen: set[str]) -> bool:
        """Whether the class and its ancestors are all the project's, with no decorator, metaclass or hook."""
        if owner.flags & DECORATED or any(child.name == "__init_subclass__" for child in owner.children()):
            return False
        seen.add(owner.name)
        bases = {name.lstrip(".") for name in owner.words} - seen - {"object"}
        found = {name: [place.node for _, place in self.sources.defining(name)] for name in bases}
        return all(nodes and all(self._is_self_contained(node, seen) for node in nodes) for nodes in found.values())

    def effects_changed(self, path: str, place: Place) -> None:
        """A statement of a module that is newly imported, or perhaps no longer."""
        if not _is_main_guard(place.node):
            self._follow_effects(path, place, (f"whether {path} is imported changed",), is_edit=True)
            for child in place.node.children() if place.node.kind == "statement" else ():
                self.effects_changed(path, Place(child, ()))

    def header_edited(self, path: str, old: Place, new: Place) -> None:
        why = (f"{path}:{max(new.node.first, 1)} changed",)
        is_only_doc = old.node.heads[:2] == new.node.heads[:2]
        if old.node.heads[2] != new.node.heads[2]:
            for reader in _DOC_READERS:
                self._used(self.sources.mentioning(reader), (*why, "it is a docstring"), is_deep=reader == "__doc__")
        is_inspected = (old.node.flags | new.node.flags) & (DECORATED | CALLS)
        if old.node.kind == "module":
            return
        if is_only_doc and not is_inspected:
            self._used(self._callers(path, old), (*why, "it is a docstring"), is_deep=True, only_at_import=True)
        elif old.node.kind == "def" and not is_inspected and old.node.heads[0] == new.node.heads[0]:
            self._signature_changed(path, old, why)
        else:
            self._touch(path, old, why, is_edit=True)
            self._touch(path, new, why, is_edit=True)

    def _signature_changed(self, path: str, function: Place, why: Why) -> None:
        self._imports_anew(path, function, why)
        self.impact.ran(path, [function], why)
        self.callers_affected(path, function, why)

    def callers_affected(self, path: str, function: Place, why: Why) -> None:
        """For what a trace cannot show: a call that failed on its arguments, or a generator that never started."""
        callers = list(self._callers(path, function))
        self._used(callers, why, is_deep=False)
        self._used([caller for caller in callers if caller[1].node.flags & CALLS], why, is_deep=True)

    def _callers(self, path: str, function: Place) -> Iterable[tuple[str, Place]]:
        name = function.node.name
        if function.top_class is None:
            return self.kept.users_through_aliases(self.sources.users(path, name))
        if name.startswith("__") and name.endswith("__"):
            return self.kept.users_through_aliases(self.sources.users(path, function.top_class.name))
        return [*self.sources.mentioning("." + name), *self.sources.mentioning("~" + name)]

    def module_came_or_went(self, path: str, why: Why) -> None:
        self._used(self.sources.mentioning("%" + module_name(path)), why, is_deep=True)
        package = posixpath.join(posixpath.dirname(path), "__init__.py")
        self._used(self.sources.users(package, module_name(path)), why, is_deep=True)
        self._used_by_lookup(why)

    def _used(self, users: Iterable[tuple[str, Place]], why: Why, is_deep: bool, only_at_import: bool = False) -> None:
        in_functions: dict[str, list[Place]] = {}
        for path, place in users:
            is_in_call = place.function is not None
            if not self.impact.is_loaded(path) or (only_at_import and (is_in_call or not place.node.flags & CALLS)):
                continue
            if is_in_call or not is_deep:  # at module level too, for a lambda's sake
                in_functions.setdefault(path, []).append(place)
            else:
                self._pending.append((path, place, (*why, f"{path}:{place.node.first} uses it")))
        for path, places in in_functions.items():
            self.impact.ran(path, places, (*why, f"{path}:{places[0].node.first} uses it"))

    def _imports_anew(self, path: str, place: Place, why: Why, is_edit: bool = True) -> None:
        impact = self.impact
        impact.hit(impact.touches.marked(marks.ANY_NAME) if self._is_new("doctests") else (), why)
        names = [owner.name for owner in place.owners[:1]] or place.node.binds
        if path not in impact.state.tests:
            impact.imports.setdefault(path, why)
        elif place.node.kind == "import" or (
            names and "pytestmark" not in names and not (is_edit or (place.node.blocks and not place.node.name))
        ):
            impact.collect_again(path, names, why)
        else:  # edited tests may build on their neighbours
            impact.whole_files.setdefault(path, why)

    def _touch(self, path: str, place: Place, why: Why, is_edit: bool) -> None:
        """The statement may now do or make something else."""
        node = place.node
        if node.flags & INERT or _is_main_guard(node) or not self._is_new("touch", path, node.key, node.heads, is_edit):
            return
        if node.binds == ("__all__",) and not (is_edit or node.flags & CALLS):
            return  # it holds the name, not the thing
        if node.kind == "def" and not (is_edit or node.flags & (DECORATED | CALLS)):
            self._signature_changed(path, place, why)
            return
        self._imports_anew(path, place, why, is_edit)
        self.impact.ran(path, [place], why)
        self._follow_effects(path, place, why, is_edit)
        if place.top_class:
            self._class_changed(path, Place(place.top_class, ()), why, is_edit)
        elif node.kind == "class":
            self._class_changed(path, place, why, is_edit)
        else:
            for name in node.binds:
                self._global_changed(path, name, why)
        if node.kind == "statement" or (node.kind == "class" and is_edit):
            for child in node.children():
                owners = (*place.owners, node) if node.kind == "class" else place.owners
                if node.kind == "statement" or child.flags & (CALLS | DECORATED):
                    self._touch(path, Place(child, owners), why, is_edit)

    def _class_changed(self, path: str, place: Place, why: Why, is_edit: bool) -> None:
        if self._is_new("class", path, place.node.key, is_edit):
            self.impact.ran(path, [place], why)
            self._global_changed(path, place.node.name, why)
            self._follow_effects(path, place, why, is_edit)
            self._used(self.sources.mentioning(".__subclasses__"), why, is_deep=True)

    def _global_changed(self, path: str, name: str, why: Why) -> None:
        if name == "*":
            raise Everything((*why, "it is a star import"))
        if self._is_new("global", path, name):
            self._used(self.sources.users(path, name), (*why, f"it sets {name}"), is_deep=True)
        if path not in self.impact.state.tests and self._is_new("reflection", path):
            self._follow_reflection(path, why)

    def _follow_reflection(self, path: str, why: Why) -> None:
        if path in self.impact.state.dynamically_loaded:
            raise Everything((*why, f"{path} is loaded by name, so anything may look into it"))
        why = (*why, f"{path} may be looked into without that name")
        for name in _OWN_REFLECTION:
            self._used(self.sources.mentioning(name, [path]), why, is_deep=True)
        self._used(self.sources.mentioning("@" + module_name(path)), why, is_deep=True)
        folder = posixpath.dirname(path)
        while f"{folder}/__init__.py" in self.sources.with_star_imports and self._is_new("package", folder):
            users = self.sources.mentioning("@" + posixpath.basename(folder))
            self._used((user for user in users if not _REFLECTING.isdisjoint(user[1].node.names)), why, is_deep=True)
            folder = posixpath.dirname(folder)
        self._used_by_lookup(why)

    def _used_by_lookup(self, why: Why) -> None:
        for name in _MODULE_LOOKUPS if self._is_new("lookups") else ():
            self._used(self.sources.mentioning(name), why, is_deep=False)

    def _follow_effects(self, path: str, place: Place, why: Why, is_edit: bool) -> None:
        if not has_effects(place.node):
            return
        for file, name in self.effects.globals_changed_by(path, place.node, why, is_edit):
            self._global_changed(file, name, why)
        for users in self.kept.written_by_import(path, place.node, is_edit):
            self._used(users, (*why, "importing it fills in shared state"), is_deep=True)


def _is_main_guard(node: Node) -> bool:
    return "__name__" in node.names and ".__main__" in node.names
