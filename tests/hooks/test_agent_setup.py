"""Setting agents up: trust, paths, Copilot's file, OpenCode's plugin, the skill, and the plugin for Claude Code."""

import json
import os
import shlex
import shutil
import tomllib
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
import yaml

from taskgate.hooks.agent_paths import given_folder, program_word
from taskgate.workflow.agents_page import PAGE, SKILLS
from tests.hooks.test_guard import BAD_TAX, fire
from tests.support import RATE, require, require_program
from tests.toolchains import TOOLS

ROOT = Path(__file__).parents[2]


def state(repo, agent, **options):
    return repo.run("hooks", "status", "--json", "--agent", agent, **options).json[0]


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_trust_is_asked_for_until_the_hook_has_fired(shop, agent):
    assert "trust" in shop.run("hooks", "install", "--agent", agent).out
    assert "not seen to fire yet\n" in (said := shop.run("hooks", "status").out) and "trust" in said
    fire(shop, "start", agent)
    assert "last fired 20" in (said := shop.run("hooks", "status").out) and "trust" not in said


def test_a_hook_that_cannot_run_is_not_installed(shop):
    shop.run("hooks", "install", "--agent", "claude")
    bare = {"PATH": os.path.dirname(shutil.which("git"))}
    assert "not found" in state(shop, "claude", env=bare)["problem"]
    for hook in ("start", "stop"):
        shop.edit(".claude/settings.json", f'"taskgate hook agent-{hook}', rf'"C:\\py -P -m taskgate hook agent-{hook}')
    assert not state(shop, "claude")["installed"]
    shop.run("hooks", "install", "--agent", "claude", env=bare)
    assert state(shop, "claude", env=bare)["installed"]
    command = json.loads(shop.read(".claude/settings.json"))["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert "no record" in shop.call("sh", "-c", command, stdin="{}", env=bare).json["systemMessage"]
    shop.edit(".claude/settings.json", '{\n  "hooks"', '{"disableAllHooks": true, "hooks"')
    assert not state(shop, "claude")["installed"]


def test_windows_paths():
    assert given_folder("/c:/Users/a b", PureWindowsPath) == PureWindowsPath(r"C:\Users\a b")
    assert given_folder("/c:/odd", PurePosixPath) == PurePosixPath("/c:/odd")
    assert program_word(PureWindowsPath(r"C:\py\python.exe")) == "C:/py/python.exe"
    assert program_word(PureWindowsPath(r"C:\Program Files (x86)\py.exe")) == '"C:/Program Files (x86)/py.exe"'
    assert program_word(PureWindowsPath(r"C:\a$b\py.exe")) == "'C:/a$b/py.exe'"
    for path in (PureWindowsPath(r"\\host\it's\py.exe"), PurePosixPath("/a b/c\\d'/python")):
        assert shlex.split(program_word(path)) == [path.as_posix()]


def test_copilot_gets_a_file_of_its_own(shop):
    shop.run("hooks", "install", "--agent", "copilot")
    hooks = {
        event: [{"type": "command", "command": f"taskgate hook agent-{hook} --agent copilot", "timeout": 600}]
        for event, hook in (("SessionStart", "start"), ("Stop", "stop"))
    }
    assert json.loads(shop.read(".github/hooks/taskgate.json")) == {"version": 1, "hooks": hooks}
    shop.run("hooks", "uninstall", "--agent", "copilot")
    assert not (shop.root / ".github").exists()


def test_opencode_through_a_start_a_worktree_merge_a_fork_and_a_finish(shop):
    shop.run("hooks", "install", "--agent", "opencode")
    assert state(shop, "opencode")["installed"]
    shop.write({"../bad.py": BAD_TAX["shop/tax.py"]})
    merge = "git worktree add -qb side ../side && cp ../bad.py ../side/shop/tax.py && git -C ../side commit -qam x"
    steps = [
        *(("message", "first"), ("message", "child"), ("shell", f"{merge} && git merge -q side"), ("idle", "child")),
        *(("error", "first"), ("idle", "first")),
        *(("message", "fork"), ("idle", "fork"), ("idle", "fork")),
        *(("message", "fork"), ("idle", "fork")) * 2,
    ]
    calls = shop.call(require_program("node"), Path(__file__).with_name("opencode_host.mjs"), json.dumps(steps)).json
    assert [call[:2] for call in calls] == [["fork", "build"], ["fork", "build"], ["toast", "warning"]]
    assert all(RATE in call[2] for call in calls)
    shop.run("hooks", "uninstall", "--agent", "opencode")
    assert not (shop.root / ".opencode").exists()
    shop.write({".opencode/plugins/taskgate.js": "mine"})
    assert "left alone" in shop.run("hooks", "install", "--agent", "opencode", code=2).err
    shop.run("hooks", "uninstall", "--agent", "opencode")
    assert shop.read(".opencode/plugins/taskgate.js") == "mine"


def test_init_writes_the_skill_that_the_plugin_holds_and_keeps_additions(shop):
    shop.run("init", "--agents")
    skill = (ROOT / "skills/taskgate/SKILL.md").read_text()
    assert [shop.read(name) for name in SKILLS] == [skill, skill] and PAGE in skill
    assert set(yaml.safe_load(skill.split("---")[1])) == {"name", "description"}
    shop.write({SKILLS[0]: skill.replace("Never", "Seldom") + "Ours.\n"})
    shop.run("init", "--agents")
    assert shop.read(SKILLS[0]) == skill + "Ours.\n"


def test_the_plugins_hooks_guard_a_repository_and_are_silent_elsewhere(shop, tmp_path):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["version"] == version
    hooks = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]

    def send(event, folder):
        given = json.dumps({"session_id": "s", "cwd": str(folder)})
        return shop.call("sh", "-c", hooks[event][0]["hooks"][0]["command"], stdin=given).text

    assert send("Stop", tmp_path / "home") == send("SessionStart", shop.root) == ""
    shop.write(BAD_TAX)
    assert RATE in json.loads(send("Stop", shop.root))["reason"]
    assert "claude-plugin: installed" in shop.run("hooks", "status").out


def test_claude_codes_own_validator_accepts_the_plugin(repo):
    found = next(TOOLS.glob("hooks/node_modules/@anthropic-ai/claude-code-*/claude"), None)
    claude = require(found, "Claude Code (run .ci/hook-tools)")
    for name in (".claude-plugin", "hooks", "skills"):
        shutil.copytree(ROOT / name, repo.root / name)
    for target in (".", ".claude-plugin/plugin.json"):
        offline = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        ran = repo.call(claude, "plugin", "validate", "--strict", target, env=offline)
        assert ran.code == 0 and "agent-stop" in ran.out and "taskgate:taskgate" in ran.out, ran
