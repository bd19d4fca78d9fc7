"""Several suites in one repository."""

import json
from pathlib import Path

import pytest

from tests.runners.dialects import DIALECTS, scope_after, start
from tests.support import SHOP, Repo, failures, require_program
from tests.toolchains import use_go

GO, PYTEST = DIALECTS["go"], DIALECTS["pytest"]
JEST_PACKAGE = json.dumps({"scripts": {"test": "jest"}})


def inside(folder, *parts):
    return {f"{folder}/{name}": text for part in parts for name, text in part.items()}


def go_module(folder, more=""):
    manifest = {"go.mod": f"module example.com/{folder}\n\ngo 1.21\n{more}"}
    return inside(
        folder, manifest, GO.module("cart", function="Value"), GO.tests("cart", GO.case("it", function="Value"))
    )


def suites_found(repo):
    items = repo.run("doctor", "--json", code=None).json
    return [item["found"].rpartition(", in ")[2] for item in items if item["topic"] == "runner" and item["ok"]]


@pytest.mark.parametrize(
    ("more", "roots"),
    [
        ({}, ["libs/a", "libs/b"]),
        ({"tests/test_all.py": "def test_it(): pass\n"}, ["."]),
        ({"pytest.ini": "[pytest]\ntestpaths = libs/*/tests\n"}, ["."]),
        ({"pytest.ini": "[pytest]\ntestpaths = libs/a\n"}, [".", "libs/b"]),
    ],
)
def test_python_projects_are_suites_unless_the_root_collects_them(repo, more, roots):
    def project(folder):
        return inside(folder, {"pyproject.toml": "", f"tests/test_{folder[-1]}.py": "def test_it(): pass\n"})

    start(repo, project("libs/a"), project("libs/b"), project("examples/c"), more)
    assert suites_found(repo) == roots


def test_only_the_suites_that_a_change_reaches_run_and_a_pass_hides_no_doubt(repo, monkeypatch):
    use_go(monkeypatch)
    uses_lib = "require example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n"
    test = (
        'package app\nimport ("testing"; "example.com/lib/cart")\nfunc TestIt(t *testing.T) { _ = 1 / cart.Value() }\n'
    )
    web = inside("web", {"package.json": JEST_PACKAGE, "a.js": "", "a.test.js": "require('./a');\n"})
    start(repo, go_module("lib"), go_module("app", uses_lib), {"app/app_test.go": test}, web)
    assert scope_after(repo, {"app/cart/more.go": "package cart\n"}) == ["app"]
    repo.edit("lib/cart/cart.go", "return 1", "return 0")
    assert failures(repo.check()) == {"app/app_test.go::TestIt": "broken", "lib/cart/cart_test.go::Test_it": "broken"}
    repo.edit("lib/cart/cart.go", "return 0", "return 2 - 1")
    repo.write({"web/a.js": "// its packages are not installed\n"})
    evidence = repo.check()
    assert (evidence["outcome"], evidence["fix"], evidence["tests_run"]) == (
        "run_failed",
        "Run `npm install` in web.",
        3,
    )


def test_a_suite_may_be_added_or_moved_or_dropped_with_its_code(repo):
    def project(folder):
        module = {"pyproject.toml": "", "conftest.py": "", "shop/__init__.py": ""} | PYTEST.module("cart")
        return inside(folder, module, PYTEST.tests("cart", PYTEST.case("it")))

    start(repo, {".gitignore": "__pycache__/\n"}, project("one"), project("two"))
    repo.git("mv", "one", "moved")
    repo.write(project("new"))
    assert repo.check()["outcome"] == "no_new_failures"
    repo.git("reset", "-q", "--hard")
    repo.git("clean", "-fdxq")
    repo.git("rm", "-rq", "two")
    assert repo.check()["behaviour_changes"] == [{"id": "two/tests/test_cart.py::test_it", "kind": "removed_with_code"}]


def test_a_python_package_is_tested_by_those_that_import_it(repo):
    core = inside(
        "core",
        {"pyproject.toml": "", "src/core/__init__.py": "RATE = 1\n", "tests/test_it.py": "def test_it(): pass\n"},
    )
    app = inside(
        "app", {"pyproject.toml": "", "tests/test_it.py": "import core\ndef test_it(): assert core.RATE == 1\n"}
    )
    start(repo, {".gitignore": "__pycache__/\n"}, core, app)
    repo.edit("core/src/core/__init__.py", "1", "2")
    evidence = repo.check(env={"PYTHONPATH": str(repo.root / "core/src")})
    assert failures(evidence) == {"app/tests/test_it.py::test_it": "broken"}


