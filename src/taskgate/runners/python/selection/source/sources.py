"""All the Python files of one tree, and questions that span them."""

from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property

from taskgate.inject.taskgate_probe.nodes import ACTS, Mentions, Node, Summary
from taskgate.inject.taskgate_probe.reading import HAS_LAZY_IMPORTS
from taskgate.repo.search import files_with, globs_under
from taskgate.repo.trees import SYMLINK, Entry
from taskgate.runners.python.selection.source.outlines import EMPTY, Outline, Outlines, Place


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

    def mentioning(self, how: str, name: str, paths: Iterable[str] | None = None) -> Iterator[tuple[str, Place]]:
        """`how` is a field of Mentions."""
        index = Mentions._fields.index(how)
        return ((path, p) for path, p in self._places_near(name, paths) if name in p.node.mentioned[index])

    def annotated_with(self, name: str, home: str) -> Iterator[tuple[str, Place]]:
        """`home` has it as a global. A bare name in another file is that file's own, or comes by an import."""
        functions = ((path, p) for path, p in self._places_near(name) if p.node.kind == "def")
        return (
            (f, p) for f, p in functions if f".{name}" in p.node.annotated or (f == home and name in p.node.annotated)
        )

    def may_load_lazily(self, node: Node) -> bool:
        """Whether it fetches from another module a name that is imported lazily there."""
        lookups = node.mentions.lookups
        return any(name in lookups or (module in lookups and "*" in lookups) for module, name in self._lazy_imports)

    @cached_property
    def _lazy_imports(self) -> set[tuple[str, str]]:
        places = self._places_near(HAS_LAZY_IMPORTS)
        return {(module_name(f), p.node.binds[0]) for f, p in places if p.node.kind == "import" and p.node.flags & ACTS}

    def _places_near(self, name: str, paths: Iterable[str] | None = None) -> Iterator[tuple[str, Place]]:
        needle = f" {name} "
        for path in self.summaries if paths is None else paths:
            if path in self.summaries and needle in self.summaries[path].words:
                yield from ((path, place) for place in self.outline(path).places)
