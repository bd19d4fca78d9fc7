"""What `check` writes for a reviewer, and commands as checks."""

import json
import re
import tomllib

import pytest
from junitparser import JUnitXml

from tests.support import COUNT, RATE, TOTAL

LINT = '[checks]\nlint = "block"\n[checks.commands]\nlint = "python lint.py"\n'
LINTER = """
    import pathlib, sys

    pathlib.Path("shop/tax.py").write_text("")
    sys.exit("cart.py: needless list" if "list(" in pathlib.Path("shop/cart.py").read_text() else 0)
    """


def test_markdown_and_junit_hold_only_the_new_failure_against_the_change(shop):
    shop.edit("tests/test_cart.py", "== 2", "== 5")
    shop.rebase_on({})
    shop.break_total()
    ran = shop.run("check", "--full", "--format", "markdown", "--junit", "report.xml")
    assert ran.out.startswith("## taskgate check\n\n\u274c `new_failures`") and "assert 4 == 3" in ran.out
    cases = {case.name: case for suite in JUnitXml.fromfile(str(shop.root / "report.xml")) for case in suite}
    marks = {name: [type(mark).__name__ for mark in case.result] for name, case in cases.items()}
    assert marks == {"verdict": ["Failure"], TOTAL: ["Failure"], COUNT: ["Skipped"], RATE: []}
    assert "1 file changed" in shop.run("check").out
    shop.run("check", "--json", "--format", "markdown", code=2)


def test_users_text_is_no_workflow_command(shop, tmp_path):
    said = "x\n::add-mask::a\n \u2003::error::b\r::notice::c ##[warning]d %0A hunter2hunter2"
    shop.edit("shop/cart.py", "return sum(prices)", f"raise ValueError({said!r})")
    shop.edit("shop/tax.py", "return 20\n", "return 20\n\n\ndef unused():\n    return 1\n")
    shop.write({"tasks/T1.md": f"---\nid: T1\ntitle: {json.dumps(said[:-15])}\n---\n"})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": tmp_path / "summary", "DB_PASSWORD": "hunter2hunter2"}
    for form in ([], ["--format", "markdown"], ["--json"]):
        ran = shop.run("check", "T1", "--junit", "../report.xml", *form, env=env)
        commands = [line.strip() for line in re.split(r"[\r\n]", ran.text) if line.strip().startswith("::")]
        assert [command.split(",title")[0] for command in commands] == [
            "::error file=tests/test_cart.py",
            "::notice file=shop/tax.py,line=6",
        ]
        assert "##[" not in ran.text and "%250A" in commands[0]
        assert "hunter2" not in ran.text + shop.read("../summary") + shop.read("../report.xml")
    assert ran.json["new_failure_nodeids"] == [TOTAL]
    assert "##[" not in shop.run("list", "--json", env=env).out


def test_changed_behaviour_comes_first_with_the_diff_and_the_old_error(shop, tmp_path):
    shop.edit("shop/tax.py", "20", "21")
    shop.edit("tests/test_tax.py", "== 20", "== 21  # hunter2hunter2")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": tmp_path / "summary", "DB_PASSWORD": "hunter2hunter2"}
    log = shop.run("check", "--shard", "1/1", env=env).out
    assert "::warning file=tests/test_tax.py,title=Behaviour changed" in log
    shop.run("move", "T1", "--to", "for_review", env=env)
    assert shop.run("board", "--json").json[0]["marks"] == ["behaviour changed"]
    markdown, html = (shop.run("report", "T1", "--format", form).out for form in ("markdown", "html"))
    for text in (shop.read("../summary"), markdown, html):
        assert text.index("Behaviour changed in 1 test") < text.index("-    assert tax.rate() == 20")
        assert "assert 21 == 20" in text and "hunter2" not in text


def test_a_report_is_not_green_for_code_that_has_changed_or_failed(shop):
    def headline():
        return shop.run("report", "T1").out.splitlines()[2]

    shop.touch_total()
    shop.run("move", "T1", "--to", "for_review")
    assert headline().startswith("\u2705")
    shop.edit("shop/cart.py", "list(prices)", "[]")
    assert headline().startswith("\u26a0") and "Not verified for the present code" in headline()
    shop.run("check")
    assert headline().startswith("\u274c") and TOTAL in shop.run("report", "T1").out


def test_a_command_is_held_against_a_change_only_if_it_passed_at_the_base(shop):
    shop.rebase_on({"taskgate.toml": LINT, "lint.py": LINTER})
    shop.write({"shop/unused.py": "x = 1\n"})
    evidence = shop.check()
    assert (evidence["checks"]["lint"]["status"], evidence["outcome"]) == ("passed", "no_coverage")
    shop.touch_total()
    ran = shop.run("check", "--format", "markdown", code=1)
    assert "needless list" in ran.out and "needless list" in ran.err and "\u2705 `no_new" not in ran.out
    assert "return 20" in shop.read("shop/tax.py")
    assert "lint" not in shop.check("--shard", "2/2")["checks"]

    shop.write({"taskgate.toml": LINT.replace("python lint.py", "true").replace("block", "off")})
    evidence = shop.check(code=1)
    assert "needless" not in json.dumps(evidence)
    assert evidence["config_differences"] == [
        'checks.lint changed from "block" to "off"',
        'checks.commands.lint changed from "python lint.py" to "true"',
    ]

    shop.rebase_on({"taskgate.toml": LINT})
    shop.edit("shop/cart.py", "len(prices)", "len([*prices])")
    assert shop.check()["checks"]["lint"]["status"] == "unverified"


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (LINT.replace("lint =", "lnit =", 1), "Did you mean checks.lint?"),
        ('[checks.commands]\nbreadth = "true"\n', "name of another check"),
        ("[checks.commands]\nlint = 1\n", "must be text"),
    ],
)
def test_a_slip_in_the_commands_is_an_error(shop, settings, error):
    shop.write({"taskgate.toml": settings})
    assert error in shop.run("check", code=2).err


def test_doctor_suggests_the_tools_that_the_project_has(shop):
    shop.write({"manage.py": "", "pyproject.toml": "[tool.mypy]\n[tool.ruff]\n", "web/tsconfig.json": "{}"})
    shop.write({"taskgate.toml": '[checks.commands]\nlint = "ruff check src"\n'})
    (found,) = [item["found"] for item in shop.run("doctor", "--json").json if item["topic"] == "checks"]
    assert tomllib.loads(found.partition("\n")[2])["checks"]["commands"] == {
        "makemigrations": "python manage.py makemigrations --check --dry-run",
        "mypy": "mypy .",
        "tsc": "cd web && npx --no-install tsc --noEmit",
    }
