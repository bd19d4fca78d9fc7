"""The shapes that an outline is made of. They cross between interpreters as plain tuples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

ACTS = 1  # running it may do more than bind names: it calls something, or changes an object
INERT = 2  # it compiles to nothing, so that no trace is sure to show it
TRIED = 4  # it stands in a `try` outside any function, so whether it fails decides what else runs


class Mentions(NamedTuple):
    globals: tuple[str, ...] = ()
    lookups: tuple[
        str, ...
    ] = ()  # what may be another module's global: imported, after an imported name, or in a string
    attributes: tuple[str, ...] = ()  # of anything
    values: tuple[str, ...] = ()  # handed on as objects, as opposed to called. For an import, the name behind any alias


class Node(NamedTuple):
    key: int  # from its own tokens and its ancestors', so it outlasts edits elsewhere in the file
    kind: str  # module, class, def, import or statement
    name: str  # of a definition; for an import, the dotted name
    first: int
    last: int
    flags: int
    mentioned: tuple[Any, ...] = ()  # apart from in its blocks and its annotations
    annotated: tuple[str, ...] = ()  # names in a function's annotations, lookups after a dot; a class's bases
    binds: tuple[str, ...] = ()
    heads: tuple[int, int] = (0, 0)  # hashes of how it is defined, and of its docstring and annotations
    local: tuple[str, ...] = ()
    blocks: tuple[Any, ...] = ()

    @property
    def mentions(self) -> Mentions:
        return Mentions(*self.mentioned)

    def children(self) -> Iterator[Node]:
        return (Node._make(child) for block in self.blocks for child in block)

    def descendants(self) -> Iterator[Node]:
        for child in self.children():
            yield child
            yield from child.descendants()


class Summary(NamedTuple):
    words: str  # all that is mentioned, between spaces, so that a search of a whole project needs no sets
    imports: tuple[str, ...]
    strings: tuple[str, ...]  # that look like dotted names
