"""JUnit XML in the shapes that tools write it."""

import pytest

from taskgate.errors import CannotTell
from taskgate.runners.junit import read_report

PASSING = '<testcase classname="Cart" name="adds"/>'


def suite(cases, attributes=""):
    return f"<testsuite {attributes}>{cases}</testsuite>"


def case(inner="", attributes=""):
    return suite(f'<testcase classname="Cart" name="adds" {attributes}>{inner}</testcase>')


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "report.xml").write_bytes(text.encode(encoding))
        return read_report(tmp_path / "report.xml")

    return read


@pytest.mark.parametrize(
    ("text", "outcomes"),
    [
        (case(), "passed"),
        (case("<failure/>"), "failed"),
        (case('<error message="no"/>'), "errored"),
        (case("<skipped/>"), "skipped"),
        (case("<system-out>failure</system-out>"), "passed"),
        (case("<skipped/><failure/>"), "failed"),
        (case("<failure/><error/>"), "errored"),
        (case(attributes='status="disabled"'), "skipped"),
        (case(attributes='status="notrun"'), "skipped"),
        (case(attributes='status="failed"'), "failed"),
        (case("<failure>\x1b[31mred&#27;[0m</failure>"), "failed"),
        (suite("<testcase/><testcase><failure/></testcase>"), "passed failed"),
        (suite(PASSING + PASSING), "passed passed"),
        (f"<testsuites>{suite(PASSING + case('<error/>'))}{case()}</testsuites>", "passed errored passed"),
        (suite(PASSING, 'tests="9" failures="3"'), "passed"),
        (suite("", 'tests="9"'), ""),
        ("<testsuites/>", ""),
        ("\r\n" + case(), "passed"),
    ],
)
def test_only_the_cases_count_each_by_its_worst_result(read, text, outcomes):
    assert [each.outcome for each in read(text)] == outcomes.split()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_come_out_as_they_were(read, encoding):
    text = suite('<testcase classname="" name="a &lt; b &amp; \U0001f6d2" file="a.js"/>', 'name="cart"')
    assert [each[:4] for each in read(text, encoding)] == [("cart", "", "a < b & \U0001f6d2", "a.js")]


def test_a_pass_at_the_runners_own_retry_is_flaky(read):
    assert [(each.outcome, each.flaky) for each in read(case("<flakyFailure/>"))] == [("passed", True)]


@pytest.mark.parametrize("text", ["", case()[:-9], f"<results>{PASSING}</results>", "3 passed"])
def test_what_is_no_whole_report_is_refused(read, text):
    with pytest.raises(CannotTell, match="cannot be read"):
        read(text)
