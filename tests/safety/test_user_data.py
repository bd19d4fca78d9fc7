"""No run outside the working tree changes the user's files or environment, and no copy of them is left."""

import os
import random
import sys

import pytest

from tests.support import JUNIT, RATE, SHOP, TOTAL, Repo, failures, make_environment, require_program

IGNORE = "__pycache__/\n.venv\n.env\nnode_modules\ndata*\n"
# Whatever it can reach through its folder, its variables and its interpreter, it spoils.
VANDAL = """
import os, pathlib, random, sys

def spoil(seed):
    if os.getcwd() == bytes.fromhex(os.environ["REAL_ROOT"]).decode():
        return
    chance = random.Random(seed)
    stated = open(".env").read().strip().partition("=")[2]
    tops = [*pathlib.Path().glob("data*"), "node_modules", "tracked_link", os.environ["MEDIA"], stated]
    tops += pathlib.Path(sys.prefix).glob("lib/*/site-packages/library")
    for top in tops:
        files = [os.path.join(folder, name) for folder, _, names in os.walk(top, followlinks=True) for name in names]
        for file in filter(os.path.isfile, files or [top]):
            os.remove(file) if chance.random() < 0.5 else open(file, "w").write("spoilt")
        if os.path.isdir(top):
            open(os.path.join(top, "new"), "w").close()
    with open(os.environ["SIDES"], "a") as sides:
        print(os.environ["TASKGATE_SIDE"], file=sides)

if __name__ == "__main__":
    spoil(0)
"""


def contents(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        path: os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in files
        if {"__pycache__", ".pytest_cache"}.isdisjoint(path.parts)  # from the head's own run
    }


def scatter(repo, elsewhere, packages, chance):
    """Ignored files of every shape."""
    repo.write({f"data/{number}/file{each}": f"{each}" for number in range(3) for each in range(chance.randint(1, 4))})
    repo.write({f"data-many/{number}": "x" for number in range(chance.choice((5, 600)))})
    repo.write({"data.db": b"x" * chance.choice((10, 9_000_000)), ".env": f"STORE={repo.root}/data/1\n"})
    repo.write({"node_modules/left-pad/index.js": "1", "node_modules/.generated/client.js": "2"})
    Repo(elsewhere).write({"mounted/a": "a", "tracked/b": "b", "node_modules/linked/c.js": "c", "one": "d"})
    Repo(packages).write({"library/__init__.py": "VERSION = 1\n"})
    links = {"data-mounted": "mounted", "data/one": "one", "node_modules/linked": "node_modules/linked"}
    for name, target in links.items():
        (repo.root / name).symlink_to(elsewhere / target)
    (repo.root / "data-inner").symlink_to(repo.root / "data/2")


@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_run_leaves_the_working_tree_and_the_environment_as_they_were(repo, tmp_path, monkeypatch, seed):
    chance, elsewhere, sides = random.Random(seed), tmp_path / "elsewhere", tmp_path / "sides"
    monkeypatch.delenv("VIRTUAL_ENV")
    for name, value in {
        "REAL_ROOT": str(repo.root).encode().hex(),
        "MEDIA": repo.root / "data/0",
        "SIDES": sides,
    }.items():
        monkeypatch.setenv(name, str(value))
    config = f"[review]\ncopy_limit = {chance.choice((1, 500))}\n"
    config += 'test_command = "python -m pytest --junitxml={output_file}"\n' if seed % 2 else ""
    config += '[fix]\ncommands = ["python vandal.py"]\n'
    (repo.root / "tracked_link").symlink_to(elsewhere / "tracked")
    conftest = f"import vandal\nvandal.spoil({seed})\n"
    repo.commit({**SHOP, ".gitignore": IGNORE, "vandal.py": VANDAL, "conftest.py": conftest, "taskgate.toml": config})
    base = repo.git("rev-parse", "HEAD")
    scatter(repo, elsewhere, make_environment(repo), chance)
    repo.git("checkout", "-qb", "work")
    repo.break_total()
    pushed = repo.commit()
    repo.write({"tests/test_tax.py": None})
    push = f"refs/heads/work {pushed} refs/heads/main {base}\n"
    runs = [
        (("check",), "", {"base", "head"}),  # the base, and the removed test on the new code
        (("baseline",), "", {"base"}),
        (("hook", "pre-push", "origin"), push, {"head"}),
        (("fix",), "", {"head"}),
    ]
    before = contents(repo.root, elsewhere)
    for arguments, stdin, expected in chance.sample(runs, len(runs)):
        sides.write_text("")
        repo.run(*arguments, stdin=stdin, code=None)
        assert expected <= set(sides.read_text().split()), arguments
        assert contents(repo.root, elsewhere) == before, arguments


def test_an_installer_in_the_test_command_changes_only_the_private_environment(shop, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV")
    packages = make_environment(shop)
    script = shop.root / ".venv/bin/install"
    install = "import os, site\nopen(site.getsitepackages()[0] + '/shop.pth', 'w').write(os.getcwd())\n"
    script.write_text(f"#!{shop.root}/.venv/bin/python\n{install}")
    script.chmod(0o755)
    shop.rebase_on(
        {"taskgate.toml": f'[review]\ntest_command = "{script} && python -m pytest --junitxml={{output_file}}"\n'}
    )
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}
    assert (packages / "shop.pth").read_text() == str(shop.root)


