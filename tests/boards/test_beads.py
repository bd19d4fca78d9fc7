"""Beads, with its real client."""

import json

import pytest

from taskgate.boards.beads_export import EXPORT, issues_in, with_change
from tests.boards.samples import BEADS, CODE
from tests.support import BLOCK

SKIP_GATE = ("--force", "--no-run")


def start(repo, bd):
    bd("export", "-o", EXPORT)
    repo.commit({**CODE, "taskgate.toml": BLOCK})
    repo.git("checkout", "-qb", "work")


def test_bd_shows_an_issue_in_review_and_closes_it(repo, bd):
    start(repo, bd)
    repo.touch_total()
    repo.run("move", "b2", "--to", "for_review", "--commit")
    assert '"in_review"' in repo.git("show", f"HEAD:{EXPORT}")
    assert bd("show", "b2", "--json").json[0]["status"] == "in_review"
    bd("close", "b2")
    assert repo.lanes()["Second"] == "done"
    bd("export", "-o", EXPORT)
    repo.run("verify")

    bd("update", "a1", "--status=in_review")
    assert "has another status for shop-a1" in repo.run("list").err
    bd("export", "-o", EXPORT)
    assert repo.run("list").err == ""
    repo.git("add", "-A")
    assert "shop-a1 went to for_review by hand" in repo.run("hook", "pre-commit", code=1).text
    assert "shop-a1 entered for_review with no evidence" in repo.run("verify", code=1).text


def test_evidence_from_before_bd_reopened_an_issue_does_not_count(repo, bd):
    repo.commit(CODE)
    repo.run("move", "b2", "--to", "for_review")
    bd("update", "b2", "--status=open")
    start(repo, bd)
    repo.touch_total()
    bd("close", "b2")
    bd("export", "-o", EXPORT)
    repo.commit()
    assert "shop-b2 entered closed with no evidence" in repo.run("verify", code=1).text


@pytest.mark.parametrize("closed_at_base", [True, False])
def test_an_issue_that_bd_reopened_and_closed_needs_new_evidence(repo, bd, closed_at_base):
    start(repo, bd)
    repo.run("move", "b2", "--to", "for_review")
    repo.run("move", "b2", "--to", "done")
    if closed_at_base:
        repo.rebase_on({})
    repo.touch_total()
    repo.run("verify")
    bd("reopen", "b2")
    bd("close", "b2")
    bd("sql", "UPDATE issues SET closed_at = closed_at + INTERVAL 1 MINUTE")  # in place of a wait
    bd("export", "-o", EXPORT)
    assert "shop-b2" in repo.run("verify", code=1).text
    repo.run("move", "b2", "--to", "for_review", "--force")
    repo.run("move", "b2", "--to", "done")
    repo.run("verify")


def test_review_that_bd_ended_before_the_base_does_not_count(repo, bd):
    start(repo, bd)
    repo.run("move", "b2", "--to", "for_review", "--commit")
    bd("update", "b2", "--status=in_progress")
    bd("export", "-o", EXPORT)
    repo.rebase_on({})
    repo.touch_total()
    bd("close", "b2")
    bd("export", "-o", EXPORT)
    assert "shop-b2 was reopened" in repo.run("verify", code=1).text


def test_the_list_is_bds_own_with_or_without_sql(repo, bd, monkeypatch):
    for kind in ("--ephemeral", "--type=bug", "--type=epic"):
        bd("create", kind.strip("-"), kind)
    bd("sql", "UPDATE issues SET issue_type = 'gate' WHERE id = 'shop-a1'")
    bd("sql", "UPDATE issues SET is_template = 1 WHERE id = 'shop-b2'")
    quick = repo.run("list", "--json").json
    assert {task["id"] for task in quick} == {issue["id"] for issue in bd("list", "--all", "--json").json}
    monkeypatch.setattr("taskgate.boards.beads._SUMMARY", "SELECT refused")
    assert repo.run("list", "--json").json == quick


def test_a_move_and_its_reverse_lose_no_field(repo, bd):
    bd("update", "a1", "--assignee=ann", "--add-label=cart", "--notes=a <b> é")
    bd("comments", "add", "a1", "Seen twice")
    bd("close", "a1", "--reason=Rounded once")
    start(repo, bd)

    def fields():
        issues = (*bd("show", "a1", "--json").json, *issues_in((repo.root / EXPORT).read_bytes()))
        return [issue | {"updated_at": "", "closed_at": ""} for issue in issues]

    before = fields()
    repo.run("move", "a1", "--to", "doing", "--force")
    assert "close_reason" not in repo.read(EXPORT)
    repo.run("move", "a1", "--to", "done", "--force")
    assert fields() == before


def test_with_no_status_for_review_that_lane_is_kept_in_the_log(repo, bd):
    bd("config", "set", "status.custom", "qa")
    start(repo, bd)
    repo.run("move", "b2", "--to", "for_review", *SKIP_GATE)
    assert repo.lanes()["Second"] == "for_review" and repo.read(EXPORT).count('"in_progress"') == 2
    bd("update", "shop-b2", "--status=open")
    assert repo.lanes()["Second"] == "planned"
    repo.run("move", "b2", "--to", "qa")
    assert repo.lanes()["Second"] == "qa"


def test_what_bd_refuses_is_named_and_leaves_no_event(repo, bd):
    bd("dep", "add", "shop-b2", "shop-a1")
    start(repo, bd)
    assert "blocked by open issues" in repo.run("move", "b2", "--to", "done", "--force", code=2).text
    assert repo.git("status", "--porcelain") == ""

    fresh_clone = {"BEADS_DOLT_SERVER_DATABASE": "absent"}
    assert 'database "absent" not found' in repo.run("list", env=fresh_clone).err
    assert "not found" in repo.run("move", "b2", "--to", "doing", code=2, env=fresh_clone).text
    repo.run("verify", env=fresh_clone)


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        ('{"id":"a","updated_at":"1","x":"\\u003c"}', '{"id":"a","updated_at":"2","x":"\\u003c","status":"qa"}'),
        ('{"id":"a","status":"open","updated_at":"0"}\r\n', '{"id":"a","status":"qa","updated_at":"0"}\r\n'),
        ('{"id": "b"}', '{"id": "b"}\n{"id":"a","status":"qa","updated_at":"2"}\n'),
    ],
    ids=["current", "out-of-date", "absent"],
)
def test_the_export_takes_only_the_change(export, expected):
    before, after = {"id": "a", "status": "open", "updated_at": "1"}, {"id": "a", "status": "qa", "updated_at": "2"}
    assert with_change(export.encode(), before, after).decode() == expected


def test_without_bd_the_export_is_listed_and_verified(repo, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    twice = json.dumps({"id": "shop-w", "status": "pinned"}) + "\n"
    repo.commit({**CODE, EXPORT: BEADS.files[EXPORT] + twice * 2})
    repo.git("checkout", "-qb", "work")
    listed = repo.run("list")
    assert "may be out of date" in listed.err and listed.out.count("shop-w") == 1
    assert "not on PATH" in repo.run("move", "a1", "--to", "for_review", code=2).text
    repo.edit(EXPORT, '"open"', '"closed"')
    assert "shop-b2 entered closed with no evidence" in repo.run("verify", code=1).text
    repo.write({EXPORT: None})
    assert "cannot be checked" in repo.run("verify", code=1).text
