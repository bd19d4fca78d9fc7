"""A small run of the differential benchmark: seeded edits of applications, against plain runs."""

import os
import re
import sys
import tomllib
from pathlib import Path

import pytest

APPLICATIONS = tomllib.loads(Path(__file__).with_name("frameworks.toml").read_text())
PACKAGES = {"django": ["django", "pytest-django"], "fastapi": ["fastapi", "httpx"], "flask": ["flask"]}
BREAKING = 4 if os.environ.get("REQUIRE_TOOLCHAINS") else 2


@pytest.mark.parametrize("framework", APPLICATIONS)
def test_every_breaking_edit_is_refused(repo, framework, monkeypatch, use_packages):
    repo.commit({".gitignore": "__pycache__/\n.venv\n", **APPLICATIONS[framework]})
    (repo.root / ".venv").symlink_to(use_packages(*PACKAGES[framework]))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    ran = repo.call(sys.executable, "-m", "benchmarks.differential", ".", f"--breaking={BREAKING}")
    refused = re.findall(r"(?m)^\| [a-z ]+\| +\d+ +\| +\d+ +\| +(\d+)", ran.out)
    assert (ran.code, sum(map(int, refused))) == (0, BREAKING), ran


def test_a_django_template_runs_the_tests_that_look_it_up(repo, use_packages, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    files = dict(APPLICATIONS["django"])
    files["shop/urls.py"] = files["shop/urls.py"].replace("cache.get_or_set('rate', rate)", "rate()")
    repo.commit({".gitignore": "__pycache__/\n.venv\n", **files})
    (repo.root / ".venv").symlink_to(use_packages(*PACKAGES["django"]))
    repo.run("baseline")
    repo.write({"shop/templates/items.html": "<p>nothing</p>"})
    evidence = repo.check("--quick")
    assert (evidence["new_failure_nodeids"], evidence["tests_reused"]) == (["tests/test_shop.py::test_page"], 1)


def test_hypothesis_does_not_make_every_source_an_input_of_all_tests(repo, use_packages, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    use_packages("hypothesis")
    drawn = "from hypothesis import given, strategies\n@given(strategies.booleans())\ndef test_it(flag):\n    pass\n"
    files = {
        "tax.py": "def rate():\n    return 1\n",
        "test_tax.py": "import tax\ndef test_it():\n    assert tax.rate()\n",
    }
    repo.commit({".gitignore": ".hypothesis/\n", "test_drawn.py": drawn, **files})
    repo.run("baseline")
    repo.edit("tax.py", "1", "0")
    evidence = repo.check("--quick")
    assert (evidence["outcome"], evidence["tests_reused"]) == ("new_failures", 1)


def test_a_django_setting_that_a_test_class_overrides_is_no_cache(repo, use_packages, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    code = "from django.conf import settings\nsettings.DEBUG\ndef mode():\n    return settings.DEBUG\n"
    test = """
        import time
        from django.test import SimpleTestCase, override_settings
        from shop.mode import mode
        @override_settings(DEBUG=True)
        class TestMode(SimpleTestCase):
            def test_slow(self):
                time.sleep(1.1)
                assert mode()
            def test_quick(self):
                assert mode()
        def test_long():
            time.sleep(1)
        """
    repo.commit({".gitignore": "__pycache__/\n.venv\n", **APPLICATIONS["django"]})
    repo.commit({"shop/mode.py": code, "tests/test_mode.py": test})
    (repo.root / ".venv").symlink_to(use_packages(*PACKAGES["django"]))
    repo.run("baseline")
    repo.edit("shop/mode.py", "return settings.DEBUG", "return bool(settings.DEBUG)")
    assert repo.check("--quick")["tests_run"] == 2


def test_a_test_that_fakes_the_file_system(repo, use_packages, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    use_packages("pyfakefs")
    repo.commit({"test_a.py": "def test_fake(fs):\n    fs.create_file('/rates')\ndef test_next():\n    pass\n"})
    assert repo.run("baseline", "--json").json["passed"] == 2
