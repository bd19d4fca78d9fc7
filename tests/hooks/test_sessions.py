"""The finish guard keeps sight of the work through forks, worktrees, nested repositories and pauses."""

import json

import pytest

from tests.hooks.conftest import Clone
from tests.hooks.test_guard import BAD_TAX, fire
from tests.support import COUNT, RATE, TOTAL, Repo

COUNTING = {"shop/cart.py": "def count", "tests/test_cart.py": "def test_count"}
NOW = "2026-01-01T00:00:00Z"
BLOCKS = {"decision": "block", "reason": "TEXT"}
BOTH = {**BLOCKS, "hookSpecificOutput": {"hookEventName": "Stop", **BLOCKS}}
# --agent, the key of the id, other input, `source` of a start and of a fork, and the refusal.
DOCUMENTED = {
    "Claude Code": ("claude", "session_id", {"background_tasks": []}, "startup", "fork", BLOCKS),
    "its plugin": ("claude-plugin", "session_id", {}, "startup", "fork", BLOCKS),
    "Codex": ("codex", "session_id", {"transcript_path": None}, "startup", "fork", BLOCKS),
    "Gemini": ("gemini", "session_id", {"timestamp": NOW}, "startup", "resume", {**BLOCKS, "decision": "deny"}),
    "Cursor": ("cursor", "conversation_id", {"status": "completed"}, None, None, {"followup_message": "TEXT"}),
    "Copilot CLI": ("copilot", "session_id", {"timestamp": NOW, "stop_reason": "end_turn"}, "new", "resume", BOTH),
    "VS Code": ("copilot", "sessionId", {"timestamp": NOW}, "new", "new", BOTH),
    "VS Code, Claude's file": ("claude", "sessionId", {"timestamp": NOW}, "new", "new", BOTH),
}


def work_in_a_worktree(repo, files, name="side"):
    side = Clone(repo.root.parent / name)
    repo.git("worktree", "add", "-q", "-b", name, side.root)
    side.commit(files)
    return side


def remove_worktree(repo, side):
    repo.git("worktree", "remove", "--force", side.root)
    repo.git("branch", "-D", side.root.name)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_start_a_worktree_merge_a_fork_and_a_finish(shop, name):
    agent, id_key, fields, start, fork, refusal = DOCUMENTED[name]
    where = {"workspace_roots": [str(shop.root)]} if agent == "cursor" else {"cwd": str(shop.root)}
    silence = "{}\n" if agent in ("cursor", "gemini") else ""

    def send(hook, session, source=None):
        given = {id_key: session, **where, **fields, **({"source": source} if source else {})}
        return shop.run("hook", f"agent-{hook}", "--agent", agent, stdin=json.dumps(given), cwd="..").out

    assert send("start", "first", start) == silence
    side = work_in_a_worktree(shop, BAD_TAX)
    shop.git("merge", "-q", "side")
    remove_worktree(shop, side)
    if fork == start:  # a fork is not marked, and can only follow a turn
        assert RATE in send("stop", "first")
    assert send("start", "second", fork) == silence
    answer = json.loads(send("stop", "second"))
    text = answer.get("reason") or answer["followup_message"]
    assert RATE in text and answer == json.loads(json.dumps(refusal).replace('"TEXT"', json.dumps(text)))
    shop.write({"shop/tax.py": "def rate():\n    return 10 + 10\n"})
    assert send("stop", "second") == silence


@pytest.mark.parametrize("way", ["merge commit", "pull from the worktree", "pull from itself", "through the remote"])
def test_its_own_commits_stay_its_own_however_they_come_back(clone, way):
    other = clone.colleague()
    other.break_total()
    other.commit()
    other.push()
    fire(clone, "start")
    clone.git("pull", "-q", "origin", "main")
    side = work_in_a_worktree(clone, BAD_TAX)
    if way == "merge commit":
        clone.git("merge", "-q", "--no-ff", "--no-edit", "side")
    elif way == "pull from the worktree":
        clone.git("pull", "-q", side.root, "side")
        remove_worktree(clone, side)
    elif way == "pull from itself":
        clone.git("pull", "-q", ".", "side")
        remove_worktree(clone, side)
    else:
        side.push("origin", "side:main")
        remove_worktree(clone, side)
        other.git("pull", "-q")
        other.commit({"README.md": "on top"})
        other.push()
        clone.git("pull", "-q", "origin", "main")
    reason = fire(clone, "stop")["reason"]
    assert RATE in reason and TOTAL not in reason


def test_older_branches_and_fetched_commits_are_not_its_work(clone):
    work_in_a_worktree(clone, BAD_TAX)
    fire(clone, "start")
    other = clone.colleague()
    other.break_total()
    other.commit()
    clone.git("merge", "-q", "side")
    clone.git("pull", "-q", "--no-rebase", "--no-edit", other.root, "main")
    clone.git("fetch", "-q", "origin")
    assert fire(clone, "stop") == {}


def test_only_a_start_that_continues_keeps_the_earlier_tree(shop):
    assert "NOT verified" in fire(shop, "start", source="resume")["systemMessage"]
    shop.break_total()
    fire(shop, "start", session_id="opened to resume", source="startup")
    fire(shop, "start", session_id="resumed", source="resume")
    assert TOTAL in fire(shop, "stop", session_id="resumed")["reason"]
    fire(shop, "start", session_id="fresh", source="startup")
    fire(shop, "stop", session_id="fresh")
    fire(shop, "start", session_id="fork of fresh", source="fork")
    assert fire(shop, "stop", session_id="fork of fresh") == {}


