"""Reports as runners really write them, and scripts with more than one step."""

import pytest

from taskgate.runners.cases import Case, without_retries
from taskgate.runners.js.tap_reports import of_ava
from taskgate.runners.junit import read_report
from taskgate.runners.tap import read_tap
from tests.runners.dialects import start
from tests.runners.test_js import IGNORE, manifest
from tests.support import SHOP, failures, require_program

NODE = "const test = require('node:test');\nconst { equal } = require('assert');\nconst tax = require('./tax');\n"


@pytest.mark.parametrize("character", ["\0", "\b", "&#0;", "&#x1F;", "\x1b[31m", "\uffff"])
def test_a_control_character_is_dropped(tmp_path, character):
    report = tmp_path / "report.xml"
    failure = f'<failure message="got a{character} in the&#10;text"/>'
    report.write_text(f'<testsuite><testcase name="a">{failure}</testcase></testsuite>', "utf-8")
    assert [case.message for case in read_report(report)] == ["got a in the\ntext"]


def test_only_the_last_attempt_of_a_retried_case_counts():
    failed, passed = (Case("", "", "a", "", outcome) for outcome in ("failed", "passed"))
    assert without_retries([failed, passed], lambda case: True) == [passed._replace(flaky=True)]
    assert without_retries([failed, passed], lambda case: False) == [failed, passed]


def test_a_retry_that_is_no_longer_needed_is_no_lost_test(repo):
    case = '<testcase classname="tests.test_tax" name="test_rate"/>'
    settings = {"taskgate.toml": "[review]\ntest_command = 'cp report.xml {output_file}'\n"}
    start(repo, SHOP, settings, {"report.xml": f"<testsuite>{case * 2}</testsuite>"})
    repo.edit("report.xml", case * 2, case)
    assert repo.check()["outcome"] == "no_new_failures"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_tap_nests_by_indentation_and_takes_no_output_for_a_test(ending):
    lines = ["okay then", "# Subtest: a", "    not ok 1 - b \\# c", "      ---", "      ok 5", "      ...", "ok 1 - a"]
    stream = read_tap(ending.join(lines))
    [outer], [inner] = stream.points, stream.points[0].children
    assert (outer.name, inner.name, inner.outcome, stream.is_complete) == ("a", "b # c", "failed", False)


def test_an_ava_test_keeps_its_id_when_a_second_file_is_added():
    alone = of_ava(read_tap("ok 1 - adds\n1..1"), ["test/cart.test.js"])
    beside = of_ava(read_tap("ok 1 - cart \u203a adds\n1..1"), ["test/cart.test.js", "test/tax.test.js"])
    assert alone == beside


def test_a_node_test_with_subtests_fails_on_its_own_assertion(repo):
    require_program("node")
    parent = "test('parent', async (t) => { await t.test('child', () => {}); equal(tax, 1); });\n"
    files = {"tax.js": "module.exports = 1;", "a.test.js": NODE + parent + "test('old', () => equal(1, 2));"}
    start(repo, IGNORE, manifest("node --test"), files)
    repo.edit("tax.js", "1", "2")
    assert failures(repo.check()) == {"parent": "broken"}


@pytest.mark.parametrize(("after", "blamed"), [("node --test b.js", "b"), ("node b.js", "the test command")])
def test_a_step_after_one_that_was_red_already_is_run(repo, after, blamed):
    require_program("node")
    tests = {"a.js": NODE + "test('a', () => equal(1, 2));", "b.js": NODE + "test('b', () => equal(tax, 1));"}
    start(
        repo,
        IGNORE,
        manifest("node --test a.js", scripts={"posttest": after}),
        tests,
        {"tax.js": "module.exports = 1;"},
    )
    repo.edit("tax.js", "1", "2")
    assert failures(repo.check()) == {blamed: "broken"}


def test_node_hides_no_failure_by_expecting_it_or_by_writing_its_snapshot(repo):
    require_program("node")
    tests = NODE + "test('one', {}, () => equal(tax, 1));\ntest('snap', (t) => t.assert.snapshot(tax));\n"
    files = {
        "tax.js": "module.exports = 1;",
        "a.test.js": tests,
        "a.test.js.snapshot": "exports[`snap 1`] = `\n1\n`;\n",
    }
    start(repo, IGNORE, manifest("node --test --test-update-snapshots"), files)
    repo.edit("tax.js", "1", "2")
    repo.edit("a.test.js", "{}", "{ expectFailure: true }")
    assert failures(repo.check()) == {"one": "removed", "snap": "broken"}
    assert repo.read("a.test.js.snapshot") == files["a.test.js.snapshot"]


def test_what_node_loads_by_itself_is_covered(repo):
    require_program("node")
    test = (
        "import test from 'node:test';\nimport { rate } from './tax.mts';\nimport './fee.cjs';\n"
        "import rows from './rows.json' with { type: 'json' };\ntest('it', () => process.loadEnvFile('late.env'));\n"
    )
    loaded = {"tax.mts": "export const rate: number = 1;", "fee.mjs": "1", "rows.json": "1"}
    loaded |= {"early.env": "A=1", "late.env": "B=1"}
    others = {"a.test.mts": test, "fee.cjs": "require('./fee.mjs');", "idle.mts": "1"}
    start(repo, IGNORE, manifest("node --env-file=early.env --test"), loaded, others)
    for path in (*loaded, "idle.mts"):
        repo.edit(path, "1", "2")
    assert repo.check()["uncovered"] == ["idle.mts"]
