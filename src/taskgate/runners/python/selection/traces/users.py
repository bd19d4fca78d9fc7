"""Following a change at module level to the statements that use its names.

It is followed only through statements that do nothing but bind names. Where it meets any other, every test runs.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from taskgate.core.paths import is_conftest
from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import ACTS, INERT, TRIED, Node
from taskgate.inject.taskgate_probe.reading import ANY_MODULE, OWN_MODULE
from taskgate.runners.inputs import folders_of
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import module_name
from taskgate.runners.python.selection.traces.harmless import require_harmless
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why

# How code gets at a description through an object that it was handed.
_READS_DESCRIPTIONS = ("__doc__", "getdoc", "__annotations__", "get_type_hints", "signature")
# Python's own attributes. A plain `lineno` counts only in a test, as a parser's code is full of its own.
_LINE_NUMBERS = ("f_lineno", "tb_lineno", "co_firstlineno", "__firstlineno__")
# What an unchanged import hands on is known by its kind. A library that calls one of these is seen doing so.
MODULE = "module"
_SEEN_IN_USE = ("def", MODULE)


class Users:
    def __init__(self, impact: Impact) -> None:
        self.impact, self.sources = impact, impact.sources
        self._followed: set[tuple[object, ...]] = set()
        self._names: dict[str, list[str]] = {}

    def changed(self, path: str, place: Place, why: Why, is_new: bool = False, is_gone: bool = False) -> None:
        """A statement outside any function, with all that is under it. Unless new or gone, its name stays."""
        node = place.node
        inner = [p for p in place.inside() if not p.function] if node.kind != "def" else []
        require_harmless(self.impact, path, [place, *inner], why)
        _require_untried(path, node, why)
        if not (is_new or is_gone) and any(p.node.kind == "import" for p in inner):
            raise Everything((*why, f"it decides what {path} imports"))
        if not is_new:
            self.impact.ran(path, [p for p in (place, *inner) if p.node.kind == "def"], why)
        if place.top_class:
            self._member_changed(path, place, why, came_or_went=is_new or is_gone)
            return
        for each in (place, *(p for p in inner if not p.owners)):
            if "*" in each.node.binds:
                raise Everything((*why, "`import *` may give any name"))
            is_variable = each.node.kind == "statement"
            if is_variable and each.node.binds and path in self.impact.state.tests:  # fixtures get `request.module`
                self.impact.whole_files.setdefault(path, why)
            exported = each.node.mentions.lookups if each.node.binds == ("__all__",) else ()
            for name in (*each.node.binds, *exported) if not each.node.flags & INERT else ():
                is_module = each.node.kind == "import" and each.node.name.partition(".")[0] == name
                has_users = self.follow(path, name, why, via=MODULE if is_module else "")
                if is_variable and not (
                    has_users or is_new or name.startswith("__") or path in self.impact.state.tests
                ):
                    raise Everything((*why, f"no code names {name}, so a library may read it"))
        self.subclassed([place, *inner], why)

    def module_came_or_went(self, path: str, why: Why) -> None:
        """That matters to code that tries to import it, in whatever way."""
        self._affect(self.sources.mentioning("lookups", module_name(path)), why)
        self._hit_mentions(["find_spec"], why, only_tests=True)
        for file, place in self.sources.mentioning("lookups", module_name(path)):
            if place.node.kind == "import" and not place.function:
                if place not in (Place(node, ()) for node in self.sources.outline(file).module.children()):
                    raise Everything((*why, f"{file} imports it under a condition"))
                self.impact.imports.setdefault(file, why)

    def lines_moved(self, why: Why) -> None:
        self._hit_mentions(_LINE_NUMBERS, why, only_tests=True)
        self._hit_mentions(["lineno"], why, only_tests=True, among=self.impact.state.tests)

    def submodule_went(self, dotted: str, why: Why) -> None:
        """Code that imports only a library's package may lean on another module's import of this part of it."""
        package, _, name = dotted.rpartition(".")
        for file, place in self.sources.mentioning("lookups", name):
            imports = [f"{each}." for each in self.sources.summaries[file].imports]
            has_package = any(each.partition(".")[0] == package.partition(".")[0] for each in imports)
            if has_package and not any(each.startswith(f"{dotted}.") for each in imports):
                self._affect([(file, place)], (*why, f"{file} uses {dotted} without importing it"))

    def subclassed(self, places: list[Place], why: Why) -> None:
        if any(place.node.kind == "class" and place.node.annotated for place in places):
            self._hit_mentions(["__subclasses__"], why)

    def described(self, path: str, place: Place, why: Why) -> None:
        """Only its docstring or annotations changed, which matters to those who hold it, and not to its callers."""
        node = place.node
        if not self._is_first_time("described", path, node.key):
            return
        require_harmless(self.impact, path, [place], why)
        self._hit_mentions(_READS_DESCRIPTIONS, why, only_tests=True)
        if place.top_class:
            self._affect(self.sources.mentioning("values", node.name), why, is_description=True)
            self.described(path, Place(place.top_class, ()), why)
        else:
            self.subclassed([place], why)
            self.follow(path, node.name or "__doc__", why, is_description=bool(node.name))

    def follow(self, path: str, name: str, why: Why, is_description: bool = False, via: str = "") -> bool:
        """A global of a module is not what it was. Returns whether anything names it.

        Where the module only imports it, `via` is the kind of statement that defines it.
        """
        if not self._is_first_time(path, name, is_description, via):
            return True
        fetched = self.impact.state.dynamically_loaded.get(path)
        if fetched is not None and _may_be_fetched(name, fetched, via, is_description):
            raise Everything((*why, f"{path} is loaded by name, and {name} may be fetched from it"))
        if is_conftest(path) and via not in (*_SEEN_IN_USE, "class"):
            raise Everything((*why, "pytest reads every name in a conftest.py"))
        if path.endswith("__init__.py") and name.lower().replace("_", "") in ("setupmodule", "teardownmodule"):
            raise Everything((*why, "pytest runs it around the tests of that package"))
        if self.impact.is_test_file(path):
            if name == "pytest_plugins":
                raise Everything((*why, "a plug-in serves every test"))
            self.impact.rerun_tests(path, name, why)
            if name == "pytestmark" or name.lower().startswith(("setup", "teardown", "pytest_")):
                self.impact.whole_files.setdefault(path, why)
        self.impact.hit(self.impact.touches.marked(marks.ANY_NAME), (*why, "a doctest may use any name"))
        self.impact.hit(self.impact.touches.marked(marks.FETCHED + name), (*why, f"{name} is fetched by its name"))
        sources, why = self.sources, (*why, f"code uses {name}")
        users = [*sources.mentioning("globals", name, [path]), *sources.mentioning("lookups", name)]
        users = [(file, place) for file, place in users if self._may_see(file, place, path, name)]
        users += sources.mentioning("attributes", name) if fetched is not None else ()  # whatever holds the module
        # Not the statement that binds it.
        users = [(f, p) for f, p in users if (f, p.node.binds, p.owners) != (path, (name,), ()) or p.node.flags & ACTS]
        kind = via or self._kind_of(path, name)
        if is_description and kind == "def":  # whoever calls a class holds its methods
            users = [(file, p) for file, p in users if name in p.node.mentions.values or p.node.kind == "import"]
        is_named = bool(users)
        self._affect(users, why, is_description, kind)
        self._affect(self._module_holders(path), (*why, f"the module {module_name(path)} is handed on"))
        for file, function in sources.annotated_with(name, path):
            if not self._may_see(file, function, path, name):
                continue
            if function.function:
                self.impact.ran(file, [function], why)
            else:
                self._must_import(file, why, is_description)
                self.described(file, function, why)
        for file in self.star_importers(path):
            self._must_import(file, why, is_description)
            is_named |= self.follow(file, name, why, is_description)
        return is_named

    def _may_see(self, file: str, place: Place, path: str, name: str) -> bool:
        """Whether a mention of the name may be of this module's, and not of another's that is spelled the same."""
        module, user = module_name(path), place.node
        if file == path or name == module:
            return True
        if user.kind == "import":  # a module that hands the name on is followed in its turn
            return user.name.split(".")[-2:-1] in ([module], [""])
        words = self.sources.summaries[file].words
        if user.kind == "statement" and not place.function:  # any other way to the module is by a holder of it
            words = f" {' '.join((*user.mentions.globals, *user.mentions.lookups))} "
        return path.endswith("__init__.py") or any(f" {alias} " in words for alias in self._aliases(module))

    def _aliases(self, module: str) -> list[str]:
        """Its own name, and those that imports give it."""
        if module not in self._names:
            self._names[module] = names = [module]
            for name in names:
                names += {place.node.binds[0] for _, place in self._imports_of(name)}.difference(names)
        return self._names[module]

    def _imports_of(self, name: str) -> Iterator[tuple[str, Place]]:
        mentions = self.sources.mentioning("lookups", name)
        return ((f, p) for f, p in mentions if p.node.kind == "import" and p.node.name.rpartition(".")[2] == name)

    def _affect(
        self, users: Iterable[tuple[str, Place]], why: Why, is_description: bool = False, kind: str = MODULE
    ) -> None:
        in_functions: dict[str, list[Place]] = {}
        for file, place in users:
            if place.function:
                in_functions.setdefault(file, []).append(place)
                continue
            self._must_import(file, why, is_description)
            if place.node.kind == "import" and not place.owners:
                if not is_description:
                    _require_untried(file, place.node, why)
                self.follow(file, place.node.binds[0], why, is_description, via=kind)
            elif place.node.kind == "class" and is_description:
                self.described(file, place, why)
            elif _computes_exports(place.node) and self.star_importers(file):
                raise Everything((*why, f"`import *` may now give other names of {file}"))
            elif place.node.binds != ("__all__",) and self._is_first_time("user", file, place.node.key):
                is_assignment = place.node.kind == "statement" and place.node.binds
                if file in self.impact.state.tests and place.node.flags & ACTS and is_assignment:
                    self.impact.whole_files.setdefault(file, why)  # it acted before too, on other values
                    place = place._replace(node=place.node._replace(flags=0))
                self.changed(file, place, why)
        for file, places in in_functions.items():
            self.impact.ran(file, places, why)

    def _must_import(self, file: str, why: Why, is_description: bool) -> None:
        """It uses the name as it is imported, which may fail now."""
        if not is_description:
            self.impact.imports.setdefault(file, why)

    def _member_changed(self, path: str, place: Place, why: Why, came_or_went: bool) -> None:
        node, owner = place.node, place.top_class
        assert owner
        is_method = node.kind == "def" and not node.name.startswith("__")
        if self.impact.is_test_file(path) and is_method and node.name.startswith("test"):
            self.impact.rerun_tests(path, node.name, why)
            self._collect_subclasses(path, owner.name, why)
        elif is_method and not (came_or_went or self.impact.is_test_file(path)):  # its callers have been seen
            self._affect(self.sources.mentioning("attributes", node.name), why)
            self.described(path, Place(owner, ()), why)
        elif self._is_first_time("class", path, owner.key):
            methods = [p for p in self.sources.outline(path).places if p.owners and p.owners[0].key == owner.key]
            self.impact.ran(path, [p for p in methods if p.node.kind == "def" and not p.function], why)
            self.follow(path, owner.name, why)
            self.subclassed([Place(owner, ())], why)

    def _collect_subclasses(self, path: str, name: str, why: Why) -> None:
        importers = (file for file, place in self.sources.mentioning("lookups", name) if place.node.kind == "import")
        for file in self.impact.state.tests.keys() & {*importers, *self.star_importers(path)}:
            self.impact.collections.setdefault(file, why)  # pytest collects it there too
        for file, place in self.sources.mentioning("values", name):
            if place.node.kind == "class" and self._is_first_time("subclass", file, place.node.key):
                self.impact.rerun_tests(file, place.node.name, why)
                self._collect_subclasses(file, place.node.name, why)

    def _kind_of(self, path: str, name: str) -> str:
        kinds = {p.node.kind for p in self.sources.outline(path).places if name in p.node.binds and not p.owners}
        return kinds.pop() if len(kinds) == 1 else "statement"

    def _module_holders(self, path: str) -> Iterator[tuple[str, Place]]:
        """Statements that use the module as an object, and so may get at any name in it."""
        if self._is_first_time("holders", path):
            yield from self.sources.mentioning("values", OWN_MODULE, [path])
            packages = (folder for folder in folders_of(path) if f"{folder}/__init__.py" in self.sources.blobs)
            for name in {module_name(path), *map(module_name, packages)}:  # a package holds its modules
                for alias in self._aliases(name):
                    holders = self._holders_by(alias)
                    yield from ((f, p) for f, p in holders if alias != name or not self._only_names_another(f, p, path))
            yield from self.sources.mentioning("values", ANY_MODULE)

    def _holders_by(self, name: str) -> Iterator[tuple[str, Place]]:
        yield from ((file, place) for file, place in self._imports_of(name) if place.top_class and not place.function)
        for file, place in self.sources.mentioning("values", name):
            imported = (dotted.rpartition(".")[2] for dotted in self.sources.summaries[file].imports)
            if name in place.node.mentions.lookups or not {name, "*"}.isdisjoint(imported):
                yield file, place

    def _only_names_another(self, file: str, place: Place, path: str) -> bool:
        """Plain data, as in settings, with no string for this very module. What is fetched from its package is seen."""
        if place.function or place.node.kind != "statement":
            return False
        others = {
            name for p in self.sources.outline(file).places if p.node.kind != "statement" for name in p.node.binds
        }
        variables = {name for p in self.sources.outline(file).places if not p.function for name in p.node.binds}
        if not (variables - others).issuperset(place.node.mentions.globals):
            return False
        own = "/" + path.removesuffix(".py").removesuffix("/__init__")
        spelled = (
            re.sub("[.:]", "/", text.removesuffix(".py").lstrip(".")) for text in self.sources.summaries[file].strings
        )
        return not any(own.endswith(f"/{text}") for text in spelled)

    def star_importers(self, path: str) -> list[str]:
        endings = (f".{module_name(path)}.*", "..*")
        starred = (
            (file, f".{dotted}")
            for file, s in self.sources.summaries.items()
            if " * " in s.words
            for dotted in s.imports
        )
        return list({file for file, dotted in starred if dotted.endswith(endings) and file != path})

    def _hit_mentions(
        self, words: Iterable[str], why: Why, only_tests: bool = False, among: Collection[str] | None = None
    ) -> None:
        for word in (word for word in words if self._is_first_time("word", word)):
            users = [user for how in ("attributes", "globals") for user in self.sources.mentioning(how, word, among)]
            if not only_tests:
                self._affect(users, why)
            for file, place in users if only_tests else ():
                self.impact.hit(self.impact.of_single_tests(self.impact.touches.running(file, [place])), why)

    def _is_first_time(self, *what: object) -> bool:
        is_first = what not in self._followed
        self._followed.add(what)
        return is_first


def _require_untried(path: str, node: Node, why: Why) -> None:
    if node.flags & TRIED:
        raise Everything((*why, f"{path}:{node.first} may fail now, or no longer, and that is caught"))


def _computes_exports(node: Node) -> bool:
    return node.binds == ("__all__",) and node.mentions.globals != ("__all__",)


def _may_be_fetched(name: str, fetched: set[str], via: str, is_description: bool) -> bool:
    is_for_python = name.startswith("__") and name != "__doc__"  # as `__getattr__` is
    is_seen_in_use = via in _SEEN_IN_USE or bool(via and is_description)
    return not is_seen_in_use and (is_for_python or not fetched.isdisjoint((name, marks.ALL_NAMES)))
