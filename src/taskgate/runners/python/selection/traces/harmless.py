"""Whether statements that run at import do nothing but bind names. If they may do more, every test runs."""

import builtins

from taskgate.inject.taskgate_probe import marks
from taskgate.inject.taskgate_probe.nodes import ACTS, Node
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why


def require_harmless(impact: Impact, path: str, places: list[Place], why: Why) -> None:
    is_test_file = impact.is_test_file(path)
    for place in places:
        node = place.node
        is_definition = node.kind in ("def", "class") or (place.owners and (node.binds or not node.flags & ACTS))
        classes = (each for each in (node, *place.owners) if each.kind == "class")
        acts = (
            node.flags & ACTS
            or impact.sources.may_load_lazily(node)
            or any(_is_watched(impact, path, each) for each in classes)
        )
        owners_act = any(owner.flags & ACTS for owner in place.owners)
        if is_test_file and is_definition and _is_for_pytest(impact, path, place):
            if acts and node.kind == "def" and not node.name.startswith("test"):
                impact.whole_files.setdefault(path, why)
        elif acts or owners_act:
            raise Everything((*why, f"{path}:{node.first} may act on something when it is imported"))


def _is_for_pytest(impact: Impact, path: str, place: Place) -> bool:
    """A test's marks and patches are its own, and a fixture's are its file's. Anything else may register itself."""
    outer = (*place.owners, place.node)[0]
    if outer.kind == "def":
        return outer.name.startswith("test") or "fixture" in (*outer.mentions.globals, *outer.mentions.attributes)
    is_recorded = any(f"::{outer.name}::" in key for key in impact.state.tests.get(path, ()))
    return is_recorded or any(member.kind == "def" and member.name.startswith("test") for member in outer.children())


def _is_watched(impact: Impact, path: str, cls: Node) -> bool:
    """Whether defining it runs a metaclass or `__init_subclass__`. For a new class, its bases must be known."""

    def is_plain(name: str) -> bool:
        touches = impact.touches
        is_seen = touches.marked(marks.PLAIN_CLASS + name) or isinstance(getattr(builtins, name, None), type)
        return bool(is_seen) and not touches.marked(marks.WATCHED_CLASS + name)

    recorded = impact.sources.outline(path).by_key.get(cls.key, ())
    is_known = any(place.node.heads[0] == cls.heads[0] for place in recorded)
    return not ((is_known and is_plain(cls.name)) or all(map(is_plain, cls.annotated)))
