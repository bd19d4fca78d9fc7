"""Python projects that pytest cannot run: it is not installed, or nothing sets Django up for it."""

import sys

import pytest

from tests.support import SHOP, failures

CART = "tests/test_cart.py::Cart::"
TESTS = """
    import unittest

    from shop import cart, tax


    class Cart(unittest.TestCase):
        def test_total(self):
            self.assertEqual(cart.total([1, 2]), 3)

        def test_cases(self):
            for prices, total in ([], "never"), ([5], 5):
                with self.subTest(total=total):
                    self.assertEqual(cart.total(prices), total)

        @unittest.expectedFailure
        def test_wish(self):
            self.assertEqual(cart.total([]), 1)

        def test_count(self):
            if cart.total([]):
                self.skipTest("odd")


    class Tax(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            assert cart.total([]) == 0

        def test_rate(self):
            self.assertEqual(tax.rate(), 20)
    """
DJANGO = {
    "settings.py": "SECRET_KEY = 'x'\nINSTALLED_APPS = ['shop']\n"
    "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
    "manage.py": """
        import os
        import sys

        from django.core.management import execute_from_command_line

        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        execute_from_command_line(sys.argv)
        """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models


        class Item(models.Model):
            price = models.IntegerField(default=1)
        """,
    "shop/tests.py": """
        from django.test import TestCase

        from .models import Item


        class Items(TestCase):
            def test_price(self):
                self.assertEqual(Item.objects.create().price, 1)
        """,
}


@pytest.fixture
def bare(repo, monkeypatch):
    """A unittest project whose environment is empty, and whose tests are no package."""
    monkeypatch.delenv("VIRTUAL_ENV")
    assert repo.call(sys.executable, "-m", "venv", "--without-pip", ".venv").code == 0
    repo.commit({**{name: text for name, text in SHOP.items() if "tests/" not in name}, "tests/test_cart.py": TESTS})
    repo.git("checkout", "-qb", "work")
    return repo


def test_each_way_of_not_passing_is_named(bare):
    bare.break_total()
    assert failures(bare.check()) == {
        CART + "test_total": "broken",
        CART + "test_cases[total=5]": "added",
        CART + "test_wish": "added",
        CART + "test_count": "removed",
        "tests/test_cart.py::Tax::test_rate": "broken",
    }


def test_a_harmless_change_passes_and_a_module_that_no_test_loads_is_named(bare):
    bare.touch_total()
    bare.write({"shop/unused.py": "X = 1\n"})
    evidence = bare.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_new_failures", ["shop/unused.py"])
    assert evidence["pre_existing_nodeids"] == [CART + "test_cases", CART + "test_cases[total='never']"]


def test_tests_that_no_longer_load_are_missing(bare):
    bare.write({"shop/tax.py": None})
    assert failures(bare.check())[CART + "test_total"] == "missing"


def test_a_test_that_unittest_would_pass_over_asks_for_pytest(bare):
    bare.write({"tests/test_tax.py": SHOP["tests/test_tax.py"]})
    assert "pytest is not installed" in bare.check()["reason"]


def test_django_runs_through_manage_py_and_the_rerun_line_works(repo, use_packages):
    use_packages("django")
    repo.commit(DJANGO)
    repo.git("checkout", "-qb", "work")
    repo.edit("shop/models.py", "default=1", "default=2")
    ran = repo.run("check", "--json")
    assert failures(ran.json) == {"shop/tests.py::Items::test_price": "broken"}
    assert "manage.py test shop.tests.Items.test_price" in ran.err
    assert "2 != 1" in repo.call(sys.executable, "manage.py", "test", "shop.tests.Items.test_price").err


def test_a_page_of_doctests_needs_pytest_too(bare):
    bare.rebase_on({"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.rst\n"})
    bare.write({"docs/use.rst": ">>> 1\n2\n"})
    assert "pytest is not installed" in bare.check()["reason"]


def test_modules_are_lent_only_where_the_base_needs_that(bare):
    test = "import unittest, lib\nclass T(unittest.TestCase):\n    def test_x(self):\n        assert lib.X\n"
    on_path = {"tests/test_a.py": "import sys\nsys.path.append('src')\n"}
    bare.commit({"src/lib/__init__.py": "X = 1\n", "tests/test_lib.py": test} | on_path)
    bare.write({"tests/test_a.py": ""})
    assert bare.check("--base", "HEAD")["outcome"] == "new_failures"
    bare.commit({})
    bare.write({"src/lib/__init__.py": "X = 0\n"})
    assert failures(bare.check("--base", "HEAD")) == {"tests/test_lib.py::T::test_x": "broken"}
