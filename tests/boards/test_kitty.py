"""Spec Kitty, with its real client where that matters."""

import json

import pytest

from tests.boards.samples import CODE, KITTY_LOG, MISSION, SAMPLES, kitty_event
from tests.support import BLOCK, TOTAL, Repo

FILES = {**SAMPLES["spec-kitty"].files, f"{MISSION}/tasks/WP01-first.md": "---\ntitle: First\n---\n"}
LOG, SETTINGS = f"{MISSION}/status.events.jsonl", ".kittify/config.yaml"
BLOCKING = "review:\n  fail_on_pre_review_regression: true\n"
LANE = "kitty/mission-001-cart-lane-a"
PACKAGE = """\
---
work_package_id: WP01
title: Cart
dependencies: []
requirement_refs: [FR-001]
subtasks: [T001]
execution_mode: code_change
owned_files: [shop/**]
authoritative_surface: shop/
---
"""


def start_mission(repo, kitty, name, topology):
    """The client's own steps, up to a work package in progress. Gives the mission and its lane's checkout."""
    kitty("agent", "mission", "create", name, "--topology", topology, "--json")
    [mission] = (path.name for path in repo.root.glob(f"kitty-specs/{name}*"))
    files = {
        "spec.md": "# Cart\n## Functional Requirements\n| ID | Title | Requirement | Status |\n|---|---|---|---|\n"
        "| FR-001 | Total | It adds up | Open |\n",
        "plan.md": "# Plan\n",
        "tasks.md": "# Tasks\n\n## WP01 - Cart\n\nDependencies: None\nRequirement Refs: FR-001\n\n- [ ] T001 Add up\n",
        "tasks/WP01-cart.md": PACKAGE,
    }
    repo.commit({f"kitty-specs/{mission}/{path}": text for path, text in files.items()})
    kitty("agent", "mission", "finalize-tasks", "--mission", mission, "--json")
    repo.commit()
    kitty("implement", "WP01", "--mission", mission)
    repo.commit()
    return mission, Repo(repo.root / ".worktrees" / f"{mission}-lane-a")


def test_the_real_client_shares_a_board_with_us(repo, kitty):
    repo.commit(CODE)
    repo.git("checkout", "-qb", "work")
    kitty("init", ".", "--ai", "codex", "--non-interactive")
    repo.commit({SETTINGS: repo.read(SETTINGS) + BLOCKING})
    for name, topology, then in (("plain", "lanes", ["approved", "done"]), ("apart", "coord", ["doing", "canceled"])):
        mission, lane = start_mission(repo, kitty, name, topology)
        task = f"{name}/WP01"
        assert "unfinished subtasks: T001" in repo.run("move", task, "--to", "for_review", code=1).out
        repo.tick(task, 1)
        lane.break_total()
        assert TOTAL in repo.run("move", task, "--to", "for_review", code=1).out
        lane.edit("shop/cart.py", "+ 1", "+ 0")
        lane.commit()
        repo.run("move", "WP01", "--to", "for_review", cwd=lane.root)
        assert lane.git("status", "--porcelain") == ""
        shown = kitty("agent", "tasks", "status", "--mission", mission, "--json").json
        assert [package["lane"] for package in shown["work_packages"]] == ["for_review"]
        kitty("agent", "action", "review", "WP01", "--mission", mission, "--agent", "codex")
        assert repo.run("show", task, "--json").json["status"] == "in_review"
        for end in then:
            assert "warning" not in repo.run("move", task, "--to", end, "--commit").text
        assert "PASS" in kitty("agent", "status", "validate", "--mission", mission).out
        repo.commit()
    assert "apart-" in repo.run("show", "WP01", code=2).text


def logged(repo):
    return [json.loads(line) for line in repo.read(LOG).splitlines()]


@pytest.fixture
def lane(repo):
    """A mission whose two packages share a lane, on a branch that has left main behind."""
    plan = {"target_branch": "work", "lanes": [{"lane_id": "lane-a", "wp_ids": ["WP01", "WP02"]}]}
    repo.commit({**CODE, ".gitignore": ".worktrees\n__pycache__\n"})
    repo.git("checkout", "-qb", "work")
    repo.commit({**FILES, f"{MISSION}/lanes.json": json.dumps(plan), "shop/other.py": "", SETTINGS: BLOCKING})
    repo.git("worktree", "add", "-qb", LANE, ".worktrees/001-cart-lane-a")
    return Repo(repo.root / ".worktrees/001-cart-lane-a")