def test_commands_run_for_their_folder_for_what_they_name_and_for_depends_on(repo):
    config = """
        [[suite]]
        root = "api"
        test_command = "sh check.sh"
        [[suite]]
        root = "./cli/"
        test_command = "sh check.sh"
        [[suite]]
        root = "docs-site"
        test_command = "true"
        depends_on = ["cli/*.txt"]
        """
    files = {"api/check.sh": "true\n", "cli/check.sh": "sh ../api/check.sh\n", "docs-site/page": ""}
    start(repo, {"taskgate.toml": config}, files)
    assert scope_after(repo, {"cli/x": ""}) == ["cli"]
    assert scope_after(repo, {"cli/x.txt": ""}) == ["cli", "docs-site"]
    assert scope_after(repo, {"Makefile": ""}) == ["api", "cli", "docs-site"]
    repo.write({"api/check.sh": "false\n"})
    assert failures(repo.check()) == {"api::the test command": "broken", "cli::the test command": "broken"}


def test_dropping_a_suite_from_the_configuration_does_not_hide_its_failures(repo):
    other = '[[suite]]\nroot = "shop"\ntest_command = "true"\n'
    start(repo, SHOP, {"taskgate.toml": f"[[suite]]\n{other}"})
    repo.break_total()
    repo.write({"taskgate.toml": other})
    assert failures(repo.check()) == {"tests/test_cart.py::test_total": "removed"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[[suite]]\nrunner = "jets"', "Did you mean jest?"),
        ('[[suite]]\nroot = "nowhere"', "'nowhere' is not a folder"),
        ('[[suite]]\nrot = "shop"', "Did you mean suite.root?"),
        ('[[suite]]\nroot = "shop"', "no runner is evident in shop"),
        ("[[suite]]\n[[suite]]", "two [[suite]] tables"),
        ('[review]\ntest_command = "true"\n[[suite]]', "both set"),
    ],
)
def test_a_wrong_suite_is_a_configuration_error(shop, config, message):
    shop.write({"taskgate.toml": config})
    assert message in shop.run("check", code=2).err


def test_the_base_does_not_run_what_was_built_from_the_head(repo):
    require_program("make")
    rules = b"test: built target/built\n\tgrep -q 1 built\n\tgrep -q 1 target/built\n"
    rules += b"built: source.c\n\tcp source.c built\ntarget/built:\n\tmkdir target && cp source.c target/built\n"
    config = '[review]\ntest_command = "make test"\n'
    files = {"Makefile": rules, "source.c": "1", "Cargo.toml": "", "taskgate.toml": config}
    start(repo, {".gitignore": "built\ntarget\n"}, files)
    for value in "23":  # the second time, the base's checkout is older than the head's build
        repo.write({"source.c": value})
        assert failures(repo.check()) == {"the test command": "broken"}


def test_the_runner_plugin_in_the_docs_works(repo, tmp_path):
    section = (Path(__file__).parents[2] / "docs/plugins.md").read_text().partition("## Runners")[2]
    site = Repo(tmp_path / "site")
    site.write({"script_runner.py": section.partition("```python\n")[2].partition("```")[0]})
    site.write({"scripts-1.dist-info/entry_points.txt": "[taskgate.runners]\nscripts = script_runner:ScriptsRunner\n"})
    site.write({"scripts-1.dist-info/METADATA": "Name: scripts\nVersion: 1\n"})
    start(repo, {"rate": "1", "checks/rate.sh": "grep -q 1 rate\n", "checks/old.sh": "false\n"})
    repo.write({"rate": "2"})
    assert failures(repo.check(env={"PYTHONPATH": str(site.root)})) == {"checks/rate.sh": "broken"}


def test_a_sample_that_is_passed_over_is_named(shop):
    sample = {"examples/blog/setup.py": "", "examples/blog/blog.py": "", "examples/blog/test_blog.py": ""}
    shop.rebase_on({"pytest.ini": "[pytest]\ntestpaths = tests\n", **sample})
    shop.run("baseline")
    shop.write({"examples/blog/blog.py": "TITLE = 1\n"})
    reason = shop.check()["reason"]
    assert reason.startswith("the tests in examples/blog are passed over")
    assert reason in shop.run("doctor").out


def test_a_suite_in_another_language_need_not_be_installed(repo):
    javascript = {"package.json": '{"scripts": {"test": "jest"}}', "a.test.js": 'test("a", () => {});\n'}
    repo.commit(javascript | {"a.py": "def f(): return 1\n", "test_a.py": "import a\ndef test_f(): assert a.f()\n"})
    repo.edit("a.py", "1", "2")
    assert repo.check()["outcome"] == "no_new_failures"
