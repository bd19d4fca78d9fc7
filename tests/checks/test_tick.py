import shutil
import subprocess
import sys

import pytest

from tests.boards.conftest import InProcess
from tests.checks.support import task
from tests.support import COUNT, RATE, STRICT, TOTAL, Repo, failures

THREE = "- [ ] One\n- [ ] Two\n- [ ] Three\n"
SIZE = "tests/test_size.py::test_size"
FIRST_STEP = {
    "shop/size.py": "def size():\n    return 1\n",
    "tests/test_size.py": "from shop.size import size\n\n\ndef test_size():\n    assert size() == 1\n",
}


def tick(repo, number, *arguments, **options):
    event = repo.run("tick", "T1", number, "--json", *arguments, **options).json
    return event, event["policy_metadata"]["pre_review_gate"]


@pytest.fixture
def listed(shop):
    shop.rebase_on(task(body=THREE))
    return shop


@pytest.fixture
def begun(listed):
    """Item 1 is ticked, with a test that the base does not have."""
    listed.write(FIRST_STEP)
    tick(listed, 1)
    return listed


def test_four_items_land_one_at_a_time_and_a_broken_import_is_refused_at_its_step(shop):
    numbers = range(1, 5)
    shop.rebase_on(task(body="".join(f"- [ ] Add step{n}\n  - it gives {n}\n" for n in numbers)))
    tests = "".join(f"\n\ndef test_step{n}():\n    assert steps.step{n}() == {n}\n" for n in numbers)
    shop.write({"tests/test_steps.py": f"from shop import steps\n{tests}", "shop/steps.py": ""})
    for number in numbers:
        assert shop.run("next", "T1", "--json").json == {
            "task_id": "T1",
            "item": {"number": number, "text": f"Add step{number}\n- it gives {number}"},
            "remaining": 5 - number,
            "total": 4,
        }
        shop.write({"shop/steps.py": shop.read("shop/steps.py") + f"def step{number}():\n    return {number}\n"})
        if number == 3:
            shop.edit("shop/steps.py", "def step3", "import shop.nowhere\ndef step3")
            board = shop.read("tasks/T1.md")
            ran = shop.run("tick", "T1", 3, code=1)
            earlier = [f"tests/test_steps.py::test_step{n}" for n in range(1, 3)]
            assert failures(shop.events()[-1]["policy_metadata"]["pre_review_gate"]) == dict.fromkeys(
                earlier, "missing"
            )
            assert all(name in ran.out for name in (*earlier, "No module named 'shop.nowhere'"))
            assert shop.read("tasks/T1.md") == board
            shop.edit("shop/steps.py", "import shop.nowhere\n", "")
        event, evidence = tick(shop, number)
        assert (evidence["outcome"], event["item"]["number"]) == ("no_new_failures", number)
        assert number == 1 or (event["step"]["files"], event["step"]["lines"]) == (1, 2)
        if number == 2:
            shop.commit()
    assert [event["kind"] for event in shop.events()] == ["tick"] * 2 + ["refused"] + ["tick"] * 2
    assert "every item is ticked" in shop.run("next", "T1").out
    evidence = shop.run("move", "T1", "--to", "for_review", "--json").json["policy_metadata"]["pre_review_gate"]
    assert (evidence["outcome"], evidence["checks"]["deliverables"]["status"]) == ("no_new_failures", "passed")


def test_next_prints_one_item_and_no_other(plain):
    plain.write(task(body="- [x] One\n- [ ] Two\n  - [ ] a part\n- [ ] Three\n"))
    assert plain.run("next", "T1").out == (
        "T1, item 2: 2 of 3 remaining\n\nTwo\n- [ ] a part\n\nDo only this, then: taskgate tick T1 2\n"
    )


def test_a_number_that_is_no_item_is_an_error(plain):
    assert "has no checklist" in plain.run("tick", "T1", 1, code=2).text
    plain.write(task(body=THREE))
    assert "Its items are 1 to 3" in plain.run("tick", "T1", 0, code=2).text
    assert not (plain.root / ".taskgate").exists()


def test_a_step_with_no_code_is_ticked_calmly_and_only_its_box_changes(plain):
    plain.rebase_on({"taskgate.toml": STRICT})
    before = b"\xef\xbb\xbf" + task(body=THREE)["tasks/T1.md"].replace(b"\n", b"\r\n")
    plain.write({"tasks/T1.md": before})
    assert "WARNING" not in plain.run("tick", "T1", 2, "--commit").text
    assert (plain.root / "tasks/T1.md").read_bytes() == before.replace(b"[ ] Two", b"[x] Two")
    assert plain.git("status", "--porcelain") == ""


def test_a_file_of_tests_written_ahead_may_fail_to_import(listed):
    listed.write(FIRST_STEP | {"tests/test_later.py": "from shop.later import later\n"})
    assert tick(listed, 1)[1]["excused_nodeids"] == ["tests/test_later.py"]


