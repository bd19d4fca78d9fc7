"""Install taskgate as users do, and gate projects that have another Python and another pytest.

    python -m benchmarks.installation

Each case must end in a refused move, then a second gate that reuses the first one's traces. The cases hold each
pair of installer and source, and of the project's Python and a pytest that runs on it. The git URL installs HEAD.
"""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import common
from benchmarks.common import ROOT, BenchmarkError, checked, git, program, timed


class Installation(NamedTuple):
    installer: str
    source: str
    python: str = "3.15"


# Each with the Python and the pytest of the projects that it gates.
CASES = {
    Installation("pip", "wheel"): [("3.9", 7), ("3.13", 9), ("3.15", 9)],
    Installation("pip", "git"): [("3.9", 8), ("3.11", 9)],
    Installation("pipx", "wheel"): [("3.10", 7), ("3.12", 9)],
    Installation("pipx", "git"): [("3.10", 8), ("3.14", 9)],
    Installation("uv tool", "wheel"): [("3.10", 9), ("3.12", 7), ("3.13", 8)],
    Installation("uv tool", "git"): [("3.11", 7), ("3.14", 8)],
}
PROJECT = {
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\ndef count(prices):\n    return len(prices)\n",
    "test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n\n\n"
    "def test_count():\n    assert shop.count([1, 2]) == 2\n",
}
# Presses Tab as readline does: through whichever function `complete` has registered.
COMPLETE = """
eval "$(_TASKGATE_COMPLETE=bash_source taskgate)"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
$(complete -p taskgate | sed 's/.*-F \\([^ ]*\\).*/\\1/') taskgate
echo "${COMPREPLY[*]}"
"""
COMPLETIONS = {"mo": "move", "check --fu": "--full", "move T1 --to for": "for_review", "show T": "T1"}


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchmarkError(f"{what}: expected {wanted!r}, found {found!r}")


def install(how: Installation, home: Path, wheel: Path, tools: Path) -> Path:
    """Returns the folder that holds the command. Nothing is written to the user's own tool folders."""
    python = common.find_python(how.python)
    source = wheel if how.source == "wheel" else f"git+{ROOT.as_uri()}@{git(ROOT, 'rev-parse', 'HEAD').strip()}"
    home.mkdir()
    if how.installer == "pip":
        checked([python, "-m", "venv", home / "venv"], home)
        checked([program(home / "venv", "pip"), "install", source], home)
        return program(home / "venv", "taskgate").parent
    places = dict.fromkeys(("PIPX_HOME", "PIPX_MAN_DIR", "UV_TOOL_DIR"), str(home / "tools"))
    places |= dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR"), str(home / "bin"))
    tool, *verb = how.installer.split()
    checked([program(tools, tool), *verb, "install", "--python", python, source], home, places)
    return home / "bin"


def gate(commands: Path, folder: Path, python: str, pytest: int) -> None:
    folder.mkdir()
    for name, text in PROJECT.items():
        (folder / name).write_text(text, encoding="utf-8")
    common.install(folder / ".venv", common.find_python(python), f"pytest=={pytest}.*")
    common.init_repository(folder)
    taskgate = commands / "taskgate"
    checked([taskgate, "init", "--block"], folder)
    checked([taskgate, "new", "Totals", "--id", "T1"], folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Plan")
    git(folder, "switch", "--quiet", "--create", "work")

    def move(total: str, exit_code: int) -> dict:
        (folder / "shop.py").write_text(PROJECT["shop.py"].replace("sum(prices)", total), encoding="utf-8")
        done = timed([taskgate, "move", "T1", "--to", "for_review", "--json"], folder)
        expect(f"{folder}\n{done.tail()}\nthe exit code", done.exit_code, exit_code)
        return json.loads(done.stdout)["policy_metadata"]["pre_review_gate"]

    expect("the refusal", move("sum(prices) + 1", 1)["new_failure_nodeids"], ["test_shop.py::test_total"])
    second = move("sum(list(prices))", 0)
    found = [second[key] for key in ("outcome", "scope_source", "tests_run", "tests_reused")]
    expect(f"the second gate in {folder}", found, ["no_new_failures", "traces", 1, 1])


def complete(commands: Path, folder: Path) -> None:
    path = {"PATH": os.pathsep.join([str(commands), os.environ["PATH"]])}
    for typed, wanted in COMPLETIONS.items():
        offered = checked(["bash", "--norc", "-c", COMPLETE, "bash", "taskgate", *typed.split()], folder, path)
        expect(f"completing `taskgate {typed}`", offered.stdout.strip(), wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=common.DEFAULT_WORK)
    work = parser.parse_args().work.resolve() / "installation"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    common.install(work / "tools", Path(sys.executable), "pipx", "uv")
    checked([program(work / "tools", "uv"), "build", "--out-dir", work / "dist"], ROOT)  # by way of the sdist
    [wheel] = (work / "dist").glob("*.whl")
    rows = []
    for how, projects in CASES.items():
        home = work / "-".join(how).replace(" ", "-")
        commands = install(how, home, wheel, work / "tools")
        for python, pytest in projects:
            gate(commands, folder := home / f"project-{python}-{pytest}", python, pytest)
            rows.append((*how, python, pytest))
            common.progress(f"passed: {rows[-1]}")
        complete(commands, folder)
    print(common.markdown_table(("Installer", "From", "Python", "Project's Python", "pytest"), rows))
    print(f"\nAll {len(rows)} cases passed, and bash completes in all {len(CASES)} installations.")


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
