"""Edits that break a test although no function that the test runs names what changed."""

import os
import shutil
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

CASES = tomllib.loads(Path(__file__).with_name("unnamed.toml").read_text())
FRAME = {
    ".gitignore": "__pycache__/\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "app/__init__.py": "",
    "tests/__init__.py": "",
    "tests/test_0.py": "def test_apart():\n    pass\n",
}


def record(repo, files):
    repo.commit(FRAME | {path: text.encode() for path, text in files.items()})
    assert repo.run("baseline", "--json").json["failed"] == 0


def apply(repo, edits):
    for edit in edits:
        if edit.get("delete"):
            repo.git("rm", "-q", edit["path"])
            continue
        old = repo.read(edit["path"]) if (repo.root / edit["path"]).exists() else ""
        new = old + edit["more"] if "more" in edit else old.replace(edit["old"], edit["new"])
        repo.write({edit["path"]: new.encode()})


def broken(repo):
    return sorted({test.partition("::")[0] for test in repo.check("--quick")["new_failure_nodeids"]})


@pytest.mark.parametrize("case", CASES)
def test_edit(repo, case):
    record(repo, CASES[case]["files"])
    *first, last = CASES[case]["edits"]
    apply(repo, first)
    if CASES[case].get("one_by_one"):
        repo.check("--quick")
    apply(repo, [last])
    assert broken(repo) == CASES[case]["broken"]


def test_a_file_that_loaded_only_after_another_is_not_excused_with_no_record(repo):
    case = CASES["a file loaded only after another"]
    repo.commit(FRAME | case["files"])
    apply(repo, case["edits"])
    assert repo.check()["outcome"] == "new_failures"


