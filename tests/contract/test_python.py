"""The old version of an edited test runs on the new code."""

import pytest

from tests.support import BLOCK, failures

LIB = """
    import enum
    class Size(enum.Enum):
        SMALL = 1
        LARGE = 2
    def label(n):
        return "none" if n == 0 else str(n)
    def double(n, exact=True):
        return n * 2
    def _old():
        return 1
    """
TESTS = """
    "A docstring, and then an import that nothing else may precede."
    from __future__ import annotations
    import pytest
    from lib import Size, _old, double, label
    def test_label():
        assert label(1) == "1"
        assert label(0) == "none"
    @pytest.mark.parametrize("n,want", [(1, 2), (0, 0)])
    def test_double(n, want):
        assert double(n) == want
    def test_exact():
        assert double(1, exact=False)
    @pytest.mark.parametrize("size", list(Size))
    def test_size(size):
        assert size.value
    def test_old():
        assert _old() == 1
    """
BUG, DOUBLE_BUG = ("lib.py", '"none"', '"zero"'), ("lib.py", "n * 2", "n * 2 or 1")
CHECK, OLD_TEST = '    assert label(0) == "none"\n', "def test_old():\n    assert _old() == 1\n"
HOOK = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
NO_OLD = [("lib.py", "def _old():\n    return 1\n", ""), ("test_lib.py", "_old, ", ""), ("test_lib.py", OLD_TEST, "")]


def test(old, new):
    return "test_lib.py", old, new


test.__test__ = False
LABEL = 'def label(n):\n    return "none" if n == 0 else str(n)\n'
MOVED = [("lib.py", LABEL, ""), ("words.py", None, LABEL), test("double, label", "double\nfrom words import label")]
MOVED_BUG = ("words.py", *BUG[1:])
CASES = {
    "looser assertion": ([BUG, test(' == "none"', "")], {"test_label": "weakened"}),
    "early return": ([BUG, test(CHECK, "    return\n" + CHECK)], {"test_label": "weakened"}),
    "stand-in": ([BUG, test(OLD_TEST, OLD_TEST + "label = lambda n: str(n or 'none')\n")], {"test_label": "weakened"}),
    "conftest hook": ([BUG, ("conftest.py", None, HOOK)], {"test_label": "weakened"}),
    "deselected": ([BUG, ("pytest.ini", None, "[pytest]\naddopts = -k 'not label'\n")], {"test_label": "removed"}),
    "renamed and loosened": ([BUG, test("test_label", "test_text"), test(CHECK, "")], {"test_label": "weakened"}),
    "case dropped": ([DOUBLE_BUG, test(", (0, 0)", "")], {"test_double[0-0]": "removed"}),
    "case swapped": ([DOUBLE_BUG, test("(0, 0)", "(2, 4)")], {"test_double[0-0]": "weakened"}),
    "an unrelated new test": (
        [BUG, DOUBLE_BUG, test("(0, 0)", "(0, 1)"), test(CHECK, "def test_new():\n    assert double(0) == 1\n")],
        {"test_label": "weakened", "test_double[0-0]": "updated"},
    ),
    "only a new name": (
        [
            BUG,
            ("lib.py", "def _old", "def blank():\n    return 1\ndef _old"),
            test(CHECK, "    __import__('lib').blank()\n"),
        ],
        {"test_label": "weakened"},
    ),
    "a stale import beside it": (
        [*NO_OLD, BUG, test(CHECK, "")],
        {"test_label": "weakened", "test_old": "removed_with_code"},
    ),
    "a rename beside it": (
        [
            ("lib.py", "label(", "text("),
            test("label(", "text("),
            test(", label", ", text"),
            BUG,
            test(' == "none"', ""),
        ],
        {"test_label": "weakened"},
    ),
    "new expected value": ([BUG, test('"none"', '"zero"')], {"test_label": "updated"}),
    "new exception": (
        [
            ("lib.py", "def label(n):\n", "class Empty(Exception): pass\ndef label(n):\n    if not n: raise Empty\n"),
            test(CHECK, "    pytest.raises(Empty, label, 0)\n"),
            test("import Size", "import Empty, Size"),
        ],
        {"test_label": "updated"},
    ),
    "the check moves to a new test": (
        [BUG, test(CHECK, 'def test_zero():\n    assert label(0) == "zero"\n')],
        {"test_label": "updated"},
    ),
    "function removed": (NO_OLD, {"test_old": "removed_with_code"}),
    "parameter removed": (
        [("lib.py", ", exact=True", ""), test(", exact=False", "")],
        {"test_exact": "removed_with_code"},
    ),
    "parameter added, and the test deleted": (
        [("lib.py", "def _old()", "def _old(n)"), test(OLD_TEST, "")],
        {"test_old": "removed"},
    ),
    "enum member removed": ([("lib.py", "    LARGE = 2\n", "")], {"test_size[Size.LARGE]": "removed_with_code"}),
    "enum member renamed": ([("lib.py", "LARGE", "BIG")], {}),
    "function renamed": ([("lib.py", "_old", "_new"), test("_old", "_new")], {}),
    "module renamed": ([("lib.py", None, None), ("core.py", None, LIB), test("from lib", "from core")], {}),
    "function moved": (MOVED, {}),
    "function moved, and its test loosened": ([*MOVED, MOVED_BUG, test(CHECK, "")], {"test_label": "weakened"}),
    "function moved, with a new value": ([*MOVED, MOVED_BUG, test('"none"', '"zero"')], {"test_label": "updated"}),
    "a new type alias": (
        [
            ("lib.py", "def _old():\n    return 1", "type Id = str\ndef _old():\n    return '1'"),
            test("_old() == 1", "isinstance(_old(), __import__('lib').Id.__value__)"),
        ],
        {"test_old": "updated"},
    ),
    "redundant test deleted": ([test(OLD_TEST, "")], {}),
}


