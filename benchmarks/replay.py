"""Gate real releases and ordinary changes with no configuration, and hold each verdict against plain full runs.

    python -m benchmarks.replay [PROJECT ...]

Needs a POSIX shell and npm. The gate's own output for each change is kept in the work folder.
"""

import argparse
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import common
from benchmarks.common import BenchmarkError, Sdist, checked, git, timed
from benchmarks.replay_projects import PROJECTS, Edit, Project

REAL = ("new_failures", "no_new_failures")
# A failure as pytest, unittest, TAP and Jest print it.
_FAILURE = re.compile(
    r"(?m)^(?:(?:FAILED|ERROR) (\w.*?)(?: - .*)?|(?:FAIL|ERROR): \S+ \((\S+)\).*| *not ok \d+ - (.+)|  ● (.+))$"
)
_NOT_SOURCE = ("node_modules/", ".tap/", "coverage/", ".coverage", "PKG-INFO", "_version.py")


class Row(NamedTuple):
    project: str
    change: str
    outcome: str
    blamed: int
    newly_failing: int
    wrong: str
    cause: str


def dotted(test_id: str) -> str:
    return re.sub(r"\.py\b", "", test_id).replace("::", ".").replace("/", ".")


class Replay:
    def __init__(self, name: str, project: Project, work: Path, taskgate: Path, python: Path) -> None:
        self.name, self.project, self.work, self.taskgate = name, project, work, taskgate
        self.folder = work / name
        self.env = {
            "PATH": os.pathsep.join([os.environ["PATH"], str(work / "managers/bin")]),
            "BENCH_PYTHON": str(python),
            "POETRY_VIRTUALENVS_PATH": str(work / "poetry-environments"),
            "POETRY_VIRTUALENVS_USE_POETRY_PYTHON": "true",
            "POETRY_KEYRING_ENABLED": "false",
        }

    def rows(self) -> Iterator[Row]:
        first, *later = self.project.releases
        shutil.rmtree(self.folder, ignore_errors=True)
        self._unpack(first, self.folder)
        common.init_repository(self.folder, _NOT_SOURCE)
        git(self.folder, "tag", first.version)
        self._shell(self.project.sync)
        self._commit()  # with the lock file
        git(self.folder, "switch", "--quiet", "--create", "work")
        failing = self._failing()
        for release in later:
            self._replace_with(release)
            self._shell(self.project.sync)
            before, failing = failing, self._failing()
            yield self._judge(f"release {release.version}", before, failing)
            self._commit()
            git(self.folder, "branch", "--force", "main")
        for edit in self.project.edits:
            self._apply(edit)
            is_bump = "dependency" in edit.title
            if is_bump:
                self._shell(self.project.sync)
            yield self._judge(edit.title, failing, self._failing())
            git(self.folder, "reset", "--quiet", "--hard")
            git(self.folder, "clean", "--quiet", "--force", "-d")
            if is_bump:
                self._shell(self.project.sync)

    def _judge(self, title: str, before: set[str], after: set[str]) -> Row:
        gate = timed([self.taskgate, "check", "--json"], self.folder, env=self.env)
        (self.work / f"{self.name} {title}.txt").write_text(gate.stderr + gate.stdout, encoding="utf-8")
        if gate.exit_code:
            raise BenchmarkError(f"taskgate exited with {gate.exit_code}:\n{gate.tail()}")
        evidence, new = json.loads(gate.stdout), after - before
        outcome, wrong, cause = evidence["outcome"], "", ""
        if outcome == "new_failures":
            wrong = ", ".join(self._untrue(evidence, new)[:3])
        elif outcome == "no_new_failures":
            wrong = ", ".join(f"missed {test}" for test in sorted(new)[:3])
        else:
            doctor = timed([self.taskgate, "doctor"], self.folder, env=self.env).stdout
            is_named = evidence["reason"] in " ".join(doctor.split())
            cause = evidence["reason"] + ("" if is_named else " (doctor does not say so)")
        row = Row(self.name, title, outcome, evidence["new_failure_count"], len(new), wrong, cause)
        common.progress(" | ".join(map(str, row)))
        return row

    def _untrue(self, evidence: dict, new: set[str]) -> list[str]:
        blamed = dict(zip(evidence["new_failure_nodeids"], evidence["new_failure_kinds"], strict=True))
        pages = {test.partition("::")[0] for test in blamed if ".rst::" in test}
        lost = self._failing_with_old_tests(pages) if "removed" in blamed.values() else set()

        def is_true(test: str, kind: str) -> bool:
            if test == "the test command" or (kind == "missing" and "the run" in new):
                return bool(new)
            # A plain run may name the module that holds the test, or only the test's title.
            names = lost if kind == "removed" else new
            return any(dotted(test).startswith(name) or dotted(test).endswith(name) for name in names)

        return [f"blamed {test}" for test, kind in blamed.items() if not is_true(test, kind)]

    def _failing(self) -> set[str]:
        run = timed(["sh", "-c", self.project.plain], self.folder, env=self.env)
        said = (run.stdout + run.stderr).rpartition("short test summary info")[2]  # tests may print inner runs
        names = ("".join(groups) for groups in _FAILURE.findall(said))
        found = {dotted(name.removeprefix("unittest.loader._FailedTest.")) for name in names}
        return found or ({"the run"} if run.exit_code else set())

    def _failing_with_old_tests(self, pages: set[str]) -> set[str]:
        git(self.folder, "add", "--all")
        head = git(self.folder, "write-tree").strip()
        settings = git(self.folder, "ls-tree", "--name-only", "main", "setup.cfg", "tox.ini", "pytest.ini").split()
        git(self.folder, "restore", "--source=main", "--staged", "--worktree", self.project.tests, *pages, *settings)
        failing = self._failing()
        git(self.folder, "read-tree", "--reset", "-u", head)
        return failing

    def _apply(self, edit: Edit) -> None:
        if edit.replace:
            path, old, new = self.folder / edit.replace[0], *edit.replace[1:]
            if old not in (text := path.read_text(encoding="utf-8")):
                raise BenchmarkError(f"{path} does not hold {old!r}")
            path.write_text(text.replace(old, new, 1), encoding="utf-8")
        for name, text in edit.write.items():
            (self.folder / name).write_text(text, encoding="utf-8")
        if edit.rename:
            git(self.folder, "mv", *edit.rename)
            old, new = (Path(name).stem for name in edit.rename)
            for name in git(self.folder, "ls-files", "-z", "*.py").split("\0")[:-1]:
                source = (self.folder / name).read_bytes()
                if (renamed := re.sub(rf"\.{old}\b".encode(), f".{new}".encode(), source)) != source:
                    (self.folder / name).write_bytes(renamed)
        if edit.command:
            self._shell(edit.command)

    def _replace_with(self, release: Sdist) -> None:
        unpacked = self.work / "release"
        shutil.rmtree(unpacked, ignore_errors=True)
        self._unpack(release, unpacked)
        git(self.folder, "rm", "--quiet", "-r", "--", ".", ":!*.lock", ":!package-lock.json")
        shutil.copytree(unpacked, self.folder, dirs_exist_ok=True, copy_function=shutil.copy)
        git(self.folder, "reset", "--quiet")

    def _unpack(self, release: Sdist, destination: Path) -> None:
        common.unpack_sdist(release, self.work / "downloads", destination, self.project.is_npm)

    def _commit(self) -> None:
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--quiet", "--allow-empty", "--message=Release")

    def _shell(self, line: str) -> None:
        checked(["sh", "-c", line], self.folder, self.env)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=", ".join(PROJECTS))
    parser.add_argument("--python", default="3.15", help="a version or a path")
    parser.add_argument("--work", type=Path, default=common.DEFAULT_WORK / "replay")
    arguments = parser.parse_args()
    if unknown := set(arguments.projects) - PROJECTS.keys():
        parser.error(f"no such project: {', '.join(sorted(unknown))}")
    work, python = arguments.work.resolve(), common.find_python(arguments.python)
    taskgate = common.install_taskgate(work, python)
    common.install(work / "managers", python, "poetry", "uv")
    names = arguments.projects or list(PROJECTS)
    rows = [row for name in names for row in Replay(name, PROJECTS[name], work, taskgate, python).rows()]
    header = ("Project", "Change", "Outcome", "Blamed", "New in plain runs", "Wrong", "Why no verdict")
    real, wrong = sum(row.outcome in REAL for row in rows), sum(bool(row.wrong) for row in rows)
    print(common.markdown_table(("Project", "Kind"), [(name, PROJECTS[name].about) for name in names]), end="\n\n")
    print(common.markdown_table(header, rows))
    print(f"\nReal verdicts: {real} of {len(rows)} ({real / len(rows):.0%}). Wrong verdicts: {wrong}.")
    return 1 if wrong else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(str(error))
