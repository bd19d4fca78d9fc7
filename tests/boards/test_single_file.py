"""Spec Kit, Obsidian Kanban and TODO.md."""

import re

import pytest

from taskgate.project.project import Project
from tests.boards.samples import CODE, SAMPLES
from tests.support import BLOCK, RATE, STRICT

SKIP_GATE = ("--force", "--no-run")
SPECS = {"specs/001-cart/tasks.md": "- [ ] T012 Cart\n", "specs/002-tax/tasks.md": "- [ ] T012 Tax\n- [X] T013 Old\n"}


def test_an_id_of_several_specs_is_settled_by_the_active_spec_or_the_branch(repo):
    def title():
        return repo.run("show", "T012", "--json").json["title"]

    repo.commit(SPECS)
    assert "001-cart/T012, 002-tax/T012" in repo.run("move", "T012", "--to", "doing", code=2).text
    repo.git("checkout", "-qb", "002-other-words")
    assert title() == "Tax"
    repo.write({".specify/feature.json": '\ufeff{"feature_directory": "specs/001-cart"}'})
    assert title() == "Cart"
    repo.write({"taskgate.toml": '[tasks.T012]\nretires_tests = "tests"\n'})
    assert '[tasks."T012"] fits several tasks' in repo.run("show", "T012", code=2).text


def test_done_ticks_the_box_and_a_box_that_a_person_changed_stands(repo):
    path = "specs/001-cart/tasks.md"
    repo.commit({path: SPECS[path]})
    repo.run("move", "T012", "--to", "for_review", *SKIP_GATE)
    assert repo.read(path) == "- [ ] T012 Cart\n"
    repo.run("move", "T012", "--to", "done")
    assert repo.read(path) == "- [x] T012 Cart\n"
    repo.edit(path, "[x]", "[ ]")
    assert repo.lanes() == {"Cart": "planned"}
    repo.run("move", "T012", "--to", "blocked")
    repo.edit(path, "[ ]", "[X]")
    assert repo.lanes() == {"Cart": "done"}


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("Create the model in src/models/user.py", ["src/models/user.py"]),
        ("Add `a/b.ts`, (c/d.test.ts) and ./docs/.", ["a/b.ts", "c/d.test.ts", "docs/"]),
        ("Move old/a.py to new/a.py per specs/001/plan.md", ["new/a.py"]),
        ("Serve GET /api/users.json and/or https://example.com/a.js with React/Next.js 1/2.5", []),
        ("Create src/models/[entity].py and src/*.py for contracts/api.yaml", []),
        ("Delete a/b.py and c/d.py", []),
    ],
)
def test_the_paths_of_a_task_line_are_its_deliverables(repo, line, paths):
    repo.write({"specs/001-a/tasks.md": f"- [ ] T001 [P] {line}\n"})
    assert repo.run("show", "T1", "--json").json.get("deliverables", []) == paths


def test_a_change_cannot_narrow_its_own_scope_in_the_configuration(repo):
    repo.commit({**CODE, **SPECS})
    repo.git("checkout", "-qb", "work")
    repo.write({"taskgate.toml": '[tasks."001/T012"]\npre_review_test_scope = "tests/test_tax.py"\n'})
    repo.break_total()
    repo.edit("shop/tax.py", "20", "10 + 10")
    evidence = repo.check("001/T012")
    assert evidence["outcome"] == "no_coverage"
    assert evidence["config_differences"][0].startswith("001-cart/T012: pre_review_test_scope changed from unset")
    repo.git("add", "taskgate.toml")
    repo.git("commit", "-qm", "agreed")
    repo.git("branch", "-f", "main")
    assert repo.check("001/T012")["config_differences"] == []


def test_a_gate_with_no_task_honours_only_the_tasks_that_were_touched(repo):
    repo.commit({**CODE, **SPECS, "taskgate.toml": BLOCK + f'[tasks."002/T012"]\nretires_tests = "{RATE}"\n'})
    repo.git("checkout", "-qb", "work")
    repo.write({"tests/test_tax.py": None, "shop/tax.py": "def rate():\n    return 21\n"})
    repo.edit("specs/002-tax/tasks.md", "Old", "A neighbour")
    assert repo.check(code=1)["new_failure_nodeids"] == [RATE]
    assert f'[tasks."001-cart/T012"]\n  retires_tests = ["{RATE}"]' in repo.run("check", "001/T012", code=1).out
    repo.run("move", "002/T012", "--to", "doing")
    assert repo.check()["retired_nodeids"] == [RATE]


