"""The import graph, for tests that have no trace yet. It errs towards more."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from taskgate.inject.taskgate_probe.nodes import Summary
from taskgate.scope.source.sources import Sources, module_name

# Ways to run or read code that no import statement names, spelt as mentions.
_DYNAMIC = (
    *(".import_module", "__import__", "exec", "eval", ".run_path", ".run_module", ".spec_from_file_location"),
    *(".iter_modules", ".walk_packages", ".entry_points", "%subprocess", "%multiprocessing", "%pexpect"),
    *(".system", ".popen", ".runpytest", ".runpytest_subprocess", ".runpytest_inprocess", "@.py"),
)
_NEVER_IMPORTED = re.compile(
    r"(^|/)(setup|noxfile|manage|conftest|__main__)\.py$|^(docs?|examples?|benchmarks?|scripts|tools)/"
)
_WORTH_A_SEARCH = 200  # for more modules than this, nearly every file names one


class ImportGraph:
    """Parsing is slow, so it reads only the files whose text names a module on the way."""

    def __init__(self, sources: Sources, gone: Iterable[str] = ()) -> None:
        """`gone` is deleted files: what imported them still says so."""
        self.sources = sources
        self.paths = {*sources.blobs, *gone}
        self._importers: dict[str, set[str]] = {}
        self._summaries: dict[str, Summary] = {}
        self._unread = set(sources.blobs)
        self._searched: set[str] = set()

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(module_name(path), []).append(path)
        return found

    def _named(self, parts: list[str]) -> Iterator[str]:
        """Any folder that is no package may be on sys.path."""
        ending = "/".join(parts)
        for path in self._by_last_name.get(parts[-1], ()):
            stem = path.removesuffix(".py").removesuffix("/__init__")
            if stem == ending or (
                stem.endswith(f"/{ending}") and f"{stem[: -len(ending)]}__init__.py" not in self.paths
            ):
                yield path

    def _read(self, paths: Iterable[str]) -> None:
        unread = self._unread.intersection(paths)
        self._unread -= unread
        for path, summary in self.sources.summaries_of(unread).items():
            self._summaries[path] = summary
            for imported in set(self._imported_by(path, summary)) - {path}:
                self._importers.setdefault(imported, set()).add(path)

    def _read_importers_of(self, paths: Iterable[str]) -> None:
        wanted = set(paths) - self._searched
        self._searched |= wanted
        if len(wanted) > _WORTH_A_SEARCH or self.sources.is_read:
            self._read(self.paths)
        elif wanted and self._unread:
            implicit = (path for path in wanted if posixpath.basename(path) in ("__init__.py", "conftest.py"))
            folders = tuple(_folder_prefixes(path)[-1] for path in implicit)
            beneath = [path for path in self._unread if path.startswith(folders)] if folders else []
            self._read([*wanted, *beneath, *self.sources.with_words(map(module_name, wanted))])

    def _dynamic_files(self) -> list[str]:
        if self._unread:
            self._read(self.sources.with_words(mention.lstrip(".%@") for mention in _DYNAMIC))
        needles = [f" {mention} " for mention in _DYNAMIC]
        return sorted(path for path, said in self._summaries.items() if any(n in said.mentions for n in needles))

    def _imported_by(self, path: str, summary: Summary) -> Iterator[str]:
        is_test = "test" in path.rpartition("/")[2]
        for prefix in _folder_prefixes(path):
            yield from self.paths & {f"{prefix}__init__.py", f"{prefix}conftest.py" if is_test else ""}
        for dotted in (*summary.imports, *summary.strings):
            yield from self.resolve(path, dotted)

    def resolve(self, importer: str, dotted: str) -> Iterator[str]:
        """Every file that importing `dotted` may run."""
        parts = dotted.lstrip(".").replace(":", ".").split(".")
        prefixes = [parts[: count + 1] for count in range(len(parts))]
        level, folders = len(dotted) - len(dotted.lstrip(".")), _folder_prefixes(importer)
        folder = folders[max(len(folders) - max(level, 1), 0)]
        if level or f"{folder}__init__.py" not in self.paths:
            stems = (folder + "/".join(prefix) for prefix in prefixes)
            yield from (file for stem in stems for file in (f"{stem}.py", f"{stem}/__init__.py") if file in self.paths)
        if not level:
            yield from (path for prefix in prefixes for path in self._named(prefix))

    def reaching(self, changed: Iterable[str], with_dynamic: bool = False) -> dict[str, str | None]:
        """Each file that leads to a changed one, with the next file on the way."""
        steps: dict[str, str | None] = dict.fromkeys(changed)
        if with_dynamic and steps:
            steps |= dict.fromkeys((path for path in self._dynamic_files() if path not in steps), next(iter(steps)))
        level = list(steps)
        while level:
            self._read_importers_of(level)
            found = {
                user: path for path in reversed(level) for user in self._importers.get(path, ()) if user not in steps
            }
            steps |= found
            level = sorted(found)
        return steps

    def imported_by(self, paths: Iterable[str], known: Container[str] = ()) -> set[str]:
        """These files and all that they may import, but not by way of a `known` one."""
        found, level = set(paths), set(paths)
        while level:
            summaries = self.sources.summaries_of(level).items()
            imported = {file for path, summary in summaries for file in self._imported_by(path, summary)}
            level = {path for path in imported - found if path not in known}
            found |= level
        return found

    def unexplained(self, changed: Iterable[str], is_explained: Callable[[str], bool]) -> str | None:
        """A module on the way that nothing imports, and that a framework may therefore load by name."""
        for path in self.reaching(changed):
            is_script = path in self._summaries and " .__main__ " in self._summaries[path].mentions
            if not (self._importers.get(path) or is_explained(path) or is_script or _NEVER_IMPORTED.search(path)):
                return path
        return None


def _folder_prefixes(path: str) -> list[str]:
    """`a/b/c.py` is under the empty prefix, `a/` and `a/b/`."""
    return list(accumulate(path.split("/")[:-1], lambda prefix, name: f"{prefix}{name}/", initial=""))
