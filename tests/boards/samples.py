"""The same small board in each format: a task in progress with three items, and one that is planned."""

import json
from typing import NamedTuple

from tests.support import SHOP

ITEMS = "- [x] one\n- [ ] two\n  in detail\n- [ ] three\n"
NESTED = "".join(f"  {line}\n" for line in ITEMS.splitlines())
MISSION = "kitty-specs/001-cart"
STORIES = "_bmad-output/implementation-artifacts"
TASKS_JSON = """\
{
  "master": {
    "tasks": [
      {"id": 1, "title": "First", "details": "\\"status\\": \\u00e9", "subtasks": [
        {"id": 1, "title": "one", "status": "done"},
        {"id": 2, "title": "two", "description": "in detail", "status": "pending", "dependencies": []},
        {"id": 3, "title": "three", "status": "pending", "dependencies": []}
      ], "status" : "in-progress", "dependencies": []},
      {"id": "2", "status": "pending", "title": "Second", "dependencies": []}
    ],
    "metadata": {"rate": 1.0}
  }
}
"""


class Sample(NamedTuple):
    kind: str
    files: dict
    first: str  # ids as typed
    second: str
    to_review: tuple = ("", "")  # the only bytes that the move changes, before and after
    past_review: tuple = ()  # lanes between review and done
    others: tuple = ()  # the titles of further tasks, which the format makes of a whole spec or of the items
    branch: str = ""  # how a branch names the first task, if not by its id


def kitty_event(number, package, start, end, **more):
    event = {"event_id": f"01K{number:023}", "wp_id": package, "at": f"2025-01-01T00:00:{number:02}.000000+00:00"}
    move = {"from_lane": start, "to_lane": end, "force": False, "execution_mode": "direct_repo"}
    return json.dumps({**event, "actor": "dev", "mission_slug": "001-cart", **move, **more}) + "\n"


KITTY_LOG = (
    '{"event_type": "MissionCreated", "event_id": "01K0"}\n'
    + kitty_event(1, "WP01", "genesis", "planned")
    + kitty_event(2, "WP02", "genesis", "planned")
    + kitty_event(3, "WP01", "planned", "claimed")
    + kitty_event(4, "WP01", "claimed", "in_progress")
    + kitty_event(5, "WP01", None, None, kind="annotation", delta={"subtasks": {"T001": "done"}})
)

SAMPLES = {
    sample.kind: sample
    for sample in [
        Sample(
            "builtin",
            {
                "tasks/T1.md": f"---\nid: T1\ntitle: First\nstatus: 'in_progress'  # mine\n---\n{ITEMS}",
                "tasks/T2-second.md": "---\ntitle: Second\n---\n",
            },
            "t1",
            "T2",
            ("'in_progress'", "'for_review'"),
        ),
        Sample(
            "backlog",
            {
                "backlog/config.yml": 'project_name: "shop"\nstatuses: ["To Do", "In Progress", "In Review", "Done"]\n',
                "backlog/tasks/task-1 - First.md": "---\nid: TASK-1\ntitle: First\nstatus: In Progress # mine\n---\n"
                "- [ ] no criterion\n<!-- AC:BEGIN -->\n- [x] #1 one\n- [ ] #2 two\n  in detail\n- [ ] #3 three\n"
                "<!-- AC:END -->\n",
                "backlog/tasks/task-2 - Second.md": "---\nid: TASK-2\ntitle: Second\nstatus: To Do\n---\n",
                "backlog/completed/task-2 - Old.md": "---\nid: TASK-2\ntitle: Old\nstatus: Done\n---\n",
            },
            "task-001",
            "2",
            ("In Progress #", "In Review #"),
        ),
        Sample(
            "spec-kitty",
            {
                f"{MISSION}/tasks/WP01-first.md": "---\nwork_package_id: WP01\ntitle: First\n"
                "subtasks: [T001, T002, T003]\n---\n",
                f"{MISSION}/tasks/WP02-second.md": "---\nwork_package_id: WP02\ntitle: Second\n---\n",
                f"{MISSION}/tasks.md": "## WP01\n- [ ] T001 one\n- [ ] T002 two\n  in detail\n- [ ] T003 three\n",
                f"{MISSION}/status.events.jsonl": KITTY_LOG,
            },
            "wp01",
            "001/WP02",
            past_review=("in_review",),
        ),
        Sample(
            "spec-kit",
            {"specs/001-cart/tasks.md": f"# Tasks\n\n- [ ] T001 [P] [US1] First\n{NESTED}- [ ] T002 Second\n"},
            "T001",
            "001-cart/t2",
        ),
        Sample(
            "kanban",
            {
                "notes/Board.md": "---\n\nkanban-plugin: board\n\n---\n\n## To do\n\n- [ ] Second\n\n\n"
                f"## Doing (3)\n\n- [ ] First ^a1\n{NESTED}\n\n## Review\n\n\n\n## Done\n\n**Complete**\n\n\n"
                "***\n\n## Archive\n\n- [x] Old\n\n%% kanban:settings\n```\n{}\n```\n%%"
            },
            "a1",
            "second",
            (f"- [ ] First ^a1\n{NESTED}\n\n## Review\n\n", f"\n\n## Review\n\n- [ ] First ^a1\n{NESTED}"),
        ),
        Sample(
            "todo",
            {"TODO.md": f"# Shop\n\n## In progress\n\n- [ ] T1 First\n{NESTED}\n## To do\n\n- Second"},
            "T1",
            "Second",
        ),
        Sample(
            "openspec",
            {"openspec/changes/cart/tasks.md": f"## 1. Core\n\n- [ ] 1.1 First\n{NESTED}- [ ] 1.2 Second\n"},
            "1.1",
            "cart/1.2",
            others=("Cart",),
        ),
        Sample(
            "kiro",
            {".kiro/specs/cart/tasks.md": f"- [-] 1. First\n{NESTED}  - _Requirements: 1_\n- [ ] 2. Second\n"},
            "1",
            "cart/2",
            branch="cart-task-1",
        ),
        Sample(
            "task-master",
            {".taskmaster/tasks/tasks.json": TASKS_JSON},
            "1",
            "master/2",
            ('"in-progress"', '"review"'),
            others=("one", "two", "three"),
            branch="task-1",
        ),
        Sample(
            "bmad",
            {
                f"{STORIES}/sprint-status.yaml": "# mine\nproject: shop\ndevelopment_status:\n  epic-1: backlog\n"
                "  1-1-first: in-progress  # mine\n\n  1-2-second: 'backlog'\n  epic-1-retrospective: optional\n",
                f"{STORIES}/1-1-first.md": f"# Story\n\nStatus: in-progress\n\n## Tasks / Subtasks\n\n{ITEMS}"
                "## Notes\n- [ ] no item\n",
            },
            "1.1",
            "1-2-second",
            ("in-progress", "review"),
        ),
    ]
}
# Not among SAMPLES, as it needs the `bd` fixture.
BEADS = Sample(
    "beads",
    {
        ".beads/issues.jsonl": '{"id":"shop-a1","title":"First","status":"in_progress","acceptance_criteria":'
        + json.dumps(ITEMS)
        + '}\n{"id":"shop-b2","title":"Second","status":"open"}\n',
    },
    "a1",
    "shop-b2",
    ('"in_progress"', '"in_review"'),
    branch="shop-a1",
)
CODE = {name: text for name, text in SHOP.items() if not name.startswith("tasks/")}


def saved(files, on_windows):
    """As bytes, and for Windows with a BOM and CRLF."""
    return {name: (("\ufeff" + t.replace("\n", "\r\n")) if on_windows else t).encode() for name, t in files.items()}
