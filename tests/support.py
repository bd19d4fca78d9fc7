"""A real repository to drive taskgate in, through its command line."""

import json
import os
import shutil
import site
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest

from tests import forks

BLOCK = "[review]\nfail_on_pre_review_regression = true\n"
JUNIT = '[review]\ntest_command = "python -m pytest --junitxml={output_file}"\n'
STRICT = "[review]\nfail_on_unverified = true\n"
TOTAL, COUNT, RATE = "tests/test_cart.py::test_total", "tests/test_cart.py::test_count", "tests/test_tax.py::test_rate"
SHOP = {
    ".gitignore": "__pycache__/\n.venv\n",
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n\n\ndef count(prices):\n    return len(prices)\n",
    "shop/tax.py": "def rate():\n    return 20\n",
    "tests/test_cart.py": """
        from shop import cart


        def test_total():
            assert cart.total([1, 2]) == 3


        def test_count():
            assert cart.count([1, 2]) == 2
        """,
    "tests/test_tax.py": "from shop import tax\n\n\ndef test_rate():\n    assert tax.rate() == 20\n",
    "tasks/T1.md": "---\nid: T1\ntitle: First\nstatus: in_progress\n---\n",
}


def require(found, what):
    """Skip a test whose toolchain is absent. With REQUIRE_TOOLCHAINS set, as in CI, fail it instead."""
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_TOOLCHAINS") else pytest.skip)(f"{what} is not installed")
    return found


def require_program(name):
    return require(shutil.which(name), name)


def failures(evidence):
    """The new failures, each with its kind."""
    return dict(zip(evidence["new_failure_nodeids"], evidence["new_failure_kinds"], strict=True))


class Ran:
    def __init__(self, done):
        self.code, self.out, self.err = done.returncode, done.stdout, done.stderr
        self.text = self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"


class Repo:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "-q")
        return repo

    def call(self, *command, env=None, stdin="", cwd=""):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.root / cwd,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=forks.TIME_LIMIT,
        )
        return Ran(done)

    def git(self, *arguments, **options):
        ran = self.call("git", *arguments, **options)
        assert ran.code == 0, ran
        return ran.out.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new).encode()})

    def commit(self, files=None, message="work"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def rebase_on(self, files):
        """Commit `files` and whatever is uncommitted, and make that the base: main moves here too."""
        commit = self.commit(files)
        self.git("branch", "-f", "main", "HEAD")
        return commit

    def run(self, *arguments, code=0, fresh=False, env=None, stdin="", cwd=""):
        """taskgate, which must exit with `code` (None for any) and show no traceback. `fresh` starts a new Python."""
        variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        if not fresh and forks.can_fork(variables):
            ran = Ran(forks.run(list(map(str, arguments)), self.root / cwd, stdin, variables))
        else:
            ran = self.call(sys.executable, "-P", "-m", "taskgate", *arguments, env=env, stdin=stdin, cwd=cwd)
        if ran.code == 3:
            pytest.fail(ran.text + Path(ran.err.split()[-1]).read_text())
        assert code is None or ran.code == code, ran
        print(ran.err)  # shown if the test fails
        return ran

    def check(self, *arguments, **options):
        """The evidence of `taskgate check`."""
        return self.run("check", "--json", *arguments, **options).json

    def events(self, task_id="T1"):
        return [json.loads(line) for line in self.read(f".taskgate/events/{task_id}.jsonl").splitlines()]

    def break_total(self):
        self.edit("shop/cart.py", "sum(prices)", "sum(prices) + 1")

    def touch_total(self):
        """A harmless edit."""
        self.edit("shop/cart.py", "sum(prices)", "sum(list(prices))")


def make_environment(repo):
    """A .venv that borrows our pytest. Gives its site-packages."""
    venv.create(repo.root / ".venv", symlinks=os.name != "nt")
    packages = next((repo.root / ".venv").glob("[Ll]ib/**/site-packages"))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[-1])
    (packages / "pytest-0.dist-info").mkdir()
    return packages