@pytest.mark.parametrize("kind", ["spec-kit", "kanban", "todo"])
def test_done_can_be_the_gated_lane(repo, kind):
    sample = SAMPLES[kind]
    repo.commit({**sample.files, "taskgate.toml": STRICT + '[board]\nreview_lane = "done"\n'})
    assert "no_coverage" in repo.run("move", sample.second, "--to", "done", code=1).out
    repo.run("move", sample.second, "--to", "done", *SKIP_GATE)
    assert repo.lanes()["Second"] == "for_review"
    assert re.search(r"\[x\] (T002 )?Second", repo.read(next(iter(sample.files))))


def test_the_boards_of_many_specs_are_no_part_of_the_tree(repo):
    others = {f"specs/{name}/plan.md": name for name in ("001-cart", "003-a", "004-b")}
    without = repo.git("rev-parse", repo.commit(others) + "^{tree}")
    repo.commit(SPECS)
    assert Project(repo.root).working_tree().id == without


def test_a_board_that_cannot_be_read_does_not_stop_a_check(repo):
    repo.commit({"TODO.md": b"- [ ] caf\xe9\n"})
    repo.git("checkout", "-qb", "fix-cart")
    assert "no task: TODO.md: line 1 is not UTF-8" in repo.run("check").err


def test_a_kanban_card_is_completed_above_the_archive(repo):
    repo.commit(SAMPLES["kanban"].files)
    repo.run("move", "second", "--to", "done", "--force")
    assert "## Done\n\n**Complete**\n- [x] Second\n\n\n***\n" in repo.read("notes/Board.md")
    assert "no task old" in repo.run("show", "old", code=2).text


def test_a_card_that_a_person_dragged_leaves_its_logged_lane(repo):
    repo.commit({"TODO.md": "## To do\n## Doing\n- [ ] Fix the login #auth\n"})
    repo.run("move", "Fix the login", "--to", "blocked")
    repo.run("move", "fix-the-login", "--to", "for_review", *SKIP_GATE)
    assert repo.lanes() == {"Fix the login #auth": "for_review"}
    repo.write({"TODO.md": "## To do\n- [ ] Fix the login\n## Doing\n"})
    assert repo.lanes() == {"Fix the login": "planned"}


def test_headings_as_people_write_them(repo):
    text = "Shop\n====\n\nTO-DO\n-----\n### Cart\n1. [ ] **AB-1** a\n\n"
    text += "## \U0001f6a7 WIP ##\n* b\nwraps\n## Done \u2713\n+ #7 c\n"
    repo.commit({"todo.md": text})
    assert [(task["id"], task["status"]) for task in repo.run("list", "--json").json] == [
        ("AB-1", "planned"),
        ("b", "in_progress"),
        ("#7", "done"),
    ]
    repo.run("move", "b", "--to", "done", "--force")
    assert repo.read("todo.md").endswith("WIP ##\n## Done \u2713\n+ #7 c\n* b\nwraps\n")


def test_a_title_that_recurs_means_the_open_card(repo):
    repo.commit({"TODO.md": "## To do\n- [ ] Release\n## Doing\n## Done\n- [x] Release\n"})
    repo.run("move", "release", "--to", "doing")
    assert repo.read("TODO.md") == "## To do\n## Doing\n- [ ] Release\n\n## Done\n- [x] Release\n"
    repo.edit("TODO.md", "[x]", "[ ] Release\n## To do\n- [ ]")
    assert "fits lines 3 and 8" in repo.run("move", "release", "--to", "todo", code=2).text


def test_the_configuration_overrides_detection(repo):
    repo.commit({**SPECS, "TODO.md": "Some day.\n", "plans/deep/work.md": "# Ideas\n- One\n"})
    repo.write({"taskgate.toml": '[board]\npath = "plans/deep/work.md"\n'})
    assert repo.lanes() == {"One": "Ideas"}
    repo.write({"taskgate.toml": '[board]\nkind = "builtin"\n'})
    assert repo.lanes() == {}
    repo.write({"taskgate.toml": '[board]\nkind = "speckit"\n'})
    assert "Did you mean spec-kit?" in repo.run("list", code=2).text
    repo.write({"taskgate.toml": '[board]\npath = "shop/cart.py"\n'})  # a board's file is no part of any change
    assert "must be a Markdown file" in repo.run("list", code=2).text
