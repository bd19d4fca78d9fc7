"""What holds on every board."""

import pytest

from taskgate.project.project import Project
from tests.boards.samples import BEADS, CODE, SAMPLES, saved
from tests.support import BLOCK, TOTAL, Repo

SKIP_GATE = ("--force", "--no-run")


@pytest.fixture(params=[*SAMPLES.values(), BEADS], ids=lambda sample: sample.kind)
def sample(request):
    if request.param is BEADS:
        request.getfixturevalue("bd")
    return request.param


def lanes(repo, sample):
    return {title: lane for title, lane in repo.lanes().items() if title not in sample.others}


def set_up(repo, sample, on_windows=False):
    repo.commit({**CODE, **saved(sample.files, on_windows), "taskgate.toml": BLOCK})
    repo.git("checkout", "-qb", "work")
    if sample.kind in ("spec-kit", "openspec"):
        repo.run("move", sample.first, "--to", "doing")


def test_a_task_goes_through_the_gate_to_done(repo, sample):
    set_up(repo, sample)
    repo.run = Repo(repo.root).run  # this one runs pytest, which a forked taskgate starts sooner
    assert Project(repo.root).board.kind == sample.kind
    repo.tick(sample.first, 2)
    repo.tick(sample.first, 3)
    repo.run("move", sample.first, "--to", "done", code=1)
    repo.break_total()
    refused = repo.run("move", sample.first, "--to", "for_review", "--json", code=1).json
    assert refused["policy_metadata"]["pre_review_gate"]["new_failure_nodeids"] == [TOTAL]
    assert lanes(repo, sample) == {"First": "in_progress", "Second": "planned"}

    repo.edit("shop/cart.py", "+ 1", "+ 0")
    repo.run("move", sample.first, "--to", "Review")
    cards = {card["title"]: card for card in repo.run("board", "--json").json}
    assert [cards["First"][key] for key in ("status", "outcome", "outdated")] == [
        "for_review",
        "no_new_failures",
        False,
    ]
    for lane in (*sample.past_review, "done"):
        assert "warning" not in repo.run("move", sample.first, "--to", lane).text
    assert lanes(repo, sample) == {"First": "done", "Second": "planned"}
    repo.commit()
    repo.run("verify")
    repo.run("move", sample.first, "--to", "in_progress", "--force", "--commit")
    assert lanes(repo, sample) == {"First": "in_progress", "Second": "planned"}
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("on_windows", [False, True], ids=["plain", "windows"])
def test_a_move_changes_only_the_bytes_that_it_must(repo, sample, on_windows):
    set_up(repo, sample, on_windows)
    assert lanes(repo, sample) == {"First": "in_progress", "Second": "planned"}
    repo.run("move", sample.first, "--to", "for_review", *SKIP_GATE)
    assert lanes(repo, sample) == {"First": "for_review", "Second": "planned"}
    expected = {name: text.replace(*sample.to_review) for name, text in sample.files.items()}
    for name, data in saved(expected, on_windows).items():
        now = (repo.root / name).read_bytes()
        assert now.startswith(data) if name.endswith(".jsonl") else now == data


@pytest.mark.parametrize("on_windows", [False, True], ids=["plain", "windows"])
def test_a_checklist_is_read_and_ticked(repo, sample, on_windows):
    set_up(repo, sample, on_windows)
    board = Project(repo.root).board
    task = board.find(sample.first)
    texts = [item.text.removeprefix(f"T00{item.number} ") for item in board.checklist(task)]
    assert texts == ["one", "two\nin detail", "three"]
    repo.tick(sample.first, 3)
    assert [item.ticked for item in board.checklist(task)] == [True, False, True]
    assert board.find(sample.first) == task
    assert board.checklist(board.find(sample.second)) == []


def test_mistakes_are_named_and_write_nothing(repo, sample):
    set_up(repo, sample)
    repo.commit()
    assert "no task X99" in repo.run("move", "X99", "--to", "doing", code=2).text
    assert "unknown lane" in repo.run("move", sample.first, "--to", "reveiw", code=2).text
    assert repo.git("status", "--porcelain") == ""


def test_a_new_task_is_planned(repo, sample):
    set_up(repo, sample)
    if sample.kind in ("spec-kitty", "openspec", "kiro", "task-master", "bmad", "beads"):
        assert "own tool" in repo.run("new", "Third", code=2).text
        return
    created = repo.run("new", 'Third: "it" é', "--json").json
    assert repo.run("show", created["id"], "--json").json["title"] == 'Third: "it" é'
    assert lanes(repo, sample) == {"First": "in_progress", "Second": "planned", 'Third: "it" é': "planned"}


def test_settings_come_from_the_configuration_too(repo, sample):
    set_up(repo, sample)
    base = Project(repo.root).tree(repo.commit())
    repo.write({"taskgate.toml": f'[tasks."{sample.second}"]\nretires_tests = "tests/test_tax.py"\n[tasks.X99]\n'})
    assert repo.run("show", sample.second, "--json").json["retires_tests"] == ["tests/test_tax.py"]
    assert "retires_tests" not in repo.run("show", sample.first, "--json").json
    assert '[tasks."X99"] names no task' in repo.run("list").err
    project = Project(repo.root)
    [touched] = project.tasks_touched(base, project.working_tree())
    assert (touched.title, touched.settings.retires_tests) == ("Second", ("tests/test_tax.py",))


def test_the_branch_names_the_task(repo, sample):
    set_up(repo, sample)
    assert repo.run("report").out.startswith("## Board")
    name, title = ("cart", "Cart") if sample.kind == "openspec" else (f"{sample.branch or sample.first}-utf8", "First")
    repo.git("checkout", "-qb", f"fix/{name}")
    assert repo.run("report").out.splitlines()[0].endswith(f": {title}")