def test_a_package_is_judged_on_its_own_work_in_its_lane(repo, lane):
    lane.break_total()
    first = lane.commit()
    assert repo.run("scope", "--json", cwd=lane.root).err.startswith("Task 001-cart/WP01")
    repo.run("move", "WP01", "--to", "for_review", "--force")
    evidence = logged(repo)[-1]["policy_metadata"]["pre_review_gate"]
    assert (evidence["new_failure_nodeids"], evidence["base"]["chosen_by"]) == ([TOTAL], "merge-base with work")
    assert logged(repo)[-1]["reason"]
    assert [card["outdated"] for card in repo.run("board", "--json").json] == [False, False]

    repo.run("move", "WP02", "--to", "in_progress")
    assert [event["to_lane"] for event in logged(repo)[-2:]] == ["claimed", "in_progress"]
    lane.edit("shop/tax.py", "20", "10 + 10")
    evidence = repo.check("WP02")
    assert (evidence["outcome"], evidence["base"]["commit"]) == ("no_new_failures", first)


def test_a_base_commit_cannot_hide_the_work(repo, lane):
    lane.break_total()
    repo.edit(f"{MISSION}/tasks/WP01-first.md", "title:", f"base_commit: {lane.commit()}\ntitle:")
    lane.edit("shop/tax.py", "20", "10 + 10")
    assert repo.check("WP01", code=1)["new_failure_nodeids"] == [TOTAL]


def test_neither_checkout_can_turn_blocking_off(repo, lane):
    def blocks():
        arguments = ("move", "WP01", "--to", "for_review", "--force", "--no-run", "--json")
        return repo.run(*arguments).json["policy_metadata"]["pre_review_gate"]["block_enabled"]

    repo.write({SETTINGS: "{}"})
    lane.write({SETTINGS: "{}"})
    assert blocks()  # by the base
    repo.git("merge", "--ff-only", "-q", repo.commit())
    lane.git("reset", "-q", "--hard", "work")
    assert not blocks()
    repo.write({"taskgate.toml": BLOCK})
    assert blocks()
    repo.write({SETTINGS: BLOCKING.replace("true", "ture")})
    assert "must be true or false" in repo.run("list", code=2).text
    repo.write({SETTINGS: BLOCKING.replace("regression", "regresion")})
    assert "Did you mean" in repo.run("list", code=2).text


def test_code_that_is_not_checked_out_is_not_judged(repo, lane):
    lane.break_total()
    lane.commit()
    repo.git("worktree", "remove", lane.root)
    assert f"git worktree add .worktrees/001-cart-lane-a {LANE}" in repo.run("check", "WP01", code=2).text
    repo.run("move", "WP01", "--to", "blocked")


def test_its_list_of_targets_is_the_scope(repo):
    repo.commit({**CODE, **FILES, SETTINGS: BLOCKING + "  pre_review_test_command: tests/test_cart.py\n"})
    repo.git("checkout", "-qb", "work")
    repo.touch_total()
    evidence = repo.check("WP01")
    assert (evidence["outcome"], evidence["scope_source"], evidence["tests_run"]) == ("no_new_failures", "config", 2)


def test_its_rules_hold_and_a_fast_clock_does_not_undo_a_move(repo):
    ahead = kitty_event(9, "WP01", "in_progress", "blocked", at="2999-01-01T00:00:00Z")
    repo.commit({**FILES, LOG: KITTY_LOG + ahead.rstrip()})
    assert "allows in_progress, canceled" in repo.run("move", "WP01", "--to", "for_review", code=1).out
    assert len(logged(repo)) == 7
    repo.run("move", "WP01", "--to", "doing")
    assert repo.lanes()["First"] == "in_progress"


def test_verify_names_a_review_that_no_gate_saw(repo):
    repo.commit(FILES)
    repo.git("checkout", "-qb", "work")
    gated = kitty_event(8, "WP01", "in_progress", "for_review", policy_metadata={"pre_review_gate": {"outcome": "x"}})
    repo.commit({LOG: KITTY_LOG + gated + kitty_event(9, "WP02", "planned", "for_review")})
    said = repo.run("verify", code=1).text
    assert "WP02 entered for_review with no evidence" in said
    assert "WP01" not in said


def test_a_torn_log_stops_only_its_own_mission(repo):
    other = {name.replace("001-cart", "002-tax"): text for name, text in FILES.items()}
    repo.commit({**FILES, **other, LOG: KITTY_LOG + '{"event_id": "01'})
    listed = repo.run("list", "--json")
    assert [task["id"] for task in listed.json] == ["002-tax/WP01", "002-tax/WP02"]
    assert f"{LOG}: line 7" in listed.err
    assert "001-cart/WP01, 002-tax/WP01" in repo.run("move", "WP01", "--to", "blocked", code=2).text
    assert "line 7" in repo.run("move", "001/WP01", "--to", "blocked", code=2).text
    repo.run("move", "002/WP01", "--to", "blocked")
