"""pytest can go red in more ways than by a test's own code. An old one must not hide a new one."""

import pytest

from tests.support import failures

GOOD = "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_it(n):\n    assert n < 5\n"
CLASS = "class TestOld:\n    @pytest.mark.parametrize('x', [1])\n    def test_x(self, x):\n        pass\n"
BAD_CLASS = CLASS.replace("'x'", "'y'")
RED = "def test_red():\n    assert 0\n"
TEARDOWN = "import pytest\n@pytest.fixture(scope='module')\ndef db():\n    yield\n    assert {}\n"
TEARDOWN += "def test_it(db):\n    assert {}\n"
CASES = {
    "a new class cannot be collected": (GOOD, GOOD + BAD_CLASS, {"::TestOld::(collection)": "added"}),
    "an old class no longer can": (
        GOOD + CLASS,
        GOOD + BAD_CLASS,
        {"::TestOld::(collection)": "added", "::TestOld::test_x[1]": "missing"},
    ),
    "a second such class": (
        GOOD + BAD_CLASS,
        GOOD + BAD_CLASS + BAD_CLASS.replace("Old", "New"),
        {"::TestNew::(collection)": "added"},
    ),
    "a new case beside one": (GOOD + BAD_CLASS, GOOD.replace("[1]", "[1, 7]") + BAD_CLASS, {"::test_it[7]": "added"}),
    "a rename beside one": (GOOD + BAD_CLASS, GOOD.replace("test_it", "test_small") + BAD_CLASS, {}),
    "a file of red tests stops loading": (RED, "import absent\n" + RED, {"": "added"}),
    "a teardown fails after a red test": (
        TEARDOWN.format(1, 0),
        TEARDOWN.format(0, 0),
        {"::test_it::(teardown)": "broken"},
    ),
    "a test fails before a red teardown": (TEARDOWN.format(0, 1), TEARDOWN.format(0, 0), {"::test_it": "broken"}),
}


@pytest.mark.parametrize("options", [[], ["--quick", "--fail-fast"]], ids=["whole", "narrow"])
@pytest.mark.parametrize("case", CASES)
def test_edit(shop, case, options):
    before, after, expected = CASES[case]
    shop.rebase_on({"tests/test_a.py": before})
    if options:
        shop.run("baseline", code=None)
    shop.write({"tests/test_a.py": after})
    found = {key.removeprefix("tests/test_a.py"): kind for key, kind in failures(shop.check(*options)).items()}
    assert found == expected or (options and found and found.items() <= expected.items())


def test_what_is_left_unclosed_where_warnings_are_errors(shop):
    shop.rebase_on({"pytest.ini": "[pytest]\nfilterwarnings = error\n"})
    shop.edit("shop/tax.py", "    return", "    cycle = [open(__file__)]\n    cycle.append(cycle)\n    return")
    assert shop.check()["outcome"] == "new_failures"


def test_an_old_failure_does_not_explain_a_hooks_exit_code(shop):
    shop.rebase_on({"tests/test_a.py": RED})
    shop.write({"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 7\n"})
    assert shop.check()["outcome"] == "run_failed"
