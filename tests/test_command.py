"""Any test command, and the JUnit XML that it writes."""

import pytest

from tests.support import TOTAL, failures

GREEN = '<testsuite><testcase classname="a" name="b"/></testsuite>'


def configure(shop, command, **files):
    shop.rebase_on({"taskgate.toml": f"[review]\ntest_command = '''{command}'''\n", "green.xml": GREEN, **files})


def test_a_command_with_a_report_names_tests_and_excuses_old_failures(shop):
    shop.edit("shop/tax.py", "20", "21")
    configure(shop, "python -m pytest --junitxml={output_file}")
    shop.break_total()
    evidence = shop.check()
    assert (failures(evidence), evidence["pre_existing_failure_count"]) == ({TOTAL: "broken"}, 1)


def test_a_command_with_no_report_is_one_test(shop):
    configure(shop, "python -c 'from shop import cart; assert cart.total([1]) == 1'")
    shop.touch_total()
    assert (shop.check()["tests_run"], shop.check()["tests_reused"]) == (1, 1)
    shop.edit("shop/cart.py", "sum", "1 + sum")
    assert failures(shop.check()) == {"the test command": "broken"}
    shop.rebase_on({})
    shop.edit("shop/cart.py", "1 + ", "2 + ")
    assert shop.check()["outcome"] == "unverified_baseline"


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ("cp green.xml {output_file}; exit 1", "run_failed"),
        ("cp green.xml {output_file}; ! grep -q list shop/cart.py", "new_failures"),
        ("true {output_file}", "run_failed"),
        ("echo '<testsuite' > {output_file}", "run_failed"),
        ("echo '<testsuite/>' > {output_file}", "no_coverage"),
        ("no-such-program {output_file}", "run_failed"),
        ("true'''\ntest_report = '''*.xml", "run_failed"),  # the report was there before
    ],
)
def test_a_report_that_cannot_be_believed_is_never_a_pass(shop, command, outcome):
    configure(shop, command)
    shop.touch_total()
    assert shop.check()["outcome"] == outcome


def test_entities_are_not_expanded(shop):
    bomb = '<!DOCTYPE x [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>'
    configure(shop, "cp bomb.xml {output_file}", **{"bomb.xml": bomb})
    shop.touch_total()
    assert "entities are not expanded" in shop.check()["reason"]


def test_an_old_failure_that_stops_the_command_is_not_green(shop):
    shop.break_total()
    configure(shop, "python -m pytest -x --junitxml={output_file}", **{"tests/test_a.py": "def test_a(): pass\n"})
    shop.edit("shop/tax.py", "20", "21")
    assert shop.check()["outcome"] == "unverified_baseline"


def test_a_flake_that_stops_the_command_is_not_green(shop, tmp_path):
    marker = f"__import__('pathlib').Path({str(tmp_path / 'once')!r})"
    flake = f"def test_a(): pass\ndef test_b():\n    assert {marker}.exists() or {marker}.touch()\n"
    configure(shop, "python -m pytest -x --junitxml={output_file}", **{"tests/test_a.py": flake})
    shop.write({"shop/extra.py": ""})
    assert shop.check()["outcome"] == "run_failed"


def test_a_command_with_no_report_cannot_be_made_green_by_taking_tests_out(shop):
    configure(shop, "python -m pytest")
    shop.edit("tests/test_cart.py", "test_count", "test_length")
    shop.write({"tests/test_tax.py": None})
    evidence = shop.check()
    assert evidence["outcome"] == "no_new_failures"
    shop.edit("shop/tax.py", "20", "21")
    assert failures(shop.check()) == {"the test command": "weakened"}
    shop.edit("tasks/T1.md", "status:", "retires_tests: tests\nstatus:")
    assert shop.check("T1")["outcome"] == "no_new_failures"


@pytest.mark.parametrize(
    ("path", "old", "new", "outcome"),
    [
        ("tests/test_cart.py", "def test_total", "def total", "new_failures"),
        (
            "tests/test_cart.py",
            "def test_total",
            "@__import__('pytest').mark.skip\ndef test_total",
            "new_failures",
        ),
        ("taskgate.toml", "pytest", "pytest tests/test_tax.py", "new_failures"),
        ("tests/test_cart.py", "== 3", "== 4", "unverified_baseline"),
    ],
)
def test_a_test_that_is_muted_under_a_command_with_no_report(shop, path, old, new, outcome):
    configure(shop, "python -m pytest")
    shop.break_total()
    shop.edit(path, old, new)
    assert shop.check()["outcome"] == outcome
