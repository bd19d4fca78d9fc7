"""Ways in which a run at the base, or at the head, can test something other than its own code."""

import json
import os
import shutil

import pytest

from tests.support import JUNIT, RATE, SHOP, TOTAL, Repo, failures, make_environment

SRC_SHOP = {name.replace("shop/", "src/shop/"): text for name, text in SHOP.items()}
FINDER = """
import importlib.machinery, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.machinery.PathFinder.find_spec(name, [{src!r}]) if name == "shop" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def src_shop(repo, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV")
    repo.commit(SRC_SHOP)
    repo.git("checkout", "-qb", "work")
    repo.packages = make_environment(repo)
    return repo


def install(repo, how, monkeypatch):
    source = repo.root / "src"
    if how == "pth":
        (repo.packages / "shop.pth").write_text(str(source))
    elif how == "finder":
        (repo.packages / "shop_finder.py").write_text(FINDER.format(src=str(source)))
        (repo.packages / "shop.pth").write_text("import shop_finder")
    elif how == "copy":
        shutil.copytree(source / "shop", repo.packages / "shop")
    else:
        monkeypatch.setenv("PYTHONPATH", str(source))


def break_total(repo):
    repo.edit("src/shop/cart.py", "sum(prices)", "sum(prices) + 1")


@pytest.mark.parametrize(
    ("how", "config"), [("pth", ""), ("finder", ""), ("copy", ""), ("PYTHONPATH", ""), ("pth", JUNIT), ("copy", JUNIT)]
)
def test_each_side_imports_its_own_code(src_shop, how, config, monkeypatch):
    src_shop.rebase_on({"taskgate.toml": config})
    install(src_shop, how, monkeypatch)
    break_total(src_shop)
    assert failures(src_shop.check()) == {TOTAL: "broken"}


def test_a_linked_worktree_tests_its_own_code_in_the_main_checkouts_environment(src_shop, tmp_path, monkeypatch):
    install(src_shop, "pth", monkeypatch)
    src_shop.git("worktree", "add", "-qb", "linked", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")
    break_total(linked)
    assert failures(linked.check()) == {TOTAL: "broken"}


@pytest.mark.parametrize("how", ["pth", "copy"])
@pytest.mark.parametrize("through", ["command", "test"])
def test_a_python_that_escapes_the_redirect_excuses_nothing(src_shop, through, how, monkeypatch):
    if through == "command":
        src_shop.rebase_on({"taskgate.toml": JUNIT.replace("python", "python -I")})
    else:
        code = "import shop.cart as c; assert c.total([1]) == 1"
        call = f"subprocess.run([sys.executable, '-c', {code!r}], env={{}}, check=True)"
        test = f"import subprocess, sys\ndef test_it():\n    {call}\n"
        src_shop.rebase_on({"tests/test_cart.py": test})
    break_total(src_shop)
    install(src_shop, how, monkeypatch)
    origin = {"url": src_shop.root.as_uri(), "dir_info": {"editable": how == "pth"}}
    Repo(src_shop.packages).write({"shop-1.dist-info/direct_url.json": json.dumps(origin)})
    evidence = src_shop.check()
    if how == "pth":  # the base's copy of it leads to the base's own code
        assert evidence["outcome"] == "new_failures"
    else:
        assert "another copy of the project" in evidence["reason"]
    assert evidence["pre_existing_failure_count"] == 0


def test_an_environment_without_pytest_is_named(src_shop):
    (src_shop.packages / "pytest-0.dist-info").rmdir()
    break_total(src_shop)
    evidence = src_shop.check()
    assert (evidence["outcome"], "pytest is not installed" in evidence["reason"]) == ("run_failed", True)


def test_the_base_gets_ignored_files_and_submodules(shop, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit({"helper.py": "ONE = 1\n"})
    shop.git("submodule", "add", "-q", library.root, "library")
    shop.write({"shop/_version.py": "V = 1\n", "data/big/x.txt": "x", ".env": "A=1"})
    needs = "import shop._version, library.helper\nopen('.env'), open('data/big/x.txt')\n"
    shop.rebase_on({".gitignore": "__pycache__/\n_version.py\n.env\ndata/\n", "shop/__init__.py": needs})
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}
    shop.git("checkout", "shop/cart.py")
    shop.write({"library/helper.py": "raise ImportError\n"})
    assert shop.check()["new_failure_count"] == 3


def test_a_base_that_fails_for_want_of_an_untracked_file_excuses_nothing(shop):
    shop.edit("tests/test_cart.py", "def test_total():\n", "def test_total():\n    open('local.cfg').close()\n")
    shop.rebase_on({})
    shop.write({"local.cfg": ""})
    shop.break_total()
    assert shop.check()["outcome"] == "unverified_baseline"


def upgrade(packages, version, rate):
    for old in packages.glob("rates-*"):
        old.rmdir()
    (packages / f"rates-{version}.dist-info").mkdir()
    (packages / "rates.py").write_text(f"RATE = {rate}  # {version * 3}\n")
    shutil.rmtree(packages / "__pycache__", ignore_errors=True)


@pytest.mark.parametrize("recorded", [False, True])
def test_a_test_that_an_upgrade_broke_is_not_pre_existing(src_shop, recorded):
    upgrade(src_shop.packages, "1.0", 20)
    src_shop.rebase_on(
        {"requirements.txt": "rates==1.0\n", "src/shop/tax.py": "import rates\ndef rate(): return rates.RATE\n"}
    )
    if recorded:
        src_shop.run("baseline")
    src_shop.write({"requirements.txt": "rates==2.0\n"})
    evidence = src_shop.check()
    assert (evidence["outcome"], evidence["fix"]) == ("run_failed", "Run `pip install -r requirements.txt`.")
    upgrade(src_shop.packages, "2.0", 21)
    evidence = src_shop.check()
    assert (evidence["outcome"], failures(evidence)) == (
        ("new_failures", {RATE: "broken"}) if recorded else ("unverified_baseline", {})
    )


@pytest.mark.parametrize("is_in_time", [True, False])
def test_a_test_that_was_red_before_an_upgrade_is_pre_existing(src_shop, is_in_time):
    upgrade(src_shop.packages, "1.0" if is_in_time else "2.0", 21)
    src_shop.rebase_on(
        {"requirements.txt": "rates==1.0\n", "src/shop/tax.py": "import rates\ndef rate(): return rates.RATE\n"}
    )
    src_shop.run("baseline")
    src_shop.write({"requirements.txt": "rates==2.0\n"})
    upgrade(src_shop.packages, "2.0", 21)
    assert src_shop.check()["outcome"] == ("no_new_failures" if is_in_time else "unverified_baseline")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "shop"\nversion = "1.0"\nsource = { editable = "." }\n'),
        ("poetry.lock", '[metadata]\ncontent-hash = "1.0"\n'),
        ("requirements.txt", "# for shop 1.0\npytest\n"),
    ],
)
def test_a_lock_file_that_changes_no_package_casts_no_doubt(shop, name, text):
    shop.break_total()
    shop.rebase_on({name: text})
    shop.edit(name, "1.0", "1.1")
    evidence = shop.check()
    assert (evidence["outcome"], evidence["pre_existing_nodeids"]) == ("no_new_failures", [TOTAL])


def test_bytecode_that_git_does_not_ignore_stays_out_of_the_working_tree(shop, tmp_path):
    (tmp_path / "home/.config/git/ignore").unlink()
    shop.rebase_on({".gitignore": None})
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}
    assert not list(shop.root.glob("[!.]*/__pycache__"))


def test_bytecode_of_the_same_size_and_second_is_not_trusted(shop):
    path = shop.root / "shop/tax.py"
    shop.run("baseline")
    before = path.stat()
    shop.edit("shop/tax.py", "20", "21")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    shop.git("add", "--renormalize", ".")
    assert failures(shop.check()) == {RATE: "broken"}


def test_the_users_index_stash_and_files_are_untouched_and_nothing_is_left(shop):
    writes = "def test_writes():\n    open('output.log', 'w').write('ran')\n"
    shop.rebase_on({".gitignore": None, "tests/test_writes.py": writes})
    shop.write({"stashed.txt": "a"})
    shop.git("stash", "-qu")
    shop.break_total()
    shop.git("add", "shop/cart.py")
    index = (shop.root / ".git/index").read_bytes()
    first = shop.check("--full")
    assert (shop.root / ".git/index").read_bytes() == index
    assert shop.git("status", "--porcelain").splitlines() == ["M  shop/cart.py", "?? output.log"]
    assert len(shop.git("stash", "list").splitlines()) == 1
    assert shop.run("scope", "--json").json["changed_files"] == ["shop/cart.py"]
    assert shop.check()["head"]["tree"] == first["head"]["tree"]


def test_an_edit_during_the_run_is_run_failed_and_nothing_is_kept(shop):
    edit = "import os\ndef test_edit():\n    os.environ.get('EDIT') and os.system('echo >> shop/tax.py')\n"
    shop.rebase_on({"tests/test_edit.py": edit})
    shop.touch_total()
    evidence = shop.check("--full", env={"EDIT": "1"})
    assert (evidence["outcome"], evidence["reason"]) == ("run_failed", "shop/tax.py changed during the run")
    shop.git("checkout", "shop/tax.py")
    assert shop.check(env={"EDIT": ""})["tests_reused"] == 0


@pytest.mark.parametrize("options", ["-x --lf", "-p xdist -n 2", "-p pytest_cov --cov=shop --cov-fail-under=100"])
def test_the_projects_own_options_hide_nothing(shop, options, use_packages):
    use_packages("pytest-cov", "pytest-xdist")
    shop.rebase_on({"pytest.ini": f"[pytest]\naddopts = {options}\n"})
    shop.run("baseline")
    shop.break_total()
    shop.edit("shop/tax.py", "20", "21")
    evidence = shop.check("--quick")
    assert (failures(evidence), evidence["tests_reused"]) == ({TOTAL: "broken", RATE: "broken"}, 1)


def test_odd_paths_and_git_settings_change_no_verdict(tmp_path):
    repo = Repo.create(tmp_path / "mon projet é 店")
    for setting in ("core.autocrlf=true", "core.quotePath=true", "diff.renames=copies"):
        repo.git("config", *setting.split("="))
    repo.write({name.replace("tests/", "tests/épreuve à/"): text for name, text in SHOP.items()})
    (repo.root / "link").symlink_to("shop")
    repo.commit()
    repo.break_total()
    assert failures(repo.check()) == {"tests/épreuve à/test_cart.py::test_total": "broken"}


def test_an_edit_hidden_from_git_status_is_still_seen(shop):
    shop.git("update-index", "--assume-unchanged", "shop/cart.py")
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}


def test_plug_ins_set_themselves_up_by_the_projects_own_traceback_style(shop):
    """pytest-mock does. A test that fails only under the gate would be excused as pre-existing."""
    conftest = "import builtins\ndef pytest_configure(config):\n    builtins.style = config.getoption('--tb')\n"
    test = "from shop import tax\ndef test_rate():\n    assert (style, tax.rate()) == ('auto', 20)\n"
    shop.rebase_on({"conftest.py": conftest, "tests/test_tax.py": test})
    shop.edit("shop/tax.py", "20", "25")
    assert failures(shop.check()) == {"tests/test_tax.py::test_rate": "broken"}


def test_the_base_gets_empty_folders(shop):
    shop.rebase_on({"shop/__init__.py": "import os\nassert os.path.isdir('var/logs')\n"})
    (shop.root / "var/logs").mkdir(parents=True)
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}


def test_a_module_named_like_a_dependency_does_not_replace_it(shop, use_packages):
    use_packages("click")
    shop.rebase_on({"src/click.py": "raise SystemError\n", "shop/__init__.py": "import click\n"})
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}


def test_poetrys_environment_is_found_with_no_lock_file(shop, tmp_path):
    (tmp_path / "bin").mkdir()
    (poetry := tmp_path / "bin/poetry").write_text(f"#!/bin/sh\necho '{os.environ['VIRTUAL_ENV']}'\n")
    poetry.chmod(0o755)
    shop.write({"pyproject.toml": "[tool.poetry]\n"})
    path = f"{poetry.parent}{os.pathsep}{os.environ['PATH']}"
    assert "from poetry" in shop.run("doctor", env={"PATH": path, "VIRTUAL_ENV": ""}).out
