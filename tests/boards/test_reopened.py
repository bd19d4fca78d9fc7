"""Evidence ends when a task is reopened outside taskgate."""

import pytest

from tests.boards.samples import CODE, SAMPLES

# Spec Kitty's own log shows each move, so tests/hooks covers it. Beads is in test_beads.py.
KINDS = [kind for kind in SAMPLES if kind != "spec-kitty"]


def finished(repo, sample):
    """The board's files before and after the second task went through the gate to done."""
    repo.commit({**CODE, **sample.files})
    repo.git("checkout", "-qb", "work")
    repo.run("move", sample.second, "--to", "for_review", "--force", "--no-run")
    repo.run("move", sample.second, "--to", "done")
    repo.commit()
    return sample.files, {name: repo.read(name).encode() for name in sample.files}


@pytest.mark.parametrize("kind", KINDS)
def test_a_task_that_was_reopened_and_finished_by_hand_needs_new_evidence(repo, kind):
    before, after = finished(repo, SAMPLES[kind])
    done = repo.git("rev-parse", "HEAD")
    repo.touch_total()
    repo.run("verify")
    reopened = repo.commit(before)
    repo.commit(after)
    for base in ("main", done, reopened):
        assert "with no evidence" in repo.run("verify", "--base", base, code=1).text
    repo.run("move", SAMPLES[kind].second, "--to", "for_review", "--force", "--no-run")
    repo.run("move", SAMPLES[kind].second, "--to", "done")
    repo.commit()
    for base in ("main", done, reopened):
        repo.run("verify", "--base", base)


def test_a_slip_that_changed_no_code_keeps_the_evidence(repo):
    repo.commit(CODE | SAMPLES["kiro"].files)
    repo.git("checkout", "-qb", "work")
    repo.run("move", "2", "--to", "for_review")
    repo.run("move", "2", "--to", "done")
    repo.commit()
    for old, new in (("[x] 2", "[ ] 2"), ("[ ] 2", "[x] 2")):
        repo.edit(".kiro/specs/cart/tasks.md", old, new)
        repo.commit()
    repo.run("verify")


def test_a_card_that_recurs_reopens_nothing(repo):
    repo.commit({"TODO.md": "## To do\n\n## Done\n- [x] Release\n"})
    repo.git("checkout", "-qb", "work")
    repo.commit({"TODO.md": "## To do\n- [ ] Release\n\n## Done\n- [x] Release\n"})
    repo.run("verify")