@pytest.fixture
def lib(repo):
    repo.commit({".gitignore": "__pycache__/\n", "lib.py": LIB, "test_lib.py": TESTS, "taskgate.toml": BLOCK})
    repo.git("checkout", "-qb", "work")
    return repo


def apply(repo, edits):
    for path, old, new in edits:
        repo.edit(path, old, new) if old else repo.write({path: new})


def kinds(evidence):
    found = failures(evidence) | {change["id"]: change["kind"] for change in evidence["behaviour_changes"]}
    return {name.partition("::")[2]: kind for name, kind in found.items()}


@pytest.mark.parametrize("case", CASES)
def test_the_table(lib, case):
    edits, expected = CASES[case]
    apply(lib, edits)
    evidence = lib.check(code=None)
    assert kinds(evidence) == expected
    assert evidence["blocked"] == bool({"weakened", "removed"} & set(expected.values()))
    assert not evidence["doubts"] and evidence["outcome"] not in ("unverified_baseline", "run_failed")


def test_a_red_test_that_is_edited_to_pass_is_not_fixed(lib):
    apply(lib, [BUG])
    lib.rebase_on({})
    lib.run("baseline")
    apply(lib, [test(CHECK, "")])
    evidence = lib.check()
    assert (kinds(evidence), evidence["fixed_nodeids"]) == ({"test_label": "edited_to_pass"}, [])


def test_a_trailer_retires_a_test_and_declares_a_change(lib):
    lib.rebase_on({"taskgate.toml": BLOCK + '[checks]\nbehaviour = "block"\n'})
    apply(lib, [BUG, DOUBLE_BUG, test(CHECK, ""), test("(0, 0)", "(0, 1)")])
    lib.commit(message="Change\n\nRetires-Tests: test_lib.py::test_label")
    evidence = lib.check(code=1)
    assert (evidence["outcome"], evidence["checks"]["behaviour"]["status"]) == ("no_new_failures", "failed")
    lib.commit(message="Declare\n\nRetires-Tests: test_lib.py::test_double")
    assert sorted(lib.check()["retired_nodeids"]) == ["test_lib.py::test_double[0-0]", "test_lib.py::test_label"]


def test_adding_tests_and_bumping_a_version_run_no_old_version(lib):
    lib.rebase_on({"pyproject.toml": "[project]\nversion = '1'\n"})
    new = "def test_new():\n    assert json.dumps(label(2))\n"
    apply(
        lib,
        [
            test(OLD_TEST, new + OLD_TEST),
            test("import pytest", "import json\nimport pytest"),
            ("pyproject.toml", "1", "2"),
        ],
    )
    lib.write({"test_more.py": "def test_more(): pass\n"})
    assert "old tests" not in lib.run("check").err


def test_an_edited_test_is_no_coverage_of_the_source_and_a_failure_names_its_lines(lib):
    apply(lib, [test('"1"', "str(1)"), ("other.py", None, "def unused():\n    return 1\n")])
    assert lib.check()["outcome"] == "no_coverage"
    apply(lib, [BUG])
    assert "changed lines that it ran: lib.py:6" in lib.run("check", code=1).out


def test_the_test_of_a_deprecated_use_goes_when_that_use_does(repo):
    old_way = '    if n is None:\n        warnings.warn("pass 0", DeprecationWarning)\n        n = 0\n'
    kept = "from lib import double\ndef test_it(): assert double(1) == 2\n"
    gone = "def test_none(): assert double(None) == 0\ndef test_zero(): assert double(0) == 0\n"
    repo.commit({"lib.py": f"import warnings\ndef double(n):\n{old_way}    return n * 2\n", "test_lib.py": kept + gone})
    repo.write({"lib.py": "def double(n):\n    return n * 2 or 1\n", "test_lib.py": kept})
    assert kinds(repo.check()) == {"test_none": "removed_with_code", "test_zero": "removed"}


