"""All the Python files of one tree, and questions that span them."""

import re
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property

from taskgate.inject.taskgate_probe.nodes import Assignment, Node, Summary
from taskgate.inject.taskgate_probe.stores import MUTATING
from taskgate.repo.search import files_with, globs_under
from taskgate.repo.trees import SYMLINK, Entry
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline, Outlines, Place

_MAKERS = ("__new__", "__init__", "__post_init__")
_BUILT_IN_METHODS = {*dir(str), *dir(list), *dir(dict), *dir(set), "read", "write", "close", "match"}
_SETS_THE_PROCESS = re.compile(
    "chdir|seed|putenv|unsetenv|set|simplefilter|filterwarnings|basicConfig|disable|enable|install|register|configure"
)


def python_blobs(files: Mapping[str, Entry]) -> dict[str, str]:
    return {path: entry.blob for path, entry in files.items() if path.endswith(".py") and entry.mode != SYMLINK}


def module_name(path: str) -> str:
    """The last part of its dotted name."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


class Sources:
    def __init__(
        self, outlines: Outlines, tree: str, blobs: dict[str, str], among: Container[str] | None = None
    ) -> None:
        """Questions that span files are put to those in `among`, or else to all."""
        self.outlines, self.tree, self.blobs, self._among = outlines, tree, blobs, among
        self._visible: dict[str, tuple[list[str], list[str]]] = {}

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return self.summaries_of(path for path in self.blobs if self._among is None or path in self._among)

    def summaries_of(self, paths: Iterable[str]) -> dict[str, Summary]:
        """For those that exist, and are valid Python."""
        return self.outlines.summaries({path: self.blobs[path] for path in paths if path in self.blobs})

    def summary(self, path: str) -> Summary | None:
        return self.summaries_of([path]).get(path)

    def with_words(self, words: Iterable[str], prefixes: Iterable[str]) -> list[str]:
        """The files whose text holds one of these words, in the folders that the prefixes name."""
        globs = [glob for prefix in prefixes for glob in globs_under(prefix.rstrip("/"), [".py"])]
        return files_with(self.outlines.session.repo, self.tree, set(words), globs, whole=True)

    def outline(self, path: str) -> Outline:
        return self.outlines.get(self.blobs.get(path)) or Outline(EMPTY)

    def mentioning(self, name: str, paths: Iterable[str] | None = None) -> Iterator[tuple[str, Place]]:
        needle = f" {name} "
        for path in self.summaries if paths is None else paths:
            if path in self.summaries and needle in self.summaries[path].mentions:
                yield from ((path, place) for place in self.outline(path).mentioning(name))

    def users(self, path: str, name: str) -> Iterator[tuple[str, Place]]:
        """Statements that may use a global of this file."""
        holders, lookers = self._visibility(path)
        yield from self.mentioning(name, holders)
        yield from self.mentioning("." + name, lookers)

    def holders(self, path: str) -> list[str]:
        """The file, then those that take its globals by a star import."""
        return self._visibility(path)[0]

    def _visibility(self, path: str) -> tuple[list[str], list[str]]:
        """The files that have its globals as their own, by star imports; and those that can reach any of these."""
        if path not in self._visible:
            holders, lookers = [path], {path}
            for holder in holders:
                name, package = module_name(holder), holder.removesuffix("__init__.py")
                needles = (
                    f" %{name} ",
                    f" {name} ",
                    *(f" .{alias} " for alias in (name, *self._aliases.get(name, ()))),
                )
                found = {
                    file
                    for file, summary in self.summaries.items()
                    if file.startswith(package) or any(needle in summary.mentions for needle in needles)
                }
                lookers |= found
                holders += (
                    file
                    for file in sorted(found & self.with_star_imports - set(holders))
                    if any(
                        dotted.endswith((f"{name}.*", "..*")) or dotted == ".*"
                        for dotted in self.summaries[file].imports
                    )
                )
            self._visible[path] = holders, sorted(lookers)
        return self._visible[path]

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for summary in self.summaries.values():
            for alias, origin in summary.origins.items():
                if not origin.endswith(alias):
                    found.setdefault(origin.rpartition(".")[2], set()).add(alias)
        return found

    @cached_property
    def _definers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, summary in self.summaries.items():
            for name in summary.defines.split():
                found.setdefault(name, []).append(path)
        return found

    def defining(self, name: str, paths: Iterable[str] | None = None) -> list[tuple[str, Place]]:
        """Functions, methods and classes of this name."""
        files = self._definers.get(name, [])
        files = files if paths is None else [path for path in paths if path in files]
        return [(path, place) for path in files for place in self.outline(path).by_name.get(name, ())]

    def called(self, path: str, call: str, at_most: int) -> list[tuple[str, Place]]:
        """The functions that a call may lead to, unless its name is too common to say."""
        origins = self.summaries[path].origins if path in self.summaries else {}
        root, _, name = call.lstrip("~").rpartition(".")
        origin = origins.get(root or call)
        if origin and self.is_foreign(origin):
            return []
        name = origin.rpartition(".")[2] if origin and not root else name
        found = self.defining(name, [path]) if "." not in call else []
        if not found and len(self._definers.get(name, ())) <= at_most and name not in _BUILT_IN_METHODS:
            found = self.defining(name)
        functions = [(file, place) for file, place in found if place.node.kind == "def" and place.function is None]
        classes = ((file, place) for file, place in found if place.node.kind == "class")
        return functions + [(file, m) for file, place in classes for m in place.inside() if m.node.name in _MAKERS]

    def ancestors(self, cls: Node) -> list[tuple[str, Place]]:
        """The project's classes that its header leads to: bases and metaclasses, and theirs."""
        found: list[tuple[str, Place]] = []
        seen, headers = {cls.name}, [cls]
        for header in headers:
            for name in {name.lstrip(".") for name in header.words} - seen:
                seen.add(name)
                classes = [(path, place) for path, place in self.defining(name) if place.node.kind == "class"]
                found += classes
                headers += (place.node for _, place in classes)
        return found

    def binding(self, name: str) -> Iterator[tuple[str, Place]]:
        """Assignments at module or class level that put an object, a container or a function under this name."""
        needle = f" {name} "
        for path, summary in self.summaries.items():
            if needle in summary.objects:
                places = self.outline(path).places
                yield from ((path, place) for place in places if name in place.node.binds and place.function is None)

    @cached_property
    def with_star_imports(self) -> set[str]:
        return {path for path, summary in self.summaries.items() if " .* " in summary.mentions}

    @cached_property
    def _module_names(self) -> set[str]:
        return {part for path in self.blobs for part in path.removesuffix(".py").split("/")}

    def is_foreign(self, dotted: str) -> bool:
        """Whether an import names something outside the project."""
        top = dotted.partition(".")[0]
        return bool(top) and (top in sys.stdlib_module_names or top not in self._module_names)

    def changes_the_process(self, summary: Summary, store: Assignment) -> bool:
        """Such as a write to os.environ or sys.path, or a patch to a library."""
        origin = summary.origins.get(store.root)
        return (
            store.kind == "global"
            and origin is not None
            and self.is_foreign(origin)
            and not self.is_a_call(summary, store)
        )

    def is_a_call(self, summary: Summary, store: Assignment) -> bool:
        """`np.append(a, b)` is spelt like `items.append(b)`, and changes nothing that lasts."""
        origin = summary.origins.get(store.root)
        if origin is None or not MUTATING.match(store.attribute):
            return False
        if self.is_foreign(origin):
            return "." not in origin and not _SETS_THE_PROCESS.match(store.attribute)
        return origin.rpartition(".")[2] in self._module_names and "." not in origin


def stores_in(summary: Summary | None, function: Place) -> list[Assignment]:
    """A function's own, and those of the functions inside it."""
    stores = map(Assignment._make, summary.stores if summary else ())
    return [store for store in stores if function.node.first <= store.line <= function.node.last]


def calls_in(place: Place) -> set[str]:
    return {call for node in (place.node, *place.node.descendants()) for call in node.calls}
