"""OpenSpec, Kiro and Spec Kit, and boxes as people write them."""

import pytest

from tests.boards.samples import CODE, SAMPLES
from tests.support import BLOCK

SKIP_GATE = ("--force", "--no-run")
TAX = "openspec/changes/add-tax/tasks.md"
ARCHIVED = "openspec/changes/archive/2026-01-02-add-tax"
STEPS = "- [ ] 1.1 Rate\n- [ ] 1.2 Round\n"


def listed(repo):
    return {task["id"]: task["status"] for task in repo.run("list", "--json").json}


def on_a_branch(repo, files):
    repo.commit({**CODE, **files, "taskgate.toml": BLOCK})
    repo.git("checkout", "-qb", "work")


def faults(repo):
    """The tasks that the hook, `verify` and `audit` object to, which must be the same."""
    repo.git("add", "-A")
    flagged = [entry["task_id"] for entry in repo.run("audit", "--json").json if "hand_edit" in entry["bypasses"]]
    repo.run("hook", "pre-commit", code=int(bool(flagged)))
    notes = repo.run("verify", "--json", code=int(bool(flagged))).json["notes"]
    assert [note["subject"] for note in notes if note["kind"] == "no_evidence"] == flagged
    return flagged


def test_a_change_and_its_items_are_named(repo):
    repo.commit(
        {
            TAX: STEPS.replace("[ ]", "[x]", 1),
            "openspec/changes/add-tax/proposal.md": "## Why\n",
            "openspec/changes/gifts/tasks.md": "- [ ] 1.1 Wrap\n",
            "openspec/changes/idea/proposal.md": "## Why\n",
            f"{ARCHIVED}/tasks.md": STEPS,
            "openspec/changes/archive/2026-01-03-old/proposal.md": "## Why\n",
        }
    )
    assert listed(repo) == {
        "add-tax": "in_progress",
        "add-tax/1.1": "done",
        "add-tax/1.2": "planned",
        "gifts": "planned",
        "gifts/1.1": "planned",
        "idea": "planned",
        "old": "done",
    }
    assert repo.run("next", "add-tax", "--json").json["item"] == {"number": 2, "text": "1.2 Round"}
    assert repo.run("show", "1.2", "--json").json["id"] == "add-tax/1.2"
    assert "add-tax/1.1, gifts/1.1" in repo.run("show", "1.1", code=2).text
    repo.git("checkout", "-qb", "feature/gifts")
    assert repo.run("show", "1.1", "--json").json["id"] == "gifts/1.1"
    assert "is archived" in repo.run("move", "old", "--to", "doing", code=2).text


def test_an_item_is_covered_by_its_tick_or_by_the_evidence_of_its_change(repo):
    on_a_branch(repo, {TAX: STEPS})
    repo.run("tick", "add-tax", 1)
    assert faults(repo) == []
    repo.edit(TAX, "[ ] 1.2", "[x] 1.2")
    assert faults(repo) == ["add-tax/1.2"]
    repo.run("move", "add-tax", "--to", "for_review", *SKIP_GATE)
    assert faults(repo) == []
    repo.run("move", "add-tax", "--to", "in_progress")
    assert faults(repo) == ["add-tax/1.2"]


def test_an_archived_change_needs_evidence_which_can_still_be_given(repo):
    on_a_branch(repo, {TAX: STEPS, "openspec/changes/add-tax/proposal.md": "## Why\n"})
    (repo.root / ARCHIVED).parent.mkdir()
    repo.git("mv", "openspec/changes/add-tax", ARCHIVED)
    assert faults(repo) == ["add-tax"]
    repo.run("move", "add-tax", "--to", "for_review", *SKIP_GATE)
    assert faults(repo) == []


def test_evidence_from_the_base_covers_the_archiving(repo):
    on_a_branch(repo, {TAX: STEPS})
    repo.run("move", "add-tax", "--to", "for_review", *SKIP_GATE)
    repo.git("branch", "-f", "main", repo.commit())
    repo.write({TAX: None, f"{ARCHIVED}/tasks.md": STEPS, "notes.txt": "later"})
    assert faults(repo) == []


def test_kiro_marks_numbers_and_optional_tasks(repo):
    path = ".kiro/specs/cart/tasks.md"
    text = (
        "- [-] 1. Top\n- [X] 1.1 Flat\n  - [ ] 1.1.1 Deep\n- [ ]* 1.2 Optional\n- [~] 1.3 Queued\n- [ ]\\* 2. Escaped\n"
    )
    repo.commit({path: text + "- [ ] 3 tests pass\n- [1](link)\n"})
    assert listed(repo) == {
        "cart/1": "in_progress",
        "cart/1.1": "done",
        **{f"cart/{name}": "planned" for name in ("1.1.1", "1.2", "1.3", "2", "3-tests-pass")},
    }
    assert repo.run("next", "1", "--json").json["item"] == {"number": 2, "text": "1.3 Queued"}
    for task, away, back in (("1.1", "planned", "done"), ("1.3", "doing", "planned"), ("1.2", "done", "planned")):
        repo.run("move", task, "--to", away, "--force")
        assert not repo.read(path).startswith(text)
        repo.run("move", task, "--to", back, "--force")
        assert repo.read(path).startswith(text)


