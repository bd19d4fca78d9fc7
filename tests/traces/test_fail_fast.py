"""`--fail-fast` tries the likeliest tests ahead of the rest. That changes nothing for a run that follows."""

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