def test_a_test_that_passed_at_an_earlier_tick_is_not_deleted_unseen(begun):
    begun.write(dict.fromkeys(FIRST_STEP))
    assert tick(begun, 2)[1]["behaviour_changes"] == [{"id": SIZE, "kind": "removed_with_code"}]


def test_a_forced_tick_is_recorded_and_excuses_nothing_later(listed):
    listed.break_total()
    event, evidence = tick(listed, 1, "--force", "--reason", "in a hurry")
    assert (event["kind"], event["reason"], evidence["force_bypassed"]) == ("tick", "in a hurry", True)
    assert "[x] One" in listed.read("tasks/T1.md")
    listed.write(FIRST_STEP)
    assert failures(tick(listed, 2, code=1)[1]) == {TOTAL: "broken"}


def test_tests_that_cannot_be_run_tick_nothing(listed):
    listed.rebase_on({"taskgate.toml": "[review]\ntest_command = 'no-such-runner {output_file}'\n"})
    listed.touch_total()
    assert tick(listed, 1, code=1)[1]["outcome"] == "run_failed"


def test_a_step_cannot_ease_the_next(listed):
    listed.write({"taskgate.toml": "[scope]\nignore = ['shop/**']\n"})
    tick(listed, 1)
    listed.edit("shop/cart.py", "len(prices)", "0")
    assert failures(tick(listed, 2, code=1)[1]) == {COUNT: "broken"}


def test_what_the_trunk_broke_meanwhile_is_not_held_against_a_step(begun):
    begun.commit()
    begun.git("checkout", "-q", "main")
    begun.commit({"shop/tax.py": "def rate():\n    return 0\n"})
    begun.git("rebase", "-q", "main", "work")
    begun.edit("shop/size.py", "1", "2")
    assert failures(tick(begun, 2, code=1)[1]) == {SIZE: "broken"}
    begun.edit("shop/size.py", "2", "+1")
    event, evidence = tick(begun, 2)
    assert (RATE in evidence["new_failure_nodeids"], event["step"]["files"]) == (False, 1)


def test_another_clone_holds_the_next_step_to_the_commit_that_recorded_the_tick(begun, tmp_path):
    begun.commit()
    begun.git("clone", "-q", "--no-local", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.edit("shop/size.py", "1", "2")
    evidence = tick(clone, 2, code=1)[1]
    assert failures(evidence) == {SIZE: "broken"}
    assert evidence["base"]["chosen_by"] == "the commit that recorded the tick of item 1"


def test_a_tick_whose_code_is_gone_is_named_once(plain):
    plain.write(task(body=THREE))
    snapshot = tick(plain, 1)[0]["step"]["snapshot"]
    plain.edit(".taskgate/events/T1.jsonl", snapshot, "1" * 40)
    assert "the code at the tick of item 1 is gone" in plain.run("tick", "T1", 2).out
    assert "is gone" not in plain.run("tick", "T1", 3).out


def test_an_item_that_was_edited_during_the_run_is_not_ticked(listed):
    edit = f"pathlib.Path({str(listed.root / 'tasks/T1.md')!r})"
    body = f"{edit}.write_text({edit}.read_text().replace('- [ ] One', '- [ ] Zero'))"
    listed.write({"tests/test_edit.py": f"import pathlib\n\n\ndef test_edit():\n    {body}\n"})
    assert "was edited meanwhile" in listed.run("tick", "T1", 1, code=2).text
    assert "[x]" not in listed.read("tasks/T1.md")


# Ends the process, with no clean-up, just before the nth of the calls that make a write last.
DYING = """
import os, sys
from taskgate.cli import main

left = int(sys.argv.pop(1))


def dying(call):
    def counted(*arguments):
        global left
        left -= 1
        return call(*arguments) if left else os._exit(9)

    return counted


os.fsync, os.replace = dying(os.fsync), dying(os.replace)
main()
"""


@pytest.mark.parametrize("typed_since", ["", "A note.\n"])
def test_a_kill_at_any_write_leaves_the_event_and_the_tick_together(plain, tmp_path, typed_since):
    plain.commit(task(body=THREE))
    seen = set()
    for nth in range(1, 20):
        copy = Repo(shutil.copytree(plain.root, tmp_path / str(nth)))
        command = [sys.executable, "-c", DYING, str(nth), "tick", "T1", "1"]
        if subprocess.run(command, cwd=copy.root, capture_output=True).returncode == 0:
            break
        copy.write({"tasks/T1.md": copy.read("tasks/T1.md") + typed_since})
        ticks = len(InProcess(copy.root).run("log", "T1", "--json").json)
        assert copy.read("tasks/T1.md") == plain.read("tasks/T1.md").replace("[ ]", "[x]", ticks) + typed_since
        seen.add(ticks)
    assert seen == {0, 1}
