"""The project itself: its README, its generated page and its shape."""

import ast
import graphlib
import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.support import SHOP

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_options_page_is_current():
    generator = runpy.run_path(str(ROOT / "scripts/options_page.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run `make docs`"


def test_the_demo_prints_the_refused_move_that_the_readme_shows(repo):
    def steady(text):
        text = re.sub(r"rerun: \S+", "rerun: python", re.sub(r"\b[0-9a-f]{10}\b|\(\d+\.\d s\)", "", text))
        return [line.rstrip() for line in text.splitlines() if not line.startswith("taskgate:")]

    recipe = repo.call("make", "--dry-run", "--old-file=.venv/installed", "demo", cwd=ROOT).out
    script = next(line for line in recipe.splitlines() if "demo.py" in line).split()[-1]
    ran = repo.call(sys.executable, ROOT / script)
    assert ran.code == 0, ran
    shown = steady(re.search(r"```console\n(.*?)```", README, re.DOTALL)[1])
    assert "\n".join(shown) in "\n".join(steady(ran.out))


def test_the_readmes_commands_run(repo):
    repo.commit({name: text for name, text in SHOP.items() if not name.startswith("tasks/")})
    commands = re.findall(r"(?m)^taskgate .*", README)
    assert len(commands) > 5
    for command in commands:
        if "for_review" in command:
            repo.touch_total()
        ran = repo.call("sh", "-c", command)
        assert ran.code == 0, (command, ran)
    assert repo.events("T001")[-1]["policy_metadata"]["pre_review_gate"]["outcome"] == "no_new_failures"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_no_import_cycle():
    """Counting lazy imports too, but not those for type checking."""
    files = {
        ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "src").rglob("*.py")
    }

    def imports(node):
        if isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                yield next((name for name in (f"{node.module}.{alias.name}", node.module) if name in files), None)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from imports(child)

    graph = {name: set(imports(ast.parse(path.read_bytes()))) - {None} for name, path in files.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == files.keys()