def test_spec_kit_ids_and_places(repo):
    repo.commit(
        {
            ".specify/feature.json": '{"feature_directory": "specs/feature/login"}',
            "specs/001-a/tasks.md": "- [ ] T001 A\n- [ ] T002.1 B\n- [!] T003-MIN C\n- [ ] t004a: D\n",
            "specs/002-b/tasks.md": "- [ ] No id\n- [x] No id\n",
            "specs/feature/login/tasks.md": "````markdown\n- [ ] T001 Nested\n````\n",
            "apps/web/.specify/memory/constitution.md": "",
            "apps/web/specs/001-a/tasks.md": "- [ ] T001 Member\n",
        }
    )
    assert list(listed(repo)) == [
        *(f"001-a/{name}" for name in ("T001", "T002.1", "T003-MIN", "T004a")),
        *("002-b/no-id", "002-b/no-id-2", "feature/login/T001", "apps/web/001-a/T001"),
    ]
    assert repo.run("show", "T1", "--json").json["title"] == "Nested"
    assert repo.run("show", "web/001/T1", "--json").json["title"] == "Member"


def test_a_box_beside_numbered_tasks_is_listed_and_free_to_tick(repo):
    on_a_branch(repo, {"specs/001-a/tasks.md": "- [ ] T001 A\n\n## Checklist\n- [ ] Paths are exact\n- [P] tasks\n"})
    repo.edit("specs/001-a/tasks.md", "[ ] Paths", "[x] Paths")
    assert listed(repo) == {"001-a/T001": "planned", "001-a/paths-are-exact": "done"}
    assert faults(repo) == []


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("tasks.md", "- [ ] 1. A\n### [ ] 2. B\n", "line 2 looks like a task"),
        ("tasks.md", "## Task 1\n", "has no checkbox"),
        ("tasks-later.md", "- [ ] 1. A\n", "tasks-later.md has checkboxes"),
    ],
)
def test_what_looks_like_a_task_and_is_not_read_is_named(repo, name, text, said):
    repo.write({f".kiro/specs/cart/{name}": text})
    assert said in repo.run("list").err


def test_a_repository_keeps_its_board_and_the_others_are_named(repo):
    members = {f"apps/web/{name}": text for name, text in SAMPLES["kiro"].files.items()}
    repo.commit({**SAMPLES["todo"].files, TAX: STEPS, **members, "examples/a/.taskmaster/tasks/tasks.json": "{}"})
    assert list(listed(repo)) == ["T1", "second"]
    said = " ".join(repo.run("doctor").out.split())
    assert "todo, 2 tasks" in said and "not used: openspec, kiro." in said
    repo.git("rm", "-rq", "--cached", "apps")
    repo.write({"TODO.md": None, ".gitignore": "apps\n", ".specify/memory/a.md": ""})
    assert "not used: openspec." in repo.run("list").err


@pytest.mark.parametrize("kind", ["kiro", "task-master"])
def test_a_board_that_git_ignores_is_not_verified(repo, kind):
    on_a_branch(repo, {**SAMPLES[kind].files, ".gitignore": ".kiro\n.taskmaster\n"})
    assert "git ignores it" in repo.run("verify", code=1).text


def test_marks_on_cards(repo):
    repo.commit({"TODO.md": "## To do\n- [!] T1 A\n  - [-] dropped\n  - [?] open\n- [ ]* T2 B\n- [-] T3 C\n"})
    assert listed(repo) == {"T1": "planned", "T2": "planned", "T3": "canceled"}
    assert repo.run("next", "T1", "--json").json["item"]["text"] == "open"
    repo.run("move", "T2", "--to", "done", "--force")
    repo.run("move", "T3", "--to", "planned")
    assert repo.read("TODO.md").endswith("- [x]* T2 B\n- [ ] T3 C\n")


def test_prose_is_no_card_and_a_move_turns_no_card_into_prose(repo):
    repo.commit({"TODO.md": "# TODO\n- [ ] 1.1 Cache\n## Gains\n1. Faster\n- T7 Named\n"})
    assert list(listed(repo)) == ["1-1-cache", "T7"]
    assert repo.run("show", "1.1", "--json").json["title"] == "1.1 Cache"
    repo.commit({"TODO.md": "## Ideas\n- One\n- Two\n", "taskgate.toml": '[board]\npath = "TODO.md"\n'})
    repo.run("move", "one", "--to", "done", "--force")
    assert listed(repo) == {"one": "done", "two": "Ideas"}


def test_backlog_takes_a_bare_at_name(repo):
    path, people = "backlog/tasks/task-3 - C.md", "assignee: [@a, @b]\nreporter: @c\n"
    repo.commit({**SAMPLES["backlog"].files, path: f"---\n{people}status: To Do\ntitle: a@b\n---\n"})
    repo.run("move", "3", "--to", "doing")
    assert repo.read(path) == f"---\n{people}status: In Progress\ntitle: a@b\n---\n"


def test_a_change_with_only_a_design_is_named(repo):
    repo.commit({"openspec/changes/tax/design.md": "# Tax\n", "openspec/changes/archive/README.md": "Old\n"})
    [warning] = repo.run("list").err.splitlines()
    assert "openspec/changes/tax is not listed" in warning
