"""The finish guard, given what each agent's documentation says that it sends."""

import json

import pytest

from tests.support import RATE, TOTAL

BAD_TAX = {"shop/tax.py": "def rate():\n    return 0\n"}


def fire(repo, hook, agent="claude", where=None, **fields):
    folder = str(where or repo.root)
    given = {"session_id": "s1", "cwd": folder, "stop_hook_active": False}
    if agent == "cursor":
        given = {"conversation_id": "s1", "workspace_roots": [folder], "status": "completed", "cursor_version": "2"}
    ran = repo.run("hook", f"agent-{hook}", "--agent", agent, stdin=json.dumps(given | fields), cwd="..")
    return json.loads(ran.out or "{}")


@pytest.mark.parametrize(
    ("agent", "fixed", "key"),
    [
        ("codex", {"decision": "block"}, "reason"),
        ("gemini", {"decision": "deny"}, "reason"),
        ("cursor", {}, "followup_message"),
    ],
)
def test_each_agent_is_refused_in_its_own_words(shop, agent, fixed, key):
    assert fire(shop, "start", agent) == fire(shop, "stop", agent) == {}
    shop.break_total()
    answer = fire(shop, "stop", agent)
    text = answer.pop(key)
    assert answer == fixed and TOTAL in text and "assert 4 == 3" in text
    if agent == "cursor":
        assert fire(shop, "stop", agent, status="aborted") == {}
        shop.run("hooks", "install", "--agent", "cursor")
        assert fire(shop, "stop", "claude", cursor_version="2") == {}


def test_it_refuses_twice_then_lets_go_on_the_record(clone):
    fire(clone, "start")
    clone.break_total()
    clone.write({"taskgate.toml": "[guard]\nmax_refusals = 0\n"})
    fire(clone, "start", source="compact")
    first, second, third, fourth = (fire(clone, "stop") for _ in range(4))
    assert first["decision"] == second["decision"] == "block"
    assert third == fourth and list(third) == ["systemMessage"] and TOTAL in third["systemMessage"]
    [entry] = clone.audit()
    assert (entry["kind"], entry["bypasses"][0], entry["failures"]) == ("stop", "guard_gave_up", [TOTAL])


def test_the_baseline_is_the_tree_as_the_agent_found_it(shop):
    shop.write({**BAD_TAX, "tests/test_mine.py": "def test_mine():\n    import shop.extra\n", "shop/extra.py": ""})
    fire(shop, "start")
    shop.touch_total()
    shop.write({"tests/test_added.py": "def test_added():\n    assert False\n"})
    assert fire(shop, "stop") == {}
    shop.write({"shop/extra.py": None})
    reason = fire(shop, "stop")["reason"]
    assert "test_mine" in reason and RATE not in reason and "test_added" not in reason


def test_pulled_commits_are_not_its_work_whatever_their_address(clone):
    clone.write({"tests/test_mine.py": "def test_mine():\n    import shop.extra\n", "shop/extra.py": ""})
    fire(clone, "start")
    other = clone.colleague()
    other.commit(BAD_TAX)
    other.push()
    clone.git("pull", "-q", other.root.as_uri(), "main")
    assert fire(clone, "stop") == {}
    clone.break_total()
    clone.write({"shop/extra.py": None})
    clone.git("-c", "user.email=agent@example.com", "commit", "-qam", "mine")
    clone.push("origin", "work:main")
    other.git("pull", "-q")
    other.commit({"README.md": "built on the agent's commit"})
    other.push()
    clone.git("pull", "-q", "--rebase", "origin", "main")
    reason = fire(clone, "stop")["reason"]
    assert TOTAL in reason and "test_mine" in reason and RATE not in reason


def test_a_pull_that_conflicts_with_the_start_is_still_not_blamed(clone):
    clone.write({"README.md": "ours"})
    fire(clone, "start")
    other = clone.colleague()
    other.commit({**BAD_TAX, "README.md": "theirs"})
    other.push()
    clone.write({"README.md": None})
    clone.git("pull", "-q", "origin", "main")
    assert "other people's commits" in fire(clone, "stop")["systemMessage"]


def test_another_branch_or_a_new_worktree_starts_afresh(shop, tmp_path):
    shop.commit({"tests/test_branch.py": "def test_branch():\n    import shop.extra\n", "shop/extra.py": ""})
    fire(shop, "start")
    shop.git("checkout", "-q", "main")
    assert fire(shop, "stop") == {}
    shop.git("worktree", "add", "-q", tmp_path / "linked", "work")
    shop.write({"../linked/shop/tax.py": BAD_TAX["shop/tax.py"]})
    assert RATE in fire(shop, "stop", where=tmp_path / "linked")["reason"]


def test_its_own_errors_are_said_and_trap_nobody(shop, tmp_path):
    def told(answer):
        assert list(answer) == ["systemMessage"] and "NOT verified" in answer["systemMessage"]
        return answer["systemMessage"]

    assert "--agent" in told(shop.run("hook", "agent-stop", "--agnet", "claude").json)
    assert "JSON" in told(shop.run("hook", "agent-stop", "--agent", "codex", stdin="{").json)
    assert "git repository" in told(fire(shop, "start", where=tmp_path / "home"))
    assert "no record" in told(fire(shop, "stop"))
    shop.write({"taskgate.toml": "[review]\ntypo = 1\n"})
    assert "unknown key" in told(fire(shop, "stop"))
    shop.write({"taskgate.toml": "[guard]\ntimeout = 0.5\n", "shop/__init__.py": "import time\ntime.sleep(600)\n"})
    assert "guard.timeout" in told(fire(shop, "stop"))
    assert [entry["bypasses"] for entry in shop.run("audit", "--json").json] == [["guard_gave_up"]] * 2
