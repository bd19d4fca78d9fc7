"""Evidence as the trunk moves on, stacked tasks, `--branches`, and send-backs."""

import pytest

from tests.support import TOTAL
from tests.team.support import REVIEWER, cards, task_file

OTHER = {"shop/tax.py": "def rate():\n    return 10 + 10\n"}


def submit(repo, task="T1"):
    repo.run("move", task, "--to", "for_review", "--force", "--no-run")
    repo.commit()


def is_outdated(repo):
    return cards(repo)["T1"]["outdated"]


@pytest.mark.parametrize("edited_after", [False, True])
@pytest.mark.parametrize("how", ["--squash", "--no-ff", "--ff-only"])
def test_evidence_is_outdated_by_the_tasks_own_change_and_not_by_the_trunk(shop, how, edited_after):
    shop.touch_total()
    shop.commit()
    submit(shop)
    if edited_after:
        shop.edit("shop/cart.py", "    return sum", "     return sum")
        shop.git("commit", "-qa", "--amend", "--no-edit")
    shop.git("switch", "-q", "main")
    shop.commit({"shop/cart.py": shop.read("shop/cart.py") + "\n\nLIMIT = 3\n"})
    shop.git("rebase", "-q", "main", "work")
    assert is_outdated(shop) == edited_after
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", how, "work")
    shop.commit()
    shop.commit(OTHER)
    assert is_outdated(shop) == edited_after


def test_on_the_trunk_only_other_peoples_commits_leave_evidence_current(shop):
    shop.git("switch", "-q", "main")
    shop.touch_total()
    submit(shop)
    shop.write(OTHER)
    assert is_outdated(shop)
    shop.git("commit", "-qam", "theirs", env=REVIEWER)
    assert not is_outdated(shop)
    shop.edit("shop/cart.py", "list", "set")
    shop.commit()
    assert is_outdated(shop)


def test_a_stacked_task_is_compared_with_the_work_beneath_and_never_the_other_way(shop):
    trunk = shop.rebase_on(task_file("T2"))
    shop.git("switch", "-qc", "t1")
    shop.touch_total()
    shop.commit()
    submit(shop)
    shop.git("switch", "-qc", "t2")
    shop.run("move", "T2", "--to", "in_progress")
    shop.commit(OTHER)
    assert shop.check()["base"]["commit"] == shop.git("rev-parse", "t1")
    shop.git("switch", "-q", "t1")
    assert shop.check()["base"]["commit"] == trunk
    beneath = shop.git("rev-parse", "t1")
    shop.git("switch", "-q", "t2")
    shop.git("branch", "-qD", "t1")
    assert shop.check()["base"] == {"commit": beneath, "chosen_by": "the work of T1"}


def test_starting_a_task_late_hides_none_of_its_commits(shop):
    shop.rebase_on(task_file("T2"))
    shop.break_total()
    shop.commit()
    shop.git("branch", "t1")
    shop.run("move", "T2", "--to", "in_progress")
    assert shop.check("T2")["new_failure_nodeids"] == [TOTAL]


@pytest.mark.parametrize("board", [{}, {"tasks/T1.md": None, "TODO.md": "- [ ] First ^T1\n"}], ids=["builtin", "todo"])
def test_branches_are_read_with_no_checkout(shop, board):
    shop.rebase_on(board)
    shop.touch_total()
    shop.run("new", "Only here", "--id", "T2")
    submit(shop)
    shop.git("switch", "-q", "main")
    listed = shop.run("list", "--branches", "--json").json
    assert [(task["id"], task["status"], task["branch"]) for task in listed] == [
        ("T1", "for_review", "work"),
        ("T2", "planned", "work"),
    ]
    assert cards(shop, "--branches")["T1"]["marks"] == ["forced"]
    for arguments in (["board"], ["list"], ["report", "t1"], ["report", "--format", "html"]):
        assert "on work" in shop.run(*arguments, "--branches").out
    shop.run("move", "T1", "--to", "blocked")
    assert cards(shop, "--branches")["T1"]["status"] == "blocked"


def test_a_send_back_is_shown_until_the_task_is_in_review_again(shop):
    shop.touch_total()
    submit(shop)
    shop.run("move", "T1", "--to", "in_progress", "--reason", "handle None", env=REVIEWER)
    for command in ("next", "show"):
        assert "sent back by reviewer@example.com: handle None" in shop.run(command, "T1").out
        assert shop.run(command, "T1", "--json").json["sent_back"]["reason"] == "handle None"
    assert "has not changed since T1 was sent back" in shop.run("move", "T1", "--to", "for_review").err
    assert "sent back" not in shop.run("next", "T1").out
