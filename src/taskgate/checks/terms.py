"""What a task asks of its change: `owned_files`, `deliverables` and `type`. The change cannot ease them unseen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskgate.boards.model import Task
from taskgate.config import validated
from taskgate.errors import TaskgateError
from taskgate.events import evidence_of
from taskgate.options import TaskSettings
from taskgate.project import Project
from taskgate.repo.trees import diff, is_board_path

if TYPE_CHECKING:
    from taskgate.gate.pipeline import Gate


def terms_of(settings: TaskSettings) -> dict[str, str | tuple[str, ...]]:
    """As the evidence holds them."""
    return {name: value for name in ("owned_files", "deliverables", "type") if (value := getattr(settings, name))}


def settle_terms(gate: "Gate") -> list[TaskSettings]:
    """The versions of the task's settings that bind. Any easing is added to the gate's differences."""
    task = gate.question.task
    if task is None:
        return []
    at_base = _at_base(gate, task)
    versions = [task.settings]
    if at_base and (eased := list(_eased(at_base, task.settings))):
        gate.facts.differences += [f"{task.id}: {how} by this change, so the base's still counts" for how in eased]
        versions.append(at_base)
    else:  # terms that never reached the base bind no one, but an earlier gate may have seen them
        eased = [how for earlier in _in_evidence(gate.project, task) for how in _eased(earlier, task.settings)]
        gate.facts.differences += [f"{task.id}: {how} since an earlier gate" for how in dict.fromkeys(eased)]
    return versions


def _eased(before: TaskSettings, now: TaskSettings) -> Iterator[str]:
    exclusions = {entry for entry in before.owned_files if entry.startswith("!")}
    if before.owned_files and not (now.owned_files and exclusions <= set(now.owned_files) <= set(before.owned_files)):
        yield "owned_files was changed"
    if set(before.deliverables) - set(now.deliverables):
        yield "deliverables lost an entry"
    if before.is_bug and not now.is_bug:
        yield "type was changed from bug"


def _at_base(gate: "Gate", task: Task) -> TaskSettings | None:
    project, footing = gate.project, gate.footing
    if footing.base_settings != TaskSettings():
        return footing.base_settings
    base = footing.usual_base or gate.facts.base
    if base is None:
        return None
    revision = base.tree or base.commit
    if footing.config.tasks:
        return project.settings_at(revision, task)
    # Its file can have lost a setting only if it was edited, or renamed.
    earlier = [
        project.board.root / file.path
        for file in diff(project.repo, revision, gate.head.tree.whole)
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
