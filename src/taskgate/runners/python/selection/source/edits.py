"""What differs between two versions of a Python file. Comments and layout make no difference."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher

from taskgate.inject.taskgate_probe.nodes import INERT, Node
from taskgate.runners.python.selection.source.outlines import Outline, Place


@dataclass
class Edits:
    # In functions. Whatever ran none of `triggers` in the old version behaves the same in the new.
    triggers: list[Place] = field(default_factory=list)
    written: list[Place] = field(default_factory=list)  # the new version's changed statements
    functions: list[tuple[Place, Place]] = field(default_factory=list)  # whose body changed: old, new
    # At module and class level.
    removed: list[Place] = field(default_factory=list)
    added: list[Place] = field(default_factory=list)
    headers: list[tuple[Place, Place]] = field(default_factory=list)  # decorators, bases, signature or docstring
    have_moved: bool = False  # a statement that is the same stands on other lines

    @property
    def at_import(self) -> bool:
        return bool(self.removed or self.added or self.headers)


def compare(old: Outline, new: Outline) -> Edits:
    edits = Edits()
    _compare_nodes(Place(old.module, ()), Place(new.module, ()), edits)
    return edits


def _compare_nodes(old: Place, new: Place, edits: Edits) -> None:
    """The two have the same key."""
    if old.node.heads != new.node.heads:
        edits.headers.append((old, new))
    in_function = old.node.kind == "def" or old.function is not None
    before = len(edits.triggers)
    for index in range(len(old.node.blocks)):
        was, now = _block(old, index), _block(new, index)
        keys = [place.node.key for place in was], [place.node.key for place in now]
        steps = [("equal", 0, len(was), 0, len(now))] if keys[0] == keys[1] else _align(*keys)
        for tag, start, end, new_start, new_end in steps:
            if tag == "equal":
                for pair in zip(was[start:end], now[new_start:new_end], strict=True):
                    edits.have_moved |= len({(place.node.first, place.node.last) for place in pair}) > 1
                    if pair[0].node.blocks:
                        _compare_nodes(*pair, edits)
            elif in_function:
                edits.triggers += [place for place in was[start:end] if not place.node.flags & INERT]
                edits.triggers.append(_passed_on_the_way(old, was, start))
                edits.written += now[new_start:new_end]
            else:
                edits.removed += was[start:end]
                edits.added += now[new_start:new_end]
    if old.node.kind == "def" and old.function is None and len(edits.triggers) > before:
        edits.functions.append((old, new))
        # A name that becomes local, or stops being so, changes meaning in statements that were not edited.
        gained, lost = {*new.node.local} - {*old.node.local}, {*old.node.local} - {*new.node.local}
        if any(not gained.isdisjoint(node.mentions.globals) for node in old.node.descendants()) or any(
            not lost.isdisjoint(node.mentions.globals) for node in new.node.descendants()
        ):
            edits.triggers.append(old)


def _align(old: list[int], new: list[int]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, old, new, autojunk=False).get_opcodes())


def _block(parent: Place, index: int) -> list[Place]:
    owners = (*parent.owners, parent.node) if parent.node.kind in ("def", "class") else parent.owners
    return [Place(Node._make(node), owners) for node in parent.node.blocks[index]]


def _passed_on_the_way(parent: Place, block: list[Place], index: int) -> Place:
    """A statement that any run must have been through, if it came to this point of the block."""
    for place in (*block[index:], *reversed(block[:index])):
        if not place.node.flags & INERT:
            return place
    return parent
