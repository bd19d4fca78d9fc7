"""Ordinary git and install sequences that must lose nothing, hide nothing and blame nobody else."""

import json

import pytest

from tests.hooks.test_guard import BAD_TAX, fire
from tests.support import RATE, TOTAL

EXTRA = {
    "shop/extra.py": "N = 1\n",
    "tests/test_extra.py": "from shop.extra import N\ndef test_n():\n    assert N == 1\n",
}


def colleague(clone):
    other = clone.colleague()
    other.git("config", "user.email", "other@example.com")
    return other


def commit_as_other(other, files):
    other.write(files)
    other.git("add", "-A")
    other.git("commit", "-qm", "theirs", "--author", "Other <other@example.com>")


@pytest.mark.parametrize("way", ["amend", "rebase", "rebase with a conflict"])
def test_only_the_difference_of_a_rewritten_branch_is_the_agents(shop, way):
    shop.commit({**EXTRA, **BAD_TAX, **({"README.md": "other words"} if "conflict" in way else {})})
    shop.git("checkout", "-q", "main")
    shop.commit({"README.md": "words"})
    fire(shop, "start")
    shop.git("checkout", "-q", "work")
    if way != "amend":
        shop.git("rebase", "-q", "-Xtheirs", "main")
    shop.write({"shop/extra.py": "N = 22\n"})
    shop.git("commit", "-qam", "again", *(["--amend"] if way == "amend" else []))
    reason = fire(shop, "stop")["reason"]
    assert "test_n" in reason and RATE not in reason


def test_a_branch_that_was_left_is_named_and_judged_in_a_new_worktree(shop, tmp_path):
    shop.git("checkout", "-q", "main")
    fire(shop, "start")
    shop.git("checkout", "-qb", "fix")
    shop.commit(BAD_TAX)
    shop.git("checkout", "-q", "main")
    assert "committed to fix" in fire(shop, "stop")["systemMessage"]
    assert fire(shop, "stop") == {}
    shop.git("worktree", "add", "-q", tmp_path / "linked", "fix")
    assert RATE in fire(shop, "stop", where=tmp_path / "linked")["reason"]


def test_tests_that_came_with_a_conflicting_pull_are_guarded(clone):
    clone.write({"README.md": "ours"})
    fire(clone, "start")
    other = clone.colleague()
    other.commit({**EXTRA, "README.md": "theirs", "tests/test_red.py": "def test_red():\n    assert False\n"})
    other.push()
    clone.write({"README.md": None})
    clone.git("pull", "-q", "origin", "main")
    clone.write({"shop/extra.py": "N = 22\n"})
    reason = fire(clone, "stop")["reason"]
    assert "1 test passed" in reason and "test_n" in reason


def test_a_shared_branch_blames_only_the_pusher_until_it_reaches_the_trunk(hooked):
    other = colleague(hooked)
    commit_as_other(other, BAD_TAX)
    other.push("origin", "HEAD:refs/heads/work")
    hooked.git("pull", "-q", "origin", "work")
    hooked.touch_total()
    hooked.commit()
    assert "other people's commits" in hooked.push().err
    assert RATE in hooked.push("origin", "work:main", code=1).err
    hooked.commit({"shop/cart.py": "def total(prices):\n    return 0\n\n\ncount = len\n"})
    assert TOTAL in hooked.push(code=1).err


def test_bringing_a_forks_trunk_up_to_date_is_not_blamed(hooked, tmp_path):
    hooked.git("clone", "-q", "--bare", tmp_path / "remote.git", tmp_path / "fork.git")
    other = colleague(hooked)
    commit_as_other(other, BAD_TAX)
    other.push()
    hooked.git("pull", "-q", "origin", "main")
    assert "other people's commits" in hooked.push(tmp_path / "fork.git", "HEAD:main").err


@pytest.mark.parametrize("action", ["install", "uninstall"])
def test_lines_added_to_our_script_are_saved(hooked, action):
    edited = hooked.read(".git/hooks/pre-push") + "make lint\n"
    hooked.write({".git/hooks/pre-push": edited})
    said = hooked.run("hooks", action).err
    [saved] = (hooked.root / ".git/hooks").glob("*.saved-*")
    assert saved.read_text() == edited and saved.name in said


def test_settings_lose_no_repeated_key_and_no_joined_command(shop):
    repeated = '{"hooks": {"Stop": []}, "hooks": {}}'
    shop.write({".claude/settings.json": repeated})
    assert '"hooks" is repeated' in shop.run("hooks", "install", "--agent", "claude", code=2).err
    assert shop.read(".claude/settings.json") == repeated
    entry = {"type": "command", "command": "make lint && taskgate hook agent-stop --agent claude", "timeout": 600}
    joined = {"hooks": {"Stop": [{"hooks": [entry]}]}}
    shop.write({".claude/settings.json": json.dumps(joined)})
    shop.run("hooks", "install", "--agent", "claude")
    assert "still calls taskgate" in shop.run("hooks", "uninstall", "--agent", "claude").err
    assert json.loads(shop.read(".claude/settings.json")) == joined
