"""The export of a Beads database: one JSON object on each line."""

import json
from typing import Any

from taskgate.core.files import decode
from taskgate.errors import TaskgateError

EXPORT = ".beads/issues.jsonl"
Issue = dict[str, Any]
_AS_BD_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}


def issues_in(data: bytes) -> list[Issue]:
    """`bd` can write an issue twice. The last line counts."""
    lines = decode(data, EXPORT).split("\n")
    entries = (_entry(line, number) for number, line in enumerate(lines, 1))
    return list({str(entry["id"]): entry for entry in entries if is_issue(entry)}.values())


def is_issue(entry: Issue) -> bool:
    """There are also notes that are no issues, and issues that were deleted."""
    return "id" in entry and entry.get("_type", "issue") == "issue" and entry.get("status") != "tombstone"


def with_change(data: bytes, before: Issue, after: Issue) -> bytes:
    """Carries one change to an issue over. A whole new export would drop whatever only this file holds."""
    text = decode(data, EXPORT)
    lines = text.split("\n")
    entries = [_entry(line, number) for number, line in enumerate(lines, 1)]
    places = [at for at, entry in enumerate(entries) if is_issue(entry) and entry["id"] == after["id"]]
    if not places:
        end = "\r\n" if "\r\n" in text else "\n"
        return (text + (end if lines[-1].lstrip("\ufeff") else "") + _line(after) + end).encode()
    for at in places:
        changed = {key for key in before | after if before.get(key) != after.get(key)}
        if entries[at].get("updated_at") != before.get("updated_at"):
            changed.discard("updated_at")  # the rest of the line is out of date, and must not win an import
        merged = entries[at] | {key: value for key, value in after.items() if key in changed}
        merged = {key: value for key, value in merged.items() if key in after or key not in changed}
        if merged != entries[at]:
            lines[at] = lines[at].replace(_bare(lines[at]), _line(merged))
    return "\n".join(lines).encode()


def _bare(line: str) -> str:
    return line.removeprefix("\ufeff").strip()


def _entry(line: str, number: int) -> Issue:
    try:
        return {**json.loads(_bare(line) or "{}")}
    except ValueError, TypeError, RecursionError:
        raise TaskgateError(f"{EXPORT}: line {number} is not a JSON object") from None


def _line(issue: Issue) -> str:
    return json.dumps(issue, ensure_ascii=False, separators=(",", ":")).translate(_AS_BD_ESCAPES)
