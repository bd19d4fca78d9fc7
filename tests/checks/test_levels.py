"""Levels, limits and a task's terms: who decides them, and what they do to a move."""

import os

import pytest

from tests.checks.support import levels, said, task
from tests.support import Repo

HOLLOW = {"app/store.py": "pass\n"}


def test_a_failed_check_warns_by_default(plain):
    plain.write(HOLLOW)
    ran = plain.run("move", "T1", "--to", "for_review")
    assert "deliverables: failed (a warning)\n  app/store.py holds no code\n" in ran.out
    assert plain.events()[-1]["policy_metadata"]["pre_review_gate"]["checks"] == {
        "deliverables": {"status": "failed", "level": "warn", "findings": ["app/store.py holds no code"]}
    }


def test_off_and_idle_checks_are_absent(plain):
    plain.write({"app/main.py": "print(2)\n"})
    assert plain.check("T1")["checks"] == {}
    plain.rebase_on(levels(deliverables="off"))
    plain.write(HOLLOW)
    assert plain.check("T1")["checks"] == {}


def test_block_refuses_though_the_tests_pass_and_force_overrides(shop):
    shop.rebase_on(levels(deliverables="block"))
    shop.touch_total()
    shop.write({"shop/store.py": ""})
    status = shop.git("status", "--porcelain")
    evidence = shop.check("T1", code=1)
    assert (evidence["outcome"], evidence["blocked"]) == ("no_new_failures", True)
    assert shop.git("status", "--porcelain") == status
    assert "this check blocks" in shop.run("move", "T1", "--to", "for_review", code=1).out
    event = shop.run("move", "T1", "--to", "for_review", "--force", "--json").json
    assert event["policy_metadata"]["pre_review_gate"]["force_bypassed"]


@pytest.mark.parametrize(("base", "head"), [("block", "off"), ("off", "block")])
def test_the_stricter_level_counts(plain, base, head):
    plain.rebase_on(levels(deliverables=base))
    plain.write(HOLLOW | levels(deliverables=head))
    eased = ['checks.deliverables changed from "block" to "off"'] if head == "off" else []
    assert plain.check(code=1)["config_differences"] == eased


def test_the_stricter_limit_counts(plain):
    plain.rebase_on(levels(max_changed_files=1))
    plain.write({"app/main.py": "print(2)\n"} | levels(max_changed_files=9))
    assert said(plain.check(), "breadth") == ("failed", ["changed files: 2, past max_changed_files = 1"])


@pytest.mark.parametrize("renamed", [False, True])
def test_the_terms_at_the_base_still_bind(plain, renamed):
    plain.rebase_on(task("type: Bug", "owned_files: lib/", "deliverables: lib/api.py"))
    plain.write({"app/main.py": "print(2)\n"} | task())
    if renamed:
        os.rename(plain.root / "tasks/T1.md", plain.root / "tasks/T1-first.md")
    evidence = plain.check("T1")
    assert said(evidence, "breadth") == ("failed", ["app/main.py is outside owned_files"])
    assert said(evidence, "deliverables") == ("failed", ["lib/api.py does not exist"])
    assert "reproduction" in evidence["checks"]
    assert [line.split()[1] for line in evidence["config_differences"]] == ["owned_files", "deliverables", "type"]


def test_easing_terms_that_the_base_never_had_is_noted(plain):
    plain.write({"app/main.py": "print(2)\n"} | task("owned_files: lib/") | levels(breadth="block"))
    plain.run("move", "T1", "--to", "for_review", code=1)
    plain.write(task("owned_files: '**'"))
    assert any(line.startswith("T1: owned_files changed") for line in plain.check("T1")["config_differences"])


def test_what_cannot_be_checked_is_loud(plain):
    plain.write(task("owned_files: lib/", "base_branch: gone") | levels(breadth="block"))
    ran = plain.run("check", "T1", "--json")
    assert said(ran.json, "breadth") == ("unverified", ["there is no branch gone"])
    assert "this check blocks, but could not be enforced" in ran.err


@pytest.mark.parametrize(
    ("line", "error"), [("breath = 'block'", "Did you mean checks.breadth?"), ("breadth = true", "must be one of")]
)
def test_a_typo_is_an_error(plain, line, error):
    plain.write({"taskgate.toml": f"[checks]\n{line}\n"})
    assert error in plain.run("check", code=2).text


def test_a_plugin_is_a_check_like_the_others(plain, tmp_path):
    plain, site = Repo(plain.root), Repo(tmp_path / "site")  # entry points are found as Python starts
    site.write(
        {
            "news-1.dist-info/METADATA": "Name: news\nVersion: 1\n",
            "news-1.dist-info/entry_points.txt": "[taskgate.checks]\nchangelog = news:changelog\n",
            "news.py": """
                from taskgate.checks.result import Report


                def changelog(work):
                    is_noted = "CHANGELOG.md" in work.change().paths
                    return Report.of([] if is_noted else ["CHANGELOG.md has no entry"], "Add one.")
                """,
        }
    )
    env = {"PYTHONPATH": str(site.root)}
    plain.write(levels(changelog="block"))
    assert said(plain.check(code=1, env=env), "changelog") == ("failed", ["CHANGELOG.md has no entry"])
    assert "unknown key checks.changelog" in plain.run("check", code=2).text
    plain.write({"CHANGELOG.md": "- More.\n"})
    assert said(plain.check(env=env), "changelog") == ("passed", [])