def test_a_module_that_was_looked_for_in_vain(repo):
    test = "from importlib.util import find_spec\ndef test_it():\n    assert not find_spec('app.' + 'APPS'.lower())\n"
    record(repo, {"tests/test_a.py": test})
    repo.write({"app/apps.py": "NAME = 1\n"})
    assert broken(repo) == ["tests/test_a.py"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which files native code opens")
def test_data_that_both_python_and_native_code_read(repo):
    def execute(statement):
        with closing(sqlite3.connect(repo.root / "rates.db")) as database:
            database.executescript(statement)

    execute("create table t as select 1")
    native = """sqlite3.connect('').execute("attach 'rates.db' as r").execute('select * from t').fetchall()"""
    files = {"tests/test_a.py": "def test_it():\n    assert open('rates.db', 'rb').read(6) == b'SQLite'\n"}
    record(repo, files | {"tests/test_b.py": f"import sqlite3\ndef test_it():\n    assert {native}\n"})
    execute("delete from t")
    assert broken(repo) == ["tests/test_b.py"]


def test_a_page_that_is_read_through_a_link(repo):
    (repo.root / "index.md").symlink_to("README.md")
    record(repo, {"README.md": "hello", "tests/test_a.py": "def test_it():\n    assert open('index.md').read()\n"})
    repo.write({"README.md": ""})
    assert broken(repo) == ["tests/test_a.py"]


def test_settings_that_pytest_cannot_parse(repo):
    repo.commit({"tox.ini": "[pytest]\n", "test_a.py": "def test_it():\n    pass\n"})
    repo.run("baseline")
    repo.write({"tox.ini": b"[pytest]\n[flake8]\n  max-line-length = 100\n"})
    assert repo.check("--quick")["outcome"] == "new_failures"


def test_an_object_that_tracing_keeps_alive_is_no_failure(repo):
    record(repo, {"app/pool.py": "import weakref\nclass C: pass\nPOOL = [C()]\nLIVE = weakref.WeakSet(POOL)\n"})
    test = "from app.pool import *\ndef test_it():\n    POOL.clear()\n    assert not LIVE\n"
    repo.write({"tests/test_a.py": test})
    assert repo.check()["outcome"] == "no_new_failures"


def test_a_hook_that_expects_a_certain_test(repo):
    hook = "def pytest_collection_modifyitems(items):\n    assert 'test_apart' in [item.name for item in items]\n"
    record(repo, {"conftest.py": hook, "tests/test_a.py": "def test_it():\n    pass\n"})
    repo.edit("tests/test_a.py", "def", "def test_new():\n    pass\ndef")
    evidence = repo.check("--quick")
    assert (evidence["outcome"], evidence["tests_run"]) == ("no_new_failures", 1)


@pytest.mark.parametrize("is_recorded", [True, False])
def test_the_files_that_go_ahead_are_not_blamed_for_what_others_import(repo, is_recorded):
    others = {f"tests/test_{n}.py": "from app import one\ndef test_it():\n    assert one.n()\n" for n in "abcdef"}
    one = "from app.names import NAMES\nNAMES.append(1)\ndef n():\n    return 1\n"
    files = {"app/names.py": "NAMES = []\n", "app/one.py": one, **others}
    record(repo, files) if is_recorded else repo.commit(FRAME | files)
    repo.write({"tests/test_new.py": "from app.names import NAMES\ndef test_it():\n    assert NAMES\n"})
    repo.edit("app/one.py", "return 1", "return 2")
    assert repo.check("--quick", "--fail-fast")["outcome"] == "no_new_failures"


def test_a_name_in_a_plain_list_of_exports_does_not_run_everything(repo):
    files = {"app/__init__.py": "from app.core import *\n", "app/core.py": "__all__ = ['N']\nN = 1\n"}
    record(repo, files | {"tests/test_a.py": "import app\ndef test_it():\n    assert app.N == 1\n"})
    repo.edit("app/core.py", "N = 1", "N = 2")
    evidence = repo.check("--quick")
    assert (evidence["new_failure_nodeids"], evidence["tests_reused"]) == (["tests/test_a.py::test_it"], 1)


def test_what_nobody_fetches_from_a_module_that_is_loaded_by_name_does_not_run_everything(repo):
    test = "from importlib import import_module\ndef test_it():\n    assert import_module('app.views').home() == 1\n"
    record(repo, {"app/views.py": "N = 1\ndef home():\n    return N\n", "tests/test_a.py": test})
    repo.edit("app/views.py", "N = 1", "N = 2")
    evidence = repo.check("--quick")
    assert (evidence["outcome"], evidence["tests_reused"]) == ("new_failures", 1)


def test_a_listing_of_a_folder_further_up_does_not_show_a_new_file(repo):
    record(repo, {"tests/test_a.py": "import os\ndef test_it():\n    assert 'tests' in os.listdir()\n"})
    repo.write({"tests/test_b.py": "def test_it():\n    pass\n"})
    assert repo.check("--quick")["tests_reused"] == 2


def test_a_library_that_goes_through_all_modules_is_after_none(repo, tmp_path, monkeypatch):
    (tmp_path / "site-packages").mkdir()
    sweep = "import sys\ndef sweep():\n    return [dir(module) for module in list(sys.modules.values())]\n"
    (tmp_path / "site-packages" / "sweeper.py").write_text(sweep)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    test = "import importlib, sweeper\ndef test_it():\n    importlib.import_module('app.views')\n    sweeper.sweep()\n"
    record(repo, {"app/views.py": "N = 1\n", "tests/test_a.py": test})
    repo.edit("app/views.py", "N = 1", "N = 1\nM = 2")
    assert repo.check("--quick")["tests_reused"]


def test_a_failure_that_tracing_causes_hides_no_real_one(repo):
    test = "from importlib import import_module\ndef test_it():\n    limits = import_module('app.limits')\n"
    test += "    assert type(limits) is type(__import__('os')) and limits.MOST == 3\n"
    repo.commit(FRAME | {"app/limits.py": "MOST = 3\n", "tests/test_a.py": test})
    repo.run("baseline")
    repo.edit("app/limits.py", "3", "3  # at once")
    assert broken(repo) == []
    repo.edit("app/limits.py", "3", "4")
    assert broken(repo) == ["tests/test_a.py"]


@pytest.mark.parametrize(
    ("fetch", "runs_all"), [("import_module(APPS[0]).__name__", False), ("vars(import_module(APPS[0]).views)", True)]
)
def test_a_package_that_settings_name_holds_only_what_is_fetched_from_it(repo, fetch, runs_all):
    start = "from importlib import import_module as load\nfrom app.settings import APPS\nimport app.shop.views\n"
    files = {"app/settings.py": "APPS = ['app.shop', 'library.views']\n", "app/shop/__init__.py": ""}
    test = start + f"def test_it():\n    assert {fetch.replace('import_module', 'load')}\n"
    record(repo, files | {"app/shop/views.py": "N = 1\n", "tests/test_a.py": test})
    repo.edit("app/shop/views.py", "N = 1", "N = 1\nM = 2")
    evidence = repo.check("--quick")
    assert evidence["tests_reused"] == 0 if runs_all else evidence["tests_run"] <= 1


def test_of_an_edited_file_only_the_old_tests_that_differ_run_again(repo, tmp_path):
    log = tmp_path / "log"
    tests = f"from app.tax import rate\ndef test_same():\n    open({str(log)!r}, 'a').write('x')\n"
    tests += "def test_rate():\n    assert rate() == 1\n"
    record(repo, {"app/tax.py": "def rate():\n    return 1\n", "tests/test_a.py": tests})
    repo.edit("app/tax.py", "1", "1.0")
    repo.edit("tests/test_a.py", "== 1", "> 0")
    assert (repo.check("--quick")["outcome"], log.read_text()) == ("no_new_failures", "x")
    repo.edit("app/tax.py", "1.0", "2")
    assert repo.check("--quick")["new_failure_kinds"] == ["weakened"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which files are opened")
def test_data_that_a_red_test_reads_in_its_rerun_is_still_in_sight(repo):
    test = "def test_red():\n    assert not open('page.html').read()\n"
    repo.commit(FRAME | {"page.html": "a", "tests/test_a.py": test})
    os.utime(repo.root / "page.html", (1, 1))  # git opens a file that is as new as its index
    repo.commit({"app/__init__.py": "X = 1\n"})
    repo.check("--base", "HEAD^")
    repo.write({"page.html": "b"})
    assert repo.check("--quick")["tests_reused"] == 1


def test_an_edited_test_that_repairs_the_state_for_a_later_one(repo):
    state = "from contextvars import ContextVar\nOLD = ContextVar('', default=False)\ndef rate():\n    return 1\n"
    tests = "from app.tax import OLD, rate\ndef test_first():\n    pass\ndef test_rate():\n    assert rate() == 1\n"
    record(repo, {"app/tax.py": state, "tests/test_a.py": tests})
    repo.edit("app/tax.py", "return 1", "return 1 if OLD.get() else 2")
    repo.edit("tests/test_a.py", "pass", "OLD.set(True)")
    assert repo.check("--quick")["new_failure_nodeids"] == ["tests/test_a.py::test_rate"]


def test_a_name_that_is_only_spelled_the_same_at_import_does_not_run_everything(repo):
    files = {"app/main.py": "import logging\nfrom app import views\nlogging.getLogger().setLevel(1)\n"}
    files |= {"app/views.py": "class V:\n    def insert(self):\n        pass\n"}
    files |= {"docs/conf.py": "import sys\nsys.path.insert(0, '.')\n"}
    record(repo, files | {"tests/test_a.py": "import app.main\ndef test_it():\n    pass\n"})
    repo.edit("app/views.py", "class V", "from logging import getLogger\nclass V")
    repo.edit("app/views.py", "(self)", "(self, at=0)")
    repo.edit("docs/conf.py", "import sys", "import sys\nN = 1")
    assert repo.check("--quick")["tests_reused"] >= 1


def test_a_baseline_keeps_the_suites_that_could_run(repo):
    manifest = '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "30"}}'
    repo.commit(FRAME | {"package.json": manifest, "a.test.js": "test('a', () => {})", "app/n.py": "N = 1\n"})
    cause = "jest is not installed" if shutil.which("node") else "node is not on PATH"
    assert cause in repo.run("baseline", code=2).text
    repo.write({"tests/test_new.py": "def test_it():\n    pass\n"})
    assert repo.check("--quick")["tests_reused"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which files are opened")
def test_a_type_stub_that_nothing_opens(repo):
    record(repo, {"app/__init__.pyi": "N: int\n", "tests/test_a.py": "import app\ndef test_it():\n    pass\n"})
    repo.edit("app/__init__.pyi", "int", "str")
    assert repo.check("--quick")["tests_reused"] == 2


@pytest.mark.parametrize("name", [r"a\0b", r"a\ud800", "n" * 300], ids=["null", "surrogate", "long"])
def test_a_name_that_no_file_can_have(repo, name):
    test = f"import os, pytest\ndef test_it():\n    assert not os.path.isfile('{name}')\n"
    record(repo, {"tests/test_a.py": f"{test}    pytest.raises((ValueError, OSError), open, '{name}')\n"})
    repo.edit("tests/test_0.py", "pass", "assert 1")
    assert repo.check("--quick")["tests_reused"] == 1
