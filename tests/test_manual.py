"""The manual says what the code does."""

import re
import runpy
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(ROOT / "scripts/commands_page.py"))
    assert read("commands.md") == generator["page"](), "run `make docs`"


def test_the_tutorial_runs_as_shown(repo):
    """A Python block is saved under the name in its first line. In output, `...` stands for any text."""
    folder, commands = repo.root.parent, 0
    for block in (token for token in MarkdownIt().parse(read("tutorial.md")) if token.type == "fence"):
        if block.info == "python":
            (folder / block.content.split()[1]).write_text(block.content)
            continue
        for step in re.split(r"(?m)^\$ ", block.content)[1:]:
            command, *shown = step.splitlines()
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
                continue
            ran, commands = repo.call("sh", "-c", command, cwd=folder), commands + 1
            assert ran.code == any(line.startswith("Refused") for line in shown), (command, ran)
            for line in shown:
                assert re.search(".*".join(map(re.escape, line.split("..."))), ran.text), (command, line, ran)
    assert commands > 20


def test_the_architecture_names_only_files_that_exist_and_every_package():
    source, page = ROOT / "src/taskgate", read("architecture.md")
    named = set(re.findall(r"`([a-z_/]+(?:\.py|/))`", page))
    assert [path for path in named if not ((source / path).exists() or (ROOT / path).exists())] == []
    assert {f"{path.parent.name}/" for path in source.glob("*/__init__.py")} <= named


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name}" not in readme] == []
