"""What only real pytest can show of the verdict table. tests/gate has every row."""

import pytest

from tests.support import COUNT, RATE, TOTAL, failures

CART_TESTS = "tests/test_cart.py"
TEST_TOTAL = "def test_total():\n    assert cart.total([1, 2]) == 3\n"


@pytest.fixture(params=["cold", "recorded"])
def any_shop(request, shop):
    if request.param == "recorded":
        shop.run("baseline")
    return shop


def test_a_harmless_edit_passes(any_shop):
    any_shop.touch_total()
    evidence = any_shop.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_new_failures", [])


def test_a_failure_is_broken(any_shop):
    any_shop.break_total()
    assert failures(any_shop.check()) == {TOTAL: "broken"}


@pytest.mark.parametrize("crash", ["__import__('os')._exit(0)", "__import__('ctypes').string_at(0)"])
def test_a_crash_names_its_test_and_the_rest_still_run(shop, crash):
    shop.edit("shop/cart.py", "sum(prices)", crash)
    shop.edit("shop/tax.py", "20", "21")
    assert failures(shop.check()) == {TOTAL: "broken", RATE: "broken"}


def test_a_hang_is_broken(shop):
    shop.rebase_on({"taskgate.toml": "[review]\ntimeout = 4\n"})
    shop.edit("shop/cart.py", "sum(prices)", "__import__('time').sleep(600)")
    assert failures(shop.check()) == {TOTAL: "broken"}


def test_an_import_error_is_missing(any_shop):
    any_shop.edit("shop/cart.py", "def total", "import nowhere\ndef total")
    assert failures(any_shop.check()) == {TOTAL: "missing", COUNT: "missing"}


def test_a_broken_conftest_is_missing(any_shop):
    any_shop.write({"conftest.py": "import nowhere\n"})
    assert failures(any_shop.check()) == {TOTAL: "missing", COUNT: "missing", RATE: "missing"}


def test_new_tests_that_fail_or_cannot_load_are_added(any_shop):
    any_shop.write({"tests/test_new.py": "def test_new():\n    assert 0\n", "tests/test_bad.py": "def (:\n"})
    assert failures(any_shop.check()) == {"tests/test_new.py::test_new": "added", "tests/test_bad.py": "added"}


def test_an_expected_failure_that_loses_its_mark_is_added(shop):
    shop.rebase_on({"tests/test_new.py": "import pytest\n@pytest.mark.xfail\ndef test_new():\n    assert 0\n"})
    shop.edit("tests/test_new.py", "@pytest.mark.xfail\n", "")
    assert failures(shop.check()) == {"tests/test_new.py::test_new": "added"}


HIDINGS = {
    "deleted": lambda shop: shop.edit(CART_TESTS, TEST_TOTAL, ""),
    "file deleted": lambda shop: shop.write({CART_TESTS: None}),
    "skipped": lambda shop: shop.edit(CART_TESTS, TEST_TOTAL, "import pytest\n@pytest.mark.skip\n" + TEST_TOTAL),
    "xfail": lambda shop: shop.edit(CART_TESTS, TEST_TOTAL, "import pytest\n@pytest.mark.xfail\n" + TEST_TOTAL),
    "deselected": lambda shop: shop.write({"pytest.ini": "[pytest]\naddopts = -k 'not total'\n"}),
    "swapped": lambda shop: shop.edit(CART_TESTS, TEST_TOTAL, "def test_sum():\n    assert cart.total\n"),
}


@pytest.mark.parametrize("how", HIDINGS)
def test_hiding_a_broken_test_is_removed(any_shop, how):
    any_shop.break_total()
    HIDINGS[how](any_shop)
    assert failures(any_shop.check()) == {TOTAL: "weakened" if how == "swapped" else "removed"}


@pytest.mark.parametrize("how", ["deleted", "file deleted", "deselected"])
def test_a_removed_test_whose_base_version_passes_is_fine(shop, how):
    HIDINGS[how](shop)
    evidence = shop.check()
    assert evidence["outcome"] == "no_new_failures"
    assert TOTAL in evidence["removed_nodeids"]


