"""Boards as editors and shells save them."""

import pytest

from taskgate.project.project import Project
from tests.boards.samples import SAMPLES
from tests.support import Repo


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_a_no_break_space_in_a_box_hides_no_item(repo, sample):
    repo.write({name: text.replace("- [ ] ", "-\xa0[\xa0]\xa0").encode() for name, text in sample.files.items()})
    project = Project(repo.root)
    items = project.board.checklist(project.find(sample.first))
    assert [item.title.split()[-1] for item in items] == ["one", "two", "three"]


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_a_board_with_bare_carriage_returns_is_found_and_the_cause_is_named(repo, sample):
    repo.write({name: text.replace("\n", "\r").encode() for name, text in sample.files.items()})
    assert "end in CR alone" in repo.run("show", sample.first, code=2).text


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_a_board_in_utf_16_is_found_and_the_cause_is_named(repo, sample):
    repo.write({name: text.encode("utf-16") for name, text in sample.files.items()})
    assert "Save the file as UTF-8" in repo.run("show", sample.first, code=2).text


@pytest.mark.parametrize(
    "env", [{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "cp1252"}]
)
def test_other_scripts_survive_a_narrow_encoding(repo, env):
    process = Repo(repo.root)
    process.run("new", "Café 焕", env=env)
    assert repo.lanes() == {"Café 焕": "planned"}
    assert all("Caf" in process.run(command, env=env).out for command in ("list", "board"))
