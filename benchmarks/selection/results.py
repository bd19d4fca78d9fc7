"""The measurements of one run, and their JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.common import BenchmarkError
from benchmarks.selection.contenders import Answer
from benchmarks.selection.edits import Edit


@dataclass
class ProjectResults:
    """Every mapping is by tool."""

    edits: list[Edit] = field(default_factory=list)
    first_run: dict[str, float] = field(default_factory=dict)
    no_change: dict[str, Answer] = field(default_factory=dict)
    answers: dict[str, dict[int, Answer]] = field(default_factory=dict)  # then by edit number
    startup: float | None = None  # pytest --collect-only, timed with prongs


@dataclass
class Results:
    seed: int
    python: str
    machine: str
    projects: dict[str, ProjectResults] = field(default_factory=dict)
    borrowed: list[str] = field(default_factory=list)  # tools whose figures come from an earlier run

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @classmethod
    def read(cls, file: Path) -> Results:
        results = cls(**json.loads(file.read_bytes()))
        results.projects = {name: _read_project(**fields) for name, fields in results.projects.items()}
        return results

    def borrow(self, earlier: Results) -> None:
        """Fill in the tools that this run left out."""
        for name, ours in self.projects.items():
            theirs = earlier.projects.get(name)
            if not theirs or earlier.python != self.python or any(edit not in theirs.edits for edit in ours.edits):
                raise BenchmarkError(f"The earlier run has no figures for these edits of {name} on {self.python}")
            self.borrowed = sorted({*self.borrowed, *(theirs.first_run.keys() - ours.first_run.keys())})
            ours.first_run = theirs.first_run | ours.first_run
            ours.no_change = theirs.no_change | ours.no_change
            ours.answers = theirs.answers | ours.answers
            ours.startup = ours.startup or theirs.startup


def _read_project(
    edits: list, first_run: dict, no_change: dict, answers: dict, startup: float | None
) -> ProjectResults:
    return ProjectResults(
        [Edit(**edit) for edit in edits],
        first_run,
        {tool: Answer(**answer) for tool, answer in no_change.items()},
        {tool: {int(number): Answer(**answer) for number, answer in each.items()} for tool, each in answers.items()},
        startup,
    )
