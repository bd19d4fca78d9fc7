"""A project as a git repository with an editable install. Each tool has its own, so none can affect another."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from benchmarks import common
from benchmarks.common import Timed, git
from benchmarks.selection.projects import PYTEST, Project

EXTRA_REQUIREMENTS = {
    "truth": ["coverage==7.18.1"],
    "testmon": ["pytest-testmon==2.4.2", "coverage==7.18.1"],
    "prongs": ["prongs==1.0.0"],
}
_STATE = (".pytest_cache", ".testmondata", ".testmondata-wal", ".testmondata-shm", ".prongs", ".git/taskgate")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?|\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}")


def steady_id(nodeid: str) -> str:
    """The id without the dates and times that some parameters take from the clock. Evidence masks paths."""
    return _CLOCK.sub("<clock>", nodeid).replace(tempfile.gettempdir(), "...")


@dataclass(frozen=True)
class Workspace:
    root: Path
    python: Path
    version: str

    @property
    def folder(self) -> Path:
        return self.root / f"py{self.version}"


class Checkout:
    def __init__(self, workspace: Workspace, project: Project, owner: str) -> None:
        self.workspace = workspace
        self.project = project
        self.owner = owner
        self.path = workspace.folder / project.name / owner
        self.python = common.program(self.path / ".venv", "python")
        self._saved_state = self.path.with_suffix(".warm")

    @contextmanager
    def opened(self) -> Iterator[Checkout]:
        """Ours alone, at the base commit, with warm bytecode."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            common.progress(f"Waiting for another run to finish with {self.path}")
            lock.acquire()
        try:
            if not (self.path / ".git/refs/tags/base").exists():
                self._create()
            if git(self.path, "status", "--porcelain") or git(self.path, "log", "--oneline", "base..HEAD"):
                self.reset()
            yield self
        finally:
            lock.release()

    def _create(self) -> None:
        _remove(self.path)
        sdist = self.project.sdist_for(self.workspace.version)
        common.unpack_sdist(sdist, self.workspace.root / "downloads", self.path)
        if self.project.pytest_ini:
            (self.path / "pytest.ini").write_text(self.project.pytest_ini, encoding="utf-8")
        requirements = [PYTEST, *self.project.test_requirements, *EXTRA_REQUIREMENTS.get(self.owner, [])]
        common.install(self.path / ".venv", self.workspace.python, "--editable=.", *requirements)
        common.init_repository(self.path, [".testmondata*", ".prongs/"])
        self._warm_bytecode()
        git(self.path, "tag", "base")

    def reset(self) -> None:
        git(self.path, "reset", "--hard", "base")
        git(self.path, "clean", "-fd")
        self._warm_bytecode()

    def _warm_bytecode(self) -> None:
        common.checked([self.python, "-m", "compileall", "-qf", self.project.package], self.path)
        self.collect()

    def collect(self) -> Timed:
        """pytest's start-up: everything but running the tests."""
        return common.checked([self.python, "-m", "pytest", "--collect-only", "-qqq"], self.path)

    def pytest(self, *arguments: str, **limits: Any) -> tuple[Timed, dict[str, str]]:
        """Run pytest, and return each test's outcome; there is none if pytest died."""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "outcomes.json")
            env = {"PYTHONPATH": str(Path(__file__).parent / "plugin"), "BENCH_OUTCOMES": str(report)}
            command = [self.python, "-m", "pytest", "-q", "-p", "bench_outcomes", *arguments]
            done = common.timed(command, self.path, env=env, **limits)
            return done, json.loads(report.read_bytes()) if report.exists() else {}

    def apply(self, patch: str) -> None:
        file = self.path.with_suffix(".patch")
        file.write_bytes(patch.encode())
        git(self.path, "apply", "--whitespace=nowarn", file)

    @contextmanager
    def restoring(self, files: list[str]) -> Iterator[None]:
        """Put the files back afterwards, with their times and bytecode, so that every edit starts equally warm."""
        sources = [self.path / name for name in files]
        before = {path: (path.read_bytes(), path.stat()) for path in sources + _bytecode(sources)}
        try:
            yield
        finally:
            for path in _bytecode(sources):
                path.unlink()
            for path, (content, stat) in before.items():
                path.write_bytes(content)
                os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
            git(self.path, "clean", "-fd")
            git(self.path, "reset", "--quiet", "--refresh")

    def forget_state(self) -> None:
        for name in _STATE:
            _remove(self.path / name)

    def save_state(self) -> None:
        _remove(self._saved_state)
        _copy_state(self.path, self._saved_state)

    def restore_state(self) -> None:
        self.forget_state()
        _copy_state(self._saved_state, self.path)


def _bytecode(sources: list[Path]) -> list[Path]:
    return [cached for source in sources for cached in source.parent.glob(f"__pycache__/{source.stem}.*.pyc")]


def _copy_state(source: Path, destination: Path) -> None:
    destination.mkdir(exist_ok=True)
    for name in _STATE:
        if (source / name).is_dir():
            shutil.copytree(source / name, destination / name, symlinks=True)
        elif (source / name).exists():
            shutil.copy2(source / name, destination / name)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
