"""The shapes that an outline is made of. They cross between interpreters as plain tuples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

CALLS = 1  # calls something that is not known to be harmless, or derives a class
DECORATED = 2  # by something that may register or inspect it
GENERATOR = 4  # calling it runs none of its lines
PLAIN = 8  # assigns to names only
INERT = 16


class Node(NamedTuple):
    key: int  # from its own tokens and its ancestors', so it outlasts edits elsewhere in the file
    kind: str  # module, class, def, import or statement
    name: str
    first: int
    last: int
    flags: int
    names: tuple[str, ...] = ()  # mentioned, apart from in its blocks
    binds: tuple[str, ...] = ()
    heads: tuple[int, int, int] = (0, 0, 0)  # hashes of the decorators (or bases), the signature and the docstring
    local: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()  # spelt as mentions are, or `module.name`
    receivers: tuple[str, ...] = ()  # names whose objects it may change, as `@app.route(...)` does to `app`
    blocks: tuple[Any, ...] = ()

    @property
    def roots(self) -> list[str]:
        """The globals that it mentions. `reading` gives the spelling of each kind of mention."""
        return [name for name in self.names if name[0] not in ".~%@?"]

    @property
    def words(self) -> list[str]:
        """The globals and the attributes."""
        return [name for name in self.names if name[0] not in "%@?"]

    def children(self) -> Iterator[Node]:
        return (Node._make(child) for block in self.blocks for child in block)

    def descendants(self) -> Iterator[Node]:
        for child in self.children():
            yield child
            yield from child.descendants()


class Assignment(NamedTuple):
    """A place where a function keeps something that may outlive its call."""

    function: int  # its key
    kind: str  # global, class, closure, argument, attribute, object (a caching attribute), result (of a decorator)
    root: str  # the name that the target starts with
    attribute: str
    line: int
    is_memo: bool  # conditional on what is already there
    is_keyed: bool  # one entry among others


class Summary(NamedTuple):
    mentions: str  # between spaces, so that a search of a whole project needs no sets
    defines: str  # functions, methods and classes
    objects: str  # module and class variables that hold something which can be changed
    imports: tuple[str, ...]
    strings: tuple[str, ...]  # that look like dotted names
    origins: dict[str, str]  # imported names, to what they name
    stores: tuple[Any, ...]
