"""People with clones of one bare remote, and a stand-in for GitHub's runner that runs the steps of action.yml."""

import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support import Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
AGENT = {"CLAUDECODE": "1"}
REVIEWER = {"GIT_AUTHOR_EMAIL": "reviewer@example.com"}


def task_file(name, body="", **keys):
    front = "".join(
        f"{key}: {value}\n" for key, value in {"id": name, "title": name, "status": "planned", **keys}.items()
    )
    return {f"tasks/{name}.md": f"---\n{front}---\n{body}"}


def cards(repo, *arguments):
    return {card["id"]: card for card in repo.run("board", "--json", *arguments).json}


class Job(NamedTuple):
    code: int
    log: str
    summary: str
    base: str


class Hub:
    def __init__(self, repo):
        self.folder, self.jobs = repo.root.parent, 0
        self.remote = Repo(self.folder / "remote.git")
        repo.git("init", "-q", "--bare", self.remote.root)
        repo.git("remote", "add", "origin", self.remote.root)
        repo.git("push", "-qu", "origin", "main")

    def clone(self, name):
        self.remote.git("clone", "-q", self.remote.root, self.folder / name)
        clone = Repo(self.folder / name)
        clone.git("config", "user.email", f"{name}@example.com")
        return clone

    def pull_request(self, branch, target="main", **inputs):
        """As on GitHub, the job gets a trial merge, and only that one commit."""
        merged = self.remote.git("merge-tree", "--write-tree", target, branch)
        merge = self.remote.git("commit-tree", "-p", target, "-p", branch, "-m", "Merge", merged)
        self.remote.git("update-ref", "refs/pull/1/merge", merge)
        return self._job("pull_request", "refs/pull/1/merge", target, "", inputs)

    def push(self, branch, before="0" * 40, **inputs):
        return self._job("push", f"refs/heads/{branch}", "", before, inputs)

    def _job(self, event, ref, target, before, inputs):
        self.jobs += 1
        work, temporary = Repo.create(self.folder / f"job-{self.jobs}/project"), self.folder / f"job-{self.jobs}"
        work.git("remote", "add", "origin", self.remote.root.as_uri())
        work.git("fetch", "-q", "--depth=1", "origin", ref)
        work.git("checkout", "-q", *(["--detach"] if target else ["-B", ref.split("/", 2)[2]]), "FETCH_HEAD")
        # What the install step would make, without the network.
        (temporary / "taskgate").symlink_to(sys.prefix)
        files = {"GITHUB_OUTPUT": temporary / "output", "GITHUB_STEP_SUMMARY": temporary / "summary"}
        env = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": event, "GITHUB_REF": ref, "GITHUB_BASE_REF": target}
        env |= {name: str(path) for name, path in (files | {"RUNNER_TEMP": temporary}).items()}
        values = {
            f"inputs.{name}": inputs.get(name.replace("-", "_"), spec["default"])
            for name, spec in ACTION["inputs"].items()
        }
        values |= {
            "github.event.before": before,
            "github.event.repository.default_branch": "main",
            "runner.temp": temporary,
        }

        def expand(text):
            def first_set(found):
                return str(next(filter(None, (values.get(name.strip()) for name in found[1].split("||"))), ""))

            return re.sub(r"\$\{\{(.*?)\}\}", first_set, text)

        code, log, cache = 0, "", self.folder / "actions-cache"
        for file in files.values():
            file.touch()
        for step in ACTION["runs"]["steps"]:
            if not (values.get("steps.base.outputs.on_trunk") == "true" if "if" in step else code == 0):
                continue
            if "run" in step:
                variables = env | {name: expand(value) for name, value in step.get("env", {}).items()}
                ran = work.call("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=variables)
                code, log = code or ran.code, log + ran.text
                outputs = (line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
                values |= {f"steps.base.outputs.{name}": value for name, value in outputs}
            elif "cache/save" in step["uses"]:
                shutil.copytree(expand(step["with"]["path"]), cache, dirs_exist_ok=True)
            elif "cache/restore" in step["uses"] and cache.exists():
                shutil.copytree(cache, expand(step["with"]["path"]))
        print(log)  # shown if the test fails
        return Job(code, log, files["GITHUB_STEP_SUMMARY"].read_text(), values.get("steps.base.outputs.commit", ""))
