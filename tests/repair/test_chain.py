"""The chain's own rules, with small repairs on a text file."""

from types import SimpleNamespace

import pytest

from taskgate.repair.chain import Chain, run_chain
from taskgate.repair.model import Proposal, Repair, TextEdit
from taskgate.repair.workspace import Workspace


def replacing(old, new):
    def find(compiled):
        for start in range(len(compiled.text)):
            if compiled.text.startswith(old, start):
                yield Proposal("f", 0, "", (TextEdit("f", start, start + len(old), new),))

    return Repair(old.decode(), find)


def run(folder, text, line_keeping=(), line_shifting=(), **options):
    """The result, and the text at each compilation."""
    (folder / "f").write_bytes(text)
    seen = []

    def compile():
        seen.append((folder / "f").read_bytes())
        return SimpleNamespace(errors=(), text=seen[-1])

    return run_chain(Chain(compile, line_keeping, line_shifting), Workspace(folder, ["f"]), **options), seen


def test_phase_one_runs_dry_first_and_nothing_runs_behind_a_shift(tmp_path):
    _, seen = run(tmp_path, b"s s\na b\na\n", [replacing(b"a", b"A"), replacing(b"b", b"B")], [replacing(b"s", b"a\n")])
    assert seen[1:] == [
        b"s s\nA b\nA\n",  # every line at once, but one repair to a line
        b"s s\nA B\nA\n",
        b"a\n s\nA B\nA\n",  # a single shift
        b"A\n s\nA B\nA\n",  # and phase one again before the next
        b"A\n a\n\nA B\nA\n",
        b"A\n A\n\nA B\nA\n",
    ]


def test_a_phase_one_repair_that_adds_a_line_is_caught_before_it_is_applied(tmp_path):
    with pytest.raises(AssertionError, match="changed the line count"):
        run(tmp_path, b"a\n", [replacing(b"a", b"b\n")])
    assert (tmp_path / "f").read_bytes() == b"a\n"


def test_a_cycle_ends_the_chain(tmp_path):
    result, seen = run(tmp_path, b"a", [replacing(b"a", b"b")], [replacing(b"b", b"a")])
    assert (result.gave_up, seen) == ("the repairs undo each other", [b"a", b"b"])


def test_passes_are_capped(tmp_path):
    result, _ = run(tmp_path, b"a", [], [replacing(b"a", b"aa")], max_passes=5)
    assert (result.gave_up, len(result.applied)) == ("repairs were still firing after 5 passes", 5)


def test_links_and_outside_paths_are_not_editable(tmp_path):
    (tmp_path / "copy/real").mkdir(parents=True)
    (tmp_path / "copy/link.go").symlink_to(tmp_path / "outside.go")
    (tmp_path / "copy/folder").symlink_to(tmp_path)
    paths = ["link.go", "folder/a.go", "../a.go", str(tmp_path / "a.go"), "real", "real/a.go"]
    assert Workspace(tmp_path / "copy", paths).editable == {"real/a.go"}
