"""The three examples of docs/plugins.md, installed as a package, and the errors for a plugin that is incomplete."""

import re
import tomllib
from pathlib import Path

import pytest

from tests.support import Repo, failures

PAGE = (Path(__file__).parents[1] / "docs/plugins.md").read_text(encoding="utf-8")
EXAMPLE = re.compile(r"(?s)```toml\n(\[project\.entry-points.*?)```.*?```python\n(.*?)```")


class WithPlugins(Repo):
    def __init__(self, root, site):
        super().__init__(root)
        self.site = site

    def run(self, *arguments, **options):
        return super().run(*arguments, env={"PYTHONPATH": str(self.site.root)}, **options)


@pytest.fixture
def project(repo, tmp_path):
    site, entry_points = Repo(tmp_path / "site"), ""
    for declaration, code in EXAMPLE.findall(PAGE):
        [(group, entries)] = tomllib.loads(declaration)["project"]["entry-points"].items()
        [(name, target)] = entries.items()
        entry_points += f"[{group}]\n{name} = {target}\n"
        site.write({f"{target.partition(':')[0]}.py": code})
    site.write({"examples-1.dist-info/METADATA": "Name: examples\nVersion: 1\n"})
    site.write({"examples-1.dist-info/entry_points.txt": entry_points})
    board = '{"J1": {"title": "First", "lane": "in_progress"}}'
    repo.commit({"board.json": board, "rate": "1", "checks/rate.sh": "grep -q 1 rate\n", "checks/old.sh": "false\n"})
    repo.git("checkout", "-qb", "work")
    repo.write({"rate": "2"})
    return WithPlugins(repo.root, site)


def test_the_three_examples_work_together(project):
    evidence = project.run("move", "J1", "--to", "for_review", "--json").json["policy_metadata"]["pre_review_gate"]
    assert (failures(evidence), evidence["pre_existing_nodeids"]) == ({"checks/rate.sh": "broken"}, ["checks/old.sh"])
    assert evidence["checks"]["changelog"]["findings"] == ["CHANGELOG.md has no entry"]
    assert '"lane": "for_review"' in project.read("board.json")


@pytest.mark.parametrize(
    ("module", "old", "new", "error"),
    [
        ("json_board", "    def ", "    def my_", "the board plugin json lacks detect, moved, parse, tasks"),
        ("json_board", "JsonBoard(Board)", "JsonBoard", "the board plugin json must be a subclass of"),
        (
            "script_runner",
            "    def ",
            "    def my_",
            "the runner plugin scripts lacks select, run, recall, coverage, is_test_file, rerun_command",
        ),
        ("script_runner", "ScriptsRunner(Runner)", "ScriptsRunner", "the runner plugin scripts must be a subclass of"),
        ("script_runner", "import EVERYTHING", "import NOTHING", "the plugin scripts (script_runner:ScriptsRunner)"),
        ("news", "def changelog", "changelog = 1\ndef other", "the check plugin changelog must be a function"),
        ("news", "return Report.of", "return ", "the check plugin changelog must return a"),
    ],
)
def test_an_incomplete_plugin_is_named_and_nothing_moves(project, module, old, new, error):
    project.site.edit(f"{module}.py", old, new)
    assert error in project.run("move", "J1", "--to", "for_review", code=2).err
    assert "in_progress" in project.read("board.json")
