"""The hand-edit hook, `audit` and `verify` on every kind of board."""

import pytest

from tests.boards.conftest import InProcess
from tests.boards.samples import CODE, KITTY_LOG, MISSION, SAMPLES, kitty_event, saved
from tests.support import BLOCK, TOTAL, Repo

LOG = f"{MISSION}/status.events.jsonl"
BACKLOG = "backlog/tasks/task-1 - First.md"
TO_REVIEW = ("--to", "for_review", "--force", "--no-run")
SECOND_BY_HAND = {
    "builtin": ("tasks/T2-second.md", "title", "status: Done\ntitle"),
    "backlog": ("backlog/tasks/task-2 - Second.md", "To Do", "In Review"),
    "spec-kitty": (LOG, '"T001": "done"}}}', '"T001": "done"}}}\n' + kitty_event(6, "WP02", "planned", "for_review")),
    "spec-kit": ("specs/001-cart/tasks.md", "[ ] T002", "[x] T002"),
    "kanban": ("notes/Board.md", "[ ] Second", "[x] Second"),
    "todo": ("TODO.md", "- Second", "- [X] Second"),
    "openspec": ("openspec/changes/cart/tasks.md", "[ ] 1.2", "[x] 1.2"),
    "kiro": (".kiro/specs/cart/tasks.md", "[ ] 2.", "[x] 2."),
    "task-master": (".taskmaster/tasks/tasks.json", '"pending", "title"', '"review", "title"'),
    "bmad": ("_bmad-output/implementation-artifacts/sprint-status.yaml", "'backlog'", "done"),
}


def board(tmp_path, files):
    repo = InProcess.create(tmp_path / "project")
    repo.commit({**CODE, **files, "taskgate.toml": BLOCK})
    repo.git("checkout", "-qb", "work")
    return repo


def commit_through_hook(repo, code):
    repo.git("add", "-A")
    said = repo.run("hook", "pre-commit", code=code).text
    repo.commit()
    return said


def hand_edits(repo):
    return [entry["task_id"] for entry in repo.run("audit", "--json").json if "hand_edit" in entry["bypasses"]]


def verified(repo, code=0):
    return sorted(note["kind"] for note in repo.run("verify", "--json", code=code).json["notes"])


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_moves_pass_and_hand_edits_do_not(tmp_path, sample):
    repo = board(tmp_path, saved(sample.files, on_windows=True))
    repo.run("move", sample.first, *TO_REVIEW)
    commit_through_hook(repo, 0)
    assert verified(repo) == ["forced"]
    repo.git("branch", "-f", "main")
    for lane in (*sample.past_review, "done"):
        repo.run("move", sample.first, "--to", lane)
    repo.touch_total()
    commit_through_hook(repo, 0)
    assert set(verified(repo)) <= {"outdated"} and hand_edits(repo) == []

    repo.edit(*SECOND_BY_HAND[sample.kind])
    second = repo.run("show", sample.second, "--json").json["id"]
    assert f"taskgate move {second} --to for_review" in commit_through_hook(repo, 1)
    assert "no_evidence" in verified(repo, 1) and hand_edits(repo) == [second]
    repo.run("move", second, *TO_REVIEW)
    assert "no_evidence" not in verified(repo)


def test_old_evidence_does_not_cover_a_move_by_spec_kittys_own_client(tmp_path):
    repo = board(tmp_path, SAMPLES["spec-kitty"].files)
    repo.run("move", "WP01", *TO_REVIEW)
    repo.commit()
    later = kitty_event(7, "WP01", "for_review", "in_progress") + kitty_event(8, "WP01", "in_progress", "for_review")
    assert repo.read(LOG).startswith(KITTY_LOG)
    repo.write({LOG: repo.read(LOG) + later.replace("2025-", "2999-")})
    assert "outside the gate" in commit_through_hook(repo, 1)
    assert verified(repo, 1) == ["no_evidence"] and hand_edits(repo) == ["001-cart/WP01"]


def test_backlog_lanes_after_review_and_its_completed_folder(tmp_path):
    config = {"backlog/config.yml": 'statuses: ["To Do", "In Progress", "In Review", "QA", "Done"]\n'}
    repo = board(tmp_path, SAMPLES["backlog"].files | config)
    repo.run("move", "1", *TO_REVIEW)
    repo.commit()
    repo.edit(BACKLOG, "In Review", "QA")
    commit_through_hook(repo, 0)
    repo.run("move", "1", "--to", "done")
    commit_through_hook(repo, 0)
    repo.git("mv", BACKLOG, "backlog/completed")
    commit_through_hook(repo, 0)
    assert verified(repo) == ["forced"] and hand_edits(repo) == []


def test_a_board_with_no_review_lane_is_never_verified(tmp_path):
    config = {"backlog/config.yml": 'statuses: ["To Do", "In Progress", "Done"]\n'}
    repo = board(tmp_path, SAMPLES["backlog"].files | config)
    repo.run("move", "1", "--to", "done")
    commit_through_hook(repo, 0)
    assert "--add-review-status" in repo.run("verify", code=1).out


def test_cards_without_ids_may_be_retitled_and_may_recur(tmp_path):
    repo = board(tmp_path, {"TODO.md": "## To do\n\n- [ ] Release\n\n## Done\n\n- [x] Release\n- [x] Fix teh cart\n"})
    repo.edit("TODO.md", "teh", "the")
    commit_through_hook(repo, 0)
    repo.edit("TODO.md", "[ ]", "[x]")
    commit_through_hook(repo, 1)
    assert hand_edits(repo) == ["release"]


def test_a_forced_move_in_the_main_checkout_covers_the_push_of_a_spec_kitty_lane(tmp_path):
    lanes = {f"{MISSION}/lanes.json": '{"lanes": [{"lane_id": "lane-a", "wp_ids": ["WP01"]}]}'}
    repo = board(tmp_path, {**SAMPLES["spec-kitty"].files, **lanes, ".gitignore": "__pycache__/\n.worktrees/\n"})
    repo.git("worktree", "add", "-qb", "kitty/mission-001-cart-lane-a", ".worktrees/001-cart-lane-a")
    lane = Repo(repo.root / ".worktrees/001-cart-lane-a")
    lane.break_total()
    pushed = f"HEAD {lane.commit()} refs/heads/lane-a {'0' * 40}\n"
    lane.run("hook", "pre-push", stdin=pushed, code=1)
    repo.run("move", "WP01", "--to", "for_review", "--force", "--reason", "agreed")
    repo.commit()
    assert "let through by the forced move" in lane.run("hook", "pre-push", stdin=pushed).err
    assert [entry["failures"] for entry in lane.run("audit", "--json").json] == [[TOTAL]]
