"""The built-in board, its event log, and the configuration."""

import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Repo

# Dies at the moment when the task file would be replaced, which is after the event is written.
CRASH = """
import os, sys
from taskgate.cli import main
replace = os.replace
os.replace = lambda source, target: os._exit(9) if str(target).endswith(".md") else replace(source, target)
sys.argv[1:] = ["move", "T1", "--to", "blocked"]
main()
"""


def status(shop):
    return shop.run("show", "T1", "--json").json["status"]


def test_a_task_from_new_to_done(shop):
    assert shop.run("new", 'Fix: the "cart" é', "--json").json["id"] == "T002"
    assert [task["title"] for task in shop.run("list", "--json").json] == ["First", 'Fix: the "cart" é']
    assert "only from for_review" in shop.run("move", "t002", "--to", "done", code=1).out
    shop.run("move", "T002", "--to", "In Progress")
    shop.touch_total()
    shop.run("move", "T002", "--to", "for-review")
    shop.edit("shop/tax.py", "20", "21")
    assert "code has changed" in shop.run("move", "T002", "--to", "DONE").err
    log = shop.run("log", "T002", "--json").json
    assert [(e["kind"], e["to_lane"]) for e in log] == [
        ("refused", "done"),
        ("move", "in_progress"),
        ("move", "for_review"),
        ("move", "done"),
    ]
    assert "merge=union" in shop.read(".taskgate/.gitattributes")


def test_a_move_changes_the_status_and_no_other_byte(shop):
    text = "\ufeff\r\n---\r\n# note\r\ntitle: é\r\nStatus:  'To Do'  # why\r\nid: T1\r\n---\r\nstatus: body\r\n"
    shop.write({"tasks/T1.md": text.encode()})
    shop.run("move", "T1", "--to", "blocked")
    assert shop.read("tasks/T1.md") == text.replace("To Do", "blocked")


def test_commit_takes_only_our_files(shop):
    shop.break_total()
    shop.git("add", "shop")
    shop.run("move", "T1", "--to", "blocked", "--commit")
    committed = shop.git("show", "--name-only", "--format=").splitlines()
    assert committed == [".taskgate/.gitattributes", ".taskgate/events/T1.jsonl", "tasks/T1.md"]
    assert shop.git("status", "--porcelain") == "M  shop/cart.py"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [(None, "blocked"), (("First", "Edited"), "blocked"), (("in_progress", "canceled"), "canceled")],
)
def test_a_crash_after_the_event_is_mended_and_undoes_no_edit(shop, edit, expected):
    assert shop.call(sys.executable, "-c", CRASH).code == 9
    assert (len(shop.events()), "in_progress" in shop.read("tasks/T1.md")) == (1, True)
    if edit:
        shop.edit("tasks/T1.md", *edit)
    assert status(shop) == expected
    assert edit is None or edit[1] in shop.read("tasks/T1.md")
    shop.edit("tasks/T1.md", expected, "in_progress")
    assert status(shop) == "in_progress"
    assert [path.name for path in (shop.root / "tasks").iterdir()] == ["T1.md"]


def test_worktrees_never_get_the_same_id(shop, tmp_path):
    shop.git("worktree", "add", "-q", "--detach", tmp_path / "other")
    with ThreadPoolExecutor(6) as pool:
        ids = list(
            pool.map(lambda repo: repo.run("new", "x", "--json").json["id"], [shop, Repo(tmp_path / "other")] * 3)
        )
    assert len(set(ids)) == 6