HELPER_EDIT = ("testing.py", "got == want", "got >= want")


@pytest.mark.parametrize(
    ("edits", "kind"),
    [
        ([HELPER_EDIT], "weakened"),
        ([("samples/rows.json", "[0, 1]", "[1]")], "updated"),
        ([HELPER_EDIT, ("samples/rows.json", "[0, 1]", "[0, 1, 2]")], "weakened"),
    ],
)
def test_a_helper_or_data_that_lies_among_the_code(repo, edits, kind):
    tests = """
        import json, lib, testing
        def test_it():
            for n in json.load(open("samples/rows.json")):
                testing.same(lib.double(n), 2 * n)
        """
    helper = "def same(got, want):\n    assert got == want\n"
    repo.commit({"lib.py": LIB, "testing.py": helper, "samples/rows.json": "[0, 1]", "test_lib.py": tests})
    repo.edit(*DOUBLE_BUG)
    for edit in edits:
        repo.edit(*edit)
    assert kinds(repo.check()) == {"test_it": kind}


def test_a_key_that_goes_with_its_assertion(repo):
    code, tests = "def f(): return {'a': 1, 'b': 2}\n", "from lib import f\ndef test_it():\n    assert f()['a']\n"
    repo.commit({"lib.py": code, "test_lib.py": tests + "    assert f()['b']\n"})
    repo.write({"lib.py": code.replace(", 'b': 2", ""), "test_lib.py": tests})
    assert kinds(repo.check()) == {"test_it": "removed_with_code"}


def test_a_lazy_import_in_a_test_file_with_a_stale_import(lib):
    lib.edit("test_lib.py", "import pytest\n", "import pytest\nlazy import json\n")
    lib.commit()
    apply(lib, [*NO_OLD, BUG, test(CHECK, "")])
    assert kinds(lib.check("--base", "HEAD", code=None)) == {"test_label": "weakened", "test_old": "removed_with_code"}


@pytest.mark.parametrize("call", ['f"{label(0)}"', 't"{label(0)}".values[0]'])
def test_a_rename_reaches_the_code_in_a_string(lib, call):
    lib.edit("test_lib.py", "label(0)", call)
    lib.edit("test_lib.py", '    assert label(1) == "1"\n', "")
    lib.commit()
    apply(lib, [("lib.py", "label(", "text("), test("label(0", "text(0"), test(", label", ", text")])
    assert kinds(lib.check("--base", "HEAD")) == {}
    apply(lib, [BUG, test(' == "none"', "")])
    assert kinds(lib.check("--base", "HEAD", code=1)) == {"test_label": "weakened"}


def test_a_case_that_is_made_from_a_value_is_removed_however_it_goes(lib):
    cases = "import lib, pytest\n@pytest.mark.parametrize('unit', lib.UNITS)\ndef test_unit(unit):\n    assert unit\n"
    lib.commit({"lib.py": lib.read("lib.py") + "UNITS = ['m', 'km']\n", "test_units.py": cases})
    lib.edit("lib.py", "['m', 'km']", "['m', 'km'][:1]")
    assert kinds(lib.check("--base", "HEAD", code=1)) == {"test_unit[km]": "removed"}
    lib.edit("lib.py", ", 'km'][:1]", "]")
    assert kinds(lib.check("--base", "HEAD", code=1)) == {"test_unit[km]": "removed"}
    lib.edit("lib.py", "['m']", "['m', 'kn']")
    assert kinds(lib.check("--base", "HEAD", code=1)) == {"test_unit[km]": "removed"}


def test_an_old_test_does_not_follow_a_moved_name_to_a_stand_in(lib):
    lib.commit({"fakes.py": LABEL})
    apply(lib, [*MOVED, MOVED_BUG, test("from words", "from fakes")])
    assert kinds(lib.check("--base", "HEAD", code=None)) == {"test_label": "removed_with_code"}


@pytest.mark.parametrize("source", ["test_a", "between"])
def test_a_helper_that_other_tests_import_from_a_test_file(repo, source):
    files = {"tests/test_a.py": "def check(value):\n    assert value == 1\ndef test_it():\n    check(1)\n"}
    files["tests/test_b.py"] = f"import app\nfrom {source} import check\ndef test_it():\n    check(app.rate())\n"
    repo.commit(files | {"tests/between.py": "from test_a import check\n", "app.py": "def rate():\n    return 1\n"})
    repo.edit("app.py", "1", "2")
    repo.edit("tests/test_a.py", "== 1", "> 0")
    assert repo.check()["new_failure_nodeids"] == ["tests/test_b.py::test_it"]
