"""What Jest, Vitest and Go reuse and leave out: skips, and a suite that does not fit in the time limit."""

import sys

import pytest

from taskgate.runners.js.related import may_hide_a_use
from tests.runners.dialects import DIALECTS, scope_after, start
from tests.runners.test_go import go_test
from tests.support import failures

VITEST_READS = (
    "import fs from 'fs';\nimport { test } from 'vitest';\ntest('it', () => { fs.readFileSync('local/rows.csv'); });"
)


@pytest.fixture(params=["jest", "vitest", "go"])
def say(request, repo, monkeypatch):
    DIALECTS[request.param].set_up(repo, monkeypatch)
    return DIALECTS[request.param]


def test_a_skip_is_not_reused_across_a_change(repo, say):
    tests = say.tests("cart", say.case("total")) | say.tests("fee", say.case("fee"))
    tests |= say.tests("tax", say.case("rate"), say.case("later", skip=True))
    start(repo, say.module("cart"), say.module("tax"), say.module("fee"), tests)
    repo.run("baseline")
    assert scope_after(repo, say.module("cart", "0 + 1")) == [say.file("cart"), say.file("tax")]


def test_an_ignored_file_voids_the_record_only_if_it_may_be_used(repo, say):
    kind = type(say).__name__.lower()
    reads = {
        "go": {"data_test.go": go_test("shop", 'os.ReadFile("local/rows.csv")', '"os"')},
        "jest": {"data.test.js": "test('it', () => { require('fs').readFileSync('local/rows.csv'); });"},
        "vitest": {"data.test.js": VITEST_READS},
    }[kind]
    tests = say.tests("cart", say.case("total")) | say.tests("fee", say.case("fee")) | reads
    start(repo, say.module("cart"), say.module("fee"), tests)
    (repo.root / ".git/info/exclude").write_text("local\n")
    repo.write({"local/rows.csv": "1", "local/report.html": "1", "local/sorter.js": "1"})
    repo.run("baseline")
    repo.write({"local/report.html": "22", "local/sorter.js": "22"})
    is_told = sys.platform == "linux" or kind == "go"
    assert scope_after(repo, say.module("cart", "0 + 1")) == [say.file("cart") if is_told else "."]
    link = repo.root / "local/link"
    for change in (
        lambda: repo.write({"local/rows.csv": "22"}),
        lambda: link.symlink_to("a"),
        lambda: (link.unlink(), link.symlink_to("b")),
    ):
        change()
        assert scope_after(repo, say.module("cart", "0 + 1")) == ["."]
        repo.run("baseline")


def test_a_suite_past_the_time_limit_runs_what_imports_the_change(repo, say):
    tests = say.tests("cart", say.case("total")) | say.tests("slow", say.case("slow"))
    tests |= say.tests("fee", *(say.case(f"goes_first_by_its_size_{n}") for n in range(3)))
    limit = {"taskgate.toml": "[review]\ntimeout = 10\n"}
    start(repo, say.module("cart"), say.module("fee"), say.module("slow", say.hang), tests, limit)
    repo.write(say.module("cart", 2))
    ran = repo.run("check", "--json")
    assert (failures(ran.json), ran.json["scope_source"]) == ({say.id("cart", "total"): "broken"}, "imports")
    assert "cannot run whole within review.timeout" in ran.err
    assert scope_after(repo, say.module("cart", 3)) == [say.file("cart")]
    for data in ("rates.csv", "cart/testdata/rates.csv"):
        assert scope_after(repo, say.module("cart", 3) | {data: "1"}) != [say.file("cart")]


@pytest.mark.parametrize(
    ("line", "hides"),
    [
        ("const cart = require('./cart.js');", False),
        ('import { total } from "./cart.js";', False),
        ("await import('./tax');", False),
        ("readFileSync('src/cart.js');", True),
        ("require('./locale/' + name);", True),
        ("await import(`./${name}`);", True),
        ("import { spawn } from 'node:child_process';", True),
    ],
)
def test_uses_that_a_runner_does_not_follow(line, hides):
    assert may_hide_a_use(line, ["cart.js"]) is hides
