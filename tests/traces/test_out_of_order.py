"""Tests that run ahead of the rest or without them, under `--fail-fast` and in narrow runs."""

import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support import failures

SLOW = "import time, app\ndef test_it():\n    time.sleep(1.5)\n    assert app.fee(1)\n"
APP = "def fee(weight):\n    if weight > 9:\n        return 5\n    return 1\n"


@pytest.mark.parametrize("top", ["", "print()\n"], ids=["narrow", "whole"])
def test_the_test_that_ran_the_changed_statement_goes_ahead(repo, top):
    heavy = "import app\ndef test_heavy():\n    assert app.fee(10) == 5\n"
    repo.commit({"app.py": APP, "conftest.py": "", "test_a.py": SLOW + heavy})
    repo.run("baseline")
    repo.write({"app.py": top + APP.replace("5", "6").replace("return 1", "return 2")})
    evidence = repo.check("--quick", "--fail-fast")
    assert (failures(evidence), evidence["tests_run"]) == ({"test_a.py::test_heavy": "broken"}, 1)


def test_a_fixture_that_is_new_to_a_file_is_still_news_after_a_false_alarm(repo, tmp_path):
    flake = f"""
        import os, app
        def test_it():
            if app.fee(10) == 6 and not os.path.exists(seen := {str(tmp_path / "seen")!r}):
                assert os.mkdir(seen)
        """
    lax = "import os\ndef test_lax():\n    assert 'STRICT' not in os.environ\n"
    strict = "import pytest\n@pytest.fixture(autouse=True)\ndef strict(monkeypatch):\n"
    strict += "    monkeypatch.setenv('STRICT', '1')\n"
    files = {"test_a.py": flake, "test_b.py": "import helpers\n" + lax, "helpers.py": strict}
    repo.commit({"app.py": APP, "conftest.py": ""} | files)
    repo.run("baseline")
    repo.edit("app.py", "5", "6")
    repo.edit("test_b.py", "import helpers\n", "import helpers\nfrom helpers import strict\n")
    assert failures(repo.check("--quick", "--fail-fast")) == {"test_b.py::test_lax": "broken"}


def test_a_red_test_under_a_new_name_is_no_new_failure(repo):
    repo.commit({"test_a.py": "def test_old():\n    assert 0\ndef test_green():\n    pass\n"})
    repo.run("baseline")
    repo.edit("test_a.py", "test_old", "test_older")
    assert repo.check("--quick", "--fail-fast")["outcome"] == "no_new_failures"


@pytest.mark.parametrize("file", ["test_a.py", "test_b.py"])
def test_a_new_test_that_leans_on_one_before_it(repo, file):
    files = {"test_a.py": "from store import USERS\ndef test_add():\n    USERS.add('a')\n"}
    repo.commit(files | {"store.py": "USERS = set()\n"})
    repo.run("baseline")
    repo.write({file: files.get(file, "from store import USERS\n") + "def test_has():\n    assert 'a' in USERS\n"})
    assert repo.check("--quick")["outcome"] == "no_new_failures"


@pytest.mark.parametrize(
    ("options", "name", "is_pooled"),
    [
        (["--fail-fast"], "app.db", False),
        (["--quick"], "app.db", False),
        (["--quick", "--fail-fast"], "app.db", False),
        (["--quick"], "app.db", True),
        (["--quick"], "file:app.db?mode=rwc", True),
    ],
)
def test_a_test_whose_row_another_deletes_runs_only_in_its_place(repo, options, name, is_pooled):
    store = f"""
        import sqlite3
        def connect():
            return sqlite3.connect({name!r}, isolation_level=None, uri=True)
        POOL = {"[connect()]" if is_pooled else "[]"}
        def run(statement):
            connection = POOL[0] if POOL else connect()
            connection.execute('create table if not exists users (name text unique)')
            connection.execute(statement)
            POOL or connection.close()
        def add():
            run("insert into users values ('a')")
        """
    tests = "import store\ndef test_add():\n    store.add()\ndef test_drop():\n    store.run('delete from users')\n"
    files = {".gitignore": "*.db\n__pycache__\n", "store.py": store, "test_a.py": tests}
    repo.commit(files | {"app.py": APP, "test_b.py": SLOW})
    repo.run("baseline")
    repo.edit("store.py", "'a'", "'b'")
    assert repo.check(*options)["outcome"] == "no_new_failures"
    with closing(sqlite3.connect(repo.root / "app.db")) as connection:
        assert connection.execute("select * from users").fetchall() == []


