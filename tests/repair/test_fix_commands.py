"""`fix.commands`, and the keep-or-revert rule that every repair is under."""

import json
import sys

import pytest

from tests.support import TOTAL, require_program

UNUSED = "import os\n"
# replace.py OLD NEW FILE...
REPLACE = """
    import pathlib, sys

    for file in map(pathlib.Path, sys.argv[3:]):
        file.write_bytes(file.read_bytes().replace(sys.argv[1].encode(), sys.argv[2].encode()))
    """


@pytest.fixture
def configure(shop):
    def configure(*commands):
        shop.rebase_on({"taskgate.toml": f"[fix]\ncommands = {json.dumps(commands)}\n", "replace.py": REPLACE})
        shop.touch_total()

    return configure


def test_ruff_mends_the_changed_files_and_no_other(shop, configure):
    require_program("ruff")
    shop.edit("shop/tax.py", "def", f"{UNUSED}def")
    configure("ruff check --isolated --select F401 --fix {files:*.py}", "python replace.py os re shop/tax.py")
    sound = shop.read("shop/cart.py")
    odd = "-a $(b) 'c'.py"
    shop.write({"shop/cart.py": UNUSED + sound, odd: UNUSED + "n = 1\n", "notes.txt": UNUSED})
    (shop.root / odd).chmod(0o755)

    assert shop.run("fix", "--json").json["files"] == [odd, "shop/cart.py"]

    assert (shop.read("shop/cart.py"), shop.read(odd), shop.read("notes.txt")) == (sound, "n = 1\n", UNUSED)
    assert shop.read("shop/tax.py").startswith(UNUSED)
    assert (shop.root / odd).stat().st_mode & 0o100
    assert shop.git("diff", "--cached", "--name-only") == ""


def test_a_dry_run_prints_a_patch_and_changes_nothing(shop, configure):
    configure("python replace.py list tuple {files}")
    before = shop.read("shop/cart.py")
    patch = shop.run("fix", "--dry-run").out
    assert shop.read("shop/cart.py") == before
    shop.git("apply", stdin=patch)
    assert shop.read("shop/cart.py") == before.replace("list", "tuple")


def test_line_ends_that_git_would_convert_are_kept(shop, configure):
    configure("python replace.py list tuple {files}")
    shop.git("config", "core.autocrlf", "input")
    shop.edit("shop/cart.py", "\n", "\r\n")
    before = shop.read("shop/cart.py")
    shop.run("fix")
    assert shop.read("shop/cart.py") == before.replace("list", "tuple")


@pytest.mark.parametrize("change", ["sum max", "test_total total_test"], ids=["broken", "removed"])
def test_a_repair_that_loses_a_pass_is_not_kept_whatever_the_task_says(shop, configure, change):
    configure(f"python replace.py {change} {{files}}")
    shop.edit("tests/test_cart.py", "from", "# touched\nfrom")
    shop.edit("tasks/T1.md", "status", "pre_review_test_scope: tests/test_tax.py\nretires_tests: tests\nstatus")
    before = shop.git("diff")
    fix = shop.run("fix", "T1", "--json", code=1).json
    assert (fix["outcome"], fix["worse_nodeids"], fix["files"]) == ("not_repaired", [TOTAL], [])
    assert shop.git("diff") == before


def test_a_test_that_was_already_red_does_not_hold_a_repair_back(shop, configure):
    configure("python replace.py list tuple {files}")
    shop.edit("shop/cart.py", "sum(", "max(")
    assert f"Still not passing: {TOTAL}" in shop.run("fix").out
    assert "max(tuple(prices))" in shop.read("shop/cart.py")


def test_a_repair_that_cannot_be_checked_is_not_kept(shop, configure):
    configure("python replace.py list tuple {files}")
    shop.edit("taskgate.toml", "[fix]", '[review]\ntest_command = "no-such-runner {output_file}"\n[fix]')
    assert "could not be checked" in shop.run("fix", code=1).out
    assert "list" in shop.read("shop/cart.py")


def test_a_command_that_fails_is_reported(shop, configure):
    configure("no-such-fixer {files}")
    assert "`no-such-fixer {files}` exited with" in shop.run("fix", code=1).out


def test_a_file_edited_meanwhile_is_not_overwritten(shop, configure, tmp_path):
    (tmp_path / "editor").symlink_to(shop.root)
    configure("python replace.py prices costs {files}", f"python replace.py list set {tmp_path}/editor/shop/cart.py")
    shop.write({"shop/more.py": "prices = 1\n"})
    assert "shop/cart.py was edited meanwhile" in shop.run("fix", code=1).out
    assert "sum(set(prices))" in shop.read("shop/cart.py")
    assert shop.read("shop/more.py") == "prices = 1\n"


def test_with_nothing_configured_there_is_nothing_to_repair(shop):
    shop.break_total()
    assert "nothing_to_repair" in shop.run("fix").out


STOPPED = """
import os, pathlib, sys
from taskgate.repair.deliver import deliver

def stop(event, arguments, renames=[]):
    if event == "os.rename" and not renames.append(1) and len(renames) == 2:
        {stop}

sys.addaudithook(stop)
deliver(pathlib.Path(), dict(a=b"old a", b=b"old b"), dict(a=b"new a", b=b"new b"))
"""


@pytest.mark.parametrize(("stop", "first"), [("os._exit(9)", "new a"), ("raise KeyboardInterrupt", "old a")])
def test_a_stop_between_two_writes_leaves_each_file_whole(repo, stop, first):
    repo.write({"a": "old a", "b": "old b"})
    assert repo.call(sys.executable, "-c", STOPPED.format(stop=stop)).code != 0
    assert (repo.read("a"), repo.read("b")) == (first, "old b")
