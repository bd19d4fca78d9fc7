"""SIGKILL at seeded points. Each scenario sets a repository up, and returns the command to kill."""

import json
import random
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from taskgate.core.slots import free_slot
from tests.boards.samples import MISSION, SAMPLES
from tests.faults.promises import FULL, checkouts, event_ids, files, git_state, keep_work_aside, litter, processes
from tests.repair.support import GO_MOD, go, use_go_repairs
from tests.repair.test_fix_go import TASK
from tests.support import BLOCK

LAUNCHER = Path(__file__).with_name("launcher.py")
HALF_WRITTEN = """
import os, pathlib, sys, taskgate.project.project

paths = list(map(pathlib.Path, sys.argv[1:]))
with taskgate.project.project.Project().journal.together(dict.fromkeys(paths, b"new")):
    paths[0].write_text("new")
    os._exit(9)
"""
SNAPSHOT = json.dumps({"work_packages": {}, "summary": {}, "event_count": 0})
AGENT = json.dumps({"session_id": "s"})


class Command(NamedTuple):
    line: str
    stdin: str = ""
    env: dict | None = None
    again: str | None = None  # the next command, if the same one cannot be given twice
    edits: bool = False  # its files, and its event if it has one, change as one step


def first_move(shop):
    return Command("move T1 --to blocked", edits=True)


def on_board(kind):
    def scenario(shop):
        derived = {f"{MISSION}/status.json": SNAPSHOT} if kind == "spec-kitty" else {}  # a second file for one move
        shop.rebase_on({"tasks/T1.md": None, **SAMPLES[kind].files, **derived})
        return Command(f"move {SAMPLES[kind].first} --to done --force", edits=True)

    scenario.__name__ = f"move_on_{kind}"
    return scenario


def move_to_review(shop):
    shop.run("move", "T1", "--to", "in_progress")
    shop.touch_total()
    shop.check()
    return Command("move T1 --to for_review", edits=True)


def refused_move(shop):
    """With an empty cache, so both sides run, and the base is checked out."""
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.run("move", "T1", "--to", "in_progress")
    shop.break_total()
    return Command("move T1 --to for_review")


def tick(shop):
    shop.rebase_on({"tasks/T1.md": shop.read("tasks/T1.md") + "- [ ] one\n- [ ] two\n"})
    shop.touch_total()
    shop.run("tick", "T1", "1")
    return Command("tick T1 2", again="check T1", edits=True)


def fix(shop):
    repair = """
        import sys

        for name in sys.argv[1:]:
            if "# tidy" not in open(name).read():
                print("# tidy", file=open(name, "a"))
        """
    shop.rebase_on({"tidy.py": repair, "taskgate.toml": '[fix]\ncommands = ["python tidy.py {files:*.py}"]\n'})
    shop.touch_total()
    shop.edit("shop/tax.py", "20", "2 * 10")
    shop.run("fix", "--dry-run")
    return Command("fix", edits=True)


def fix_go(shop):
    """The type leaves one file and arrives in another."""
    store = go("""
        package store

        type MemStore struct{ n int }

        func Size(s MemStore) string { return strconv.Itoa(s.n) }
        """)
    shop.rebase_on({"go.mod": GO_MOD, "tasks/T1.md": TASK})
    shop.write({"store/store.go": store, "store/memory.go": "package store\n"})
    return Command("fix T1", edits=True)


def forced_push(shop):
    shop.touch_total()
    pushed = f"refs/heads/work {shop.commit()} refs/heads/work {shop.git('rev-parse', 'main')}\n"
    shop.run("hook", "pre-push", stdin=pushed, env={"TASKGATE_FORCE": "once"})
    return Command("hook pre-push", pushed, {"TASKGATE_FORCE": "twice"})


def pre_commit(shop):
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.edit("tasks/T1.md", "in_progress", "done")
    shop.git("add", "tasks")
    return Command("hook pre-commit")


def agent_start(shop):
    return Command("hook agent-start --agent claude", AGENT)


def agent_stop(shop):
    shop.run("hook", "agent-start", "--agent", "claude", stdin=AGENT)
    shop.touch_total()
    shop.check()
    return Command("hook agent-stop --agent claude", AGENT)


def install_hooks(shop):
    shop.write({".git/hooks/pre-push": "#!/bin/sh\necho mine\n"})
    (shop.root / ".git/hooks/pre-push").chmod(0o755)
    return Command("hooks install")


