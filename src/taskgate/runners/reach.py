"""Walking a graph."""

from collections.abc import Iterable, Mapping


def walk(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> dict[str, str | None]:
    """Breadth first: each node that is found, with the one that led to it."""
    found: dict[str, str | None] = dict.fromkeys(starts)
    queue = list(found)
    for node in queue:
        for following in edges.get(node, ()):
            if following not in found:
                found[following] = node
                queue.append(following)
    return found
