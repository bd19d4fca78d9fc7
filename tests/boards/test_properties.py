"""Seeded property tests of the readers and writers."""

import json
import random
from collections import Counter

import pytest
import yaml
from markdown_it import MarkdownIt

from taskgate.boards import flatyaml
from taskgate.boards.frontmatter import Frontmatter
from taskgate.boards.kitty.rules import NEXT
from taskgate.boards.markdown import outermost, outline
from taskgate.core import yamltext
from taskgate.events.log import EventLog, new_event
from taskgate.project.project import Project
from tests.boards.samples import SAMPLES, saved

PIECES = [*"ab1 é_-:#,'\"[]{}*&!|>%@\\\t\u2028\xa0", "null", ": ", " #", "''", ", ", "word", "two words"]
FILLERS = ["", "", "", "\nSome prose.\n\n", "```\n- [ ] code\n## Code\n```\n", "<!--\n- [ ] hidden\n-->\n"]
NESTED = ["", "", "    more\n", "    - [ ] part\n", "\n    later\n", "lazy\n", "    ```\n    - [ ] code\n    ```\n"]


@pytest.fixture
def rng():
    return random.Random(5)


def noise(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(0, 3)))


def test_the_quick_yaml_reader_agrees_with_the_parser(rng):
    def value():
        return rng.choice(["{}", "a{}", "'{}'", '"{}"']).format(noise(rng))

    read = 0
    for _ in range(20_000):
        forms = [f" {value()}", "", f" [{value()}, {value()}]", f"\n  - {value()}\n  - a", f"\n- {value()}", " []"]
        text = "".join(f"{rng.choice('abcd')}:{rng.choice(forms)}\n" for _ in range(rng.randint(1, 2)))
        if (quick := flatyaml.load(text)) is not None:
            document = yamltext.load(text, "text")
            assert (quick, []) == (document.value, document.repeated), text
            read += 1
    assert read > 3000


def test_a_frontmatter_edit_changes_one_value(rng):
    for _ in range(500):
        status, old = "s" + noise(rng), rng.choice([" a", " 'a'", ' "a"', "   a b", ""])
        lines = ["# note", f"title: {json.dumps(noise(rng), ensure_ascii=False)}", "list:\n  - status: x", "é: 1"]
        lines = rng.sample(lines, rng.randint(1, 4))
        lines.insert(rng.randint(0, len(lines)), "status:\0" + rng.choice(["", "  # why"]))
        [data] = saved({"": "---\n" + "\n".join(lines) + "\n---\nstatus: body"}, rng.random() < 0.5).values()
        start, end = data.decode().split("\0")
        after = Frontmatter(start + old + end, "task").with_value("status", status)
        assert after.startswith(start)
        assert after.endswith(end)
        assert yaml.safe_load(after.split("---")[1])["status"] == status


def random_board(rng, lanes):
    text, number = "", 0
    for lane in lanes:
        text += f"## {lane}\n" + rng.choice(["", "\n"]) + rng.choice(FILLERS)
        for _ in range(rng.randint(0, 3)):
            number += 1
            box = "[x] " if lane == "Done" else rng.choice(["[ ] ", ""])
            text += f"{rng.choice(['- ', '* ', ' - '])}{box}T{number} card\n{rng.choice(NESTED)}{rng.choice(FILLERS)}"
    return text.rstrip("\n") if rng.random() < 0.3 else text


def test_the_outline_agrees_with_a_commonmark_parser(rng):
    parser = MarkdownIt()
    for _ in range(300):
        text = random_board(rng, ["To do", "Done"])
        starts = [token.map[0] for token in parser.parse(text) if token.type == "list_item_open" and token.level == 1]
        assert [text.count("\n", 0, bullet.start) for bullet in outermost(outline(text))] == starts, text


def test_moving_a_card_moves_it_alone_and_loses_no_line(repo, rng):
    def lines(text):
        bare = (line.replace("[x] ", "").replace("[ ] ", "").strip() for line in text.splitlines())
        return Counter(filter(None, bare))

    repo.write({"TODO.md": "- [ ] a\n"})
    board = Project(repo.root).board
    for _ in range(300):
        text = random_board(rng, rng.sample(["To do", "Doing", "Review", "Done"], 4))
        repo.write(saved({"TODO.md": text}, rng.random() < 0.5))
        if tasks := board.tasks().tasks:
            task, lane = rng.choice(tasks), rng.choice(["planned", "in_progress", "for_review", "done"])
            items, edit = board.checklist(task), board.moved(task, lane)
            edit.path.write_bytes(edit.after)
            assert {t.id: t.lane for t in board.tasks().tasks} == {t.id: t.lane for t in tasks} | {task.id: lane}, text
            assert board.checklist(task) == items, text
            assert lines(edit.after.decode()) == lines(edit.before.decode())
            assert edit.after.count(b"\r\n") == (edit.after.count(b"\n") if b"\r" in edit.before else 0)


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))
def test_after_any_moves_each_task_is_where_it_was_last_put(repo, rng, sample):
    repo.commit(saved(sample.files, on_windows=True))
    project = Project(repo.root)
    expected = {task.id: task.lane for task in project.board.tasks().tasks}
    lanes = list(NEXT if sample.kind == "spec-kitty" else project.board.lanes.labels)
    for _ in range(60):
        task, lane = project.find(rng.choice(list(expected))), rng.choice(lanes)
        event = new_event(project.repo, "move", task.id, from_lane=task.lane, to_lane=lane, force=True)
        project.journal.record(event, project.board.moved(task, lane, event))
        expected[task.id] = lane
        assert {task.id: task.lane for task in project.board.tasks().tasks} == expected


def test_the_event_reader_survives_merges_and_damage(tmp_path, rng):
    log = EventLog(tmp_path)
    log.folder.mkdir(parents=True)
    junk = [b"<<<<<<< HEAD", b"[]", b"7", b'"at"', b'{"at": "9", "kind": "move"}', b"\xff\xfe", b"[" * 5000]
    for _ in range(200):
        events = [
            {"event_id": f"E{n}", "kind": "move", "at": f"2025-01-0{n}", "reason": noise(rng) + '"at": "9"'}
            for n in range(rng.randint(0, 9))
        ]
        lines = [json.dumps(e, ensure_ascii=rng.random() < 0.5).encode() for e in events + events[: rng.randint(0, 2)]]
        damage = rng.sample(junk, rng.randint(0, 3)) + [line[: rng.randint(1, len(line) - 1)] for line in lines[:1]]
        mixed = rng.sample([*lines, *damage, b" "], len(lines) + len(damage) + 1)
        log.path("a/T1").write_bytes(rng.choice([b"", b"\xef\xbb\xbf"]) + rng.choice([b"\n", b"\r\n"]).join(mixed))
        read = log.read("a/T1")
        assert (read.events, len(read.damaged)) == (events, len(damage))
        assert list({e["event_id"]: e for e in log.newest("a/T1", b"move")}.values()) == events[::-1]
