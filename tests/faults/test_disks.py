"""A full disk and a read-only board, on real file systems. Mounting one takes root on Linux."""

import os
import shutil
import subprocess

import pytest

from tests.faults.promises import FULL, event_ids, files, git_state, keep_work_aside, litter
from tests.support import BLOCK, TOTAL, Repo

PAGE, SIZE = 4096, 2**25  # enough for a copy of the environment
REVIEW = ("move", "T1", "--to", "for_review", "--json")


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={SIZE}", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted")
    yield folder
    subprocess.run(["umount", folder], check=True)


def fill(disk, free_pages):
    (disk / "filler").write_bytes(b"")
    status = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(status.f_bavail * status.f_frsize - free_pages * PAGE))


def test_a_full_disk_under_the_board_records_a_whole_move_or_nothing(shop, disk, record_property):
    shop.run("move", "T1", "--to", "in_progress")
    shop.touch_total()
    keep_work_aside(shop)
    codes = []
    for line in [("move", "T1", "--to", "blocked", "--reason", "long " * 1000), *([REVIEW] if FULL else [])]:
        for free_pages in range(0, 40, 1 if line != REVIEW else 2):
            repo = Repo(shutil.copytree(shop.root, disk / "project"))
            state, before, acknowledged = git_state(repo), files(repo), event_ids(repo)
            fill(disk, free_pages)
            ran = repo.run(*line, code=None)
            codes.append(ran.code)
            if ran.code:
                assert ran.code == 2 and "space" in ran.err, ran
                assert (files(repo), event_ids(repo)) == (before, acknowledged)
            else:
                assert event_ids(repo)[:-1] == acknowledged and line[3] in repo.read("tasks/T1.md")
                assert (
                    line != REVIEW or repo.events()[-1]["policy_metadata"]["pre_review_gate"]["new_failure_count"] == 0
                )
            assert git_state(repo) == state and not litter(repo)
            (disk / "filler").unlink()
            repo.run("move", "T1", "--to", "planned")
            shutil.rmtree(repo.root)
            if not ran.code:
                break
    assert codes[0] == 2 and codes[-1] == 0
    record_property("faults", len(codes))


def test_a_full_cache_changes_no_verdict(shop, disk, record_property):
    shop.break_total()
    sizes = (0, 2, 4, 8) if FULL else (0,)
    for free_pages in sizes:
        fill(disk, free_pages)
        assert shop.check(env={"TASKGATE_CACHE_DIR": str(disk)})["new_failure_nodeids"] == [TOTAL]
    (disk / "filler").unlink()
    shop.edit("shop/cart.py", " + 1", " + 0")
    assert shop.check(env={"TASKGATE_CACHE_DIR": str(disk)})["outcome"] == "no_new_failures"
    record_property("faults", len(sizes))


def test_a_test_that_fails_for_want_of_space_is_not_blamed(shop, disk, record_property):
    writes = (
        f"from shop import cart\n\n\ndef test_it():\n    open({str(disk / 'out')!r}, 'wb').write(bytes({2 * SIZE}))\n"
    )
    shop.write({"tests/test_big.py": writes})
    evidence = shop.check(env={"TMPDIR": str(disk)})
    assert evidence["outcome"] == "run_failed" and "space" in evidence["reason"]
    record_property("faults", 1)


def test_a_full_temporary_folder_is_named_and_is_never_a_pass(shop, disk, record_property):
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.break_total()
    sizes = (1, 2, 3, 4, 6, 9, 12, 15, 18, 21, 24) if FULL else (3,)
    for free_pages in sizes:
        fill(disk, free_pages)
        ran = shop.run("check", "--json", code=None, env={"TMPDIR": str(disk)})
        print(free_pages, ran.code, ran.out and (ran.json["outcome"], ran.json["reason"]))
        if ran.code == 1:
            assert ran.json["new_failure_nodeids"] == [TOTAL]
        else:
            assert ran.code == 2 or ran.json["outcome"] in ("run_failed", "unverified_baseline"), ran
            assert "space" in ran.text, ran
        for folder in disk.glob("taskgate-*/checkout-*/") if free_pages != sizes[-1] else ():
            shutil.rmtree(folder)
    (disk / "filler").unlink()
    assert shop.check(env={"TMPDIR": str(disk)}, code=1)["new_failure_nodeids"] == [TOTAL]
    record_property("faults", len(sizes))


@pytest.mark.parametrize("part", ["tasks", ".taskgate", "."])
def test_a_read_only_board_can_be_read_and_a_move_says_why_it_cannot(shop, disk, part, record_property):
    shop.run("move", "T1", "--to", "in_progress")
    shop.commit()
    keep_work_aside(shop)
    repo = Repo(shutil.copytree(shop.root, disk / "project"))
    state, before, acknowledged = git_state(repo), files(repo), event_ids(repo)
    subprocess.run(["mount", "--bind", "-o", "ro", repo.root / part, repo.root / part], check=True)
    try:
        for line in ("list", "board", "show T1", "log", "audit", "report T1", "verify") if part == "." else ():
            repo.run(*line.split())
        assert "read-only" in repo.run("move", "T1", "--to", "blocked", code=2).err.lower()
    finally:
        subprocess.run(["umount", repo.root / part], check=True)
    assert (git_state(repo), files(repo), event_ids(repo), litter(repo)) == (state, before, acknowledged, [])
    repo.run("move", "T1", "--to", "blocked")
    record_property("faults", 1)


def test_a_read_only_git_folder_as_in_an_agents_sandbox_changes_no_verdict(shop, disk, record_property):
    shop.rebase_on({"taskgate.toml": BLOCK, "tasks/T1.md": shop.read("tasks/T1.md") + "- [ ] one\n- [ ] two\n"})
    repo = Repo(shutil.copytree(shop.root, disk / "project"))
    subprocess.run(["mount", "--bind", "-o", "ro", repo.root / ".git", repo.root / ".git"], check=True)
    try:
        assert repo.run("new", "Second", "--json").json["id"] == "T002"
        repo.touch_total()
        repo.run("tick", "T1", "1")
        repo.edit("shop/cart.py", "(prices))", "(prices)) + 1")
        assert TOTAL in repo.run("tick", "T1", "2", code=1).out and TOTAL in repo.run(*REVIEW, code=1).out
        repo.edit("shop/cart.py", " + 1", "")
        proof = repo.run(*REVIEW).json["policy_metadata"]["pre_review_gate"]
        assert (proof["outcome"], proof["tests_run"]) == ("no_new_failures", 0)
    finally:
        subprocess.run(["umount", repo.root / ".git"], check=True)
    assert repo.run("board", "--json").json[0]["outdated"] is False
    record_property("faults", 1)
