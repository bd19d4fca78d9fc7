"""A failure on both sides is excused only on evidence that it predates the change."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import JUNIT, RATE, TOTAL, Repo, failures, make_environment, require_program

IGNORE = "__pycache__/\n.venv\n*.db\ngenerated.py\n_version.py\nlocal.py\ndata/\n.env\n"
BASKET = {
    ".gitignore": IGNORE,
    "shop/basket.py": """
        import sqlite3
        db = sqlite3.connect("test.db", isolation_level=None)
        db.execute("create table if not exists basket(item primary key)")
        def add(item): db.execute("insert into basket values (?)", (item,))
        def remove(item): db.execute("delete from basket where item = ?", (item,))
        def size(): return db.execute("select count(*) from basket").fetchone()[0]
        """,
    "tests/test_basket.py": """
        from shop.basket import *
        def test_remove():
            add('a'), remove('a')
            assert not size()
        """,
}
GENERATED = {
    ".gitignore": IGNORE,
    "rates.schema": "RATE = 20\n",
    "generated.py": "RATE = 20\n",
    "shop/tax.py": "import generated\ndef rate():\n    return generated.RATE\n",
}
GENERATE = "python -c \\\"import shutil; shutil.copy('rates.schema', 'generated.py')\\\""


@pytest.mark.parametrize("config", ["", JUNIT])
def test_a_database_that_the_change_spoilt_excuses_nothing_however_often_it_is_checked(shop, config):
    shop.rebase_on({**BASKET, "taskgate.toml": config})
    assert shop.call(sys.executable, "-m", "pytest").code == 0
    shop.edit("shop/basket.py", "item = ?", "item = upper(?)")
    for flags in ([], ["--full"]):  # the second time, the file is spoilt before the gate starts
        assert failures(shop.check(*flags)) == {"tests/test_basket.py::test_remove": "broken"}


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_module_generated_from_the_change_excuses_nothing(shop, is_recorded):
    shop.rebase_on(GENERATED)
    if is_recorded:
        shop.run("baseline")
    shop.write({"rates.schema": "RATE = 200\n", "generated.py": "RATE = 200\n"})
    for flags in (["--full"], []):
        evidence = shop.check(*flags)
        assert (evidence["outcome"], evidence["unverified_nodeids"]) == ("unverified_baseline", [RATE])


def test_setup_command_prepares_each_side(shop, tmp_path):
    log = tmp_path / "sides"
    setup = f'[review]\nsetup_command = "{GENERATE} && echo $TASKGATE_SIDE >> {log}"\n'
    shop.rebase_on({**GENERATED, "taskgate.toml": setup})
    shop.write({"rates.schema": "RATE = 200\n"})
    assert failures(shop.check()) == {RATE: "broken"}
    assert log.read_text().split() == ["head", "base"]
    shop.write({"rates.schema": None})
    evidence = shop.check()
    assert (evidence["outcome"], set(evidence["new_failure_kinds"])) == ("new_failures", {"missing"})
    shop.rebase_on({})
    shop.touch_total()
    assert shop.check()["reason"] == "review.setup_command exited with 1"


def test_a_contradiction_stands_until_baseline_renews_the_record(shop, tmp_path):
    switch = tmp_path / "down"
    shop.edit(
        "tests/test_cart.py",
        "def test_total():\n",
        f"def test_total():\n    assert not __import__('os').path.exists({str(switch)!r})\n",
    )
    shop.rebase_on({})
    shop.run("baseline")
    switch.touch()
    shop.touch_total()
    for flags in ([], [], ["--full"]):
        assert shop.check(*flags)["reason"] == f"{TOTAL} passed at the base before, and fails there now"
    shop.edit("shop/cart.py", "len(prices)", "len(list(prices))")
    shop.run("baseline")
    evidence = shop.check()
    assert (evidence["outcome"], evidence["pre_existing_nodeids"]) == ("no_new_failures", [TOTAL])


def test_an_ordinary_old_failure_needs_no_baseline_beside_ignored_files(shop):
    shop.break_total()
    needs = "import local, shop._version\nopen('.env').close()\nprint(1, file=open('log.db', 'a'))\n"
    shop.rebase_on({".gitignore": IGNORE, "shop/__init__.py": needs})
    shop.write({"local.py": "", "log.db": ""})
    shop.edit("shop/cart.py", "+ 1", "+ 1 + 0")
    shop.edit("shop/cart.py", "len(prices)", "len(list(prices))")
    shop.write({"shop/_version.py": "V = 1\n", ".env": "A=1\n", "data/unrelated": ""})
    evidence = shop.check()
    assert (evidence["outcome"], evidence["pre_existing_nodeids"]) == ("no_new_failures", [TOTAL])


def test_a_base_without_all_its_data_neither_excuses_nor_blames(shop):
    test = """
        import glob
        def test_any(): assert glob.glob("data/*") == ["data/other"]
        def test_each(): assert all(name == "data/other" for name in glob.glob("data/*"))
        """
    shop.rebase_on({".gitignore": IGNORE, "tests/test_data.py": test, "taskgate.toml": "[review]\ncopy_limit = 1\n"})
    shop.write({"data/large": b"x" * 9_000_000})
    shop.touch_total()
    evidence = shop.check("--full")
    assert (evidence["outcome"], len(evidence["unverified_nodeids"])) == ("unverified_baseline", 2)
    assert evidence["reason"].startswith("the base ran without data")
    shop.edit("shop/tax.py", "20", "21")
    assert failures(shop.check()) == {RATE: "broken"}


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening.getsockname()[1]


@pytest.mark.parametrize("is_up", [True, False])
def test_a_failure_that_meets_a_server_which_both_sides_share_is_not_excused(shop, server, is_up):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = server if is_up else closed.getsockname()[1]
    ask = f"    assert cart.count([]) or not __import__('socket').create_connection(('127.0.0.1', {port}))\n"
    shop.edit("tests/test_cart.py", "    assert cart.count([1, 2]) == 2\n", ask)
    shop.rebase_on({})
    shop.touch_total()
    shop.edit("shop/cart.py", "len(prices)", "len(list(prices))")
    assert shop.check()["outcome"] == ("unverified_baseline" if is_up else "no_new_failures")


def test_node_reports_its_servers_too(repo, server):
    require_program("node")
    test = f"""
        const {{ test }} = require("node:test"), {{ one }} = require("./one");
        test("is one", () => {{ if (!one) throw Error("no"); }});
        test("asks", () => {{ require("net").connect({server}, "127.0.0.1").destroy(); throw Error("no"); }});
        """
    repo.commit(
        {"package.json": '{"scripts": {"test": "node --test"}}', "one.js": "exports.one = 1", "a.test.js": test}
    )
    repo.write({"one.js": "exports.one = 2"})
    assert f"share the server at 127.0.0.1:{server}" in repo.check()["reason"]


def test_a_server_that_the_heads_tests_leave_running_ends_with_them(shop):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); print(flush=True); time.sleep(60)"
    test = f"""
        import subprocess, sys
        def test_serves():
            child = subprocess.Popen([sys.executable, "-c", {serve!r}], stdout=subprocess.PIPE, start_new_session=True)
            assert child.stdout.readline()
            from shop import tax
            assert tax.rate() == 20
        """
    shop.rebase_on({"tests/test_tax.py": test})
    shop.edit("shop/tax.py", "20", "21")
    assert failures(shop.check()) == {"tests/test_tax.py::test_serves": "broken"}
    socket.create_server(("127.0.0.1", port)).close()


def test_gates_in_two_worktrees_take_turns(shop, tmp_path):
    lock = repr(str(tmp_path / "only-one"))
    hold = f"import os, time\nos.mkdir({lock})\ntime.sleep(0.5)\nos.rmdir({lock})\n"
    shop.rebase_on({"conftest.py": hold})
    shop.git("worktree", "add", "-qb", "other", tmp_path / "other")
    other = Repo(tmp_path / "other")
    shop.break_total()
    other.touch_total()
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(Repo.check, (shop, other)))
    assert [(each["outcome"], failures(each)) for each in found] == [
        ("new_failures", {TOTAL: "broken"}),
        ("no_new_failures", {}),
    ]


@pytest.mark.parametrize("style", ["fixture", "unittest"])
def test_a_red_subtest_hides_no_newly_red_sibling(shop, style):
    heading = (
        "def test_sums(subtests):" if style == "fixture" else "class Test(unittest.TestCase):\n def test_sums(self):"
    )
    start = "import unittest\nfrom shop import cart\ndef test_any(): cart.total([])\n"
    sub = "subtests.test" if style == "fixture" else "self.subTest"
    body = f"  for n, total in ((1, 0), (2, 2)):\n   with {sub}(n=n):\n    assert cart.total([n]) == total\n"
    shop.rebase_on({"tests/test_cart.py": f"{start}{heading}\n{body}"})
    shop.touch_total()
    assert shop.check()["outcome"] == "no_new_failures"
    shop.edit("shop/cart.py", "sum(list(prices))", "sum(prices) * 2")
    ((name, kind),) = failures(shop.check()).items()
    assert (name.rpartition("::")[2], kind) == ("test_sums[n=2]", "broken")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["rates>=1"]\n', '[project]\ndependencies = ["rates>=2"]\n'),
        ("requirements.txt", "rates>=1\n", "rates>=2  # for rounding\n"),
        ("requirements.txt", "mkdocs==1.6.0\n", "mkdocs==1.6.1\n"),
        ("requirements.txt", "", "mkdocs==1.6.1 \\\n  --hash=sha256:00\n"),
    ],
)
def test_a_requirement_that_changes_nothing_installed_gets_a_real_verdict(shop, monkeypatch, name, before, after):
    monkeypatch.delenv("VIRTUAL_ENV")
    (make_environment(shop) / "rates-3.0.dist-info").mkdir()
    shop.break_total()
    shop.rebase_on({name: before})
    shop.write({name: after})
    evidence = shop.check()
    assert (evidence["outcome"], evidence["pre_existing_nodeids"]) == ("no_new_failures", [TOTAL])


def test_a_new_dependency_that_is_not_installed_is_not_blamed(shop):
    shop.write({"requirements.txt": "not-installed==1\n", "shop/__init__.py": "import not_installed\n"})
    evidence = shop.check()
    assert (evidence["outcome"], evidence["fix"]) == ("run_failed", "Run `pip install -r requirements.txt`.")


def test_a_failure_for_something_beside_the_working_tree_excuses_nothing(shop, tmp_path):
    (tmp_path / "beside.py").touch()
    shop.edit(
        "shop/cart.py",
        "    return sum",
        "    __import__('sys').path.append('..'), __import__('beside')\n    return sum",
    )
    shop.rebase_on({})
    shop.break_total()
    assert "only the working tree has" in shop.check()["reason"]


@pytest.mark.parametrize("config", ["", '[review]\nsetup_command = "true"\n'])
def test_an_outside_file_that_the_change_wrote_excuses_nothing_on_any_run(shop, tmp_path, config):
    cached = f"import os\nFILE = {str(tmp_path / 'cache')!r}\nos.path.exists(FILE) or open(FILE, 'w').write('20')\n"
    shop.rebase_on(
        {"shop/tax.py": f"{cached}def rate():\n    return int(open(FILE).read())\n", "taskgate.toml": config}
    )
    shop.edit("shop/tax.py", "'20'", "'21'")
    assert [shop.check()["outcome"] for _ in range(2)] == ["unverified_baseline"] * 2


@pytest.mark.parametrize(("make", "outcome"), [(os.mkfifo, "no_new_failures"), (Path.touch, "unverified_baseline")])
def test_only_a_regular_file_outside_can_be_shared(shop, tmp_path, make, outcome):
    shop.break_total()
    opens = f"import os\nfor path in (os.devnull, {str(tmp_path / 'outside')!r}): os.close(os.open(path, os.O_RDWR))\n"
    shop.rebase_on({"shop/__init__.py": opens})
    shop.edit("shop/cart.py", "+ 1", "+ 1 + 0")
    shop.edit("shop/cart.py", "len(prices)", "len(list(prices))")
    make(tmp_path / "outside")  # after the edits, so that their code may have written it
    assert shop.check()["outcome"] == outcome


def test_an_old_failure_with_a_random_message_is_excused_beside_a_log(shop):
    test = "import uuid\nfrom shop import tax\nopen('log.db', 'a').write('ran')\ndef test_ok(): tax.rate()\n"
    shop.rebase_on(
        {".gitignore": IGNORE, "tests/test_tax.py": test + "def test_old(): assert not tax.rate(), uuid.uuid4().int\n"}
    )
    shop.write({"log.db": ""})
    shop.edit("shop/tax.py", "20", "10 + 10")
    assert shop.check()["outcome"] == "no_new_failures"


def test_a_pushed_commit_is_not_blamed_for_another_branchs_generated_file(shop):
    base = shop.rebase_on(GENERATED)
    shop.edit("shop/tax.py", "RATE", "TAX")
    pushed = shop.commit({"rates.schema": "TAX = 20\n"})
    shop.git("checkout", "-q", "main")
    said = shop.run("hook", "pre-push", "origin", stdin=f"refs/heads/work {pushed} refs/heads/main {base}\n").err
    assert "unverified_baseline: " + RATE in said
