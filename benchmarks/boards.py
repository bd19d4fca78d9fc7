"""Time the board commands: against Backlog.md's own client, and on each board at 10,000 tasks and 100,000 events.

Usage: python -m benchmarks.boards [--work FOLDER] [client] [KIND...]. `client` and `beads` need .ci/board-clients.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks.common import ROOT, Timed, checked, git, init_repository, markdown_table, progress
from benchmarks.hooks_at_scale import TASKGATE, log_of, write, write_task
from taskgate.events.log import EventLog
from tests.boards import beads_server

TASKS, CLIENT_TASKS, IN_SPEC, RUNS = 10_000, 600, 50, 3
BACKLOG = ROOT / ".tools/backlog/node_modules/.bin/backlog"
STATUSES = ["To Do", "In Progress", "In Review", "Done"]
BACKLOG_TASK = """\
---
id: TASK-{0}
title: 'Cart: the total of order {0} is rounded twice'
status: {1}
assignee:
  - '@dev'
created_date: '2026-01-02 15:02'
updated_date: '2026-01-03 09:30'
labels:
  - cart
dependencies: []
priority: medium
ordinal: {0}000
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
{2}
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 The total is rounded once
- [ ] #2 A test shows it
<!-- AC:END -->
"""


def builtin(root: Path, tasks: int) -> Iterator[str]:
    for number in range(tasks):
        write_task(root, number, ["planned", "in_progress", "for_review", "done"][number % 4])
        yield f"T{number}"


def backlog(root: Path, tasks: int) -> Iterator[str]:
    settings = "remote_operations: false\ncheck_active_branches: false\nauto_commit: false\n"
    write(root / "backlog/config.yml", f'project_name: "shop"\nstatuses: {json.dumps(STATUSES)}\n{settings}')
    for number in range(1, tasks + 1):
        text = BACKLOG_TASK.format(number, STATUSES[number % 4], "What goes wrong, and what should happen. " * 20)
        write(root / f"backlog/tasks/task-{number} - Cart-the-total-is-rounded-twice.md", text)
        yield f"TASK-{number}"


def spec_kitty(root: Path, tasks: int) -> Iterator[str]:
    """Its own logs hold ten events for each package, beside ours."""
    lanes = ["genesis", "planned", "claimed", *["in_progress", "blocked"] * 4]
    for mission in (f"{number:03}-shop" for number in range(tasks // IN_SPEC)):
        lines = []
        for package in (f"WP{number:02}" for number in range(IN_SPEC)):
            keys = "dependencies: []\nsubtasks:\n- T001\nexecution_mode: code_change\nowned_files:\n- shop/**\n"
            text = f"---\nwork_package_id: {package}\ntitle: Round the total once\n{keys}---\n"
            write(root / f"kitty-specs/{mission}/tasks/{package}-cart.md", text)
            for step in range(10):
                event = {"event_id": f"{len(lines):026}", "at": f"2026-01-{step + 1:02}T10:00:00+00:00", "force": False}
                event |= {"actor": "dev", "mission_slug": mission, "wp_id": package, "execution_mode": "worktree"}
                lines.append(json.dumps(event | {"from_lane": lanes[step], "to_lane": lanes[step + 1]}) + "\n")
            yield f"{mission}/{package}"
        write(root / f"kitty-specs/{mission}/status.events.jsonl", "".join(lines))


def spec_kit(root: Path, tasks: int) -> Iterator[str]:
    for spec in (f"{number:03}-shop" for number in range(tasks // IN_SPEC)):
        lines = [f"- [ ] T{number:03} [P] Round the total in src/shop/cart{number}.py\n" for number in range(IN_SPEC)]
        write(root / f"specs/{spec}/tasks.md", "".join(lines))
        yield from (f"{spec}/T{number:03}" for number in range(IN_SPEC))


def cards(root: Path, tasks: int, name: str, top: str, statuses: list[str]) -> Iterator[str]:
    for lane, status in enumerate(statuses):
        top += f"\n## {status}\n\n" + "".join(f"- [ ] Round order {n}\n" for n in range(lane, tasks, len(statuses)))
    write(root / name, top)
    return (f"round-order-{number}" for number in range(tasks))


def numbered_boxes(root: Path, tasks: int, folder: str) -> Iterator[str]:
    for spec in (f"shop-{number}" for number in range(tasks // IN_SPEC)):
        names = [f"{number // 10 + 1}.{number % 10 + 1}" for number in range(IN_SPEC)]
        lines = [f"- [ ] {name} Round the total once\n  - In src/shop/cart.py\n" for name in names]
        write(root / f"{folder}/{spec}/tasks.md", "".join(lines))
        yield from (f"{spec}/{name}" for name in names)


def task_master(root: Path, tasks: int) -> Iterator[str]:
    """One in five is a task, and the rest are its subtasks."""

    def entry(number: int) -> dict:
        text = {"description": "Round the total once", "details": "What goes wrong, and what should happen. " * 10}
        return {"id": number, "title": f"Round order {number}", **text, "status": "pending", "dependencies": []}

    entries = [entry(number) | {"subtasks": list(map(entry, range(1, 5)))} for number in range(1, tasks // 5 + 1)]
    write(root / ".taskmaster/tasks/tasks.json", json.dumps({"master": {"tasks": entries}}, indent=2))
    return (f"master/{task['id']}{part}" for task in entries for part in ("", ".1", ".2", ".3", ".4"))


def bmad(root: Path, tasks: int) -> Iterator[str]:
    keys = [f"{number // IN_SPEC + 1}-{number % IN_SPEC + 1}-round-the-total" for number in range(tasks)]
    folder = root / "_bmad-output/implementation-artifacts"
    write(folder / "sprint-status.yaml", "development_status:\n" + "".join(f"  {key}: backlog\n" for key in keys))
    for key in keys:
        write(folder / f"{key}.md", "# Story\n\nStatus: backlog\n\n## Tasks / Subtasks\n\n- [ ] Round it\n")
    return iter(keys)


def beads(root: Path, tasks: int) -> Iterator[str]:
    issue = {"title": "Round the total once", "description": "What goes wrong. " * 20, "status": "open"}
    names = [f"shop-{number:x}" for number in range(tasks)]
    write(root / ".beads/issues.jsonl", "".join(json.dumps({"id": name, **issue}) + "\n" for name in names))
    return iter(names)


BOARDS: dict[str, Callable[[Path, int], Iterator[str]]] = {
    "builtin": builtin,
    "backlog": backlog,
    "spec-kitty": spec_kitty,
    "spec-kit": spec_kit,
    "kanban": lambda root, tasks: cards(root, tasks, "Board.md", "---\nkanban-plugin: board\n---\n", STATUSES),
    "todo": lambda root, tasks: cards(root, tasks, "TODO.md", "# Shop\n", ["To Do", "In Progress", "Done"]),
    "openspec": lambda root, tasks: numbered_boxes(root, tasks, "openspec/changes"),
    "kiro": lambda root, tasks: numbered_boxes(root, tasks, ".kiro/specs"),
    "task-master": task_master,
    "bmad": bmad,
    "beads": beads,
}


def real_event() -> dict:
    with tempfile.TemporaryDirectory() as folder:
        write_task(Path(folder), 0, "in_progress")
        init_repository(Path(folder))
        return json.loads(checked([*TASKGATE, "move", "T0", "--to", "for_review", "--json"], Path(folder)).stdout)


def build(root: Path, kind: str, tasks: int, with_events: bool) -> None:
    if (root / ".git").exists():
        return
    progress(f"building {root.name}")
    event, log = real_event(), EventLog(root)
    for number, task_id in enumerate(BOARDS[kind](root, tasks)):
        if with_events:
            write(log.path(task_id), log_of(event, number).replace(f'"T{number}"', json.dumps(task_id)))
    init_repository(root)
    git(root, "config", "gc.auto", "0")


def medians(runs: list[Timed]) -> tuple[float, float]:
    return median(run.seconds for run in runs), median(run.cpu_seconds or 0 for run in runs)


def against_client(root: Path) -> Iterator[list[str]]:
    """The two take turns, so that the machine's load falls on both. The first round warms up."""
    build(root, "backlog", CLIENT_TASKS, with_events=False)
    pairs = {
        "`list`": (["list"], ["task", "list", "--plain"]),
        "`move`": (["move", "300", "--to", "In Progress"], ["task", "edit", "300", "-s", "To Do"]),
    }
    for label, (ours, theirs) in pairs.items():
        rounds = [(checked([*TASKGATE, *ours], root), checked([BACKLOG, *theirs], root)) for _ in range(10)]
        (wall, cpu), (their_wall, their_cpu) = (medians(list(runs)) for runs in zip(*rounds[1:], strict=True))
        yield [label, f"{wall:.2f} s", f"{their_wall:.2f} s", f"{wall / their_wall:.2f}x", f"{cpu / their_cpu:.2f}x"]


