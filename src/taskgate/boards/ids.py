"""Telling which task a person means."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from taskgate.errors import TaskgateError, nearest, some

if TYPE_CHECKING:
    from taskgate.boards.model import Listing, Task

_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_DIGITS = re.compile(r"(\d{1,18})")
_TASK_NUMBER = re.compile(r"(?i)task-?(\d[\d.]*)")  # as a branch names a task whose id is a bare number
_IN_BRANCH = re.compile(r"(?<![A-Za-z\d])[A-Za-z]+-?\d+(?:\.\d+)*(?![A-Za-z\d])")


class NoSuchTask(TaskgateError):
    pass


def plain_id(task_id: str) -> str:
    return _LEADING_ZEROS.sub("", task_id.strip().casefold())


def in_id_order(task: Task) -> list[str | int]:
    parts: list[str | int] = list(_DIGITS.split(task.id.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts


def fitting(typed: str) -> Callable[[str], bool]:
    """`t12` and `12` fit `T012`. Those, `001/T012` and `001-login/T012` fit `001-login/T012`."""
    scope, _, name = plain_id(typed).rpartition("/")
    prefix = r"(?:#|[a-z_]+-?)?" if name[:1].isdigit() else ""
    within = rf"(?:.*/)?{re.escape(scope)}(?:-[^/]*)?/" if scope else r"(?:.*/)?"
    pattern = re.compile(within + prefix + re.escape(name))
    return lambda task_id: pattern.fullmatch(plain_id(task_id)) is not None


def choose(typed: str, listing: Listing, active_scope: Callable[[], str | None] = lambda: None) -> Task:
    fits = fitting(typed)
    found = [task for task in listing.tasks if fits(task.id)]
    if not found and (worded := _TASK_NUMBER.fullmatch(typed.strip())):
        found = [task for task in listing.tasks if task.id.endswith(f"/{worded[1]}")]
    found = [task for task in found if task.id.casefold() == typed.strip().casefold()] or found
    if len(found) > 1 and (scope := active_scope()):
        found = [task for task in found if task.id.startswith(f"{scope}/")] or found
    if not found:
        raise missing(typed, [task.id for task in listing.tasks], listing.problems)
    if len({task.id.casefold() for task in found}) > 1:
        raise ambiguous(typed, [task.id for task in found])
    if len(found) > 1:
        raise TaskgateError(duplicate(found))
    return found[0]


def missing(typed: str, known: list[str], problems: Iterable[str] = ()) -> NoSuchTask:
    hint = f"Did you mean {nearest(typed, known[:2000])}?" if known else "The board is empty."
    unread = some(problems)
    return NoSuchTask(f"no task {typed}. {hint}" + (f" Could not be read: {unread}" if unread else ""))


def ambiguous(typed: str, qualified: list[str]) -> TaskgateError:
    return TaskgateError(f"{typed} fits several tasks. Name one of: {some(qualified, 20)}")


def duplicate(tasks: list[Task]) -> str:
    files = " and ".join(dict.fromkeys(f"{task.path.parent.name}/{task.path.name}" for task in tasks))
    return f"duplicate id {tasks[0].id} in {files}. Give one of them another id."


def duplicates(tasks: Iterable[Task]) -> list[str]:
    by_id: dict[str, list[Task]] = {}
    for task in tasks:
        by_id.setdefault(task.id.casefold(), []).append(task)
    return [duplicate(same) for same in by_id.values() if len(same) > 1]


def in_branch(branch: str) -> list[str]:
    """The parts of a branch's name that may be ids."""
    last = branch.rpartition("/")[2]
    return list(dict.fromkeys(_IN_BRANCH.findall(branch) + ([last] if "-" in last else [])))


def named_by_branch(branch: str | None, find: Callable[[str], Task]) -> Task | None:
    """The task of `fix/task-12-login` or `T7`. A branch that names several tasks is for none of them."""
    if branch is None:
        return None
    found = {}
    for candidate in in_branch(branch):
        with suppress(NoSuchTask):
            task = find(candidate)
            found[task.id] = task
    return found.popitem()[1] if len(found) == 1 else None