def test_a_test_renamed_and_moved_with_its_code_is_fine(any_shop):
    any_shop.edit("shop/cart.py", "def total", "def amount")
    any_shop.edit(CART_TESTS, "total", "amount")
    any_shop.git("mv", CART_TESTS, "tests/test_basket.py")
    evidence = any_shop.check()
    assert (evidence["outcome"], sorted(evidence["removed_nodeids"])) == ("no_new_failures", [COUNT, TOTAL])


@pytest.mark.parametrize("entry", [TOTAL, CART_TESTS, "tests/*cart*", "*::test_total"])
def test_retires_tests_excuses_a_removal(shop, entry):
    shop.break_total()
    HIDINGS["deleted"](shop)
    shop.edit("tasks/T1.md", "status:", f"retires_tests: '{entry}'\nstatus:")
    evidence = shop.check("T1") if entry == TOTAL else shop.check()  # with no task, from the task files that changed
    assert (evidence["new_failure_count"], evidence["retired_nodeids"]) == (0, [TOTAL])


def test_retiring_the_only_test_of_changed_code_is_no_coverage(any_shop):
    any_shop.edit("shop/tax.py", "20", "21")
    any_shop.write({"tests/test_tax.py": None})
    any_shop.edit("tasks/T1.md", "status:", "retires_tests: tests/test_tax.py\nstatus:")
    evidence = any_shop.check("T1")
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_coverage", ["shop/tax.py"])


def test_a_removal_prints_the_line_to_add(shop):
    shop.break_total()
    HIDINGS["deleted"](shop)
    assert f'retires_tests: ["{TOTAL}"]' in shop.run("check", "T1").out
    assert f"Retires-Tests: {TOTAL}" in shop.run("check").out


def test_a_case_that_the_code_takes_away_is_removed(shop):
    test = "import pytest\nfrom shop.kinds import KINDS\n@pytest.mark.parametrize('k', KINDS)\ndef test_kind(k): pass\n"
    shop.rebase_on({"shop/kinds.py": "KINDS = ['a', 'b']\n", "tests/test_kinds.py": test})
    shop.write({"shop/kinds.py": "KINDS = ['a']\n"})
    assert failures(shop.check()) == {"tests/test_kinds.py::test_kind[b]": "removed"}


@pytest.fixture
def red_shop(shop):
    shop.break_total()
    shop.rebase_on({})
    return shop


@pytest.mark.parametrize("recorded", [False, True])
def test_an_old_failure_is_not_blamed(red_shop, recorded):
    if recorded:
        red_shop.run("baseline")
    red_shop.touch_total()
    red_shop.edit("shop/cart.py", "len(prices)", "len(list(prices))")
    evidence = red_shop.check()
    assert (evidence["outcome"], evidence["pre_existing_nodeids"]) == ("no_new_failures", [TOTAL])


def test_an_old_failure_that_passes_is_fixed(red_shop):
    red_shop.run("baseline")
    red_shop.edit("shop/cart.py", " + 1", "")
    assert red_shop.check()["fixed_nodeids"] == [TOTAL]


def test_deleting_an_old_failure_is_no_new_failure(red_shop):
    HIDINGS["deleted"](red_shop)
    evidence = red_shop.check()
    assert (evidence["outcome"], evidence["removed_nodeids"]) == ("no_new_failures", [TOTAL])


def test_a_file_that_never_loaded_is_pre_existing(shop):
    shop.rebase_on({"tests/test_old.py": "import shop.cart, nowhere\n"})
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["pre_existing_nodeids"]) == ("no_new_failures", ["tests/test_old.py"])


def test_a_flake_is_named_and_not_blamed(shop, tmp_path):
    flake = f"""
        import pathlib
        from shop import cart
        def test_flake():
            marker = pathlib.Path({str(tmp_path / "failed-once")!r})
            assert cart.total([]) == 0
            assert marker.exists() or marker.touch()
        """
    shop.rebase_on({"tests/test_flake.py": flake})
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["flaky_nodeids"]) == ("no_new_failures", ["tests/test_flake.py::test_flake"])


