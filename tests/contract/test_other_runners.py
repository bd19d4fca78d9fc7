"""The same rule under Go, Jest, Vitest and a command with no report."""

import json

import pytest

from taskgate.config.options import Config
from taskgate.gate.rules.contract.new_tests import is_one_place
from taskgate.project.sides import Change, Session, Side
from taskgate.repo.git import Repo
from taskgate.repo.trees import Tree
from tests.contract.test_python import kinds
from tests.support import failures
from tests.toolchains import install_js, use_go

GO = """
    package a
    import "strconv"
    func Label(n int) string { return strconv.Itoa(n) }
    func Twice(n int) int { return 2 * n }
    func Sign(n int) int { return 1 }
    func Old() string { return "a" }
    """
GO_TESTS = """
    package a
    import (
    \t"strings"
    \t"testing"
    )
    func TestLabel(t *testing.T) { if Label(1) != "1" { t.Fail() } }
    func TestTwice(t *testing.T) { t.Run("two", func(t *testing.T) { if Twice(2) != 4 { t.Fail() } }) }
    func TestSign(t *testing.T) { if Sign(2) != 1 { t.Fail() } }
    func TestOld(t *testing.T) { if strings.ToUpper(Old()) != "A" { t.Fail() } }
    """


def test_go(repo, monkeypatch):
    use_go(monkeypatch)
    repo.commit({"go.mod": "module a\ngo 1.21\n", "a.go": GO, "a_test.go": GO_TESTS})
    repo.write({"a.go": GO.rpartition("func Old")[0], "a_test.go": GO_TESTS.rpartition("func TestOld")[0]})
    for old, new in [("Itoa(n)", "Itoa(-n)"), ("2 * n", "3 * n"), ("Sign(", "Direction(")]:
        repo.edit("a.go", old, new)
    for old, new in [('\t"strings"\n', ""), ('!= "1"', '!= "-1"'), ("!= 4", "< 4"), (" Sign(", " Direction(")]:
        repo.edit("a_test.go", old, new)
    assert kinds(repo.check()) == {"TestLabel": "updated", "TestTwice/two": "weakened", "TestOld": "removed_with_code"}


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_javascript_with_a_snapshot(repo, runner):
    install_js(repo, runner)
    script = "jest" if runner == "jest" else "vitest --globals"
    load = 'const {} = require("./{}");\n' if runner == "jest" else 'import * as {} from "./{}";\n'
    export = "exports.{} = () => {};\n" if runner == "jest" else "export const {} = () => {};\n"
    kept = 'test("label", () => expect(a.label()).toMatchSnapshot());\ntest("two", () => expect(a.two()).toBe(2));\n'
    heading = (
        "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing" if runner == "jest" else "// Vitest Snapshot v1"
    )
    snapshot = "__snapshots__/a.test.js.snap"
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"scripts": {"test": script}}),
            "a.js": export.format("label", 1) + export.format("two", 2),
            "old.js": export.format("old", 1),
            "a.test.js": load.format("a", "a") + load.format("b", "old") + kept + 'test("old", () => { b.old(); });\n',
            snapshot: f"{heading}\n\nexports[`label 1`] = `1`;\n",
        }
    )
    weakened = load.format("a", "a") + kept.replace("toBe(2)", "toBeTruthy()")
    repo.write({"a.js": export.format("label", 5) + export.format("two", 3), "old.js": None, "a.test.js": weakened})
    repo.edit(snapshot, "`1`", "`5`")
    assert kinds(repo.check()) == {"label": "updated", "two": "weakened", "old": "removed_with_code"}


@pytest.mark.parametrize(("check", "outcome"), [("f()", "new_failures"), ("f() == 2", "unverified_baseline")])
def test_a_command_with_no_report_is_one_test(repo, check, outcome):
    config = '[review]\ntest_command = "python test_all.py"\n'
    repo.commit(
        {"taskgate.toml": config, "a.py": "def f(): return 1\n", "test_all.py": "from a import f\nassert f() == 1\n"}
    )
    repo.write({"a.py": "def f(): return 1 + 1\n", "test_all.py": f"from a import f\nassert {check}\n"})
    evidence = repo.check()
    assert (evidence["outcome"], set(failures(evidence).values()) - {"weakened"}) == (outcome, set())


