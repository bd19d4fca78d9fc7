"""TAP as a tree of test points. tap.py reads each line, and knows nothing of the indentation that nests them."""

import re
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Any

import yaml
from tap.parser import Parser  # type: ignore[import-untyped]

_HASH = "\0"  # stands in for an escaped `#`, at which tap.py would end the name

_EXPECTED_FAILURE = "EXPECTED FAILURE"  # Node's own directive, on an `ok`


@dataclass
class Point:
    name: str
    outcome: str  # passed, failed or skipped
    comments: list[str]  # those since the point before it
    children: list[Point]
    block: list[str] = field(default_factory=list)  # its YAML

    @property
    def is_subtest(self) -> bool:
        """As opposed to a single assertion."""
        return bool(self.children) or any(comment.startswith("Subtest") for comment in self.comments)

    @property
    def details(self) -> str:
        return dedent("\n".join(self.block))

    def detail(self, key: str) -> Any:
        """Each key is read by itself, since runners write values that are not YAML."""
        entry = re.search(rf"(?m)^{key}:.*(\n( .*)?$)*", self.details)
        try:
            return yaml.load(entry[0], yaml.BaseLoader)[key] if entry else ""
        except yaml.YAMLError, TypeError:
            return ""


@dataclass
class Stream:
    points: list[Point]
    comments: list[str]  # after the last point
    is_complete: bool  # it has a plan, and no bail-out


def read_tap(text: str) -> Stream:
    parser, has_plan, has_bailed = Parser(), False, False
    points: dict[int, list[Point]] = {}  # by indentation, those that have no parent yet
    comments: dict[int, list[str]] = {}
    last: Point | None = None
    block_end = ""
    for raw in text.replace(_HASH, "").split("\n"):
        raw = raw.rstrip()
        content = raw.lstrip(" ")
        depth = len(raw) - len(content)
        if last and (block_end or content == "---"):
            last.block += [raw] if block_end and raw != block_end else []
            last, block_end = (None, "") if raw == block_end else (last, block_end or " " * depth + "...")
            continue
        last = None
        if not re.match(r"(not )?ok( |$)|#|1\.\.\d|Bail out!", content):  # the tests' own output
            continue
        line = parser.parse_line(re.sub(r"\\([\\#])", lambda escaped: escaped[1].replace("#", _HASH), content))
        if line.category == "test":
            is_known_to_fail = line.ok and line.directive.text.startswith(_EXPECTED_FAILURE)
            outcome = "skipped" if line.skip or line.todo or is_known_to_fail else "passed" if line.ok else "failed"
            children = [point for inner in sorted(points) if inner > depth for point in points.pop(inner)]
            name = line.description.removeprefix("-").strip().replace(_HASH, "#")
            last = Point(name, outcome, comments.pop(depth, []), children)
            points.setdefault(depth, []).append(last)
            comments = {outer: texts for outer, texts in comments.items() if outer < depth}
        elif line.category == "diagnostic":
            comments.setdefault(depth, []).append(line.text[1:].strip().replace(_HASH, "#"))
        has_plan |= line.category == "plan" and not depth
        has_bailed |= line.category == "bail"
    return Stream(points.get(0, []), comments.get(0, []), has_plan and not has_bailed)
