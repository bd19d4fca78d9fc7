"""The import graph, for tests that have no trace yet. It errs towards more."""

import math
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, takewhile

from taskgate.core.files import is_under
from taskgate.core.paths import is_never_imported, is_python_test, is_test_path
from taskgate.inject.taskgate_probe.nodes import Summary
from taskgate.runners.python.selection.source.sources import Sources, module_name
from taskgate.runners.reach import walk

# Ways to run or read code that no import statement names.
_DYNAMIC = re.compile(
    r" (import_module|__import__|exec|eval|run_path|run_module|spec_from_file_location|iter_modules|walk_packages"
    r"|entry_points|subprocess|multiprocessing|pexpect|system|popen|runpytest\w*) "
)


def worth_reading(test_files: int) -> int:
    """Past this many files, parsing takes longer than the tests that it might spare."""
    return 200 + 5 * test_files


class ImportGraph:
    """Parsing is slow, and most of a monorepo is no suite's concern. So a file is read only when a walk comes to it."""

    def __init__(self, sources: Sources, gone: Iterable[str] = ()) -> None:
        """`gone` is deleted files: what imported them still says so."""
        self.sources = sources
        self.paths = {*sources.blobs, *gone}
        self._summaries: dict[str, Summary] = {}
        self._imports: dict[str, set[str]] = {}  # these two are of the files read so far
        self._importers: dict[str, set[str]] = {}
        self._absolute: dict[str, list[str]] = {}
        self._searched: set[str] = set()  # top-level packages and modules

    def imported_by(self, paths: Iterable[str], known: Container[str] = (), enough: float = math.inf) -> set[str]:
        """These files and all that they may import, but not by way of a `known` one. Stops at more than `enough`."""
        found = set(paths)
        level = set(found)
        while level and len(found) <= enough:
            self._read(level)
            level = {file for path in level for file in self._imports[path] - found if file not in known}
            found |= level
        return found

    def reaching(self, changed: list[str], tests: Iterable[str], with_dynamic: bool = False) -> dict[str, str | None]:
        """Each file that leads from one of `tests` to a changed one, with the next file on the way."""
        steps: dict[str, str | None] = dict.fromkeys(changed)
        for path in sorted(self.imported_by(tests) & self._summaries.keys()):
            if with_dynamic and changed and _DYNAMIC.search(self._summaries[path].words):
                steps.setdefault(path, changed[0])
        return walk(steps, {path: sorted(importers) for path, importers in self._importers.items()}) | steps

    def unexplained(self, changed: list[str], tests: set[str], root: str) -> str | None:
        """Why the graph may miss a test: a framework may load by name a module on the way up that nothing imports."""
        seen, level = set(changed), changed
        while level := [path for path in level if path not in tests]:
            needed = {*level, *self._possible_importers(level)}
            if len(needed | self._imports.keys()) > worth_reading(len(tests)):
                return f"too many modules may import {level[0]} to follow them"
            self._read(needed)
            for path in level:
                is_script = path in self._summaries and " __main__ " in self._summaries[path].words
                if is_under(path, root) and not (path in self._importers or is_script or is_never_imported(path)):
                    return f"nothing imports {path}, so it may be loaded by name"
            level = sorted({importer for path in level for importer in self._importers.get(path, ())} - seen)
            seen.update(level)
        return None

    def resolve(self, importer: str, dotted: str) -> Iterator[str]:
        """Every file that importing `dotted` may run."""
        parts = dotted.lstrip(".").replace(":", ".").split(".")
        prefixes = [parts[: count + 1] for count in range(len(parts))]
        level, folders = len(dotted) - len(dotted.lstrip(".")), _folder_prefixes(importer)
        folder = folders[max(len(folders) - max(level, 1), 0)]
        if level or not self._is_package(folder):
            stems = (folder + "/".join(prefix) for prefix in prefixes)
            yield from (file for stem in stems for file in (f"{stem}.py", f"{stem}/__init__.py") if file in self.paths)
        if not level:
            if dotted not in self._absolute:
                self._absolute[dotted] = [path for prefix in prefixes for path in self._named(prefix)]
            yield from self._absolute[dotted]

    def _named(self, parts: list[str]) -> Iterator[str]:
        """Any folder that is no package may be on sys.path."""
        ending = "/".join(parts)
        for path in self._by_last_name.get(parts[-1], ()):
            stem = path.removesuffix(".py").removesuffix("/__init__")
            if stem == ending or (stem.endswith(f"/{ending}") and not self._is_package(stem.removesuffix(ending))):
                yield path

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(module_name(path), []).append(path)
        return found

    def _is_package(self, prefix: str) -> bool:
        return f"{prefix}__init__.py" in self.paths

    def _read(self, paths: Iterable[str]) -> None:
        unread = set(paths) - self._imports.keys()
        self._summaries |= self.sources.summaries_of(unread)
        for path in unread:
            self._imports[path] = set(self._named_by(path)) - {path}
            for imported in self._imports[path]:
                self._importers.setdefault(imported, set()).add(path)

    def _named_by(self, path: str) -> Iterator[str]:
        if summary := self._summaries.get(path):
            is_test = is_test_path(path) or is_python_test(path)
            for prefix in _folder_prefixes(path):
                yield from self.paths & {f"{prefix}__init__.py", f"{prefix}conftest.py" if is_test else ""}
            for dotted in (*summary.imports, *summary.strings):
                yield from self.resolve(path, dotted)

    def _possible_importers(self, paths: list[str]) -> list[str]:
        """From outside its top-level package, that package must be named. From inside, the module."""
        tops = {path: self._top_package(path) for path in paths}
        names = {module_name(path if top is None else f"{top}__init__.py") for path, top in tops.items()}
        found = self.sources.with_words(names - self._searched, [""])
        self._searched |= names
        inner = [path for path, top in tops.items() if top is not None]
        found += self.sources.with_words(map(module_name, inner), {str(tops[path]) for path in inner})
        packages = tuple(path.removesuffix("__init__.py") for path in inner if path.endswith("__init__.py"))
        return found + ([path for path in self.paths if path.startswith(packages)] if packages else [])

    def _top_package(self, path: str) -> str | None:
        """As a prefix. The repository's own folder has no name that imports could use."""
        return min(takewhile(self._is_package, reversed(_folder_prefixes(path)[1:])), key=len, default=None)


def _folder_prefixes(path: str) -> list[str]:
    """`a/b/c.py` is under the empty prefix, `a/` and `a/b/`."""
    return list(accumulate(path.split("/")[:-1], lambda prefix, name: f"{prefix}{name}/", initial=""))
