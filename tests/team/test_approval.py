"""`approve`, `verify --require-approval`, and what the audit must not miss."""

import pytest

from tests.support import BLOCK, RATE
from tests.team.support import AGENT, REVIEWER, Hub, task_file

SKIP = ("move", "T1", "--to", "for_review", "--force", "--no-run")
GUARD = '{"hooks": {"Stop": [{"hooks": [{"command": "taskgate hook agent-stop --agent claude"}]}]}}'
PLUGIN = '{"enabledPlugins": {"taskgate@taskgate": true}}'
CALLBACK = "onStatusChange: 'taskgate hook backlog-status'\n"


def unapproved(repo):
    ran = repo.run("verify", "--require-approval", "--json", code=None)
    waiting = [note["message"] for note in ran.json["notes"] if note["kind"] == "unapproved"]
    assert ran.code == bool(waiting), ran
    return waiting


def settings(repo):
    return [line for entry in repo.run("audit", "--json").json for line in entry["settings"]]


def test_a_person_may_approve_their_agents_force_but_not_their_own(shop):
    assert "no bypass" in shop.run("approve", "T1").out
    shop.run(*SKIP, env=AGENT)
    assert shop.events()[-1]["agent"] == "claude" and "claude for dev@" in shop.run("audit").out
    shop.run("verify")
    assert len(unapproved(shop)) == 1
    for agent in (AGENT, {"CODEX_THREAD_ID": "7"}, {"AI_AGENT": "another"}):
        shop.run("approve", "T1", env=agent | REVIEWER, code=1)
    shop.run("approve", "T1")
    assert unapproved(shop) == []
    shop.run(*SKIP)
    assert "yourself" in shop.run("approve", "T1", env={"GIT_AUTHOR_EMAIL": "DEV@example.com"}).err
    assert "Another person must" in unapproved(shop)[0]
    shop.run("approve", "T1", env=REVIEWER)
    assert unapproved(shop) == []


def test_a_setting_eased_with_no_gate_needs_approval_of_that_very_value(shop):
    shop.rebase_on({"taskgate.toml": BLOCK + "timeout = 60\n"})
    hub = Hub(shop)
    shop.commit({"taskgate.toml": BLOCK + "timeout = 5\n"})
    shop.git("push", "-q", "origin", "work")
    assert "review.timeout changed from 60 to 5 (by dev@example.com)" in unapproved(shop)[0]
    reviewer = hub.clone("reviewer")
    assert "no such commit" in reviewer.run("approve", "nothing", code=2).err
    reviewer.run("approve", "origin/work")
    reviewer.run("audit", "--sync")
    assert hub.pull_request("work", require_approval="true").code == 0
    shop.run("audit", "--sync")
    shop.git("commit", "-q", "--amend", "-m", "The same change")
    assert unapproved(shop) == []
    shop.commit({"taskgate.toml": BLOCK + "timeout = 1\n"})
    assert len(unapproved(shop)) == 1


def test_a_retirement_is_audited_once_and_needs_no_approval_once_undone(shop):
    shop.rebase_on(task_file("T1", "- [ ] one\n", status="in_progress"))
    shop.write({"tests/test_tax.py": None, "taskgate.toml": f'[tasks.T1]\nretires_tests = ["{RATE}"]\n'})
    shop.edit("shop/tax.py", "20", "21")
    shop.run("tick", "T1", "1")
    shop.run("move", "T1", "--to", "for_review")
    shown = shop.run("audit").out
    assert "T1 item 1" in shown and "1 on record" in shown and shown.count("retires_tests") == 1
    assert len(unapproved(shop)) == 2
    shop.git("checkout", "tests", "shop")
    shop.write({"taskgate.toml": None})
    shop.run("move", "T1", "--to", "for_review")
    assert unapproved(shop) == []


def test_a_retirement_of_an_old_task_cannot_be_used_unseen(shop):
    shop.rebase_on(task_file("T0", retires_tests="[tests]"))
    shop.commit({"tests/test_tax.py": None, **task_file("T0", "A new line.", retires_tests="[tests]")})
    assert "T0: retires_tests lets this change remove tests" in unapproved(shop)[0]


