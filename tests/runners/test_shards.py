"""`check --shard`, and records that outlive a CI job."""

import pytest

from taskgate.inject.taskgate_probe.shards import in_shard
from tests.runners.dialects import DIALECTS, start
from tests.support import STRICT, TOTAL, Repo, failures

NAMES = ("cart", "tax", "fee", "stock")


def test_every_file_is_in_one_shard_and_a_go_package_stays_together():
    files = [f"pkg{number}/test_{number}.py" for number in range(400)]
    shards = [{file for file in files if in_shard(file, (index, 4))} for index in (1, 2, 3, 4)]
    assert sorted(file for shard in shards for file in shard) == sorted(files)
    assert min(map(len, shards)) > 70
    assert len({in_shard(f"cart/{number}_test.go", (1, 2)) for number in range(20)}) == 1


def test_the_shards_together_name_exactly_the_failures_of_the_whole(repo, monkeypatch):
    """One repository with three runners and a command, so that suites are split as well as files."""
    spoken, expected = [DIALECTS[name] for name in ("pytest", "jest", "go")], {}
    suites = "".join(f'[[suite]]\nrunner = "{name}"\n' for name in ("pytest", "jest", "go"))
    repo.write({"taskgate.toml": f'{suites}[[suite]]\nroot = "shell"\ntest_command = "test -f wanted"\n'})
    for say in spoken:
        say.set_up(repo, monkeypatch)
        for name in NAMES:
            repo.write(say.module(name) | say.tests(name, say.case("it"), say.unrelated("other")))
    start(repo, {".gitignore": "node_modules\n__pycache__\n", "shell/wanted": "", "shell/kept": ""})
    repo.write({"shell/wanted": None})
    for say in spoken:
        repo.write(say.module("cart", 2) | say.module("stock", 2) | say.module("tax", top=say.unloadable))
        repo.write(say.module("fee", 2) | {say.file("fee"): None})
        expected |= {say.id("cart", "it"): "broken", say.id("stock", "it"): "broken", say.id("fee", "it"): "removed"}
        expected |= {say.id("tax", "it"): "missing", say.id("tax", "other"): "missing"}
    expected["shell::the test command"] = "broken"
    first, second = (failures(repo.check("--shard", shard)) for shard in ("1/2", "2/2"))
    assert first and second and first.keys().isdisjoint(second)
    assert first | second == expected
    assert failures(repo.check()) == expected


def test_an_empty_shard_is_calm_and_does_not_pass_for_the_whole(shop):
    shop.rebase_on({"taskgate.toml": STRICT})
    shop.run("baseline")
    shop.break_total()
    holders = [i for i in range(1, 10) if any(in_shard(f"tests/test_{n}.py", (i, 9)) for n in ("cart", "tax"))]
    empty = next(index for index in range(1, 10) if index not in holders)
    evidence = shop.check("--shard", f"{empty}/9")
    assert (evidence["outcome"], evidence["blocked"], evidence["shard"]) == ("no_coverage", False, f"{empty}/9")
    assert failures(shop.check(code=1)) == {TOTAL: "broken"}


def test_a_test_that_moves_to_another_shard_is_not_removed(shop):
    ours = next((index, 2) for index in (1, 2) if in_shard("tests/test_cart.py", (index, 2)))
    elsewhere = next(path for n in range(20) if not in_shard(path := f"tests/test_basket{n}.py", ours))
    shop.edit("shop/cart.py", "def total", "def amount")
    shop.edit("tests/test_cart.py", "total", "amount")
    shop.git("mv", "tests/test_cart.py", elsewhere)
    evidence = shop.check("--shard", f"{ours[0]}/2")
    assert (evidence["new_failure_count"], TOTAL in evidence["removed_nodeids"]) == (0, True)


def test_a_change_that_no_test_reaches_is_refused_by_a_strict_shard(go):
    say = DIALECTS["go"]
    start(go, {"taskgate.toml": STRICT}, say.module("cart"), say.tests("cart", say.case("it")))
    go.run("baseline")
    go.write(say.module("untested"))
    assert go.check("--shard", "1/2", code=1)["outcome"] == "no_coverage"


@pytest.mark.parametrize("typed", ["0/2", "3/2", "half"])
def test_a_shard_that_does_not_exist_is_a_usage_error(repo, typed):
    assert "I/N" in repo.run("check", "--shard", typed, code=2).err


def test_records_serve_a_shallow_clone_in_another_folder(go, tmp_path):
    say, cache = DIALECTS["go"], {"TASKGATE_CACHE_DIR": str(tmp_path / "kept")}
    go.commit(say.module("cart") | say.tests("cart", say.case("it")))
    go.run("baseline", env=cache)
    go.git("checkout", "-qb", "work")
    go.commit(say.module("cart", "2 - 1"))
    go.git("clone", "-q", "--depth=2", go.root.as_uri(), tmp_path / "job")
    ran = Repo(tmp_path / "job").run("check", "--json", "--base", "HEAD^", "--shard", "1/1", env=cache)
    assert ran.json["outcome"] == "no_new_failures"
    assert "comparing with the base" not in ran.err