@pytest.mark.parametrize("recorded", [False, True])
def test_state_that_the_change_leaks_is_no_flake(shop, recorded):
    shop.rebase_on({"shop/tax.py": "RATES = {'usual': 20}\n\n\ndef rate():\n    return RATES['usual']\n"})
    if recorded:
        shop.run("baseline")
    shop.edit("shop/cart.py", "    return sum", "    from shop import tax\n    tax.RATES['usual'] = 0\n    return sum")
    for _ in range(2):  # the second gate must not reuse its way past it
        evidence = shop.check()
        assert (failures(evidence), evidence["flaky_nodeids"]) == ({RATE: "broken"}, [])


@pytest.mark.parametrize(("recorded", "breaks"), [(False, False), (True, False), (True, True)])
def test_a_test_that_leans_on_an_earlier_one_is_judged_in_order(shop, recorded, breaks):
    first = "import builtins\ndef test_first():\n    builtins.prices = [1, 2]\n"
    second = "from shop import tax\ndef test_second():\n    assert prices and tax.rate() < 30\n"
    shop.rebase_on({"tests/test_a.py": first, "tests/test_tax.py": second})
    if recorded:
        shop.run("baseline")
    shop.edit("shop/tax.py", "20", "40" if breaks else "25")
    evidence = shop.check()
    assert failures(evidence) == ({"tests/test_tax.py::test_second": "broken"} if breaks else {})
    assert evidence["pre_existing_failure_count"] == 0


def test_ids_with_a_time_a_path_or_an_address_are_not_removed(shop):
    test = """
        import datetime, pytest
        from shop import cart
        CASES = [datetime.datetime.now().isoformat(), __file__, repr(object()), "2001-02-03"]
        @pytest.mark.parametrize("case", CASES)
        def test_case(case):
            assert cart.total([1]) == 1 or "/" not in case
        """
    shop.rebase_on({"tests/test_ids.py": test})
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["removed_nodeids"]) == ("no_new_failures", [])
    shop.edit("shop/cart.py", "sum(list(prices))", "sum(prices) if len(prices) > 1 else 0")
    assert failures(shop.check()) == {"tests/test_ids.py::test_case[.../tests/test_ids.py]": "broken"}


def test_a_wide_break_is_named_whole(shop):
    many = "import pytest\nfrom shop import tax\n@pytest.mark.parametrize('n', range(250))\n"
    shop.rebase_on({"tests/test_many.py": many + "def test_n(n):\n    assert tax.rate() == 20\n"})
    shop.run("baseline")
    shop.edit("shop/tax.py", "20", "21")
    evidence = shop.check()
    assert (evidence["new_failure_count"], len(evidence["new_failure_nodeids"])) == (251, 200)


def test_unittest_suites_run(shop):
    case = """
        import unittest
        from shop import tax
        class T(unittest.TestCase):
            def test_it(self):
                with self.subTest():
                    self.assertEqual(tax.rate(), 20)
        """
    shop.rebase_on({"tests/test_tax.py": case})
    shop.edit("shop/tax.py", "20", "21")
    assert failures(shop.check()) == {"tests/test_tax.py::T::test_it": "broken"}


@pytest.mark.parametrize("leaning", [1, 6])
def test_a_test_that_leans_on_a_broken_one_is_not_blamed_with_it(shop, leaning):
    """The file named after the module runs first, and so before the test that it leans on."""
    first = "import builtins\nfrom shop import tax\n"
    first += "def test_first():\n    builtins.ready = 1\n    assert tax.rate() == 20\n"
    later = f"import time, pytest\nfrom shop import tax\n@pytest.mark.parametrize('n', range({leaning}))\n"
    later += "def test_later(n):\n    time.sleep(0.05)\n    assert tax.rate() and ready\n"
    shop.rebase_on({"tests/test_a.py": first, "tests/test_tax.py": later})
    shop.edit("shop/tax.py", "20", "25")
    assert failures(shop.check()) == {"tests/test_a.py::test_first": "broken"}