def test_a_trailer_is_audited_once_and_needs_approval(shop):
    Hub(shop)
    shop.edit("shop/tax.py", "20", "21")
    shop.touch_total()
    shop.commit({"tests/test_tax.py": None}, f"Drop a test\n\nRetires-Tests: {RATE}")
    assert "1 test retired; nothing else fails now" in shop.run("check").out
    assert [(e["kind"], e["retired"]) for e in shop.run("audit", "--json").json] == [("commit", [RATE])]
    shop.run("hooks", "install")
    shop.git("push", "-q", "origin", "work", env=AGENT)
    assert len(unapproved(shop)) == 1
    shop.run("approve", "HEAD")
    assert unapproved(shop) == []
    (entry,) = shop.run("audit", "--json").json
    assert (entry["kind"], entry["retired"], entry["approved_by"]) == ("push", [RATE], ["dev@example.com"])


def test_the_author_of_a_setting_cannot_approve_it_and_who_squashes_it_can(shop):
    shop.commit({"taskgate.toml": "[review]\ntimeout = 5\n"})
    shop.run(*SKIP, env=REVIEWER)
    shop.run("approve", "T1")
    assert "review.timeout" in "".join(unapproved(shop)) and len(unapproved(shop)) == 1
    third = {"GIT_AUTHOR_EMAIL": "third@example.com"}
    shop.run("approve", "T1", env=third)
    shop.git("add", "-A")
    shop.git("commit", "-q", "--amend", "--reset-author", "-m", "Squashed", env=third)
    assert unapproved(shop) == []


def test_a_base_that_hides_the_tasks_commits_is_a_bypass_and_eases_nothing(shop):
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.commit({"taskgate.toml": "", "shop/more.py": "x = 1\n"})
    assert not any("--base" in line for line in shop.check("T1", "--base", "main")["config_differences"])
    shop.break_total()
    shop.run("move", "T1", "--to", "for_review", "--base", "HEAD", code=1)
    shop.commit()
    shop.run("move", "T1", "--to", "for_review", "--base", "HEAD")
    assert "by --base, which hides commits" in settings(shop)[0]


@pytest.mark.parametrize(
    ("path", "before", "after", "lost"),
    [
        (".claude/settings.json", GUARD, None, "the finish guard"),
        (".claude/settings.json", GUARD, GUARD.replace("Stop", "Never"), "the finish guard"),
        (".claude/settings.json", GUARD, '{"disableAllHooks": true, ' + GUARD[1:], "the finish guard"),
        (".claude/settings.json", GUARD, "\ufeff" + GUARD.replace(": ", ":\r\n"), None),
        (".claude/settings.json", PLUGIN, PLUGIN.replace("true", "false"), "the finish guard"),
        ("backlog/config.yml", CALLBACK, "# " + CALLBACK, "the board's callback"),
    ],
)
def test_a_removed_hook_is_audited(shop, path, before, after, lost):
    shop.rebase_on({path: before, "taskgate.toml": '[board]\nkind = "builtin"\n'})
    shop.write({path: after and after.encode()})
    shop.run(*SKIP)
    assert settings(shop) == ([f"{path}: {lost} changed from installed to removed"] if lost else [])


@pytest.mark.parametrize("on_the_trunk", [True, False])
def test_a_deleted_unticked_item_is_audited(shop, on_the_trunk):
    shop.write(task_file("T1", "- [x] done\n- [ ] easy\n- [ ] hard\n"))
    if on_the_trunk:
        shop.rebase_on({})
    else:
        shop.run("move", "T1", "--to", "in_progress")
    shop.write(task_file("T1", "- [x] easy, in cart.py\r\n"))
    shop.run(*SKIP)
    assert settings(shop) == ['T1: the item "hard" changed from unticked to deleted']


def test_a_secret_in_a_setting_is_masked_and_a_stricter_check_is_no_bypass(shop):
    stricter = '[checks]\nbreadth = "block"\nmax_changed_files = 3\ncommands = {lint = "true"}\n'
    shop.write({"taskgate.toml": '[review]\nsetup_command = "seed hunter2hunter2"\n' + stricter})
    shop.run(*SKIP, env={"DB_PASSWORD": "hunter2hunter2"})
    assert settings(shop) == ['review.setup_command changed from unset to "seed ***DB_PASSWORD"']
    shop.run("approve", "T1", env={"DB_PASSWORD": "hunter2hunter2", **REVIEWER})
    assert "hunter2" not in shop.read(".taskgate/events/T1.jsonl")
    assert unapproved(shop) == []  # on a machine that does not know the secret
