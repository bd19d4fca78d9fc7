"""The verdict table, the same on every runner. Rows share a repository, since starting a runner is the cost."""

import pytest

from tests.runners.dialects import DIALECTS, WHOLE, start
from tests.support import failures


@pytest.fixture
def say(request, repo, monkeypatch):
    dialect = (DIALECTS | WHOLE)[request.param]
    dialect.set_up(repo, monkeypatch)
    return dialect


@pytest.mark.parametrize("say", DIALECTS | WHOLE, indirect=True)
def test_what_is_not_held_against_a_change(repo, say, tmp_path):
    task = "---\nid: T1\ntitle: First\nstatus: in_progress\n{}---\n"
    flake = say.fails_once("flake", str(tmp_path / "failed-once"))
    stays = [say.case("red", 9), say.case("fixed", 2), flake]
    start(
        repo,
        {"tasks/T1.md": task.format("")},
        say.module("cart"),
        say.tests("cart", *stays, say.case("red_deleted", 8), say.case("red_skipped", 7), say.case("retired")),
        say.module("tax"),
        say.tests("tax", say.case("kept"), say.unrelated("spare")),
        say.module("fee", function="charge"),
        say.tests("fee", say.case("charge", function="charge")),
    )
    repo.run("baseline")
    (tmp_path / "failed-once").rmdir()
    repo.write(say.module("cart", 2) | say.tests("cart", *stays, say.case("red_skipped", 7, skip=True)))
    repo.write(say.tests("tax", say.case("kept")))
    repo.write(say.module("fee", function="amount") | say.tests("fee", say.case("amount", function="amount")))
    repo.write({"tasks/T1.md": task.format(f"retires_tests: '{say.id('cart', 'retired')}'\n")})
    evidence = repo.check("T1")
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_new_failures", [])
    assert evidence["pre_existing_nodeids"] == [say.id("cart", "red")]
    assert evidence["fixed_nodeids"] == [say.id("cart", "fixed")]
    assert evidence["flaky_nodeids"] == [say.id("cart", "flake")]
    assert evidence["retired_nodeids"] == [say.id("cart", "retired")]
    gone = [("cart", "red_deleted"), ("cart", "red_skipped"), ("cart", "retired"), ("tax", "spare"), ("fee", "charge")]
    assert set(evidence["removed_nodeids"]) == {say.id(*test) for test in gone}


@pytest.mark.parametrize("say", DIALECTS, indirect=True)
def test_every_kind_of_new_failure(repo, say):
    crash = [say.unrelated("before"), say.case("crash"), say.unrelated("after")]
    start(
        repo,
        *map(say.module, ("cart", "tax", "fee")),
        say.tests("cart", say.case("broken"), say.case("deleted"), say.case("skipped"), say.case("woken", skip=True)),
        say.tests("tax", say.case("missing")),
        say.tests("fee", *crash),
    )
    cases = [say.case("broken"), say.case("skipped", skip=True), say.case("woken"), say.case("new", 3)]
    repo.write(say.module("cart", 2) | say.tests("cart", *cases))
    repo.write(say.module("tax", top=say.unloadable) | say.module("fee", say.crash))
    repo.write(say.module("fresh", top=say.unloadable) | say.tests("fresh", say.case("never")))
    assert failures(repo.check()) == {
        say.id("cart", "broken"): "broken",
        say.id("cart", "deleted"): "removed",
        say.id("cart", "skipped"): "removed",
        say.id("cart", "woken"): "added",
        say.id("cart", "new"): "added",
        say.id("tax", "missing"): "missing",
        say.id("fee", "crash"): "broken",
        say.file("fresh"): "added",
    }


@pytest.mark.parametrize("say", WHOLE, indirect=True)
def test_every_kind_of_new_failure_in_a_suite_that_runs_whole(repo, say):
    cases = [say.case("broken"), say.case("deleted"), say.case("skipped"), say.case("woken", skip=True)]
    tax = [say.module("tax"), say.tests("tax", say.case("lost"))]
    start(repo, say.module("cart"), say.tests("cart", *cases), *tax)
    cases = [say.case("broken"), say.case("skipped", skip=True), say.case("woken"), say.case("new", 3)]
    repo.write(say.module("cart", 2) | say.tests("cart", *cases))
    kinds = {"broken": "broken", "deleted": "removed", "skipped": "removed", "woken": "added", "new": "added"}
    assert failures(repo.check()) == {say.id("cart", case): kind for case, kind in kinds.items()}
    repo.git("checkout", "-q", ".")
    repo.write(say.module("tax", top=say.unloadable))
    assert failures(repo.check())[say.id("tax", "lost")] == "missing"
    repo.write(say.module("tax", say.crash))
    assert failures(repo.check())[say.id("tax", "lost")] in ("broken", "missing")


@pytest.mark.parametrize("say", DIALECTS, indirect=True)
def test_a_hang_is_a_new_failure(repo, say):
    start(repo, say.module("cart"), say.tests("cart", say.case("hangs")))
    repo.write(say.module("cart", say.hang) | {"taskgate.toml": "[review]\ntimeout = 5\n"})
    assert list(failures(repo.check())) == [say.id("cart", "hangs")]
