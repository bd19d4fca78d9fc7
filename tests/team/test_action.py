"""action.yml, and the workflows of the manual."""

import os
import re

import yaml

from tests.support import TOTAL, require_program
from tests.team.support import ACTION, ROOT, Hub
from tests.toolchains import TOOLS


def test_a_first_push_then_a_shallow_pull_request_and_later_pushes(shop):
    hub, start = Hub(shop), shop.git("rev-parse", "main")
    first = hub.push("main")
    assert (first.code, first.base) == (0, "")
    assert "::warning title=Not verified::" in first.log and "3 passed" in first.log

    shop.break_total()
    shop.commit()
    shop.commit({"README.md": "The break is not in the last commit."})
    shop.git("push", "-q", "origin", "work")
    for job in (hub.pull_request("work"), hub.push("work")):
        assert (job.code, job.base) == (1, start)
        assert TOTAL in job.summary and "assert 4 == 3" in job.summary
        assert "::error file=tests/test_cart.py,title=broken%3A tests/test_cart.py%3A%3Atest_total::" in job.log
        assert "Scope: traces" in job.log  # from the cache that the trunk's job saved

    shop.git("push", "-q", "origin", "work:main")
    assert hub.push("main", before=start, arguments="--fail-fast\n--full").code == 1
    assert hub.push("main", before=start, require_approval="yes").code == 2


def test_actionlint_accepts_the_steps_and_the_manuals_workflows(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "actionlint/bin"), prepend=os.pathsep)
    require_program("actionlint")
    # It lints only workflows, so the steps are put in one that has the same inputs.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows = [yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})]
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(encoding="utf-8"))
    workflows += [re.sub(r"OWNER/taskgate@\S+", "./", block) for block in blocks if "runs-on" in block]
    repo.write({f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)})
    repo.write({"action.yml": (ROOT / "action.yml").read_bytes()})
    ran = repo.call("actionlint")
    assert ran.code == 0 and len(workflows) > 1, ran
