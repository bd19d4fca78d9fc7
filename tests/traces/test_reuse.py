"""Running less: what is reused, what is said about it, and the store that holds it."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskgate.core.store import Record, Store
from tests.support import TOTAL, Repo, failures, make_environment

BRANCHES = "def total(prices):\n    if not prices:\n        return 0\n    return sum(prices)\n"
TESTS = """
    from shop import cart

    def test_total():
        assert cart.total([1, 2]) == 3

    def test_empty():
        assert cart.total([]) == 0
    """


def ran(evidence):
    return evidence["outcome"], evidence["tests_run"], evidence["tests_reused"]


@pytest.fixture
def recorded(shop):
    shop.run("baseline")
    return shop


def test_only_tests_that_ran_the_statement_run_and_unrun_lines_are_named(shop):
    shop.rebase_on({"shop/cart.py": BRANCHES, "tests/test_cart.py": TESTS})
    shop.run("baseline")
    shop.edit("shop/cart.py", "    return sum", "    if len(prices) > 9:\n        raise ValueError\n    return sum")
    assert shop.run("scope", "--why", TOTAL).out.splitlines() == ["shop/cart.py:4 changed", f"  -> {TOTAL} runs that"]
    said, evidence = shop.run("scope", "--why", "tests/test_cart.py::test_empty").out, shop.check("--quick")
    assert "would not run" in said
    assert (ran(evidence), evidence["uncovered_lines"]) == (("no_new_failures", 1, 2), {"shop/cart.py": "5"})
    assert "No test ran these changed lines: shop/cart.py:5" in shop.run("check").out


def test_comments_and_layout_run_nothing(recorded):
    recorded.write({"shop/tax.py": "# The usual rate.\ndef rate( ):\n\n    return (\n        20\n    )\n"})
    done = recorded.run("check", "--json", "--quick")
    assert (ran(done.json), "taskgate: running" in done.err) == (("no_new_failures", 0, 3), False)
    recorded.edit("shop/tax.py", "20", "21")  # the traces still fit, though every line has moved
    assert ran(recorded.check("--quick")) == ("new_failures", 1, 2)


def test_a_new_function_is_named_as_unrun_and_an_edit_to_it_is_no_coverage(recorded):
    recorded.edit("shop/tax.py", "def rate", "def other():\n    return 1\n\n\ndef rate")
    evidence = recorded.check("--quick")
    assert (evidence["outcome"], evidence["uncovered_lines"]) == ("no_new_failures", {"shop/tax.py": "2"})
    recorded.rebase_on({})
    recorded.edit("shop/tax.py", "return 1", "return 2")
    evidence = recorded.check("--quick")
    assert (evidence["outcome"], evidence["uncovered_lines"]) == ("no_coverage", {"shop/tax.py": "2"})


def test_passes_are_reused_across_branches_and_worktrees_and_failures_never(recorded, tmp_path):
    recorded.touch_total()
    assert ran(recorded.check("--quick")) == ("no_new_failures", 1, 2)
    recorded.commit()
    recorded.git("worktree", "add", "-qb", "other", tmp_path / "other")
    other = Repo(tmp_path / "other")
    assert ran(other.check("--quick")) == ("no_new_failures", 0, 3)
    assert ran(other.check("--full")) == ("no_new_failures", 3, 0)
    other.edit("shop/tax.py", "20", "21")
    assert [ran(other.check("--quick")) for _ in range(2)] == [("new_failures", 1, 2)] * 2


def test_of_variables_scanned_at_import_only_those_that_the_code_spells_count(shop):
    shop.rebase_on(
        {"shop/__init__.py": "import os\nassert not [name for name in os.environ if name.startswith('STORE_')]\n"}
    )
    shop.run("baseline")
    shop.touch_total()
    assert ran(shop.check("--quick", env={"TERMINAL_TAB": "2"})) == ("no_new_failures", 1, 2)
    assert ran(shop.check("--quick", env={"STORE_OPEN": "1"}))[2] == 0


def test_the_first_gate_needs_no_run_at_the_base(shop):
    shop.touch_total()
    assert "base" not in shop.run("check").err


def test_fail_fast_stops_at_a_regression_and_not_at_an_old_failure(shop):
    tests = {
        f"tests/test_{n}.py": "from shop import tax\ndef test_it():\n    assert tax.rate() == 20\n" for n in range(6)
    }
    shop.rebase_on({**tests, "tests/test_0.py": "from shop import tax\ndef test_it():\n    assert tax.rate() == 0\n"})
    shop.edit("shop/tax.py", "20", "10 + 10")
    assert ran(shop.check("--fail-fast"))[0] == "no_new_failures"
    shop.edit("shop/tax.py", "10 + 10", "21")
    evidence = shop.check("--fail-fast")
    assert (evidence["new_failure_count"], evidence["stopped_early"]) == (1, True)
    assert shop.check("--quick")["new_failure_count"] == 6


def test_tracing_works_beside_coverage_workers_and_asyncio(shop, use_packages):
    use_packages("pytest-cov", "pytest-xdist")
    test = """
        import asyncio, coverage
        from shop import tax
        def test_rate():
            measured = coverage.Coverage(data_file=None, include="shop/*")
            measured.start()
            assert asyncio.run(asyncio.to_thread(tax.rate)) == 20
            measured.stop()
            assert measured.get_data().lines(tax.__file__)
        """
    shop.rebase_on({"tests/test_tax.py": test, "pytest.ini": "[pytest]\naddopts = -p xdist -p pytest_cov --cov=shop\n"})
    assert shop.run("baseline", "--jobs", "2", "--json").json["passed"] == 3
    shop.edit("shop/tax.py", "20", "21")
    assert ran(shop.check("--quick")) == ("new_failures", 1, 2)


@pytest.mark.parametrize(
    "damage", [lambda data: b"not a database" * 99, lambda data: data[:4096] + bytes(len(data) - 4096)]
)
def test_a_damaged_store_is_rebuilt(recorded, damage):
    path = next((recorded.root / ".git/taskgate").glob("*.sqlite"))
    path.write_bytes(damage(path.read_bytes()))
    recorded.touch_total()
    assert [ran(recorded.check("--quick")) for _ in range(2)] == [("no_new_failures", 3, 0), ("no_new_failures", 0, 3)]


def test_two_gates_share_the_store(shop):
    shop.break_total()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: failures(shop.check("--quick")), range(3))) == [{TOTAL: "broken"}] * 3


def test_the_store_drops_its_oldest_entries_past_its_bound(tmp_path):
    import random

    store, noise = Store(tmp_path, size_limit=200_000), Record("noise")
    for number in range(60):
        store.put(noise.at(number), random.Random(number).randbytes(10_000))
        store.save()
    assert (store.get(noise.at(0)), len(store.get(noise.at(59)))) == (None, 10_000)
    assert store.path.stat().st_size < 250_000


def test_a_suite_past_the_time_limit_keeps_what_finished(repo):
    def tests(module, count, seconds):
        case = "def test_{}():\n    time.sleep({})\n    assert {}.value() == 1\n"
        return f"import time\nimport {module}\n" + "".join(case.format(n, seconds, module) for n in range(count))

    modules = {f"{name}.py": "def value():\n    return 1\n" for name in ("early", "slow", "late")}
    files = {"test_a.py": tests("early", 2, 0), "test_b.py": tests("slow", 200, 0.1), "test_c.py": tests("late", 1, 0)}
    repo.commit({**modules, **files, "taskgate.toml": "[review]\ntimeout = 5\n"})
    repo.edit("late.py", "1", "2")
    ran = repo.run("check", "--json")
    assert (ran.json["new_failure_nodeids"], ran.json["tests_reused"]) == (["test_c.py::test_0"], 2)
    assert "cannot run whole within review.timeout" in ran.err
    repo.git("checkout", "late.py")
    repo.edit("early.py", "1", "2")
    evidence = repo.check()
    assert (len(evidence["new_failure_nodeids"]), evidence["scope_source"]) == (2, "traces")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which files native code opens")
@pytest.mark.parametrize(("path", "broken", "reused"), [("style.css", [], 2), ("native.dat", ["test_a.py::test_c"], 0)])
def test_data_that_no_trace_shows(repo, path, broken, reused):
    tests = """
        import ctypes, os

        def test_c():
            assert os.read(ctypes.CDLL(None).open(b'native.dat', 0), 9) == b'old'

        def test_other():
            pass
        """
    repo.commit({"style.css": "old", "native.dat": "old", "test_a.py": tests})
    repo.run("baseline")
    repo.write({path: "new"})
    evidence = repo.check("--quick")
    assert (evidence["new_failure_nodeids"], evidence["tests_reused"]) == (broken, reused)


@pytest.mark.parametrize("line", ["from typing import Any", "import json", "from table import ROWS", "dumps = 1"])
def test_a_new_name_is_not_taken_for_another_modules(repo, line):
    table = "import json\nfrom typing import Any\nROWS = json.loads(json.dumps([1]))\n@print\ndef f(x: Any): ...\n"
    tests = "import table, plain\nfrom table import ROWS\nROWS.sort()\ndef test_rows():\n    assert ROWS\n"
    repo.commit({"table.py": table, "plain.py": "ONE = 1\n", "test_table.py": tests})
    repo.run("baseline")
    repo.edit("plain.py", "ONE", f"{line}\nONE")
    assert repo.check("--quick")["tests_reused"] == 1


def test_python_that_needs_no_test_runs_nothing_unless_a_test_loads_it(recorded_copy):
    test = "import runpy\ndef test_it():\n    assert runpy.run_path('docs/example.py')['N']\n"
    files = {".gitignore": "__pycache__/\n", "docs/conf.py": "N = 1\n", "docs/example.py": "N = 1\n", "test_a.py": test}
    project = recorded_copy(files, "3.15")
    project.edit("docs/conf.py", "1", "0")
    assert "running" not in project.run("check").err
    project.edit("docs/example.py", "1", "0")
    assert project.check()["new_failure_nodeids"] == ["test_a.py::test_it"]


SETTINGS = {
    "pyproject.toml": "[project]\nname = 'shop'\ndependencies = ['absent>=1']\n"
    "[tool.odd]\nlimit = 10\n[tool.pytest.ini_options]\nxfail_strict = false\n",
    "tox.ini": "[testenv:lint]\ndeps = absent>=1\n[pytest]\nxfail_strict = false\n",
    "requirements.txt": "absent>=1\n",
    "requirements-read.txt": "absent>=1\n",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which files native code opens")
@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("pyproject.toml", ">=1", ">=2", ("no_new_failures", 0, 2)),
        ("pyproject.toml", "10", "20", ("no_new_failures", 0, 2)),
        ("pyproject.toml", "false", "true", ("no_new_failures", 2, 0)),
        ("tox.ini", ">=1", ">=2", ("no_new_failures", 0, 2)),
        ("tox.ini", "false", "true", ("no_new_failures", 2, 0)),
        ("requirements.txt", ">=1", ">=2", ("no_new_failures", 0, 2)),
        ("requirements-read.txt", ">=1", ">=2", ("new_failures", 1, 1)),
    ],
)
def test_what_is_to_be_installed_matters_once_it_is(repo, path, old, new, expected):
    tests = "def test_reads():\n    assert '>=1' in open('requirements-read.txt').read()\ndef test_other(): pass\n"
    repo.commit({**SETTINGS, "test_a.py": tests})
    repo.run("baseline")
    repo.edit(path, old, new)
    assert ran(repo.check("--quick")) == expected


@pytest.mark.parametrize("reader", ["conftest.py", "limits.py"])
def test_a_table_that_a_plug_in_reads_as_pytest_starts(repo, reader):
    reads = "import os, tomllib\nos.limit = tomllib.loads(open('pyproject.toml').read())['tool']['odd']['limit']\n"
    files = {"limits.py": "", "test_a.py": "import os\ndef test_it():\n    assert os.limit == 10\n", reader: reads}
    repo.commit(files | {"pyproject.toml": SETTINGS["pyproject.toml"] + "addopts = '-p limits'\n"})
    repo.run("baseline")
    repo.edit("pyproject.toml", "10", "20")
    assert repo.check("--quick")["new_failure_nodeids"] == ["test_a.py::test_it"]


@pytest.mark.parametrize("setting", ["filterwarnings = ignore::tax.Old", "addopts = -p tax"])
def test_a_module_that_pytest_s_settings_load_is_traced_like_any_other(repo, setting):
    tax = "class Old(Warning):\n    pass\ndef rate():\n    return 1\n"
    tests = "import tax\ndef test_rate():\n    assert tax.rate()\ndef test_other():\n    pass\n"
    repo.commit({"pytest.ini": f"[pytest]\n{setting}\n", "tax.py": tax, "test_a.py": tests})
    repo.run("baseline", fresh=True)
    repo.edit("tax.py", "1", "0")
    assert ran(repo.check("--quick", fresh=True)) == ("new_failures", 1, 1)
    repo.write({"tax.py": tax.replace("Old", "Older") + "1 / 0\n"})
    assert repo.check("--quick")["outcome"] == "new_failures"


@pytest.mark.parametrize(
    ("setting", "mark"), [("ignore::compat.Gone", ""), ("", "@pytest.mark.filterwarnings('ignore::compat.Gone')\n")]
)
def test_the_class_that_a_warning_filter_names_is_swapped(repo, setting, mark):
    test = f"import warnings, compat, pytest\n{mark}def test_it():\n    warnings.warn('old', DeprecationWarning)\n"
    files = {"compat.py": "from builtins import DeprecationWarning as Gone\n", "test_a.py": test}
    repo.commit(files | {"pytest.ini": f"[pytest]\nfilterwarnings =\n  error\n  {setting}\n"})
    repo.run("baseline")
    repo.edit("compat.py", "Deprecation", "Future")
    assert repo.check("--quick")["new_failure_nodeids"] == ["test_a.py::test_it"]


def test_metadata_that_a_test_reads_is_an_input(repo, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV")
    make_environment(repo)
    (packages,) = repo.root.glob(".venv/lib/*/site-packages")
    metadata = f"{packages.relative_to(repo.root)}/shop-1.dist-info/METADATA"
    test = "from importlib.metadata import requires\ndef test_it():\n    assert requires('shop') == ['absent>=1']\n"
    repo.commit({**SETTINGS, ".gitignore": ".venv\n", "test_a.py": test, metadata: "Requires-Dist: absent>=1\n"})
    repo.run("baseline")
    for path in (metadata, "pyproject.toml"):
        repo.edit(path, ">=1", ">=2")
    evidence = repo.check("--quick")
    assert (evidence["tests_reused"], evidence["outcome"] == "no_new_failures") == (0, False)


def test_a_narrow_run_stops_once_a_result_is_seen_to_be_kept(repo, tmp_path):
    code = "SEEN = []\ndef price():\n    SEEN.append(1)\n    return 1\n"
    tests = f"""
        import time
        from shop import price

        def test_first():
            time.sleep(0.6 * price())

        def test_second():
            print(price(), file=open({str(tmp_path / "log")!r}, 'a'))

        def test_other():
            time.sleep(0.6)
        """
    repo.commit({"shop.py": code, "test_a.py": tests})
    repo.run("baseline")
    repo.edit("shop.py", "return 1", "return 2")
    assert ran(repo.check("--quick")) == ("no_new_failures", 3, 0)
    assert (tmp_path / "log").read_text().split() == ["1", "2"]
