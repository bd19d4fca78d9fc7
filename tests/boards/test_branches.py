"""`--branches` on every board that keeps its tasks in files."""

import pytest

from tests.boards.samples import CODE, SAMPLES


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=lambda sample: sample.kind)
def test_the_trunk_sees_the_board_as_a_branch_has_it(repo, sample):
    def cards(*arguments):
        return [(card["id"], card["status"], card["marks"]) for card in repo.run("board", "--json", *arguments).json]

    repo.commit({**CODE, **sample.files})
    repo.git("checkout", "-qb", "work")
    repo.touch_total()
    repo.run("move", sample.first, "--to", "for_review", "--force", "--no-run")
    repo.commit()
    on_the_branch = cards()
    repo.git("checkout", "-q", "main")
    assert cards() != on_the_branch
    assert cards("--branches") == on_the_branch
