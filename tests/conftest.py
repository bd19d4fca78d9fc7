"""Every test gets real git, with HOME, identity and settings sealed off from the machine."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from taskgate.events import agents
from tests import environments
from tests.support import SHOP, Repo

_OUTER_PREFIXES = ("GIT_", "PYTEST_", "TASKGATE_", "PYTHON", "XDG_", "GITHUB_", "MAKE")
# pre-commit's hook overwrites the ARGS that make exports.
_OUTER_NAMES = (*agents.VARIABLES, agents.ANY_AGENT, "CI", "NO_COLOR", "CONDA_PREFIX", "ARGS")
_LONGEST = ("[maven]", "[tap]", "test_kitty.py::test_the_real_client", "::test_a_week", "::test_four_packages")


def pytest_collection_modifyitems(items):
    """Each worker is dealt an equal run of tests. The longest go to the start of those, so that none ends up last."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    longest = [item for item in items if any(part in item.nodeid for part in _LONGEST)]
    rest = [item for item in items if item not in longest]
    bounds = [len(rest) * number // workers for number in range(workers + 1)]
    items[:] = [item for n in range(workers) for item in (*longest[n::workers], *rest[bounds[n] : bounds[n + 1]])]


@pytest.fixture
def use_packages(tmp_path_factory, monkeypatch):
    """Activates an environment with pytest and the named ones of our own distributions. Gives its folder."""

    def use(*distributions):
        folder = environments.build(tmp_path_factory.getbasetemp(), *distributions)
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
        monkeypatch.setenv("PATH", str(folder / environments.PROGRAMS), prepend=os.pathsep)
        return folder

    return use


@pytest.fixture(autouse=True)
def sealed(tmp_path, tmp_path_factory, monkeypatch, use_packages):
    for name in list(os.environ):
        if name.startswith(_OUTER_PREFIXES) or name in _OUTER_NAMES:
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    temporary = tmp_path_factory.getbasetemp() / "tmp"  # shared, so that installed packages are copied only once
    temporary.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        '[protocol "file"]\nallow = always\n'
    )
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("__pycache__/\n")  # or each repository compiles all its bytecode afresh
    variables = {
        "HOME": home,
        "USERPROFILE": home,
        "TMPDIR": temporary,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": tmp_path,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        # Loading this environment's plug-ins would slow every run. Tests of those name them with -p.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))  # for the tests that call taskgate in this process
    use_packages()


@pytest.fixture
def repo(tmp_path):
    """An empty repository on main."""
    return Repo.create(tmp_path / "project")


@pytest.fixture
def shop(repo):
    """A small pytest project with task T1 in progress, committed on main, and a branch `work` checked out."""
    repo.commit(SHOP)
    repo.git("checkout", "-qb", "work")
    return repo
