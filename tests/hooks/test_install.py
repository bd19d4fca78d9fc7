import json
import os
import shutil

import pytest

from taskgate.hooks.agents import AGENTS

LOGGER = '#!/bin/sh\n{ basename "$0"; echo "$1"; cat; } >> "$HOME/seen"\nexit ${OLD_HOOK_EXIT:-0}\n'


def script(repo, name, text):
    repo.write({name: text})
    (repo.root / name).chmod(0o755)


def files(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in folder.iterdir()}


def installed(repo):
    return [state["hook"] for state in repo.run("hooks", "status", "--json").json if state["installed"]]


@pytest.mark.parametrize("folder", [".git/hooks", "my hooks"])
def test_an_existing_hook_is_chained_and_restored(clone, tmp_path, folder):
    if folder != ".git/hooks":
        clone.git("config", "core.hooksPath", folder)
    script(clone, f"{folder}/pre-push", LOGGER)
    before, config = files(clone.root / folder), clone.read(".git/config")
    clone.run("hooks", "install", cwd="shop")
    once = files(clone.root / folder)
    clone.run("hooks", "install")
    assert files(clone.root / folder) == once
    assert installed(clone) == ["pre-push", "pre-commit"]

    clone.write({"README.md": "words"})
    clone.git("add", "README.md")
    clone.git("commit", "-qm", "words")
    head = clone.git("rev-parse", "HEAD")
    clone.push(env={"OLD_HOOK_EXIT": "1"}, code=1)
    assert (tmp_path / "home/seen").read_text() == f"pre-push\norigin\nHEAD {head} refs/heads/work {'0' * 40}\n"
    assert "taskgate: checking work" in clone.push().err

    clone.run("hooks", "uninstall")
    assert (files(clone.root / folder), clone.read(".git/config")) == (before, config)
    assert installed(clone) == []


def test_the_hook_needs_no_taskgate_on_path_and_says_when_there_is_none(hooked):
    bare = {"PATH": os.pathsep.join([os.path.dirname(shutil.which("git")), os.defpath])}
    hooked.commit()
    assert "changes no code" in hooked.push(env=bare).err
    hooked.commit()
    hooked.git("config", "taskgate.python", "gone")
    assert "taskgate is not installed" in hooked.push(env=bare, code=1).err


def test_a_hook_that_replaced_ours_is_not_lost(clone):
    script(clone, ".git/hooks/pre-push", LOGGER)
    clone.run("hooks", "install")
    script(clone, ".git/hooks/pre-push", "#!/bin/sh\n")
    before = files(clone.root / ".git/hooks")
    assert "Merge the two" in clone.run("hooks", "install", code=2).err
    assert files(clone.root / ".git/hooks") == before


@pytest.mark.parametrize("name", ["claude", "codex", "cursor", "gemini"])
def test_agent_settings_keep_everything_else(shop, name):
    agent = AGENTS[name]
    theirs = {"command": "notify é"} if agent.name == "cursor" else {"hooks": [{"type": "command", "command": "é"}]}
    values = {"version": 1, "permissions": {"allow": ["ls"]}, "hooks": {agent.stop_event: [theirs]}}
    original = "\ufeff" + json.dumps(values, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    shop.write({agent.settings: original.encode()})
    for _ in range(2):
        shop.run("hooks", "install", "--agent", agent.name)
    after = json.loads(shop.read(agent.settings)[1:])
    entry = {"command": f"taskgate hook agent-stop --agent {agent.name}", "timeout": 600}
    entry["timeout"] *= 1000 if agent.name == "gemini" else 1
    ours = entry if agent.name == "cursor" else {"hooks": [{"type": "command", **entry}]}
    assert after["hooks"][agent.stop_event] == [theirs, ours]
    assert len(after["hooks"][agent.start_event]) == 1 and after["permissions"] == values["permissions"]
    assert installed(shop) == [agent.name]
    shop.run("hooks", "uninstall", "--agent", agent.name)
    assert shop.read(agent.settings) == original


def test_settings_that_we_made_go_and_unreadable_ones_stay(shop):
    shop.run("hooks", "install", "--agent", "cursor")
    shop.run("hooks", "uninstall", "--agent", "cursor")
    assert not (shop.root / ".cursor").exists()
    for text in ('{"hooks": ', '{\n// mine\n"a": 1}', "[]", '{"hooks": {"Stop": 1}}'):
        shop.write({".claude/settings.json": text})
        assert "left alone" in shop.run("hooks", "install", "--agent", "claude", code=2).err
        assert shop.read(".claude/settings.json") == text