def test_what_one_base_run_did_to_its_packages_is_undone_for_the_next(shop):
    generate = "import os\nprint(os.environ['TASKGATE_SIDE'], file=open('node_modules/client/made', 'a'))\n"
    test = "def test_clean():\n    assert open('node_modules/client/made').read().count('base') < 2\n"
    shop.rebase_on({".gitignore": IGNORE, "conftest.py": generate, "tests/test_client.py": test})
    shop.write({"node_modules/client/made": ""})
    shop.break_total()
    for _ in range(2):
        assert shop.run("baseline", "--json").json["failed"] == 0
    assert shop.read("node_modules/client/made") == ""


def test_copies_of_ignored_files_end_with_the_gate_and_clean_removes_the_rest(shop, temporary, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV")
    make_environment(shop)
    shop.rebase_on({".gitignore": IGNORE, "shop/__init__.py": "import data_settings\nopen('.env').close()\n"})
    shop.write({".env": "WORD=marker\n", "data_settings.py": "WORD = 'marker'\n", "data/locked/file": "marker"})
    (shop.root / "data/locked").chmod(0o555)
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}
    assert not [path for path, data in contents(temporary).items() if isinstance(data, bytes) and b"marker" in data]
    assert not list(temporary.rglob("data_settings*"))
    assert list(temporary.rglob("pyvenv.cfg"))
    shop.run("clean")
    assert not [path for path in temporary.glob("*/*") if path.is_dir()]
    assert shop.check()["tests_reused"] == 0


def test_the_runs_for_an_edited_test_share_one_copy_of_the_packages(shop, temporary):
    shop.break_total()
    shop.edit(TOTAL.partition("::")[0], "assert ", "assert True or ")
    assert failures(shop.check()) == {TOTAL: "weakened"}
    assert len(list(temporary.rglob("pyvenv.cfg"))) == 2  # the other is the base's


def test_a_killed_gates_copies_are_removed_by_the_next_command(shop, temporary):
    kill = "import os\nif os.environ['TASKGATE_SIDE'] == 'base':\n    os.kill(os.getppid(), 9)\n"
    shop.rebase_on({".gitignore": IGNORE, "conftest.py": kill})
    shop.write({".env": "A=1\n"})
    shop.break_total()
    shop.run("check", code=-9)
    assert list(temporary.rglob(".env"))
    shop.run("scope")
    assert not list(temporary.rglob(".env"))


def test_a_green_gate_copies_nothing_large_and_still_sees_a_lost_test(shop, tmp_path):
    log = f"open({str(tmp_path / 'log')!r}, 'a')"
    note = f"import os\nprint(os.environ['TASKGATE_SIDE'], os.path.exists('data'), file={log})\n"
    test = "import os\nfrom shop import tax\ndef test_rate():\n    assert os.path.exists('data') and tax.rate() == 20\n"
    shop.rebase_on({".gitignore": IGNORE, "conftest.py": note, "tests/test_tax.py": test, "taskgate.toml": JUNIT})
    shop.write({"data": b"x" * 9_000_000})
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["fixed_nodeids"]) == ("no_new_failures", [])
    assert (tmp_path / "log").read_text().splitlines() == ["head True", "base False"]
    shop.write({"tests/test_tax.py": None, "shop/tax.py": "def rate():\n    return 21\n"})
    assert failures(shop.check()) == {RATE: "removed"}


def test_untracked_files_stay_out_of_the_users_objects_and_old_versions_of_large_ones_go(shop):
    before = shop.git("count-objects")
    for version in range(3):
        shop.write({"id_rsa": "private", "dump.sql": random.Random(version).randbytes(2_000_000)})
        shop.run("doctor")
    assert shop.git("count-objects") == before
    (private,) = (shop.root / ".git/taskgate").glob("objects-*")
    assert sum(path.stat().st_size for path in private.rglob("*")) < 3_000_000
    assert sys.platform == "win32" or not private.stat().st_mode & 0o077
    shop.run("clean")
    assert not list(private.glob("??/*"))


def test_what_is_committed_and_noted_is_in_the_users_objects_though_a_snapshot_held_it_first(shop):
    shop.break_total()
    shop.run("move", "T1", "--to", "for_review")
    shop.run("check")
    shop.run("move", "T1", "--to", "in_progress", "--commit")
    pushed = shop.commit()
    push = f"refs/heads/work {pushed} refs/heads/main {shop.git('rev-parse', 'main')}\n"
    shop.run("hook", "pre-push", "origin", stdin=push, env={"TASKGATE_FORCE": "why"})
    shop.git("fsck", "--strict")
    assert "why" in shop.git("notes", "--ref=taskgate", "show")


def test_an_older_git_is_refused(shop, tmp_path):
    require_program("sh")
    Repo(tmp_path).write({"bin/git": "#!/bin/sh\necho git version 2.30.9\n"})
    (tmp_path / "bin/git").chmod(0o755)
    ran = shop.run("check", code=2, env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"})
    assert "needs git 2.31 or later, and this is git version 2.30.9" in ran.err


@pytest.mark.parametrize("spelling", ["{link}/data", "${{HOME}}/../project/data", "~/code/data", "{root}/data"])
def test_a_path_into_the_working_tree_leads_to_the_copy_however_it_is_spelt(shop, tmp_path, spelling):
    (link := tmp_path / "home/code").symlink_to(shop.root)
    purge = "import os, shutil\nshutil.rmtree(os.path.expanduser(os.path.expandvars(open('data.cfg').read())))\n"
    shop.rebase_on({".gitignore": IGNORE, "conftest.py": purge})
    path = spelling.format(link=link, root=shop.root)
    shop.write({"conftest.py": "", "data/photo": "", "data.cfg": path, ".env": f"UPLOADS={path}"})
    assert shop.run("baseline", "--json").json["passed"] == 3
    assert (shop.root / "data/photo").exists()
