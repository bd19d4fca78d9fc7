"""Stands in for Beads' `bd`, whose packages download it from outside their registries.

It takes only the calls that taskgate makes, as Beads 1.0 defines them, and keeps the issues in the export.
"""

import argparse
import json
import sys
from pathlib import Path

EXPORT, CUSTOM = Path(".beads/issues.jsonl"), Path(".beads/custom-statuses")


def main():
    custom = CUSTOM.read_text(encoding="utf-8-sig").strip() if CUSTOM.exists() else ""
    statuses = ["open", "in_progress", "blocked", "deferred", "pinned", "hooked"]
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="+")
    parser.add_argument("--status", choices=statuses + [entry.split(":")[0] for entry in custom.split(",")])
    for flag in ("--limit", "--id", "--acceptance"):
        parser.add_argument(flag)
    for flag in ("--all", "--json"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    text = EXPORT.read_bytes().decode()
    issues = {line: json.loads(line) for line in text.removeprefix("\ufeff").splitlines()}
    match given.words:
        case ["config", "get", "status.custom"] if given.json:
            print(json.dumps({"key": "status.custom", "value": custom}))
        case ["list"] if given.all and given.json and given.limit == "0":
            print(json.dumps([issue for issue in issues.values() if given.id in (None, issue["id"])]))
        case ["update" | "close" as verb, name]:
            [(line, issue)] = [pair for pair in issues.items() if pair[1]["id"] == name]
            if verb == "close" and issue.get("dependencies"):
                sys.exit(f"cannot close {name}: blocked by open issues")
            fields = {"status": "closed" if verb == "close" else given.status, "acceptance_criteria": given.acceptance}
            issue |= {key: value for key, value in fields.items() if value}
            EXPORT.write_bytes(text.replace(line, json.dumps(issue)).encode())
        case _:
            sys.exit(f"unknown call: {sys.argv}")


if __name__ == "__main__":
    main()
