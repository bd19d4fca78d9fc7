"""Edits that break a test by way of registries, shared state, leaks and names that no trace shows."""

import tomllib
from pathlib import Path

import pytest

CASES = tomllib.loads(Path(__file__).with_name("indirect.toml").read_text())
PROJECT = {".gitignore": "__pycache__/\n", "lib/__init__.py": ""}
PROJECT |= {path: text.encode() for case in CASES.values() for path, text in case["files"].items()}
BY_FUNCTION = ("cache with a callback", "attribute filled by a helper", "copy dropped")


def apply(project, case):
    edit = CASES[case]["edit"]
    project.edit(edit["path"], edit["old"], edit["new"]) if "old" in edit else project.write(
        {edit["path"]: edit["new"]}
    )


@pytest.mark.parametrize(
    ("version", "case"), [*(("3.15", case) for case in CASES), *(("3.9", case) for case in BY_FUNCTION)]
)
def test_with_traces(recorded_copy, version, case):
    project = recorded_copy(PROJECT, version)
    apply(project, case)
    assert sorted(project.check("--quick")["new_failure_nodeids"]) == sorted(CASES[case]["broken"])


@pytest.mark.parametrize("case", ["new file leaks", "decimal context leaks", "test file of the same name"])
def test_with_no_record(repo, case):
    repo.commit(PROJECT)
    apply(repo, case)
    assert repo.check("--quick")["new_failure_nodeids"] == CASES[case]["broken"]