def test_an_unmarked_fork_continues_an_interrupted_turn(shop):
    fire(shop, "start", "cursor")
    shop.break_total()
    fire(shop, "stop", "cursor", status="aborted")
    fire(shop, "start", "cursor", conversation_id="fork")
    assert TOTAL in fire(shop, "stop", "cursor", conversation_id="fork")["followup_message"]
    shop.write({"README.md": "a person was here"})
    fire(shop, "start", "cursor", conversation_id="new")
    assert fire(shop, "stop", "cursor", conversation_id="new") == {}


@pytest.mark.parametrize("place", ["submodule", "nested", "outside"])
def test_the_sessions_repository_is_judged_wherever_the_shell_stands(shop, tmp_path, monkeypatch, place):
    library = Repo.create(tmp_path / "library")
    library.commit({"README.md": "words"})
    where = shop.root / "lib"
    if place == "submodule":
        shop.git("submodule", "-q", "add", library.root, "lib")
        shop.commit()
    elif place == "nested":
        shop.git("clone", "-q", library.root, "lib")
    else:
        where = tmp_path / "home"
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop.root))
    fire(shop, "start")
    shop.break_total()
    assert fire(shop, "start", where=where, source="compact") == {}
    reason = fire(shop, "stop", where=where)["reason"]
    assert TOTAL in reason and ("no record" in reason) == (place == "nested")
    if place == "submodule":
        fire(shop, "start", where=where, source="fork", session_id="fork")
        assert TOTAL in fire(shop, "stop", where=where, session_id="fork")["reason"]


def test_a_worktree_survives_a_compaction_and_the_checkout_left_behind_is_named(shop):
    fire(shop, "start")
    shop.break_total()
    side = work_in_a_worktree(shop, {"README.md": "words"})
    assert f"also worked in {shop.root}" in fire(shop, "stop", where=side.root)["systemMessage"]
    assert fire(shop, "stop", where=side.root) == {}
    late = work_in_a_worktree(shop, BAD_TAX, "late")
    fire(shop, "start", where=late.root, source="compact")
    reason = fire(shop, "stop", where=late.root)["reason"]
    assert RATE in reason and TOTAL not in reason


def test_a_pause_uses_up_no_refusal_and_a_refusal_does_not_coach(shop):
    fire(shop, "start")
    shop.write({**BAD_TAX, "tests/test_tax.py": None})
    running = [{"id": "1", "type": "shell", "status": "running", "description": "server"}]
    pauses = [fire(shop, "stop", background_tasks=running) for _ in range(3)]
    assert RATE in pauses[0]["reason"] and all(RATE in pause["systemMessage"] for pause in pauses[1:])
    assert shop.run("audit", "--json").json == []
    for _ in range(2):
        reason = fire(shop, "stop")["reason"]
        assert RATE in reason and "retire" not in reason


@pytest.mark.parametrize(("own", "second"), [("copilot", "claude"), ("claude", "claude-plugin")])
def test_one_finish_that_fires_two_hooks_is_answered_once(shop, own, second):
    shop.run("hooks", "install", "--agent", own)
    fire(shop, "start", own)
    fire(shop, "start", second)
    shop.break_total()
    assert fire(shop, "stop", second) == {} and TOTAL in fire(shop, "stop", own)["reason"]
    shop.run("hooks", "uninstall", "--agent", own)
    assert TOTAL in fire(shop, "stop", second)["reason"]


def test_copilots_cli_gets_a_notice_as_a_progress_line(shop):
    answer = fire(shop, "stop", "copilot", stop_reason="end_turn")
    assert answer["type"] == "progress" and "NOT verified" in answer["message"]


def test_a_session_may_start_before_the_first_commit(repo):
    assert fire(repo, "start") == fire(repo, "stop") == {}


def test_a_weakened_test_is_refused_and_retiring_it_is_told(shop):
    fire(shop, "start")
    shop.break_total()
    shop.edit("tests/test_cart.py", "== 3", ">= 3")
    reason = fire(shop, "stop")["reason"]
    assert f"weakened {TOTAL}" in reason and "retire" not in reason.lower()
    shop.commit(message=f"Loosen\n\nRetires-Tests: {TOTAL}")
    answer = fire(shop, "stop")
    assert list(answer) == ["systemMessage"] and f"retired {TOTAL}" in answer["systemMessage"]


def test_changes_of_behaviour_are_told_once_and_not_refused(shop):
    shop.commit(BAD_TAX)
    fire(shop, "start")
    shop.break_total()
    shop.edit("tests/test_cart.py", "== 3", "== 4")
    shop.edit("tests/test_tax.py", "== 20", "== 0")
    answer = fire(shop, "stop")
    assert list(answer) == ["systemMessage"]
    assert set(answer["systemMessage"].splitlines()[1:]) == {f"  updated {TOTAL}", f"  edited_to_pass {RATE}"}
    shop.write({name: shop.read(name).partition(start)[0] for name, start in COUNTING.items()})
    assert fire(shop, "stop")["systemMessage"].splitlines()[1:] == [f"  removed_with_code {COUNT}"]
