"""OpenSpec, Task Master and BMAD see what taskgate wrote, and taskgate sees what they wrote. All run offline."""

import json

import pytest

from tests.boards.samples import CODE, SAMPLES, STORIES
from tests.support import BLOCK, require
from tests.toolchains import TOOLS

OFFLINE = {
    "CI": "1",
    "DO_NOT_TRACK": "1",
    "OPENSPEC_TELEMETRY": "0",
    "OPENSPEC_NO_UPDATE_CHECK": "1",
    "TASKMASTER_SKIP_AUTO_UPDATE": "1",
}
SPRINT_SCRIPT = "bmad/node_modules/bmad-method/src/bmm-skills/plan/bmad-sprint-planning/scripts/sprint_plan.py"


@pytest.fixture
def start(repo):
    def start(kind, more, *command):
        require(all((TOOLS / part).exists() for part in command), f"{kind} (run .ci/board-clients)")
        repo.commit({**CODE, **SAMPLES[kind].files, **more, "taskgate.toml": BLOCK})
        repo.git("checkout", "-qb", "work")
        repo.touch_total()

        def call(*arguments):
            ran = repo.call(*(str(TOOLS / part) for part in command), *arguments, env=OFFLINE)
            assert ran.code == 0, ran
            return ran.out

        return call

    return start


def test_openspec_counts_a_finished_item_and_archives_a_gated_change(repo, start):
    other = {"openspec/changes/tax/proposal.md": "## Why\n"}
    openspec = start("openspec", other, "openspec/node_modules/.bin/openspec")
    repo.run("move", "1.2", "--to", "for_review")
    repo.run("move", "1.2", "--to", "done")
    done = {change["name"]: change["completedTasks"] for change in json.loads(openspec("list", "--json"))["changes"]}
    assert done == {"cart": 2, "tax": 0}

    repo.run("move", "cart", "--to", "for_review")
    openspec("archive", "cart", "--yes", "--skip-specs")
    assert repo.lanes() == {"Cart": "done", "Tax": "planned"}
    repo.git("add", "-A")
    repo.run("hook", "pre-commit")
    repo.commit()
    repo.run("verify")

    openspec("archive", "tax", "--yes", "--skip-specs")
    assert "tax was archived with no evidence" in repo.run("verify", code=1).text


def test_task_master_shows_a_task_in_review_and_finishes_it(repo, start):
    quiet = {".taskmaster/config.json": '{"global": {"anonymousTelemetry": false}}'}
    client = start("task-master", quiet, "task-master/node_modules/.bin/task-master")
    repo.run("move", "2", "--to", "for_review")
    assert "From: review" in client("set-status", "--id=2", "--status=done")
    assert repo.lanes()["Second"] == "done"
    repo.run("verify")


def test_bmad_counts_a_story_in_review_and_finishes_it(repo, start):
    epics = {"epics.md": "## Epic 1: Cart\n### Story 1.1: First\n### Story 1.2: Second\n"}
    script = start("bmad", epics, "bmad-python/bin/python", SPRINT_SCRIPT)
    board = f"--status-file={STORIES}/sprint-status.yaml"
    repo.run("move", "1-1", "--to", "for_review")
    assert json.loads(script("status", board))["stories"]["review"] == 1
    about = ("--epic-file=epics.md", f"--stories-dir={STORIES}", "--project=shop", "--date=01-02-2026 10:00")
    script("generate", board, *about, "--set=1-1-first=done")
    assert repo.lanes() == {"First": "done", "Second": "planned"}
    repo.run("verify")
