"""What happens after a gate or an approval, and commands and reports that write files."""

import pytest

from tests.team.support import REVIEWER, cards, task_file
from tests.team.test_approval import unapproved

TAX = {"shop/tax.py": "def rate():\n    return 10 + 10\n"}


def submit(repo, task="T1"):
    repo.commit()
    repo.run("move", task, "--to", "for_review", "--force", "--no-run", "--commit")


def outdated(repo):
    return [task for task, card in cards(repo).items() if card["outdated"]]


@pytest.mark.parametrize("how", ["fast-forward", "rebase"])
def test_a_commit_after_the_evidence_outdates_it_on_the_trunk_too(shop, how):
    shop.touch_total()
    submit(shop)
    if how == "rebase":
        shop.edit("shop/cart.py", "list", "set")
    else:
        shop.write(TAX)
    shop.commit()
    shop.git("switch", "-q", "main")
    if how == "rebase":
        shop.commit({"shop/hours.py": "OPEN = 9\n"})
        shop.git("cherry-pick", "main..work")
        shop.git("branch", "-qD", "work")
    else:
        shop.git("merge", "-q", "work")
    assert outdated(shop) == ["T1"]


@pytest.mark.parametrize("is_started", [True, False])
def test_the_next_tasks_edit_of_the_same_file_outdates_nothing(shop, is_started):
    shop.rebase_on(task_file("T2"))
    shop.touch_total()
    submit(shop)
    shop.git("branch", "-f", "main")
    if is_started:
        shop.run("move", "T2", "--to", "in_progress", "--commit")
    shop.edit("shop/cart.py", "list", "set")
    submit(shop, "T2")
    shop.git("switch", "-qC", "main")
    assert outdated(shop) == []


@pytest.mark.parametrize("edited_after", [False, True])
def test_a_stack_keeps_its_evidence_through_a_merge(shop, edited_after):
    shop.rebase_on(task_file("T2"))
    shop.git("switch", "-qc", "t1")
    shop.touch_total()
    submit(shop)
    shop.git("switch", "-qc", "t2")
    shop.run("move", "T2", "--to", "in_progress")
    shop.write(TAX)
    submit(shop, "T2")
    if edited_after:
        shop.commit({"shop/more.py": "MORE = 1\n"})
    shop.git("switch", "-q", "main")
    shop.commit({"shop/hours.py": "OPEN = 9\n"})
    shop.git("switch", "-q", "--detach")
    shop.git("merge", "-q", "--no-edit", "t2")
    shop.git("branch", "-qD", "t1", "t2")
    expected = ["T2"] if edited_after else []
    notes = shop.run("verify", "--base", "main", "--json").json["notes"]
    assert [note["subject"] for note in notes if note["kind"] == "outdated"] == expected
    shop.git("switch", "-qC", "main")
    assert outdated(shop) == expected


@pytest.mark.parametrize("edited_after", [False, True])
def test_closing_a_task_does_not_renew_its_evidence(shop, edited_after):
    shop.touch_total()
    submit(shop)
    if edited_after:
        shop.commit(TAX)
    shop.run("move", "T1", "--to", "done")
    shop.commit({"shop/hours.py": "OPEN = 9\n"})
    assert cards(shop)["T1"]["outdated"] == edited_after


@pytest.mark.parametrize("in_task", [True, False], ids=["task", "trailer"])
@pytest.mark.parametrize(("entry", "is_wide"), [("tests/test_*", True), ("tests", True), ("tests/test_tax.py", False)])
def test_an_approved_retirement_does_not_cover_later_removals(shop, entry, is_wide, in_task):
    shop.edit("shop/tax.py", "20", "21")
    shop.touch_total()
    if in_task:
        shop.commit({"tests/test_tax.py": None, **task_file("T1", retires_tests=f'["{entry}"]')})
        shop.run("move", "T1", "--to", "for_review", "--commit")
    else:
        shop.commit({"tests/test_tax.py": None}, f"Drop a test\n\nRetires-Tests: {entry}")
    approve = ("approve", "T1", "--commit") if in_task else ("approve", "HEAD")
    shop.run(*approve, env=REVIEWER)
    assert unapproved(shop) == []
    shop.edit("tests/test_cart.py", "def test_total", "def total_is_not_tested")
    shop.commit()
    assert [f"any test in {entry}" in message for message in unapproved(shop)] == ([True] if is_wide else [])
    shop.run(*approve, env=REVIEWER)
    assert unapproved(shop) == []


def test_approving_a_file_that_keeps_tests_does_not_approve_its_deletion(shop):
    shop.edit("tests/test_cart.py", "def test_total", "def total_is_not_tested")
    shop.commit({}, "Drop a test\n\nRetires-Tests: tests/test_cart.py")
    shop.run("approve", "HEAD", env=REVIEWER)
    shop.commit({"tests/test_cart.py": None})
    assert "every test in tests/test_cart.py" in unapproved(shop)[0]


def test_a_command_never_sees_what_another_wrote(shop):
    fixer = "import pathlib\npathlib.Path('shop/cart.py').write_text('')\npathlib.Path('built').touch()\n"
    settings = """
        [checks.commands]
        fix = "python fix.py"
        lint = "python lint.py"
        tidy = "python tidy.py"
        """
    lint, tidy = "exit('list(' in open('shop/cart.py').read())\n", "import os\nexit(os.path.exists('built'))\n"
    shop.rebase_on({"taskgate.toml": settings, "fix.py": fixer, "lint.py": lint, "tidy.py": tidy})
    shop.touch_total()
    checks = shop.check()["checks"]
    assert [checks[name]["status"] for name in ("fix", "lint", "tidy")] == ["passed", "failed", "passed"]


def test_a_blocking_check_that_could_not_tell_is_marked(shop):
    shop.rebase_on({"taskgate.toml": '[checks]\nlint = "block"\n[checks.commands]\nlint = "exit 1"\n'})
    shop.touch_total()
    shop.run("move", "T1", "--to", "for_review")
    assert cards(shop)["T1"]["marks"] == ["check unverified"]


def test_a_report_replaces_no_work_and_an_earlier_one_does_not_outlive_an_error(shop):
    shop.run("move", "T1", "--to", "in_progress", "--commit")
    for path in ("tasks/T1.md", ".taskgate/events/T1.jsonl"):
        assert "would replace" in shop.run("report", "T1", "--output", path, code=2).err
    for path in ("tests/test_tax.py", ".taskgate/events/T1.jsonl"):
        assert "would replace" in shop.run("check", "--junit", path, code=2).err
    assert shop.git("status", "--short") == ""
    shop.run("check", "--junit", "report.xml")
    shop.run("check", "--junit", "report.xml", "--base", "nothing", code=2)
    assert not (shop.root / "report.xml").exists()
