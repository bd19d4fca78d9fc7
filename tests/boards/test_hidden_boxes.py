"""A box is read, or named in a warning."""

import pytest

FILES = [".kiro/specs/cart/tasks.md", "specs/001-cart/tasks.md", "openspec/changes/cart/tasks.md", "TODO.md"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("opening", ["```", "  ~~~js", "<!-- note", "%% note"])
def test_what_is_never_closed_hides_no_task(repo, name, opening):
    repo.write({name: f"- [ ] T1 First\n\n{opening}\ncode\n\n- [x] Second\n"})
    assert repo.lanes()["Second"] == "done"
    assert repo.run("list").err == ""


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("line", ["- [ ] Second", "- [-] 2. Second", "  - [ ]* 2.1 Second", "1. [x] T2 Second"])
def test_a_box_between_a_stray_fence_and_the_next_is_named(repo, name, line):
    repo.write({name: f"- [ ] T1 First\n\n```\n{line}\n\n```sh\nmake\n```\n\n[1] A source\n"})
    assert "line 4 looks like a task" in repo.run("list").err


def test_an_unclosed_fence_hides_no_step(repo):
    repo.write({"tasks/T1.md": "---\nid: T1\n---\n- [x] one\n\n```\ncode\n\n- [ ] two\n"})
    assert "two" in repo.run("next", "T1").out
