"""What a task asks of its change: `owned_files`, `deliverables` and `type`. The change cannot ease them unseen."""

from collections.abc import Iterator

from taskgate.boards.model import Task
from taskgate.config.differences import eased_terms
from taskgate.config.options import TaskSettings
from taskgate.config.read import validated
from taskgate.errors import Doubt, TaskgateError
from taskgate.events.log import evidence_of
from taskgate.gate.base_context import BaseContext
from taskgate.project.project import Project
from taskgate.repo.trees import Tree, diff, is_board_path


def terms_of(settings: TaskSettings) -> dict[str, str | tuple[str, ...]]:
    """As the evidence holds them."""
    return {name: value for name in ("owned_files", "deliverables", "type") if (value := getattr(settings, name))}


def binding_terms(
    project: Project, task: Task, context: BaseContext, head: Tree
) -> tuple[list[TaskSettings], list[str]]:
    """The versions of the task's settings that must be met, and a line for each way in which they were eased."""
    at_base = _at_base(project, task, context, head)
    if at_base and (eased := eased_terms(task.id, at_base, task.settings)):
        return [task.settings, at_base], eased
    # Terms that never reached the base bind no one, but an earlier gate may have seen them.
    seen = _in_evidence(project, task)
    return [task.settings], [line for earlier in seen for line in eased_terms(task.id, earlier, task.settings)]


def _at_base(project: Project, task: Task, base_context: BaseContext, head: Tree) -> TaskSettings | None:
    if base_context.base_settings != TaskSettings():
        return base_context.base_settings
    base = base_context.usual_base or base_context.base
    if isinstance(base, Doubt):
        return None
    revision = base.tree or base.commit
    if base_context.config.tasks:
        return project.settings_at(revision, task)
    # Its file can have lost a setting only if it was edited, or renamed.
    earlier = [
        project.board.root / file.path
        for file in diff(project.repo, revision, head.whole)
        if file.old and (file.new is None or task.path.as_posix().endswith(file.path))
        if is_board_path(file.path, project.board.globs)
    ]
    return next((version.settings for version in project.tasks_at(revision, earlier) if version.id == task.id), None)


def _in_evidence(project: Project, task: Task) -> Iterator[TaskSettings]:
    for event in project.log.read(task.id).events:
        if terms := (evidence_of(event) or {}).get("task_terms"):
            try:
                yield validated(TaskSettings, terms, "an event")
            except TaskgateError:
                continue  # written by hand, or by another version
