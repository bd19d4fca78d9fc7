"""Every reader of the pre-push hook gets the refs. Real Git LFS shows it: without them it uploads nothing."""

import os

import pytest

from taskgate.hooks.shared_input import LINES, starved_by
from tests.hooks.test_managers import LOCAL_HOOK
from tests.support import TOTAL, require, require_program
from tests.toolchains import TOOLS

OLD_LINE, LFS_LINE = 'taskgate hook pre-push "$@"\n', 'git lfs pre-push "$@"\n'


@pytest.fixture
def lfs(clone, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{TOOLS / 'git-lfs/bin'}")
    require_program("git-lfs")
    clone.git("lfs", "install", "--skip-repo")
    return clone


def commit_large_file(clone):
    clone.git("lfs", "track", "*.png")
    clone.write({"docs/large.png": "pixels"})
    clone.git("add", "-A")
    clone.git("commit", "--no-verify", "-qm", "large")


def uploaded(tmp_path):
    return [path.read_text() for path in tmp_path.glob("remote.git/lfs/objects/*/*/*")]


def use_husky(clone, script):
    husky = TOOLS / "hooks/node_modules/husky/bin.js"
    require(husky.exists(), "husky (run .ci/hook-tools)")
    assert clone.call(require_program("node"), husky).code == 0
    clone.write({".husky/pre-push": script})


@pytest.mark.parametrize("way", ["after LFS", "before LFS", "husky", "lefthook", "pre-commit", "prek"])
def test_large_files_are_uploaded_and_the_push_is_checked(lfs, tmp_path, way):
    if way == "husky":
        use_husky(lfs, "")
        lfs.write({".husky/pre-push": lfs.run("hooks", "install").out.split("\n\n")[1] + "\n" + LFS_LINE})
    elif way == "lefthook":
        lfs.write({"lefthook.yml": ""})
        lfs.write({"lefthook.yml": lfs.run("hooks", "install").out.split("\n\n")[1] + "\n"})
        assert lfs.call(require_program(way), "install").code == 0
    else:
        if way != "before LFS":
            lfs.git("lfs", "install")
        if way in ("pre-commit", "prek"):
            lfs.write({".pre-commit-config.yaml": LOCAL_HOOK})
            assert lfs.call(require_program(way), "install", "-t", "pre-push").code == 0
        lfs.run("hooks", "install")
    commit_large_file(lfs)
    assert lfs.run("hooks", "status", "--json").json[0]["last_fired"] is None
    assert "taskgate: checking work" in lfs.push().text
    assert uploaded(tmp_path) == ["pixels"]
    state = lfs.run("hooks", "status", "--json").json[0]
    assert state["installed"] and state["last_fired"] and not state["problem"]


@pytest.mark.parametrize("lfs_came_first", [True, False])
def test_lfs_beside_our_id_in_pre_commits_configuration(lfs, tmp_path, lfs_came_first):
    ours = "id: taskgate, name: taskgate, entry: taskgate hook pre-push, stages: [pre-push], pass_filenames: false"
    lfs.write({".pre-commit-config.yaml": LOCAL_HOOK.replace("id: theirs, name: theirs, entry: echo", ours)})
    if lfs_came_first:
        lfs.git("lfs", "install")
    lfs.run("hooks", "install")
    commit_large_file(lfs)
    lfs.push()
    state = lfs.run("hooks", "status", "--json").json[0]
    assert state["last_fired"] and uploaded(tmp_path) == ["pixels"] * lfs_came_first
    assert ("uploads nothing" in state["problem"]) != lfs_came_first


def test_the_old_husky_line_is_reported_and_stops_a_push_that_would_lose_files(lfs):
    use_husky(lfs, OLD_LINE + LFS_LINE)
    commit_large_file(lfs)
    for said in (lfs.run("hooks", "status").out, lfs.run("doctor").out, lfs.push(code=1, force="why").err):
        assert "uploads nothing" in said and all(line in said for line in LINES.splitlines())
    assert not lfs.on_remote("work")


@pytest.mark.parametrize(
    ("script", "loses_uploads"),
    [
        (OLD_LINE, False),
        (LFS_LINE + OLD_LINE, False),
        (f"{OLD_LINE}# {LFS_LINE}", False),
        (f"\ufeff{OLD_LINE}\n{LFS_LINE}".replace("\n", "\r\n"), True),
        (f'[ -n "$CI" ] || uv run {OLD_LINE[:-1]} || exit  # a < b\n{LFS_LINE}', True),
        (f'refs=$(cat)\necho "$refs" | {OLD_LINE}echo "$refs" | {LFS_LINE}', None),
        (f"{LINES}\n{LFS_LINE}", None),
        (f"exec {OLD_LINE}", None),
        (f"# {OLD_LINE}{LFS_LINE}", None),
    ],
)
def test_which_scripts_starve_later_lines(tmp_path, script, loses_uploads):
    (tmp_path / "pre-push").write_bytes(script.encode())
    found = starved_by(tmp_path / "pre-push", tmp_path)
    assert (found and found.loses_uploads) == loses_uploads


def test_a_hook_that_gets_no_refs_finds_them_or_says_so(clone):
    use_husky(clone, f"cat >/dev/null\n{OLD_LINE}")
    clone.push("origin", "main:spare")
    clone.break_total()
    clone.commit()
    assert "taskgate" not in clone.push("origin", "main").text
    assert "taskgate" not in clone.push("origin", ":spare").text
    assert TOTAL in clone.push("--force", "origin", "work:other", code=1).text
    assert "Refused: work" in clone.call("git", "-c", "push.default=current", "push").text
    assert "nothing was checked" in clone.run("hook", "pre-push", "origin").err


def test_uploads_go_on_after_uninstall(lfs, tmp_path):
    lfs.run("hooks", "install")
    commit_large_file(lfs)
    lfs.run("hooks", "uninstall")
    lfs.push()
    assert uploaded(tmp_path) == ["pixels"]
    lfs.git("lfs", "install")
