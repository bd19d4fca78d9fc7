"""A project's modules are lent to tests that would not find them, but only if the base needs that too."""

import pytest

SOURCE = {"src/shop/__init__.py": "TAX = 1\n", "tool.py": "", "scripts/report.py": ""}
TEST = "import shop\ndef test_tax():\n    assert shop.TAX == 1\n"


@pytest.mark.parametrize("test", [TEST, "def test_tax():\n    import shop\n    assert shop.TAX == 1\n"])
def test_a_project_that_is_not_installed_gets_a_verdict(repo, test):
    repo.commit(SOURCE | {"tests/test_a.py": test})
    repo.edit("src/shop/__init__.py", "1", "2 - 1")
    assert repo.check()["outcome"] == "no_new_failures"


def test_a_change_that_takes_the_project_off_the_path(repo):
    repo.commit(SOURCE | {"tests/test_a.py": TEST, "pytest.ini": "[pytest]\npythonpath = src\n"})
    repo.edit("pytest.ini", "pythonpath = src", "")
    assert repo.check()["outcome"] == "new_failures"


def test_a_script_that_gains_an_import_which_it_cannot_find(repo):
    test = "import subprocess, sys\ndef test_it():\n    subprocess.check_call([sys.executable, 'scripts/report.py'])\n"
    repo.commit(SOURCE | {"tests/test_a.py": test})
    repo.write({"scripts/report.py": "import tool\n"})
    assert repo.check()["new_failure_nodeids"] == ["tests/test_a.py::test_it"]


def test_a_base_that_borrows_one_folder_lends_the_head_no_other(repo):
    test = "import subprocess, sys\ndef test_it():\n    subprocess.check_call([sys.executable, 'scripts/report.py'])\n"
    repo.commit(SOURCE | {"tests/test_a.py": TEST + test})
    repo.write({"scripts/report.py": "import tool\n"})
    assert repo.check()["new_failure_nodeids"] == ["tests/test_a.py::test_it"]


@pytest.mark.parametrize("old", ["def test_tax():\n    assert 0\n", "import os\nos._exit(3)\n"])
def test_a_base_that_shows_nothing_is_no_licence_to_borrow(repo, old):
    repo.commit(SOURCE | {"tests/test_a.py": old})
    repo.write({"tests/test_a.py": TEST})
    evidence = repo.check()
    assert evidence["outcome"] == "run_failed"
    assert "does not find the modules in src/" in evidence["reason"]


def test_passes_that_were_recorded_with_a_loan(repo):
    repo.commit(SOURCE | {"tests/test_a.py": TEST, "pytest.ini": "[pytest]\npythonpath = src\n"})
    repo.commit({"pytest.ini": "[pytest]\n"})
    repo.run("baseline", "--base", "HEAD")
    assert repo.check("--base", "HEAD^")["outcome"] == "run_failed"
    assert repo.check("--base", "HEAD^", "--full")["outcome"] == "new_failures"


def test_a_base_that_has_a_fallback_of_its_own_needs_no_loan(repo):
    fallback = "import sys\ntry:\n    import shop\nexcept ImportError:\n    sys.path.insert(0, 'src')\n"
    repo.commit(SOURCE | {"tests/test_a.py": TEST, "conftest.py": fallback})
    repo.write({"conftest.py": ""})
    assert repo.check()["outcome"] == "new_failures"


@pytest.mark.parametrize(("trouble", "outcome"), [("assert 0", "new_failures"), ("time.sleep(60)", "run_failed")])
def test_a_flake_or_a_hang_at_the_base_is_no_need_to_borrow(repo, tmp_path, trouble, outcome):
    fallback = "import os, sys\ntry:\n    import shop\nexcept ImportError:\n    os.environ['UNAIDED'] = '1'\n"
    flake = f"""import os, time
def test_once():
    if 'UNAIDED' in os.environ and not os.path.exists({str(tmp_path / "seen")!r}):
        os.mkdir({str(tmp_path / "seen")!r})
        {trouble}
"""
    files = {"tests/test_a.py": TEST, "tests/test_b.py": flake, "taskgate.toml": "[review]\ntimeout = 8\n"}
    repo.commit(SOURCE | files | {"conftest.py": fallback + "    sys.path.insert(0, 'src')\n"})
    repo.write({"conftest.py": ""})
    assert repo.check()["outcome"] == outcome