def _discarding(arguments: list[str], root: Path) -> Timed:
    """A child's peak memory starts at its parent's, so this process must not hold the output."""
    return checked(["sh", "-c", 'exec "$@" >/dev/null', "sh", *TASKGATE, *arguments], root)


def at_scale(root: Path, kind: str) -> list[str]:
    build(root, kind, TASKS, with_events=True)
    if kind != "beads":
        return _timed(root, kind)
    with beads_server.running() as server:
        os.environ.update(server.env, PATH=f"{beads_server.CLIENT.parent}{os.pathsep}{os.environ['PATH']}")
        server.init(root)
        return _timed(root, kind)


def _timed(root: Path, kind: str) -> list[str]:
    task, lanes = json.loads(checked([*TASKGATE, "list", "--json"], root).stdout)[1]["id"], cycle(["doing", "planned"])
    commands = [["list"], ["board"], ["show", task], ["log"], ["log", "--json"], ["report", task]]
    commands += [["report", "--format", "html"]]
    rows = [[_discarding(command, root) for _ in range(RUNS)] for command in commands]
    rows.append([_discarding(["move", task, "--to", next(lanes)], root) for _ in range(RUNS)])
    peak = max(run.peak_mb or 0 for runs in rows for run in runs)
    return [f"`{kind}`", *("{:.2f} ({:.2f})".format(*medians(runs)) for runs in rows), f"{peak:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["client", *BOARDS])
    parser.add_argument("--work", type=Path, help="Keep the boards here, and use them again.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.work or Path(scratch)).resolve()
        if "client" in arguments.parts:
            print(markdown_table(["", "taskgate", "Backlog.md", "Wall", "CPU"], against_client(work / "client")), "\n")
        if kinds := [part for part in arguments.parts if part != "client"]:
            header = ["Seconds, wall (CPU)", "list", "board", "show", "log", "log --json", "report ID", "HTML", "move"]
            print(markdown_table([*header, "Peak"], (at_scale(work / kind, kind) for kind in kinds)))


if __name__ == "__main__":
    main()
