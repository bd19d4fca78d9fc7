"""YAML frontmatter as people type it, and edits to it that leave every other byte alone."""

import dataclasses
import json
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from itertools import islice
from typing import Any

from taskgate.boards import flatyaml
from taskgate.config.options import TaskSettings
from taskgate.config.read import validated
from taskgate.errors import TaskgateError
lazy from taskgate.core import yamltext
lazy from taskgate.core.yamltext import Document, Span

# A BOM, blank lines or a title may stand above the opening fence.
_OPENING = re.compile(r"\ufeff?\s*+(?:[^\s-][^\n]*\n(?:\s*\n)?)??[ \t]*---[ \t]*\r?\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*\r?$", re.MULTILINE)
_LINE_START = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
# Backlog.md takes a bare @name, which YAML does not. We never use these values.
_PEOPLE = re.compile(r"^(?:assignee|reporter):.*(?:\n[ \t]*- .*)*", re.MULTILINE)
_PLAIN = re.compile(r"[^\W\d][\w /'-]*(?<! )")
OUR_KEYS = {field.name: field.name for field in dataclasses.fields(TaskSettings)}
_NO_SETTINGS = TaskSettings()


def has_frontmatter(text: str) -> bool:
    return _OPENING.match(text) is not None


def body_start(text: str) -> int:
    """For a file that need not have frontmatter, where a rule under a title is none."""
    opening = _OPENING.match(text)
    closing = opening and opening[0].strip("\ufeff \t\r\n") == "---" and _CLOSING.search(text, opening.end())
    return min(closing.end() + 1, len(text)) if closing else 0


def quoted(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))


@cache
def _plain_key(key: str) -> str:
    return key.strip().casefold().replace("-", "_").replace(" ", "_")


class Frontmatter:
    def __init__(self, text: str, name: str) -> None:
        opening = _OPENING.match(text)
        if opening is None:
            raise TaskgateError(f"{name}: no frontmatter. A task starts with `---`, its keys, and `---` again.")
        closing = _CLOSING.search(text, opening.end())
        if closing is None:
            raise TaskgateError(f"{name}: the frontmatter has no closing `---`")
        self.text, self.name = text, name
        self.start, self.end, self.body_at = opening.end(), closing.start(), closing.end()
        values = flatyaml.load(text[self.start : self.end]) or self._document().value
        self.values: dict[str, Any] = {_plain_key(key): value for key, value in values.items()}
        if len(self.values) < len(values):
            [(key, _)] = Counter(map(_plain_key, values)).most_common(1)
            raise TaskgateError(f"{name}: the frontmatter has `{key}` twice")

    def _document(self) -> Document:
        text = _PEOPLE.sub(lambda lines: lines[0].replace("@", "_"), self.text[self.start : self.end])
        document = yamltext.load(text, self.name, self.text.count("\n", 0, self.start) + 1)
        if not isinstance(document.value, dict):
            raise TaskgateError(f"{self.name}: the frontmatter must be `key: value` lines")
        if document.repeated:
            raise TaskgateError(f"{self.name}: the frontmatter has `{document.repeated[0]}` twice")
        return document

    def scalar(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not isinstance(value, str):
            raise TaskgateError(f"{self.name}: {key} must be text. Put it in quotes.")
        return (value or "").strip() or None

    def settings(self, keys: Mapping[str, str] = OUR_KEYS) -> TaskSettings:
        """`keys` has the board's own key for each of our settings."""
        given = {ours: self.values[theirs] for ours, theirs in keys.items() if self.values.get(theirs)}
        return validated(TaskSettings, given, self.name) if given else _NO_SETTINGS

    def with_value(self, key: str, value: str) -> str:
        """The whole text with one value replaced, in the quotes that it had."""
        if key not in self.values:
            newline = "\r\n" if self.text[: self.start].endswith("\r\n") else "\n"
            return f"{self.text[: self.end]}{key}: {_bare(value)}{newline}{self.text[self.end :]}"
        spans = {_plain_key(name): span for name, span in self._document().spans.items()}
        if key not in spans:
            raise TaskgateError(f"{self.name}: {key} must be a plain value on one line")
        return with_scalar(self.text, self.start, spans[key], value)


def with_scalar(text: str, yaml_at: int, span: Span, value: str) -> str:
    """`span` counts from `yaml_at`. The value gets the quotes that the old one had."""
    line = [yaml_at, *(found.end() for found in islice(_LINE_START.finditer(text, yaml_at), span.line))][-1]
    start, end = line + span.start, line + span.end
    in_quotes = {"'": "'" + value.replace("'", "''") + "'", '"': quoted(value)}
    typed = f" {_bare(value)}" if start == end else in_quotes.get(text[start], _bare(value))
    return text[:start] + typed + text[end:]


def _bare(value: str) -> str:
    return value if _PLAIN.fullmatch(value) and value.lower() not in ("null", "true", "false") else quoted(value)
