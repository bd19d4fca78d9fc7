"""The settings that may be looser after a change, each as a line with its old and new value."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, get_args

from taskgate.config.options import CheckOptions, Config, Level, TaskSettings

_LEVELS = get_args(Level)


def changed(name: str, before: object, after: object) -> str:
    old, new = (
        "unset" if value in (None, ()) else json.dumps(value, ensure_ascii=False, default=vars)
        for value in (before, after)
    )
    return f"{name} changed from {old} to {new}"


def differences(base: Config, head: Config) -> list[str]:
    """The values are as written: mask them before they are stored or shown."""
    if base == head:
        return []
    lines = list(_differences(base, dataclasses.replace(head, tasks=base.tasks, checks=base.checks), ""))
    lines += _eased_checks(base.checks, head.checks)
    for name in base.tasks | head.tasks:
        before, after = (side.tasks.get(name, TaskSettings()) for side in (base, head))
        lines += [*granted(name, before, after), *eased_terms(name, before, after)]
    return lines


def granted(task_id: str, before: TaskSettings, after: TaskSettings) -> list[str]:
    """What a task newly asks of the gate."""
    return [
        changed(f"{task_id}: {name}", getattr(before, name), value)
        for name in ("pre_review_test_scope", "base_branch", "retires_tests")
        if (value := getattr(after, name)) and value != getattr(before, name)
    ]


def eased_terms(task_id: str, before: TaskSettings, after: TaskSettings) -> list[str]:
    """What a task no longer asks of its change."""
    exclusions = {entry for entry in before.owned_files if entry.startswith("!")}
    owns_no_more = after.owned_files and exclusions <= set(after.owned_files) <= set(before.owned_files)
    eased = {
        "owned_files": before.owned_files and not owns_no_more,
        "deliverables": set(before.deliverables) - set(after.deliverables),
        "type": before.is_bug and not after.is_bug,
    }
    return [changed(f"{task_id}: {name}", getattr(before, name), getattr(after, name)) for name in eased if eased[name]]


def _differences(base: Any, head: Any, name: str) -> Iterator[str]:
    if base == head or head is (name != "review.parallel_gates"):  # every other switch is stricter when on
        return
    if dataclasses.is_dataclass(base):
        base, head = vars(base), vars(head)
    if isinstance(base, dict):
        for key in base | head:
            yield from _differences(base.get(key), head.get(key), f"{name}.{key}" if name else key)
    else:
        yield changed(name, base, head)


def _eased_checks(base: CheckOptions, head: CheckOptions) -> Iterator[str]:
    own = [option.name for option in dataclasses.fields(base) if option.type is Level]
    for name in (*own, *(base.plugins | head.plugins)):
        is_run_at_both = (name in base.commands) == (name in head.commands)
        if is_run_at_both and _LEVELS.index(head.level(name)) < _LEVELS.index(base.level(name)):
            yield changed(f"checks.{name}", base.level(name), head.level(name))
    for name in ("max_changed_files", "max_changed_lines"):
        old, new = getattr(base, name), getattr(head, name)
        if old is not None and (new is None or new > old):
            yield changed(f"checks.{name}", old, new)
    for name, command in base.commands.items():
        if head.commands.get(name) != command:
            yield changed(f"checks.commands.{name}", command, head.commands.get(name))
