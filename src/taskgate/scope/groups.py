"""Path groups, as dorny/paths-filter defines them: which match a change, and the tests that they contribute."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from taskgate.core import globs, yamltext
from taskgate.core.files import decode, is_under
from taskgate.core.paths import is_test_path
from taskgate.errors import TaskgateError
from taskgate.project.sides import Change, Side
from taskgate.repo.trees import ChangedFile

_SOURCE_ROOT = re.compile(r"(\./)?((src|lib)/)?\*\*(/\*(\.\w+)?)?")
_ANY_STATUS = frozenset({"added", "modified", "deleted"})
_QUANTIFIERS = ("some", "every", "some-with-excludes")


@dataclass(frozen=True)
class Group:
    name: str
    rules: list[tuple[frozenset[str], str]]  # the kinds of change that a pattern applies to, and the pattern
    quantifier: str

    def matches(self, file: ChangedFile) -> bool:
        status = "added" if file.old is None else "deleted" if file.new is None else "modified"
        hits = [(pattern, status in kinds and globs.matches(file.path, pattern)) for kinds, pattern in self.rules]
        if self.quantifier == "some-with-excludes":
            excluded = any(not hit for pattern, hit in hits if pattern.startswith("!"))
            return not excluded and any(hit for pattern, hit in hits if not pattern.startswith("!"))
        return (all if self.quantifier == "every" else any)(hit for _, hit in hits)

    @property
    def test_globs(self) -> list[str]:
        return [pattern for _, pattern in self.rules if not pattern.startswith("!") and is_test_path(pattern)]

    @property
    def takes_a_source_root(self) -> bool:
        return any(_SOURCE_ROOT.fullmatch(pattern) for _, pattern in self.rules)


@dataclass
class Routing:
    targets: dict[str, set[str]] = field(default_factory=dict)  # by changed file
    shards: set[str] = field(default_factory=set)
    composite_folders: set[str] = field(default_factory=set)

    @property
    def all_targets(self) -> set[str]:
        return {target for targets in self.targets.values() for target in targets}


def route(change: Change) -> Routing:
    """Both sides' groups count, so that a change cannot narrow its own scope by editing them."""
    routing = Routing()
    for side in (change.head, change.base):
        scope = side.config.scope
        groups = [g for g in _groups_of(side, side is change.head) if g.name not in scope.catch_all]
        routes = {globs.clean_path(folder): roots for folder, roots in scope.routes.items()}
        for group in (group for group in groups if not group.takes_a_source_root):
            files = [file.path for file in change.files if not change.is_ignored(file.path) and group.matches(file)]
            shard = {target for glob in group.test_globs for target in _expanded(glob, change)} if files else set()
            for path in files:
                if group.test_globs:
                    routing.shards.add(group.name)
                    routing.targets.setdefault(path, set()).update(shard)
                elif folders := [folder for folder in routes if is_under(path, folder)]:
                    folder = max(folders, key=len)
                    routing.composite_folders.add(folder)
                    roots = (target for root in routes[folder] for target in _expanded(root, change))
                    routing.targets.setdefault(path, set()).update(roots)
    return routing


def _expanded(pattern: str, change: Change) -> list[str]:
    plain = globs.clean_path(re.sub(r"/\*\*(/\*)?$", "", pattern))
    if not globs.is_glob(plain):
        return [plain] if change.head.has(plain) or change.base.has(plain) else []
    return sorted(path for path in change.head.files.keys() | change.base.files.keys() if globs.matches(path, pattern))


def _groups_of(side: Side, must_exist: bool) -> list[Group]:
    if (path := side.config.scope.filters) is None:
        return []
    try:
        return read_groups(side, path)
    except TaskgateError:
        if must_exist:
            raise
        return []  # the change fixes or moves the base's file


def read_groups(side: Side, path: str) -> list[Group]:
    document = _load(side, path)
    if not isinstance(document.get("jobs"), dict):
        return _groups(document, "some", path)
    groups = []
    for inputs in _filter_steps(document["jobs"]):
        filters, quantifier = str(inputs.get("filters", "")), inputs.get("predicate-quantifier") or "some"
        if quantifier not in _QUANTIFIERS:
            raise TaskgateError(f"{path}: predicate-quantifier must be one of {', '.join(_QUANTIFIERS)}")
        is_file = "\n" not in filters and ":" not in filters
        groups += _groups(_load(side, filters) if is_file else yamltext.load(filters, path).value, quantifier, path)
    if not groups:
        raise TaskgateError(f"scope.filters: {path} has no dorny/paths-filter step with filters")
    return groups


def _load(side: Side, path: str) -> dict[str, Any]:
    data = side.read(globs.clean_path(path))
    if data is None:
        raise TaskgateError(f"scope.filters: there is no file {path}")
    document = yamltext.load(decode(data, path), path).value
    if not isinstance(document, dict):
        raise TaskgateError(f"scope.filters: {path} is neither a workflow nor a filters file")
    return document


def _filter_steps(jobs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for job in jobs.values():
        for step in (job.get("steps") or []) if isinstance(job, dict) else []:
            is_filter = isinstance(step, dict) and "dorny/paths-filter" in str(step.get("uses")).lower()
            if is_filter and isinstance(step.get("with"), dict):
                yield step["with"]


def _groups(filters: Any, quantifier: str, path: str) -> list[Group]:
    if not isinstance(filters, dict):
        raise TaskgateError(f"{path}: filters must map group names to patterns")
    return [Group(name, list(_rules(rules, _ANY_STATUS)), quantifier) for name, rules in filters.items()]


def _rules(rules: Any, kinds: frozenset[str]) -> Iterator[tuple[frozenset[str], str]]:
    if isinstance(rules, str):
        yield kinds, rules.strip()
    elif isinstance(rules, list):
        for rule in rules:
            yield from _rules(rule, kinds)
    elif isinstance(rules, dict):
        for key, rule in rules.items():
            yield from _rules(rule, frozenset(kind.strip().lower() for kind in key.split("|")))