@pytest.mark.parametrize(
    ("files", "arguments", "named"),
    [
        ({}, ["move", "T2", "--to", "done"], "no task T2"),
        ({}, ["move", "T1", "--to", "reveiw"], "for_review"),
        ({}, ["new", "x", "--id", "t1"], "already"),
        ({}, ["new", "x", "--id", "../x"], "cannot be an id"),
        ({"tasks/copy.md": "---\nid: T1\n---\n"}, [], "duplicate id T1"),
        ({"tasks/T1.md": "---\nid: T1\ntitle: a: b\n---\n"}, [], "line 3"),
        ({"tasks/T1.md": "---\nid: T1\nstatus: nowhere\n---\n"}, [], "nowhere"),
        ({"tasks/T1.md": "---\nid: T1\nx: " + "[" * 60 + "]" * 60 + "\n---\n"}, [], "deeper"),
        ({"tasks/T1.md": b"---\nid: T1\n---\n" + b"x" * 5_000_000}, [], "limit"),
        ({"taskgate.toml": "[review]\nfail_on_unverifed = true\n"}, [], "review.fail_on_unverified?"),
        ({"taskgate.toml": "fail_on_unverified = true\n"}, [], "review.fail_on_unverified?"),
        ({"taskgate.toml": "[review]\nfail_on_unverified = 'yes'\n"}, [], "must be true or false"),
        ({"pyproject.toml": "[tool.taskgate.review\n"}, [], "pyproject.toml: not valid TOML"),
        ({"pyproject.toml": "[taskgate.review]\n"}, [], "tool.taskgate?"),
        ({"pyproject.toml": "[tool.task-gate.review]\n"}, [], "tool.taskgate?"),
        ({"pyproject.toml": "[tool.taskgate.review]\n".encode("utf-16")}, [], "Save the file as UTF-8"),
        ({"pyproject.TOML": "[tool.taskgate.review]\n"}, [], "Rename it to pyproject.toml"),
        ({"task-gate.Toml": "[review]\n"}, [], "Rename it to taskgate.toml"),
        ({"Taskgate.toml": "[review]\n"}, [], "Rename it to taskgate.toml"),
        ({"tasks/T1.md": b"---\na: &a [x, x]\n" + b"a: &a [*a, *a, *a, *a]\n" * 20 + b"---\n"}, [], "aliases"),
        ({"tasks/T1.md": b" " * 3_000_000}, [], "no frontmatter"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(shop, files, arguments, named):
    shop.commit(files)
    ran = shop.run(*(arguments or ["move", "T1", "--to", "blocked"]), code=2)
    assert (named in ran.err, len(ran.text.splitlines())) == (True, 1), ran
    assert shop.git("status", "--porcelain") == ""


def test_init_is_safe_to_repeat_and_keeps_comments(shop):
    assert "pytest" in shop.run("init").out
    shop.write({"taskgate.toml": "# ours\n" + shop.read("taskgate.toml")})
    assert shop.run("init", "--json").json["changed"] is False
    shop.run("init", "--block")
    assert shop.read("taskgate.toml").startswith("# ours\n")
    shop.break_total()
    shop.run("check", code=1)


@pytest.mark.parametrize(
    "text",
    [
        "[tool.taskgate.review]\nfail_on_unverified = true\n",
        "[ tool . 'taskgate' . review ]\nfail_on_unverified = true\n",
        "[tool]\ntaskgate.review.fail_on_unverified = true\n",
        "[tool]\ntaskgate = { review = { fail_on_unverified = true } }\n",
        "[tool]\ntaskgate = { guard = { max_refusals = 1 } }\n",
    ],
)
def test_init_keeps_settings_that_are_in_pyproject_however_they_are_spelt(shop, text):
    shop.write({"pyproject.toml": text})
    assert shop.run("init", "--block", "--json").json["file"] == "pyproject.toml"
    before, after = (tomllib.loads(toml)["tool"]["taskgate"] for toml in (text, shop.read("pyproject.toml")))
    switches = {"fail_on_pre_review_regression": True, "fail_on_inconclusive": True}
    assert after == before | {"review": before.get("review", {}) | switches}


def test_the_shell_completes_ids_and_lanes(shop):
    def offered(line, **options):
        env = {"_TASKGATE_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return shop.run(env=env, **options).out.split()

    assert offered("taskgate show t") == ["plain,T1"]
    assert offered("taskgate move T1 --to for") == ["plain,for_review"]
    assert offered("taskgate show t", cwd="..") == []