@pytest.mark.parametrize("save", ["OUT.write_text('1')", "Path('draft').write_text('1'); os.replace('draft', OUT)"])
def test_a_file_that_one_test_saves_and_the_next_loads_and_removes(repo, save):
    store = f"import os\nfrom pathlib import Path\nOUT = Path('out')\ndef save():\n    {save}\n"
    tests = "import store\ndef test_save():\n    store.save()\n"
    tests += "def test_load():\n    text = store.OUT.read_text()\n    store.OUT.unlink()\n    assert text == '1'\n"
    repo.commit({"store.py": store, "test_a.py": tests})
    repo.run("baseline")
    repo.edit("store.py", "'1'", "'2'")
    assert failures(repo.check("--quick")) == {"test_a.py::test_load": "broken"}


ROWS = """
    import sqlite3, pytest
    POOL = []
    @pytest.fixture(scope='session', autouse=True)
    def database():
        POOL.append(sqlite3.connect(%s, isolation_level=None))
        POOL[0].executescript("%s drop table if exists %s; create table %s (x)")
    def save():
        POOL[0].execute('insert into t values (1)')
    def load():
        return POOL[0].execute('select x from t').fetchall() == [(1,)]
    """
HANDED_ON = {
    "a pool that the first test opens": ROWS % ("'t.db'", "", "t", "t"),
    "an attached database": ROWS % ("':memory:'", "attach 't.db' as a;", "a.t", "a.t"),
    "a log": """
        LOG = open('t.db', 'w')
        def save():
            print((1), file=LOG, flush=True)
        def load():
            return open('t.db').read().strip() == '1'
        """,
    "a name in a folder": """
        import os
        def save():
            open(f'out/{(1)}.db', 'w').close()
        def load():
            return sorted(os.listdir('out')) == ['1.db', 'keep']
        """,
    "a child's file": """
        import subprocess, sys
        def save():
            subprocess.run([sys.executable, '-c', 'open("t.db", "w").write(str(1))'])
        def load():
            return open('t.db').read() == '1'
        """,
}


@pytest.mark.parametrize("way", HANDED_ON)
def test_other_ways_to_hand_data_to_the_next_test(repo, way):
    if way == "an attached database" and sys.platform != "linux":
        pytest.skip("only Linux tells which files native code holds")
    tests = "from store import *\ndef test_save():\n    save()\ndef test_load():\n    assert load()\n"
    repo.commit({".gitignore": "*.db\n", "out/keep": "", "store.py": HANDED_ON[way], "test_a.py": tests})
    repo.run("baseline")
    repo.edit("store.py", "(1)", "(2)")
    evidence = repo.check("--quick")
    assert "test_a.py::test_load" in evidence["new_failure_nodeids"] + evidence["unverified_nodeids"]


def test_a_new_test_that_passes_only_without_the_tests_of_another_file(repo):
    adds = "import store\ndef test_add():\n    store.USERS.append(1)\n"
    repo.commit({"store.py": "USERS = []\n", "test_a.py": adds, "test_b.py": adds})
    repo.run("baseline")
    repo.write({"test_b.py": adds + "def test_count():\n    assert len(store.USERS) == 1\n"})
    assert failures(repo.check("--quick")) == {"test_b.py::test_count": "added"}
