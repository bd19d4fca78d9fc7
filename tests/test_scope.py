"""The three tiers of scope, path groups and the import graph."""

import pytest

from tests.support import RATE, TOTAL, failures

COMMAND = "python -m pytest --junitxml={output_file}"
WORKFLOW = """
    jobs:
      changes:
        steps:
          - uses: dorny/paths-filter@v3
            with:
              filters: |
                common: &common
                  - 'shop/cart.py'
                cart:
                  - *common
                  - 'tests/test_cart.py'
                money:
                  - added|modified: 'shop/money/**'
                e2e:
                  - 'shop/**'
                  - 'tests/**'
                everything:
                  - '**'
                  - 'tests/**'
    """
GROUPS = f"""
    [review]
    test_command = "{COMMAND} {{targets}}"
    [scope]
    filters = ".github/workflows/ci.yml"
    [scope.routes]
    "shop/money" = ["tests/test_tax.py"]
    """


def with_scope(shop, scope):
    shop.edit("tasks/T1.md", "status:", f"pre_review_test_scope: {scope}\nstatus:")


def test_the_three_tiers_give_the_same_verdict(shop):
    shop.edit("tests/test_cart.py", "== 2", "== 5")
    verdicts = {}
    for tier in ("imports", "config", "frontmatter"):
        if tier == "config":
            shop.write({"taskgate.toml": f'[review]\npre_review_test_command = "{COMMAND} tests/test_cart.py"\n'})
        if tier == "frontmatter":
            with_scope(shop, "tests/test_cart.py")
        shop.rebase_on({})
        shop.break_total()
        evidence = shop.check("T1")
        verdicts[evidence["scope_source"]] = (evidence["outcome"], failures(evidence), evidence["pre_existing_nodeids"])
        shop.git("checkout", "shop")
    expected = ("new_failures", {TOTAL: "broken"}, ["tests/test_cart.py::test_count"])
    assert verdicts == dict.fromkeys(("imports", "config", "frontmatter"), expected)


@pytest.mark.parametrize("is_agreed", [True, False])
def test_an_override_names_what_it_left_out_and_a_new_one_is_not_green(shop, is_agreed):
    with_scope(shop, f"['{RATE}']")
    if is_agreed:
        shop.rebase_on({})
    shop.break_total()
    shop.edit("shop/tax.py", "20", "10 + 10")
    evidence = shop.check("T1")
    assert evidence["outcome"] == ("no_new_failures" if is_agreed else "no_coverage")
    assert (evidence["tests_run"], evidence["left_out"]) == (1, ["tests/test_cart.py"])
    assert failures(shop.check("T1", "--full")) == {TOTAL: "broken"}


def test_a_scope_is_never_an_option_or_a_shell_word(shop):
    with_scope(shop, "['--basetemp=shop', '$(touch made)']")
    shop.touch_total()
    assert "not in the repository" in shop.check("T1")["reason"]
    shop.write({"$(touch made)/test_a.py": "def test_a(): pass\n", "--basetemp=shop/test_b.py": "def test_b(): pass\n"})
    assert shop.check("T1")["tests_run"] == 2
    shop.rebase_on({"taskgate.toml": f'[review]\ntest_command = "{COMMAND} {{targets}}"\n'})
    shop.edit("shop/tax.py", "20", "21")
    assert shop.check("T1")["tests_run"] == 2
    assert not (shop.root / "made").exists()


def test_the_scope_follows_each_kind_of_path_group(shop):
    shop.rebase_on({".github/workflows/ci.yml": WORKFLOW, "taskgate.toml": GROUPS, "shop/money/fx.py": ""})

    def after_editing(path):
        shop.write({path: shop.read(path) + "# edited\n"})
        evidence = shop.check()
        shop.git("checkout", path)
        keys = ("outcome", "test_targets", "matched_shard_groups", "matched_composite_dirs", "uncovered", "tests_run")
        return [evidence[key] for key in keys]

    assert after_editing("shop/cart.py") == ["no_new_failures", ["tests/test_cart.py"], ["cart"], [], [], 2]
    assert after_editing("shop/money/fx.py") == ["no_new_failures", ["tests/test_tax.py"], [], ["shop/money"], [], 1]
    assert after_editing("shop/tax.py") == ["no_coverage", [], [], [], ["shop/tax.py"], 0]  # catch-alls only


def test_groups_add_to_a_derived_scope(shop):
    filters = "tax:\n  - shop/cart.py\n  - tests/test_tax.py\n"
    shop.rebase_on({"filters.yml": filters, "taskgate.toml": '[scope]\nfilters = "filters.yml"\n'})
    shop.touch_total()
    assert shop.run("scope", "--json").json["test_targets"] == ["tests/test_cart.py", "tests/test_tax.py"]


@pytest.mark.parametrize(
    ("files", "is_reached"),
    [
        ({}, False),
        ({"shop/tax.py": "from . import cart\n"}, True),
        ({"shop/tax.py": "def rate():\n    from shop.cart import total\n"}, True),
        ({"shop/__init__.py": "import shop.cart\n"}, True),
        ({"tests/conftest.py": "from shop import cart\n"}, True),
        ({"tests/test_tax.py": "import subprocess\n"}, True),
        ({"tests/test_tax.py": "import importlib\nimportlib.import_module('shop.' + 'cart')\n"}, True),
        ({"tests/test_tax.py": "from unittest import mock\nmock.patch('shop.cart.total')\n"}, True),
    ],
)
def test_the_import_graph(shop, files, is_reached):
    shop.rebase_on({**files, "other/test_other.py": "def test_other(): pass\n"})
    shop.touch_total()
    scope = shop.run("scope", "--json").json
    assert scope["scope_source"] == "imports"
    assert scope["test_targets"] == ["tests/test_cart.py", *(["tests/test_tax.py"] if is_reached else [])]


def test_a_deleted_module_that_a_library_loads_by_name_is_missed_by_no_first_gate(shop):
    by_name = "import pkgutil\n\n\ndef test_it():\n    assert pkgutil.resolve_name('shop.' + 'rules'[:-1] + ':X')\n"
    shop.rebase_on({"shop/rule.py": "X = 1\n", "tests/test_by_name.py": by_name})
    shop.write({"shop/rule.py": None})
    shop.touch_total()
    assert shop.check()["new_failure_nodeids"] == ["tests/test_by_name.py::test_it"]


def test_a_monorepo_is_not_parsed_for_a_small_suite(shop, tmp_path):
    shop.rebase_on({f"jobs/job{number}.py": "from shop import cart\n" for number in range(250)})
    shop.touch_total()
    assert "every test (too many modules may import shop/cart.py" in shop.run("scope").text
    shop.run("baseline")
    assert shop.run("scope", "--json").json["test_targets"] == ["tests/test_cart.py"]
    shop.write({"shop/cart.py": shop.read("shop/cart.py") + "".join(f"import jobs.job{n}\n" for n in range(250))})
    assert "every test (the change may import too many modules" in shop.run("scope").text
    shop.rebase_on({})
    shop.edit("tests/test_tax.py", "== 20", "> 0")
    cold = shop.run("scope", env={"TASKGATE_CACHE_DIR": str(tmp_path / "empty")})
    assert "every test (the tests may import too many modules" in cold.text
