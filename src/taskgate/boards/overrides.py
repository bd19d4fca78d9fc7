"""Settings given under `[tasks."ID"]`, for boards whose own files cannot hold them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace

from taskgate.boards import ids
from taskgate.boards.model import Listing, Task
from taskgate.config.options import TaskSettings
from taskgate.errors import TaskgateError, some


def with_overrides(task: Task, tables: Mapping[str, TaskSettings], board: Callable[[], Listing]) -> Task:
    """A key that fits several tasks is refused: what was granted to one spec's T012 must not pass to the next's."""
    for key, table in tables.items():
        if not ids.fitting(key)(task.id):
            continue
        if key.casefold() != task.id.casefold():
            others = [other.id for other in board().tasks if other.id != task.id]
            if key.casefold() in map(str.casefold, others):
                continue
            if rivals := list(filter(ids.fitting(key), others)):
                raise TaskgateError(f'[tasks."{key}"] fits several tasks. Name one of: {some([task.id, *rivals], 20)}')
        given = {name: value for name, value in asdict(table).items() if value}
        task = replace(task, settings=replace(task.settings, **given))
    return task


def unused(tables: Iterable[str], tasks: list[Task]) -> list[str]:
    exact = {task.id.casefold() for task in tasks}
    inexact = [key for key in tables if key.casefold() not in exact]
    return [f'[tasks."{key}"] names no task on the board' for key in inexact if not any(map(ids.fitting(key), exact))]