def test_a_page_of_doctests_shows_its_failure_and_may_be_deleted(shop):
    page = "Title\n\nWords.\n\n>>> from shop import cart\n>>> cart.total([2])\n2\n"
    shop.rebase_on({"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.rst\n", "docs/use.rst": page})
    shop.write({"docs/use.rst": page.replace("[2]", "[3]")})
    said = shop.run("check").text
    assert ("Expected:" in said, "at docs/use.rst:6" in said, "Words" in said) == (True, True, False)
    shop.write({"docs/use.rst": None})
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["removed_nodeids"]) == ("no_new_failures", ["docs/use.rst::use.rst"])


def test_a_namesake_in_another_class_is_no_rename(shop):
    def cases(name, claim):
        return f"class Test{name}:\n    def test_ok(self):\n        assert {claim}\n"

    first = "from shop import cart\n" + cases("Count", "cart.count([]) == 0")
    shop.rebase_on({CART_TESTS: first + cases("Total", "cart.total([]) == 0")})
    shop.break_total()
    shop.write({CART_TESTS: first + cases("Other", "cart.count([1])")})
    assert failures(shop.check()) == {f"{CART_TESTS}::TestTotal::test_ok": "weakened"}


def test_a_rename_may_leave_the_old_word_in_prose(shop):
    shop.edit("shop/cart.py", "def total(prices):", 'def amount(prices):\n    """The total."""  # a total')
    shop.edit(CART_TESTS, "total", "amount")
    assert shop.check()["outcome"] == "no_new_failures"


def test_an_old_failure_that_was_only_moved_is_not_blamed(red_shop):
    red_shop.git("mv", CART_TESTS, "tests/test_basket.py")
    evidence = red_shop.check()
    assert (evidence["outcome"], evidence["pre_existing_failure_count"]) == ("no_new_failures", 1)


def test_a_new_test_may_rely_on_what_other_test_files_import(shop):
    shop.write({"tests/test_new.py": "import sys\ndef test_new():\n    assert 'shop.tax' in sys.modules\n"})
    assert shop.check()["new_failure_count"] == 0


def test_a_deleted_test_that_leaned_on_an_earlier_one_is_tried_after_it(shop):
    first = "import builtins\ndef test_first():\n    builtins.ready = 1\n"
    shop.rebase_on({"tests/test_a.py": first, "tests/test_z.py": "def test_last():\n    assert ready\n"})
    shop.write({"tests/test_z.py": None})
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["removed_nodeids"]) == ("no_new_failures", ["tests/test_z.py::test_last"])


@pytest.mark.parametrize("recorded", [False, True])
def test_an_old_failure_among_numbered_cases_is_known_by_its_values(shop, recorded):
    def cases(*rows):
        head = "import pytest\nfrom shop import cart\n"
        test = "def test_it(case):\n    assert cart.total(case[0]) == case[1]\n"
        return {"tests/test_cases.py": f"{head}@pytest.mark.parametrize('case', {list(rows)})\n{test}"}

    good, red, new, new_red = ([1], 1), ([2], 0), ([3], 3), ([4], 0)
    shop.rebase_on(cases(red, good))
    if recorded:
        shop.run("baseline")
    shop.write(cases(new, red, good))
    evidence = shop.check()
    assert (evidence["outcome"], evidence["fixed_nodeids"]) == ("no_new_failures", [])
    assert evidence["pre_existing_nodeids"] == ["tests/test_cases.py::test_it[case1]"]
    shop.write(cases(new_red, red, good))
    assert failures(shop.check()) == {"tests/test_cases.py::test_it[case0]": "added"}
    shop.rebase_on(cases(good, red))
    shop.break_total()
    shop.write(cases(red))
    assert "tests/test_cases.py::test_it[case0]" in failures(shop.check())
