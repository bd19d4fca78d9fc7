"""YAML within limits, with every scalar kept as the text that was typed (`id: 007` stays `007`)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from taskgate.errors import TaskgateError

MAX_DEPTH = 50
MAX_NODES = 200_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Span(NamedTuple):
    """Where a one-line scalar stands, quotes included. Lines and columns count from 0."""

    line: int
    start: int
    end: int


class Document(NamedTuple):
    value: Any
    spans: dict[str, Span]  # of the top-level scalar values
    repeated: list[str]  # top-level keys given more than once


def load(text: str, name: str, first_line: int = 1) -> Document:
    builder = _Builder(yaml.parse(text, Loader=_LOADER), name)
    try:
        return Document(builder.document(), builder.spans, builder.repeated)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + first_line if error.problem_mark else first_line
        hint = " Quote a value that holds a colon." if "mapping values" in str(error.problem) else ""
        raise TaskgateError(f"{name}: line {line} is not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise TaskgateError(f"{name}: not valid YAML: {str(error).splitlines()[0]}") from None


class _Builder:
    """Builds from parser events, because the library's own composer has no bound on depth or aliases."""

    def __init__(self, events: Iterator[Any], name: str) -> None:
        self.events = events
        self.name = name
        self.nodes = 0
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.spans: dict[str, Span] = {}
        self.repeated: list[str] = []

    def document(self) -> Any:
        value = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self.node(event, 0)
        return value

    def node(self, event: Any, depth: int) -> Any:
        before = self.nodes
        self.nodes += 1
        if depth > MAX_DEPTH:
            raise TaskgateError(f"{self.name}: YAML is nested deeper than the limit of {MAX_DEPTH}")
        if before > MAX_NODES:
            raise TaskgateError(f"{self.name}: YAML holds more than the limit of {MAX_NODES} values, aliases expanded")
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in ("", "~", "null") else event.value
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise TaskgateError(
                    f"{self.name}: unknown YAML alias *{event.anchor}. Quote a value that starts with *."
                )
            value, size = self.anchors[event.anchor]
            self.nodes += size
            return value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.node(item, depth + 1) for item in self.members()]
        else:
            value = self.mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.nodes - before)
        return value

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key_event in self.members():
            key = str(self.node(key_event, depth + 1))
            event = next(self.events)
            if depth == 0:
                if key in found:
                    self.repeated.append(key)
                start, end = event.start_mark, event.end_mark
                if isinstance(event, yaml.ScalarEvent) and start.line == end.line:
                    self.spans[key] = Span(start.line, start.column, end.column)
            found[key] = self.node(event, depth + 1)
        return found
