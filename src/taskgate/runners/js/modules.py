"""The repository's modules and what each may load, across packages and with the deleted ones in it."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cache, cached_property, lru_cache

from taskgate.core.paths import is_test_path
from taskgate.project.sides import Side
from taskgate.runners.js.manifests import dependencies, manifests, strings, table
from taskgate.runners.js.mentions import SUFFIXES, Mentions, mentions_in, read_mentions
from taskgate.runners.js.settings import is_runner_config, without_unloaded

OUTPUT_FOLDERS = ("dist", "build", "lib", "out", "es", "esm", "cjs")
_ENDING = re.compile(r"(\.(d|ios|android|native|web))?\.([cm]?[jt]sx?|vue|svelte|json)$")
_ENTRY_FIELDS = ("main", "module", "exports", "browser", "source", "bin")


def build_of(package: str) -> str:
    """The node for a package's compiled output, which git does not hold."""
    return f"the build of {package or 'the package'}"


@lru_cache(maxsize=2)
def modules(head: Side, base: Side) -> "Modules":
    return Modules(head, base)


class Modules:
    """A file is read when a suite's walk first comes to it."""

    def __init__(self, head: Side, base: Side) -> None:
        self.head = head
        self.paths = {path for path in head.files.keys() | base.files.keys() if "node_modules/" not in path}
        self._sorted = sorted(self.paths)
        self.packages = manifests(base) | manifests(head)
        self.workspace = {m["name"]: folder for folder, m in self.packages.items() if isinstance(m.get("name"), str)}
        self.installed = {name for manifest in self.packages.values() for name in dependencies(manifest)}
        self.mentions: dict[str, Mentions] = {}
        self.builds: dict[str, str] = {}  # node to package
        self._uses: dict[str, set[str]] = {}
        self._imported = cache(self._imported_from)
        self._guessed = cache(self._guessed_from)
        self._package_at = cache(self._package_of_folder)

    def uses(self, starts: Iterable[str], known: Container[str]) -> dict[str, set[str]]:
        """What these nodes use, and what that uses, but not by way of a `known` one."""
        found: dict[str, set[str]] = {}
        level = {node for node in starts if node not in known}
        while level:
            self._read({node for node in level if node not in self._uses})
            found |= {node: self._uses[node] for node in level}
            level = {used for node in level for used in found[node] if used not in found and used not in known}
        return found

    def _read(self, nodes: set[str]) -> None:
        code = [path for path in nodes if path.endswith(SUFFIXES) and path in self.head.files and path in self.paths]
        self.mentions |= read_mentions(self.head, code)
        for node in nodes:
            used = self._uses[node] = set()
            if (package := self.builds.get(node)) is not None:
                used.update(p for p in self.under(package) if self.package_of(p) == package and not is_test_path(p))
            elif said := self.mentions.get(node):
                folder = node.rpartition("/")[0]
                used.update(*(self._imported(folder, name) for name in said.imports))
                used.update(*(self.named(node, text) for text in self._paths_in(node, said)))
                used.update(*(self.under(_joined(folder, inner)) for inner in said.folders))

    def _paths_in(self, file: str, said: Mentions) -> tuple[str, ...]:
        is_config = said.paths and is_runner_config(file)
        return mentions_in(without_unloaded(self.head.text(file))).paths if is_config else said.paths

    @cached_property
    def runner_configs(self) -> list[str]:
        return list(filter(is_runner_config, self.paths))

    def under(self, folder: str) -> set[str]:
        if not folder or folder in self.paths:
            return {folder} if folder else set(self.paths)
        start, end = (bisect_left(self._sorted, folder + mark) for mark in "/0")  # `0` sorts right after `/`
        return set(self._sorted[start:end])

    def package_of(self, path: str) -> str:
        return self._package_at(path.rpartition("/")[0])

    def _package_of_folder(self, folder: str) -> str:
        return folder if folder in self.packages or not folder else self.package_of(folder)

    def _imported_from(self, folder: str, name: str) -> set[str]:
        name = name.partition("?")[0]
        if name.startswith("."):
            return self._at(_joined(folder, name))
        package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
        if package in self.workspace:
            return self._in_package(self.workspace[package], name.removeprefix(package).lstrip("/"))
        if package in self.installed or ":" in name or re.fullmatch(r"[\w.-]+", name):
            return set()
        own = self._package_at(folder)
        mapped = strings(table(self.packages.get(own, {}), "imports").get(name))
        # An alias: any file whose path ends as the name does.
        return (
            set().union(*(self._at(_joined(own, path)) for path in mapped))
            or self._guessed(own, name.lstrip("@~#$/"))
            or self._guessed(own, name.partition("/")[2])
        )

    def named(self, file: str, text: str) -> set[str]:
        """What a string that is no import may stand for. A folder of sources does not stand for its index."""
        own, text = self.package_of(file), text.removeprefix("<rootDir>/")
        if posixpath.basename(text.rstrip("/")) in ("", ".", "..", "src", "lib"):
            return set()
        for start in (posixpath.dirname(file), own):
            if found := self._files(_joined(start, text)):
                return found
        tail = re.sub(r"^(\.*/)+", "", text)
        guessed = self._guessed(own, tail) if "." in posixpath.basename(tail) else set()
        return guessed or (self._output(_joined(posixpath.dirname(file), text)) if "/" in text else set())

    def _guessed_from(self, package: str, tail: str) -> set[str]:
        """The files whose path ends so: the package's own, if it has any."""
        tail = tail.removesuffix(".js")
        forms = self._by_last.get(posixpath.basename(tail), ()) if tail else ()
        paths = {path for form in forms if f"/{form}".endswith(f"/{tail}") for path in self._by_form[form]}
        return {path for path in paths if self.package_of(path) == package} or paths

    @cached_property
    def _by_form(self) -> dict[str, set[str]]:
        """By each path that an import may use for the file."""
        found: dict[str, set[str]] = defaultdict(set)
        for path in self.paths:
            stem = _ENDING.sub("", path)
            for form in (path, stem, stem.removesuffix("/index") if stem != "index" else ""):
                found[form].add(path)
        return found

    @cached_property
    def _by_last(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for form in self._by_form:
            found[form.rpartition("/")[2]].append(form)
        return found

    def _files(self, path: str) -> set[str]:
        return self._by_form.get(path, set()) | self._by_form.get(re.sub(r"\.[cm]?jsx?$", "", path), set())

    def _at(self, path: str) -> set[str]:
        return self._in_package(path, "") if path in self.packages else self._files(path) or self._output(path)

    def _output(self, path: str) -> set[str]:
        package = self.package_of(path)
        if path.removeprefix(package).lstrip("/").partition("/")[0] not in OUTPUT_FOLDERS:
            return set()
        folder = posixpath.join(package, path.removeprefix(package).lstrip("/").partition("/")[0])
        if not self.head.files.keys().isdisjoint(self.under(folder)):
            return set()
        self.builds[build_of(package)] = package
        return {build_of(package)}

    def _in_package(self, package: str, inner: str) -> set[str]:
        manifest = self.packages[package]
        if inner:
            exported = strings(table(manifest, "exports").get(f"./{inner}"))
            entries = exported or [
                inner,
                *(e.replace("*", inner) for e in strings(manifest.get("exports")) if "*" in e),
            ]
        else:
            entries = [*strings([manifest.get(field) for field in _ENTRY_FIELDS]), "index"]
        paths = [_joined(package, entry) for entry in entries]
        found = set().union(*(self._files(path) or self._output(path) for path in paths))
        return (found or self.under(package)) | {posixpath.join(package, "package.json")}


def _joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
