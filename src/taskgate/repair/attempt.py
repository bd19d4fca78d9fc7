"""Running the chain on a scratch copy of the working tree."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from taskgate.boards.model import Task
from taskgate.config.options import split_deliverable
from taskgate.core import globs
from taskgate.core.process import Finished
from taskgate.errors import CannotTell
from taskgate.gate.pipeline import Gate
from taskgate.project.sides import Side
from taskgate.repair.chain import Chain, ChainResult, Step, run_chain
from taskgate.repair.commands import FixCommand
from taskgate.repair.model import CompileError, Repair
from taskgate.repair.workspace import Contents, Workspace, differing
from taskgate.repo.trees import with_files


@dataclass(frozen=True)
class _NoCompiler:
    errors: tuple[CompileError, ...] = ()


class Attempt:
    def __init__(self, gate: Gate, task: Task | None) -> None:
        self.project, self.head = gate.project, gate.head
        change = gate.change()
        tasks = [task] if task else self.project.tasks_touched(change.base.tree, change.head.tree)
        promises = [split_deliverable(entry) for task in tasks for entry in task.settings.deliverables]
        self.promised_names = [(path, name) for path, name in promises if name]
        paths = {file.path for file in change.files if file.new}
        paths |= {file for path, _ in promises for file in self.head.files if globs.names_path(path, file)}
        paths |= {path for path, _ in self.promised_names if not self.project.repo.is_ignored(path)}
        working = Workspace(self.project.repo.root, paths)
        self.editable, self.original = working.editable, working.contents()
        self.repaired = self.original

    def tree_with(self, contents: Contents) -> str:
        """The working tree's snapshot, with the editable files in this state."""
        return with_files(self.project.repo, self.head.tree.whole, differing(self.original, contents))

    @contextmanager
    def copy_of(self, contents: Contents) -> Iterator[Side]:
        with ExitStack() as resources:
            session = replace(self.head.session, resources=resources)
            side = Side(session, "fix", self.head.tree, self.head.commit, self.head.config)
            # The user's own bytes: a checkout may give them other line ends.
            Workspace(side.root, self.editable).fill(contents)
            yield side

    def run(self) -> ChainResult:
        commands = self.head.config.fix.commands
        has_go = any(path.endswith(".go") for path in self.editable)
        if not (has_go or commands):
            return ChainResult()
        with self.copy_of(self.original) as side:
            workspace = Workspace(side.root, self.editable)
            steps = [Repair[Any]("command", FixCommand(command, workspace, self.copy_of)) for command in commands]
            chain, skipped = Chain[Any](_NoCompiler, (), ()), []
            try:
                chain = _go_chain(side, workspace, self.promised_names) if has_go else chain
            except CannotTell as error:
                if not commands:
                    raise
                skipped.append(Step("go", "", 0, str(error)))
            result = run_chain(replace(chain, line_shifting=[*chain.line_shifting, *steps]), workspace)
            result.refused += skipped
            self.repaired = workspace.contents()
        return result


def _go_chain(side: Side, workspace: Workspace, promised: Sequence[tuple[str, str]]) -> Chain[Any]:
    try:
        from taskgate.repair.go import go_chain
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("tree_sitter"):
            raise
        raise CannotTell("the Go repairs need a parser", "Install taskgate again with its `go` extra.") from None

    def run(command: list[str], folder: Path, stdout: Path) -> Finished:
        return side.session.run(side, command, str(folder), side.session.repo.test_environment(), stdout=stdout)

    side.session.progress.stage("compiling and repairing")
    return go_chain(workspace, run, promised)