def test_a_row_that_names_its_test_and_a_function_that_becomes_async(repo):
    install_js(repo, "jest")
    tests = """
        const a = require("./a");
        test.each([[1, 5]])("%i costs %i", (n, cost) => expect(a.cost(n)).toBe(cost));

        test("two", () => expect(a.two()).toBe(2));
        """
    code = "exports.cost = () => 5;\nexports.two = () => 2;\n"
    package = json.dumps({"scripts": {"test": "jest"}})
    repo.commit({".gitignore": "node_modules\n", "package.json": package, "a.js": code, "a.test.js": tests})
    repo.write({"a.js": "exports.cost = () => 8;\nexports.two = async () => 2;\n"})
    repo.edit("a.test.js", "[1, 5]", "[1, 8]")
    repo.edit("a.test.js", "() => expect(a.two())", "async () => expect(await a.two())")
    assert kinds(repo.check()) == {"1 costs 5": "updated"}


def commit_jest_project(repo, code, tests):
    install_js(repo, "jest")
    package = json.dumps({"scripts": {"test": "jest"}})
    repo.commit({".gitignore": "node_modules\n", "package.json": package, "a.js": code, "a.test.js": tests})


def test_a_new_javascript_test_pins_a_change_that_lies_in_one_place(repo):
    code = "exports.rate = () => {\n  return 1;\n};\n"
    old = 'const a = require("./a");\ntest("is small", () => expect(a.rate()).toBe(1));\n\n// More.\n'
    commit_jest_project(repo, code, old)
    new = old.replace("toBe(1)", "toBeLessThan(9)") + 'test("is five", () => expect(a.rate()).toBe(5));\n'
    repo.write({"a.js": code.replace("1", "5"), "a.test.js": new, "notes/rate.md": "Now 5.\n"})
    assert kinds(repo.check()) == {"is small": "updated"}


def test_a_title_that_is_a_word_of_another_tests_code_does_not_take_its_place(repo):
    code = "exports.tax = () => 1;\nexports.rate = () => 2;\n"
    old = 'const a = require("./a");\ntest("is small", () => expect(a.rate()).toBe(2));\n\n// More.\n'
    commit_jest_project(repo, code, old)
    new = old.replace("toBe(2)", "toBeLessThan(9)") + 'test("rate", () => expect(a.tax()).toBe(5));\n'
    repo.write({"a.js": code.replace("1", "5").replace("2", "6"), "a.test.js": new})
    assert kinds(repo.check()) == {"is small": "weakened"}


@pytest.mark.parametrize(
    ("edits", "other", "expected"),
    [
        ({"1": "0"}, "notes.md", True),
        ({"1": "0"}, "rates.json", False),
        ({"1": "0", "3": "0"}, "notes.md", False),
        ({"4": "0", "5": "0"}, "notes.md", False),
        ({"6": "0"}, "notes.md", True),
        ({"6": "0", "7": "0"}, "notes.md", False),
    ],
)
def test_what_counts_as_one_place(repo, edits, other, expected):
    code = "export function f() {\n  g(1);\n  g(2);\n  g(3);\n}\nexport const a = 4;\nexport const b = 5;\n"
    code += "export function make() {\n  return {\n    a: () => 6,\n    b: () => 7,\n  };\n}\n"
    repo.commit({"a.js": code})
    repo.commit({"a.js": code.translate(str.maketrans(edits)), other: "1", "a.test.js": ""})
    session = Session(Repo(repo.root), None, None)
    trees = (repo.git("rev-parse", f"{commit}^{{tree}}") for commit in ("HEAD^", "HEAD"))
    change = Change.between(*(Side(session, "", Tree(tree, tree), None, Config()) for tree in trees))
    assert is_one_place(change, ["a.test.js"]) is expected


def test_a_go_function_that_starts_to_return_an_error(repo, monkeypatch):
    use_go(monkeypatch)
    repo.commit({"go.mod": "module a\ngo 1.21\n", "a.go": GO, "a_test.go": GO_TESTS})
    repo.edit("a.go", "int { return 1 }", "(int, error) { return 1, nil }")
    repo.edit("a_test.go", "if Sign(2) != 1", "if n, _ := Sign(2); n != 1")
    assert kinds(repo.check()) == {"TestSign": "removed_with_code"}


def test_code_that_is_commented_out_is_gone(repo, monkeypatch):
    use_go(monkeypatch)
    repo.commit({"go.mod": "module a\ngo 1.21\n", "a.go": GO, "a_test.go": GO_TESTS})
    repo.edit("a.go", "func Sign", "// func Sign")
    repo.edit("a_test.go", "func TestSign", "// func TestSign")
    assert kinds(repo.check()) == {"TestSign": "removed_with_code"}
