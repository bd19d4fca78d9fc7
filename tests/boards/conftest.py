import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from taskgate.cli import USAGE, taskgate
from taskgate.errors import TaskgateError
from taskgate.events.log import new_event
from taskgate.project.project import Project
from tests.boards import beads_server
from tests.boards.samples import BEADS
from tests.support import Ran, Repo, require
from tests.toolchains import TOOLS


class InProcess(Repo):
    """Calls the command line without starting Python for it, which is most of what a board command costs."""

    def run(self, *arguments, code=0, cwd="", env=None):
        previous = Path.cwd()
        os.chdir(self.root / cwd)
        try:
            result = CliRunner().invoke(taskgate, list(map(str, arguments)), env=env, standalone_mode=False)
        finally:
            os.chdir(previous)
        if result.exception and not isinstance(result.exception, TaskgateError):
            raise result.exception
        result.returncode = USAGE if result.exception else result.return_value or 0
        ran = Ran(result)
        ran.text += str(result.exception or "")
        assert ran.code == code, ran
        return ran

    def tick(self, task_id, number):
        """The write that `taskgate tick` ends with, without its gate."""
        project = Project(self.root)
        task = project.find(task_id)
        with project.journal.writing(task):
            project.journal.record(new_event(project.repo, "tick", task.id), project.board.ticked(task, number))

    def lanes(self):
        return {task["title"]: task["status"] for task in self.run("list", "--json").json}


@pytest.fixture
def repo(tmp_path):
    return InProcess.create(tmp_path / "project")


def _client(monkeypatch, folder, name):
    require((folder / name).exists(), f"{name} (run .ci/board-clients)")
    ours = Path(sys.executable).parent  # first, so that `python` stays the one with pytest
    monkeypatch.setenv("PATH", os.pathsep.join([str(ours), str(folder), os.environ["PATH"]]))


@pytest.fixture
def backlog(repo, monkeypatch):
    """Runs the real Backlog.md client."""
    _client(monkeypatch, TOOLS / "backlog/node_modules/.bin", "backlog")
    return lambda *arguments: _succeeded(repo.call("backlog", *arguments))


@pytest.fixture
def kitty(repo, monkeypatch):
    """Runs the real Spec Kitty client, offline."""
    _client(monkeypatch, TOOLS / "spec-kitty/bin", "spec-kitty")
    env = {f"SPEC_KITTY_{name}": "1" for name in ("SYNC_DISABLE", "NO_UPGRADE_CHECK", "NON_INTERACTIVE")}
    env |= {"SPEC_KITTY_ENABLE_SAAS_SYNC": "0", "CI": "1", "COLUMNS": "200"}
    return lambda *arguments, **options: _succeeded(repo.call("spec-kitty", *arguments, env=env, **options))


@pytest.fixture(scope="session")
def beads_database():
    require(beads_server.CLIENT.exists() and beads_server.SERVER, "bd with MariaDB (run .ci/board-clients)")
    with beads_server.running() as server:
        yield server


@pytest.fixture
def bd(repo, beads_database, monkeypatch):
    """Makes the sample a real Beads board, and runs the real client."""
    _client(monkeypatch, beads_server.CLIENT.parent, "bd")
    for name, value in beads_database.env.items():
        monkeypatch.setenv(name, value)
    repo.write(BEADS.files)
    beads_database.init(repo.root)

    def call(*arguments):
        return _succeeded(repo.call("bd", *arguments))

    call("config", "set", "status.custom", "in_review:wip,qa")
    return call


def _succeeded(ran):
    assert ran.code == 0, ran
    return ran
