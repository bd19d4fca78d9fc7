from pathlib import Path

from taskgate.workflow.agents_page import PAGE


def test_init_adds_the_page_once_and_keeps_what_is_there(plain):
    plain.write({"AGENTS.md": b"\xef\xbb\xbf# Ours\r\n\r\nBe brief."})
    plain.run("init", "--agents")
    written = plain.read("AGENTS.md")
    assert written.startswith("\ufeff# Ours\r\n\r\nBe brief.\r\n\r\n<!--")
    assert PAGE.replace("\n", "\r\n") in written
    plain.write({"AGENTS.md": (written.replace("one checklist item", "an old wording") + "After.").encode()})
    plain.run("init", "--agents")
    assert plain.read("AGENTS.md") == written + "After."
    assert "already in" in plain.run("init", "--agents").out


def test_only_the_flag_makes_the_file(plain):
    plain.run("init")
    assert not (plain.root / "AGENTS.md").exists()
    plain.run("init", "--agents")
    assert PAGE in plain.read("AGENTS.md")


def test_a_lone_marker_is_an_error_and_nothing_is_lost(plain):
    text = "<!-- taskgate:begin -->\nOur own words.\n"
    plain.write({"AGENTS.md": text})
    assert "Fix it by hand" in plain.run("init", "--agents", code=2).text
    assert plain.read("AGENTS.md") == text


def test_the_manual_shows_the_page_as_it_is():
    assert PAGE in (Path(__file__).parents[2] / "docs/agents.md").read_text()
