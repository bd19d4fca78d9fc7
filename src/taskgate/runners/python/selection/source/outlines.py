"""Outlines by blob id. They are made by the project's interpreter, once, and kept in the store."""

import marshal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from taskgate.core.store import Record
from taskgate.errors import CannotTell
from taskgate.inject.taskgate_probe.nodes import Node, Summary
from taskgate.project.sides import Session
from taskgate.runners.python.interpreter import Interpreter
from taskgate.runners.python.launch import INJECT_FOLDER

_FORMAT = 11
_SCRIPT = "import gc, sys; gc.disable(); sys.path.append(sys.argv[1]); import taskgate_probe.outline as o; o.main()"
_WORTH_A_SECOND_PROCESS = 40
EMPTY = Node(0, "module", "", 0, 0, 0, blocks=((),))
# An empty tuple stands for a file that is not valid Python.
_OUTLINES, _SUMMARIES = Record[tuple[Any, ...]]("outline"), Record[tuple[Any, ...]]("summary")


class Place(NamedTuple):
    node: Node
    owners: tuple[Node, ...]  # the classes and functions around it, outermost first

    @property
    def function(self) -> Node | None:
        """The outermost function that it is in."""
        return next((owner for owner in self.owners if owner.kind == "def"), None)

    @property
    def top_class(self) -> Node | None:
        return self.owners[0] if self.owners and self.owners[0].kind == "class" else None

    def inside(self) -> Iterator[Place]:
        """Everything beneath it."""
        owners = (*self.owners, self.node) if self.node.kind in ("def", "class") else self.owners
        for child in self.node.children():
            yield (place := Place(child, owners))
            if child.blocks:
                yield from place.inside()


class Outline:
    def __init__(self, module: Node) -> None:
        self.module = module

    @cached_property
    def places(self) -> list[Place]:
        return list(Place(self.module, ()).inside())

    @cached_property
    def by_key(self) -> dict[int, list[Place]]:
        found: dict[int, list[Place]] = {}
        for place in self.places:
            found.setdefault(place.node.key, []).append(place)
        return found


class Outlines:
    def __init__(self, session: Session, python: Interpreter) -> None:
        self.session, self.python = session, python
        self._prefix = f"{_FORMAT}:{python.version[0]}.{python.version[1]}:"
        self._summaries: dict[str, Summary | None] = {}
        self._outlines: dict[str, Outline | None] = {}

    def summaries(self, blobs: Mapping[str, str]) -> dict[str, Summary]:
        """By path, for the files that are valid Python."""
        self.prepare(blobs.values())()
        return {path: summary for path, blob in blobs.items() if (summary := self._summaries.get(blob))}

    def get(self, blob: str | None) -> Outline | None:
        """None if it is not valid Python, or git no longer has it. No blob is an empty module."""
        if blob is None:
            return Outline(EMPTY)
        if blob not in self._outlines:
            stored = self.session.store.get(_OUTLINES.at(self._prefix, blob))
            if stored is None:
                self._make([blob])()
            else:
                self._outlines[blob] = Outline(Node._make(stored)) if stored else None
        return self._outlines.get(blob)

    def prepare(self, blobs: Iterable[str]) -> Callable[[], None]:
        """Start on those that are not known yet. The result waits for them."""
        keys = {_SUMMARIES.at(self._prefix, blob): blob for blob in blobs if blob not in self._summaries}
        for key, stored in self.session.store.get_many(keys).items():
            self._summaries[keys.pop(key)] = Summary._make(stored) if stored else None
        return self._make(list(keys.values())) if keys else lambda: None

    def _make(self, blobs: list[str]) -> Callable[[], None]:
        sources = self.session.repo.read_many(blobs)
        found = list(sources)
        batches = [found[::2], found[1::2]] if len(found) > _WORTH_A_SECOND_PROCESS else [found]
        outputs: dict[int, subprocess.CompletedProcess[bytes]] = {}

        def work(number: int) -> None:
            command = [self.python.executable, "-I", "-S", "-c", _SCRIPT, INJECT_FOLDER]
            data = marshal.dumps([sources[blob] for blob in batches[number]], 4)
            outputs[number] = subprocess.run(command, input=data, capture_output=True)

        workers = [threading.Thread(target=work, args=(number,), daemon=True) for number in range(len(batches))]
        for worker in workers:
            worker.start()

        def wait() -> None:
            for number, worker in enumerate(workers):
                worker.join()
                if number not in outputs or outputs[number].returncode:
                    detail = outputs[number].stderr.decode(errors="replace")[-600:] if number in outputs else ""
                    raise CannotTell(
                        "the project's Python could not read its sources", "Run `taskgate doctor`.", detail
                    )
                for blob, made in zip(batches[number], marshal.loads(outputs[number].stdout), strict=True):
                    self._note(blob, made)

        return wait

    def _note(self, blob: str, made: Any) -> None:
        summary, module = made or ((), ())
        self._summaries[blob] = Summary._make(summary) if made else None
        self._outlines[blob] = Outline(Node._make(module)) if made else None
        self.session.store.put(_SUMMARIES.at(self._prefix, blob), summary)
        self.session.store.put(_OUTLINES.at(self._prefix, blob), module)
