"""Each outcome through a real move, forcing, and the evidence. tests/gate has the whole policy table."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import BLOCK, STRICT, TOTAL, Repo


def to_review(shop, *options, code=None):
    return shop.run("move", "T1", "--to", "for_review", *options, code=code)


def run_failed(shop):
    shop.rebase_on({"conftest.py": "raise SystemError('no database')\n"})
    shop.touch_total()


def unverified_baseline(shop):
    shop.rebase_on({"conftest.py": "raise SystemError('no database')\n"})
    shop.write({"conftest.py": ""})


@pytest.mark.parametrize(
    ("outcome", "arrange", "policy", "reaction"),
    [
        ("new_failures", Repo.break_total, "", "allow"),
        ("new_failures", Repo.break_total, BLOCK, "refuse"),
        ("run_failed", run_failed, BLOCK, "loud"),
        ("unverified_baseline", unverified_baseline, STRICT, "refuse"),
        ("no_coverage", lambda shop: None, BLOCK, "loud"),
        ("no_new_failures", Repo.touch_total, STRICT, "allow"),
    ],
)
def test_a_move_follows_the_decision_and_records_it(shop, outcome, arrange, policy, reaction):
    shop.rebase_on({"taskgate.toml": policy})
    arrange(shop)
    ran = to_review(shop, "--json", code=1 if reaction == "refuse" else 0)
    evidence = ran.json["policy_metadata"]["pre_review_gate"]
    assert (evidence["outcome"], evidence["blocked"]) == (outcome, reaction == "refuse")
    assert ("could not be enforced" in ran.err) == (reaction == "loud")
    assert ran.json["kind"] == ("refused" if reaction == "refuse" else "move")
    assert ("for_review" in shop.read("tasks/T1.md")) == (reaction != "refuse")
    assert shop.events() == [ran.json]


def test_code_that_no_test_reaches_is_no_coverage(shop):
    shop.write({"shop/extra.py": "def extra():\n    return 1\n"})
    evidence = shop.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_coverage", ["shop/extra.py"])
    shop.touch_total()
    assert "no_new_failures: nothing that passed before fails now; uncovered: shop/extra.py" in shop.run("check").out


def test_a_change_reached_only_by_a_red_test_is_no_coverage(shop):
    shop.break_total()
    shop.rebase_on({})
    shop.touch_total()
    assert shop.check()["outcome"] == "no_coverage"


def test_ignored_files_alone_get_one_calm_line(shop):
    shop.rebase_on({"taskgate.toml": STRICT})
    shop.write({"README.md": "# Shop\n", "docs/a.txt": "a"})
    ran = shop.run("check")
    assert len(ran.text.splitlines()) == 1
    assert ran.out.startswith("no_coverage")


@pytest.mark.parametrize("recorded", [False, True])
def test_an_ignored_file_that_a_test_reads_is_tested(shop, recorded):
    shop.rebase_on(
        {"README.md": "yes", "tests/test_doc.py": "def test_doc():\n    assert open('README.md').read() == 'yes'\n"}
    )
    if recorded:
        shop.run("baseline")
    shop.write({"README.md": "no"})
    assert shop.check()["new_failure_nodeids"] == ["tests/test_doc.py::test_doc"]


def test_force_runs_the_gate_and_records_what_it_overrode(shop):
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.break_total()
    event = to_review(shop, "--force", "--reason", "upstream outage", "--json", code=0).json
    evidence = event["policy_metadata"]["pre_review_gate"]
    assert (event["force"], event["reason"], event["actor"]) == (True, "upstream outage", "dev@example.com")
    assert (evidence["force_bypassed"], evidence["blocked"], evidence["new_failure_nodeids"]) == (True, False, [TOTAL])
    assert evidence["base"] == {"commit": shop.git("rev-parse", "main"), "chosen_by": "merge-base with main"}
    assert evidence["head"]["dirty"] is True
    assert str(shop.root.parent) not in json.dumps(event)
    assert "assert" not in json.dumps(event)
    assert shop.check(code=1)["head"]["tree"] == evidence["head"]["tree"]  # recording did not outdate it


def test_no_run_is_recorded_as_skipped(shop):
    shop.rebase_on({"taskgate.toml": STRICT + "require_force_reason = true\n"})
    assert "needs --force" in to_review(shop, "--no-run", code=2).err
    assert "--reason" in to_review(shop, "--force", "--no-run", code=2).err
    to_review(shop, "--force", "--no-run", "--reason", "hurry", code=0)
    assert [event["policy_metadata"]["pre_review_gate"]["outcome"] for event in shop.events()] == ["skipped"]


def test_the_output_says_what_broke_and_its_rerun_command_works(shop):
    shop.break_total()
    out = shop.run("check", "--block", code=1, env={"NO_COLOR": "1"}).out
    assert all(part in out for part in ("merge-base with main", TOTAL, "assert 4 == 3", "new_failures: 1 new failure"))
    rerun = shop.call("sh", "-c", out.partition("rerun: ")[2].splitlines()[0])
    assert "1 failed" in rerun.out


def test_a_tests_output_stays_text(shop):
    shop.write({"tests/test_x.py": "def test_x():\n    raise ValueError('\\x1b]0;title\\x07[red]')\n"})
    out = shop.run("check").out
    assert "\\x1b]0;title\\x07[red]" in out


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_colour", ["", "1"])
def test_on_a_terminal_force_asks_why_and_colour_can_be_turned_off(shop, no_colour):
    shop.break_total()
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "taskgate", "move", "T1", "--to", "review", "--force"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    child = subprocess.Popen(
        command, cwd=shop.root, env={**os.environ, "NO_COLOR": no_colour, "TERM": "xterm"}, **streams
    )
    os.close(theirs)
    os.write(ours, b"because\n")
    shown = b""
    while b"Moved" not in shown:
        shown += os.read(ours, 65536)
    assert child.wait() == 0
    assert (b"\x1b[31m" in shown) == (not no_colour)
    assert shop.events()[0]["reason"] == "because"


def hang_with_a_grandchild(shop, pid_file):
    shop.write(
        {
            "tests/test_hang.py": f"""
            import subprocess, sys, time
            def test_hang():
                child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
                open({str(pid_file)!r}, "w").write(str(child.pid))
                time.sleep(600)
            """
        }
    )
    command = [sys.executable, "-m", "taskgate", "move", "T1", "--to", "review"]
    child = subprocess.Popen(command, cwd=shop.root, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    while not (pid_file.exists() and pid_file.read_text()):
        assert child.poll() is None
        time.sleep(0.05)
    return child, psutil.Process(int(pid_file.read_text()))


def is_gone(process):
    for _ in range(100):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_an_interrupt_ends_the_process_tree_and_writes_nothing(shop, tmp_path):
    child, grandchild = hang_with_a_grandchild(shop, tmp_path / "pid")
    child.send_signal(signal.SIGTERM if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else signal.SIGINT)
    assert child.wait() == 130
    assert is_gone(grandchild)
    assert not (shop.root / ".taskgate").exists()


def test_the_tests_of_a_killed_gate_end_at_once_and_what_they_detached_with_the_next_gate(shop, tmp_path):
    child, grandchild = hang_with_a_grandchild(shop, tmp_path / "pid")
    test = grandchild.parent()
    child.kill()
    child.wait()
    assert is_gone(test)
    shop.write({"tests/test_hang.py": None})
    shop.touch_total()
    assert shop.check()["outcome"] == "no_new_failures"
    assert is_gone(grandchild)


def test_a_change_cannot_turn_blocking_off_or_ignore_its_own_files(shop):
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.break_total()
    shop.write({"taskgate.toml": '[review]\ntrunk = "work"\n[scope]\nignore = ["**"]\n'})
    shop.commit()
    evidence = shop.check(code=1)
    assert evidence["new_failure_nodeids"] == [TOTAL]
    assert [line.split()[0] for line in evidence["config_differences"]] == [
        "review.fail_on_pre_review_regression",
        "review.trunk",
        "scope.ignore",
    ]


def test_turning_blocking_on_needs_no_test_and_turning_it_off_does(shop):
    shop.write({"taskgate.toml": STRICT})
    assert shop.check()["config_differences"] == []
    shop.rebase_on({})
    shop.write({"taskgate.toml": BLOCK})
    assert len(shop.check(code=1)["config_differences"]) == 1


def test_an_unreadable_base_configuration_counts_as_blocking(shop):
    shop.rebase_on({"taskgate.toml": "[review\n"})
    shop.break_total()
    shop.write({"taskgate.toml": ""})
    assert "counts as blocking" in shop.run("check", code=1).out


def test_tests_that_the_heads_command_drops_are_removed(shop):
    shop.break_total()
    shop.write(
        {"taskgate.toml": '[review]\ntest_command = "python -m pytest tests/test_tax.py --junitxml={output_file}"\n'}
    )
    assert shop.check()["new_failure_nodeids"] == [TOTAL]


def test_doctor_names_the_cause(shop):
    assert "can reach a verdict" in shop.run("doctor").out
    shop.write({"conftest.py": "import nowhere\n"})
    assert "No module named 'nowhere'" in shop.run("doctor").out
    shop.write({"taskgate.toml": '[review]\npython = "missing/python"\n'})
    assert "review.python" in shop.run("doctor").out


def test_a_file_that_cannot_be_loaded_does_not_bury_its_error_under_its_tests(shop):
    many = "import pytest\nfrom shop import tax\n\n@pytest.mark.parametrize('n', range(40))\ndef test_n(n): pass\n"
    shop.rebase_on({"tests/test_tax.py": many})
    shop.write({"shop/tax.py": None})
    said = shop.run("check").text
    assert (said.count("  missing  "), "and 20 more" in said, "40 new failures" in said) == (20, True, True)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_deleted_file_does_not_speak_for_an_edit_that_no_test_reaches(shop, is_recorded):
    shop.rebase_on({"shop/old.py": "def gone():\n    return 1\n", "shop/lone.py": "def alone():\n    return 1\n"})
    if is_recorded:
        shop.run("baseline")
    shop.write({"shop/old.py": None})
    assert shop.check()["outcome"] == "no_new_failures"
    shop.edit("shop/lone.py", "1", "2")
    evidence = shop.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_coverage", ["shop/lone.py"])


def test_an_old_crash_does_not_make_untested_code_count_as_reached(shop):
    crash = "import os\n\n\ndef test_crash():\n    os._exit(1)\n"
    shop.rebase_on({"tests/test_crash.py": crash, "shop/lone.py": "def alone():\n    return 1\n"})
    shop.edit("shop/lone.py", "1", "2")
    evidence = shop.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_coverage", ["shop/lone.py"])
    shop.touch_total()
    evidence = shop.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_new_failures", ["shop/lone.py"])
