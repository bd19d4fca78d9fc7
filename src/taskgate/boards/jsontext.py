"""Changing one value of a JSON text, and no other byte."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[\s\ufeff]*")
_BETWEEN = re.compile(r"[\s,:]*")


def with_value(text: str, place: Sequence[str | int], key: str, value: str) -> str:
    """Sets `key` in the object that `place` leads to. The text must be valid JSON."""
    at = _skip(_SPACE, text, 0)
    for step in place:
        at = dict(_members(text, at))[step]
    members = dict(_members(text, at))
    typed = json.dumps(value, ensure_ascii=False)
    if key in members:
        return text[: members[key]] + typed + text[_DECODER.raw_decode(text, members[key])[1] :]
    first = _skip(_SPACE, text, at + 1)
    return f"{text[:first]}{json.dumps(key)}: {typed}{',' if members else ''}{text[at + 1 :]}"


def _members(text: str, at: int) -> Iterator[tuple[str | int, int]]:
    """The key or index of each member of the object or array at `at`, and where its value starts."""
    is_object, at = text[at] == "{", at + 1
    for index in count():
        at = _skip(_BETWEEN, text, at)
        if text[at] in "]}":
            return
        key, at = _DECODER.raw_decode(text, at) if is_object else (index, at)
        at = _skip(_BETWEEN, text, at)
        yield key, at
        at = _DECODER.raw_decode(text, at)[1]


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
