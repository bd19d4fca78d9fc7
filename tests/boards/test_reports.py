"""`board` and `report`."""

import json
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from taskgate.core.store import Store
from taskgate.project.project import Project
from taskgate.report.text import one_line
from tests.support import BLOCK, TOTAL

LOG = ".taskgate/events/T1.jsonl"
MARKUP = "<script>x</script> <img src=y> [red]a[/] [b](c) **d** `e` ``` | _f_ ~~g~~ &amp; \\ \x1b[2J \u202e @you"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def rendered(markdown):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))


def record(repo, evidence, **fields):
    event = {"event_id": "E1", "kind": "move", "task_id": "T1", "at": "2025", "to_lane": "for_review", **fields}
    repo.write({LOG: json.dumps({**event, "policy_metadata": {"pre_review_gate": evidence}}) + "\n"})


def test_a_forced_failure_is_shown_everywhere(shop):
    shop.rebase_on({"taskgate.toml": BLOCK})
    shop.break_total()
    shop.write({"shop/unused.py": "def nothing():\n    return 1\n"})
    shop.run("move", "T1", "--to", "for_review", code=1)
    assert shop.run("board").out.split()[-2:] == ["new_failures", "[refused]"]
    shop.run("move", "T1", "--to", "for_review", "--force", "--reason", "upstream outage")
    assert shop.run("board").out.split()[-2:] == ["new_failures", "[forced]"]
    shop.write({"shop/later.py": "later = 1\n"})
    assert "[forced] [outdated]" in shop.run("board").out

    shop.run("report", "T1", "--output", "../page.html")
    page = Page(shop.read("../page.html"))
    assert all(link.startswith("#") for link in page.links)
    for text in (page.text, rendered(shop.run("report", "T1", "--format", "markdown").out).text):
        for part in (TOTAL, "assert 4 == 3", "shop/unused.py", "upstream outage", "code has changed", "refused: "):
            assert part in text
    elsewhere = shop.run("report", "T1", env={"TASKGATE_CACHE_DIR": str(shop.root.parent / "empty")}).out
    assert TOTAL in elsewhere
    assert "not in this machine's cache" in elsewhere


def test_what_users_and_tests_say_stays_text(shop):
    shop.write({"tasks/T1.md": f"---\nid: T1\ntitle: {json.dumps(MARKUP)}\nstatus: for_review\n---\n"})
    evidence = {
        "outcome": "new_failures",
        "head": {"tree": "abc"},
        "new_failure_nodeids": [MARKUP],
        "uncovered_lines": {MARKUP: "3-5"},
        "checks": {"breadth": {"status": "failed", "findings": [MARKUP]}},
    }
    record(shop, evidence, force=True, reason=MARKUP, actor=MARKUP)
    store = Store(Project(shop.root).repo.cache_dir)
    store.put("errors:abc", {MARKUP: f"```\n</pre>\n{MARKUP}"})
    store.save()
    store.close()
    shown = one_line(MARKUP)
    board = shop.run("board", env={"COLUMNS": "200"}).out
    assert shown in board
    assert "[check failed]" in board
    html, markdown = shop.run("report", "T1", "--format", "html").out, shop.run("report", "T1").out
    assert not {"\x1b", "\u202e"} & set(board + html + markdown + shop.run("log").out + shop.run("log", "--json").out)
    for page, times in ((Page(html), 12), (rendered(markdown), 11), (rendered(shop.run("report").out), 1)):
        assert not page.tags & {"script", "img", "em", "s"}
        assert all(link.startswith("#") for link in page.links)
        assert page.text.replace("\u2060", "").count(shown) == times
    assert "@you" not in markdown.splitlines()[0]


@pytest.mark.parametrize("odd", [None, 7, "text", ["a"], {"a": 1}], ids=repr)
def test_evidence_of_any_shape_can_be_shown(shop, odd):
    keys = ["outcome", "head", "base", "checks", "uncovered_lines", "new_failure_count", "new_failure_nodeids"]
    record(shop, dict.fromkeys(keys, odd), actor=odd, from_lane=odd, reason=odd, force=odd)
    for command in (["board"], ["report", "T1"], ["report", "--format", "html"], ["show", "T1"], ["log"]):
        text = shop.run(*command).out
        assert "T1" in text
        assert "Nothing that passed" not in text


def test_the_verdict_of_a_tick_is_not_passed_off_as_the_whole_tasks(shop):
    record(shop, {"outcome": "no_new_failures"}, kind="tick", item={"number": 2, "text": "Round it"})
    assert "[one step]" in shop.run("board").out
    assert "tick: item 2, Round it" in shop.run("report", "T1").out


def test_a_long_lane_is_cut_and_says_so(repo):
    repo.write({f"tasks/T{number}.md": f"---\ntitle: Card {number}\n---\n" for number in range(1, 104)})
    repo.write({"tasks/T200.md": "---\nstatus: for_review\n---\n", "tasks/T201.md": "---\n["})
    board = repo.run("board", "--limit", "2", env={"COLUMNS": "30"})
    assert all(part in board.out for part in ("planned (103)", "and 101 more", "for_review (1)", "no evidence"))
    assert max(map(len, board.out.splitlines())) <= 30
    page = Page(repo.run("report", "--format", "html").out)
    assert "and 3 more" in page.text
    assert "tasks/T201.md" in page.text
