"""Selection in a generated suite of 50,000 tests in 5,000 files."""

import shutil
from pathlib import Path

from benchmarks import common
from benchmarks.common import Timed
from benchmarks.selection.checkout import Workspace
from benchmarks.selection.contenders import read_evidence
from benchmarks.selection.projects import PYTEST
from benchmarks.selection.scoring import Score, score
from benchmarks.selection.targets import Target, at_most

FILES = 5000
TESTS_PER_FILE = 10
FILES_PER_MODULE = 10
FILES_PER_FOLDER = 100

PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "generated"
version = "1.0"

[tool.pytest.ini_options]
testpaths = ["tests"]
"""


def measure(workspace: Workspace, taskgate: Path, files: int) -> tuple[dict[str, Timed], list[Target]]:
    root = workspace.folder / f"generated-{files}"
    if not (root / ".git/refs/tags/base").exists():
        _generate(root, workspace.python, files)
    common.git(root, "reset", "--hard", "base")
    shutil.rmtree(root / ".git/taskgate", ignore_errors=True)
    runs = {"baseline": common.checked([taskgate, "baseline"], root)}
    module = root / "src/generated/module_0.py"
    module.write_bytes(module.read_bytes().replace(b"value + 0)", b"value - 1)"))
    runs["scope"] = common.checked([taskgate, "scope"], root)
    runs["check"] = common.timed([taskgate, "check", "--quick", "--json"], root)
    broken = [f"{_test_path(0)}::test_{test}" for test in range(TESTS_PER_FILE)]
    answer = read_evidence(runs["check"])
    judged = score(answer, broken)
    suite = f"{files * TESTS_PER_FILE:,} tests in {files:,} files"
    return runs, [
        at_most(f"scope, {suite}, time", runs["scope"].seconds, 1, " s"),
        at_most(f"scope, {suite}, peak memory", runs["scope"].peak_mb, 300, " MB"),
        Target(f"check names the {len(broken)} broken tests", f"{judged}; {answer.tests_run} run", judged == Score()),
    ]


def _generate(root: Path, python: Path, files: int) -> None:
    """Each test file has a function of its own, and every function calls one shared helper."""
    shutil.rmtree(root, ignore_errors=True)
    texts = {"pyproject.toml": PYPROJECT, "src/generated/__init__.py": "def clamp(value):\n    return max(value, 0)\n"}
    for number in range(files):
        module = f"module_{number // FILES_PER_MODULE}"
        source = f"src/generated/{module}.py"
        texts.setdefault(source, "from generated import clamp\n")
        texts[source] += f"\n\ndef add_{number}(value):\n    return clamp(value + {number})\n"
        texts[_test_path(number)] = f"from generated.{module} import add_{number}\n" + "".join(
            f"\n\ndef test_{test}():\n    assert add_{number}({test + 1}) == {number + test + 1}\n"
            for test in range(TESTS_PER_FILE)
        )
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    common.install(root / ".venv", python, "--editable=.", PYTEST)
    common.init_repository(root)
    common.git(root, "tag", "base")


def _test_path(number: int) -> str:
    return f"tests/part_{number // FILES_PER_FOLDER}/test_add_{number}.py"