# How many points each gets: in the tests, and in the benchmark.
POINTS = {
    first_move: (4, 34),
    move_to_review: (0, 30),
    refused_move: (1, 12),
    tick: (0, 32),
    fix: (0, 30),
    fix_go: (0, 24),
    on_board("backlog"): (0, 12),
    on_board("spec-kitty"): (2, 24),
    on_board("spec-kit"): (0, 12),
    on_board("kanban"): (0, 12),
    on_board("todo"): (0, 12),
    forced_push: (2, 20),
    pre_commit: (0, 6),
    agent_start: (0, 8),
    agent_stop: (0, 12),
    install_hooks: (2, 16),
}


def points(counts, wanted, rng):
    """Five in six are at writes, as far as there are writes."""

    def of(kind):
        return [(kind, nth, moment) for nth in range(1, counts[kind] + 1) for moment in ("before", "after")]

    writes = rng.sample(of("write"), min(wanted - wanted // 6, 2 * counts["write"]))
    return writes + rng.sample(of("other"), wanted - len(writes))


def launch(repo, command, *point):
    return repo.call(
        sys.executable, "-P", LAUNCHER, *point, *command.line.split(), stdin=command.stdin, env=command.env
    )


@pytest.mark.parametrize("scenario", [s for s in POINTS if POINTS[s][FULL]], ids=lambda scenario: scenario.__name__)
def test_a_kill_loses_nothing_and_the_next_command_works(shop, tmp_path, monkeypatch, scenario, record_property):
    if scenario is fix_go:
        use_go_repairs(monkeypatch)
    command = scenario(shop)
    keep_work_aside(shop)
    saved = {
        folder: shutil.copytree(folder, tmp_path / f"saved-{folder.name}") for folder in (shop.root, tmp_path / "home")
    }
    state, before, acknowledged = git_state(shop), files(shop), event_ids(shop)
    whole = launch(shop, command, "write", 0, "before")
    after, reusable, killed = files(shop), checkouts(), 0
    assert whole.code in (0, 1) and (after != before or not command.edits), whole
    for point in points(json.loads(whole.err.splitlines()[-1]), POINTS[scenario][FULL], random.Random(1)):
        print("killed at", point)
        for folder, copy in saved.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
        killed += launch(shop, command, *point).code not in (0, 1)
        now = files(shop)
        assert all(now.get(path) in (before.get(path), after.get(path)) for path in now | before)
        is_recorded = len(event_ids(shop)) > len(acknowledged)
        if command.edits:
            shop.run("list")
            assert files(shop) == (after if is_recorded or now != before else before)
            assert is_recorded or now == before or scenario in (fix, fix_go)
        line = command.again if command.again and is_recorded else command.line
        shop.run(*line.split(), stdin=command.stdin, env=command.env, code=whole.code)
        assert files(shop) == after and git_state(shop) == state
        assert set(acknowledged) <= set(event_ids(shop))
        assert not litter(shop) and not processes() and checkouts() == reusable
    assert killed > POINTS[scenario][FULL] // 2  # how often a running test is polled varies, so a point may be missed
    record_property("faults", killed)


def test_a_fix_that_is_killed_between_two_files_is_finished_unless_one_was_edited(shop):
    paths = [shop.root / "shop/cart.py", shop.root / "shop/tax.py"]
    for second, expected in (("old", "new"), ("typed since", "typed since")):
        shop.write({"shop/cart.py": "old", "shop/tax.py": "old"})
        assert shop.call(sys.executable, "-c", HALF_WRITTEN, *paths).code == 9
        paths[1].write_text(second)
        shop.run("list")
        assert [path.read_text() for path in paths] == ["new", expected] and not litter(shop)


def test_checkouts_that_nobody_can_use_again_are_removed(shop, tmp_path, monkeypatch):
    def check_out(root):
        with free_slot("checkout", root) as slot:
            return slot

    monkeypatch.setattr("taskgate.core.slots.scratch_root", lambda: tmp_path / "home")
    gone, half_removed = (shutil.copytree(shop.root, tmp_path / name) for name in ("gone", "half"))
    slots = [check_out(gone), check_out(half_removed)]
    shutil.rmtree(gone)
    (slots[1] / ".owner").unlink()
    assert check_out(shop.root).exists() and not any(slot.exists() for slot in slots)
