"""Real pre-commit, prek and lefthook between git and the hook."""

import json
import os
import shutil
import site
from pathlib import Path

import pytest

from tests.hooks.conftest import Clone
from tests.hooks.test_push import BAD_TAX, GIT_TEST
from tests.support import RATE, TOTAL, Repo, require_program

ROOT = Path(__file__).parents[2]
LOCAL_HOOK = """
    repos:
      - repo: local
        hooks:
          - {id: theirs, name: theirs, entry: echo, language: system, always_run: true}
    """
# Builds the real entry point over this environment's taskgate, so that installing the hook needs no network.
BACKEND = """
import zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = "hook-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        for path, text in FILES.items():
            wheel.writestr(path, text)
    return name
"""


def hook_repository(tmp_path):
    """A git URL with this project's .pre-commit-hooks.yaml. With TEST_FULL_INSTALL set, the project itself."""
    source = Repo.create(tmp_path / "taskgate")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", source.root)
    if os.environ.get("TEST_FULL_INSTALL"):
        shutil.copytree(ROOT / "src", source.root / "src", ignore=shutil.ignore_patterns("__pycache__"))
        return source, source.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md")})
    files = {
        "hook.pth": "".join(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages()),
        "hook-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: hook\nVersion: 1\n",
        "hook-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "hook-1.dist-info/entry_points.txt": "[console_scripts]\ntaskgate = taskgate.cli:main\n",
        "hook-1.dist-info/RECORD": "",
    }
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    return source, source.commit({"pyproject.toml": build, "backend.py": f"FILES = {files!r}\n{BACKEND}"})


def shows_the_whole_contract(clone, tmp_path):
    """From a linked worktree, whose tests use git and insist on the project's environment."""
    clone.git("worktree", "add", "-q", "-b", "good", tmp_path / "linked")
    linked = Clone(tmp_path / "linked")
    name = Path(os.environ["VIRTUAL_ENV"]).name  # a checkout gets a copy of it, under the same name
    insists = f"""
        import os, sys

        def test_env():
            assert sys.prefix == os.environ["VIRTUAL_ENV"] and os.path.basename(sys.prefix) == {name!r}
        """
    linked.write({"tests/test_git.py": GIT_TEST, "tests/test_env.py": insists})
    linked.set_status("for_review")
    assert "taskgate move T1" in linked.call("git", "commit", "-qam", "by hand").text
    assert linked.git("rev-parse", "HEAD") == clone.git("rev-parse", "work")
    linked.run("move", "T1", "--to", "for_review")
    good = linked.commit()
    linked.git("checkout", "-qb", "red")
    linked.break_total()
    linked.git("commit", "--no-verify", "-qam", "break")
    linked.git("checkout", "-q", "good")
    before = clone.git("for-each-ref", "refs/heads")

    said = linked.push("origin", "good", "red", code=1).text
    assert "Ran 0 tests" in said and TOTAL in said and "1 new failure" in said and "Refused: red." in said
    linked.push("origin", "red", force="agreed")
    assert [(entry["reason"], entry["failures"]) for entry in linked.audit()] == [("agreed", [TOTAL])]
    assert clone.git("for-each-ref", "refs/heads") == before and linked.git("rev-parse", "HEAD") == good

    other = clone.colleague()
    other.commit(BAD_TAX)
    other.push()
    linked.git("checkout", "-q", "red")
    linked.git("pull", "-q", "--rebase", "origin", "main")
    said = linked.push("--force", "origin", "red").text
    assert "let through by a forced push" in said and RATE not in said


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_installed_from_a_git_url(clone, tmp_path, manager):
    require_program(manager)
    source, revision = hook_repository(tmp_path)
    hooks = [{"id": "taskgate"}, {"id": "taskgate-status"}]
    config = {"repos": [{"repo": source.root.as_uri(), "rev": revision, "hooks": hooks}]}
    clone.rebase_on({".pre-commit-config.yaml": json.dumps(config)})
    clone.push("origin", "main")
    if manager == "prek":
        require_program("uv")
        assert clone.call("prek", "install", "-t", "pre-push", "-t", "pre-commit").code == 0
    assert clone.run("hooks", "install").out.count("installed (through pre-commit)") == 2
    shows_the_whole_contract(clone, tmp_path)
    clone.run("hooks", "uninstall")
    assert (clone.root / ".git/hooks/pre-push").exists() == (manager == "prek")


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_beside_a_configuration_that_does_not_list_us(clone, manager):
    clone.rebase_on({".pre-commit-config.yaml": LOCAL_HOOK})
    clone.push("origin", "main")
    assert clone.call(require_program(manager), "install", "-t", "pre-push").code == 0
    before = sorted(os.listdir(clone.root / ".git/hooks"))
    assert "run by pre-commit" in clone.run("hooks", "install").out
    clone.git("commit", "-qm", "nothing", "--allow-empty", "--no-verify")
    said = clone.push().text
    assert "theirs" in said and "work changes no code" in said
    clone.run("hooks", "uninstall")
    assert sorted(os.listdir(clone.root / ".git/hooks")) == before


def test_lefthook_with_the_lines_that_install_prints(clone, tmp_path):
    require_program("lefthook")
    clone.write({"lefthook.yml": ""})
    printed = clone.run("hooks", "install").out
    clone.rebase_on({"lefthook.yml": printed.split("\n\n")[1] + "\n"})
    clone.push("origin", "main")
    assert clone.call("lefthook", "install").code == 0
    assert clone.run("hooks", "status").out.count("installed (through lefthook)") == 2
    shows_the_whole_contract(clone, tmp_path)


def test_husky_gets_lines_and_no_script(clone):
    clone.git("config", "core.hooksPath", ".husky/_")
    assert 'taskgate hook pre-push "$@"' in clone.run("hooks", "install").out
    assert not (clone.root / ".husky").exists()
