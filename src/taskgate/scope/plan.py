"""The three tiers of scope. Each ends in the same thing: suites, each with two runners and a selection."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from taskgate.core import globs
from taskgate.core.files import is_under
from taskgate.core.paths import is_other_test, is_test_module
from taskgate.errors import CannotTell, Doubt, some
from taskgate.project.sides import Change, Side
from taskgate.runners.model import (
    EVERYTHING,
    Recalled,
    Result,
    Runner,
    Selection,
    Targets,
    holds_tests,
    of_shard,
    restricted,
)
from taskgate.scope.pairs import paired_runners
from taskgate.scope.whole import is_too_slow, why_whole
lazy from taskgate.runners.command import CommandRunner
lazy from taskgate.scope.groups import route

if TYPE_CHECKING:
    from taskgate.scope.groups import Routing


@dataclass
class Suite:
    head: Runner
    base: Runner
    selection: Selection
    explicit: bool = False  # a person named some of the targets
    context: Targets = EVERYTHING  # the tests among which a failure must be seen, to be excused
    declared: Targets = ()  # changed files that the configuration says it tests
    why_whole: str | None = None  # the head runs every test, and the selection only limits what the base runs
    is_derived: bool = False  # by the runner, and not yet cut down to fit the time limit
    routing: Routing | None = None

    def select_fewer(self, change: Change) -> bool:
        """For when the tests do not fit in the time limit. Whether there is less to run now."""
        fewer = self.head.select_fewer(change, self.selection) if self.is_derived else None
        was_widened = bool(self.why_whole) and self.selection.targets != EVERYTHING
        if fewer:
            self.selection, self.is_derived = fewer, False
        if fewer and self.routing:
            _add_groups(self, self.routing, change)
        if fewer or was_widened:
            self.why_whole = None
        return bool(fewer) or was_widened

    @property
    def compared(self) -> Targets:
        return EVERYTHING if self.why_whole else self.selection.covers

    @property
    def splits_by_file(self) -> bool:
        return self.head.splits_by_file and self.base.splits_by_file

    def recall(self, base: Side) -> Recalled:
        known, shard = (
            self.base.recall(base, EVERYTHING if self.why_whole else self.selection.covers),
            base.session.shard,
        )
        if self.why_whole and "" in known.unknown:
            known = self.base.recall(base, self.selection.covers)
        if not (shard and self.splits_by_file):
            return known
        return replace(known, results=of_shard(known.results, shard), stale=of_shard(known.stale, shard))


@dataclass
class Plan:
    suites: list[Suite] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)  # one for each suite that cannot be run
    routing: Routing | None = None
    affected: Targets = ()  # under an override, what would have been run without it
    has_other_shards: bool = False  # this is one shard's part of a scope that is not empty


def make_plan(change: Change, task_scope: Targets = ()) -> Plan:
    """`task_scope` is the task's `pre_review_test_scope`."""
    derived = derive(change)
    if change.head.session.fresh:
        return derived
    command = change.head.config.review.pre_review_test_command
    if not (task_scope or command) or not (change.relevant or any(s.selection.covers for s in derived.suites)):
        return derived
    plan = Plan(affected=affected_by(derived))
    if task_scope:
        plan.doubts = derived.doubts
        targets = tuple(dict.fromkeys(target for typed in task_scope for target in _named(typed, change)))
        plan.suites = [narrowed for suite in derived.suites if (narrowed := _narrowed(suite, targets))]
    elif command:
        runner = CommandRunner(change.head, "", command)
        selection = replace(runner.select(change), source="config", why="review.pre_review_test_command")
        plan.suites = [Suite(runner, runner, selection)]
    return plan


def affected_by(plan: Plan) -> Targets:
    return tuple(test for s in plan.suites for test in s.selection.affected or s.selection.targets if holds_tests(test))


def left_out(affected: Targets, ran: Iterable[Result]) -> list[str]:
    """The affected ids and files that have no result."""
    tests = list(ran)
    present = {test.id for test in tests} | {test.file for test in tests if test.file}
    return [target or "the rest of the suite" for target in affected if target not in present]


def derive(change: Change) -> Plan:
    plan = Plan()
    if change.head.config.scope.filters or change.base.config.scope.filters:
        plan.routing = route(change)
    for head, base in paired_runners(change):
        try:
            plan.suites.append(_suite(head, base, change, plan.routing))
        except CannotTell as error:
            plan.doubts.append(error.doubt)
    if not (plan.suites or plan.doubts) and change.relevant:
        fix = "Add tests, or set review.test_command in taskgate.toml."
        raise CannotTell("no test suite was found", fix)
    return plan


def _suite(head: Runner, base: Runner, change: Change, routing: Routing | None) -> Suite:
    def whole(why: str, declared: Targets = ()) -> Suite:
        return Suite(head, base, Selection("full", why, EVERYTHING, EVERYTHING), declared=declared)

    if change.head.session.fresh:
        return whole("every test, as asked")
    if base is not head:  # two commands may not run the same tests
        return whole("the suite is new, gone or run in another way")
    if change.head.session.has_setup and change.relevant:  # nothing shows what that command reads or writes
        return whole("every test, as review.setup_command is set", tuple(_declared_inputs(change, head.root)))
    if inputs := _declared_inputs(change, head.root):
        return whole(f"every test, as {some(inputs)} changed", tuple(inputs))
    suite = Suite(head, base, head.select(change), is_derived=True, routing=routing)
    if routing:
        _add_groups(suite, routing, change)
    if suite.selection.source != "groups":
        suite.why_whole = why_whole(head, suite.selection, change, has_groups=routing is not None)
    if suite.selection.targets and is_too_slow(head, change.head):
        suite.select_fewer(change)
    return suite


def _declared_inputs(change: Change, root: str) -> list[str]:
    """Changed files that the suite's `depends_on` names, on either side."""
    suites = (*change.base.config.suite, *change.head.config.suite)
    patterns = [pattern for suite in suites if globs.clean_path(suite.root) == root for pattern in suite.depends_on]
    return [path for path in change.paths if any(globs.names_path(pattern, path) for pattern in patterns)]


def _add_groups(suite: Suite, routing: Routing, change: Change) -> None:
    selection, runner = suite.selection, suite.head
    routed = {target for target in routing.all_targets if is_under(target, runner.root)}
    if runner.takes_targets:
        routed |= {
            path
            for path in change.relevant
            if runner.is_test_file(path) and (is_test_module(path) or is_other_test(path))
        }
        for path in routed & set(change.relevant):
            routing.targets.setdefault(path, set()).add(path)
        targets = _outermost(routed)
        suite.selection, suite.context = Selection("groups", "the path groups that match", targets, targets), targets
    elif routed and selection.targets != EVERYTHING:
        targets, covers = _outermost({*selection.targets, *routed}), _outermost({*selection.covers, *routed})
        suite.selection = replace(selection, targets=targets, covers=covers, why=f"{selection.why}, and path groups")
    suite.explicit = bool(routed)


def _outermost(targets: set[str]) -> Targets:
    folders = [target for target in targets if "." not in target.rpartition("/")[2]]
    return tuple(sorted(t for t in targets if not any(t != folder and is_under(t, folder) for folder in folders)))


def _named(typed: str, change: Change) -> list[str]:
    path, separator, name = typed.strip().partition("::")
    path = globs.clean_path(path)
    if change.head.has(path) or change.base.has(path):
        return [path + separator + name]
    if found := [file for file in change.head.files if globs.is_glob(path) and globs.matches(file, path)]:
        return found
    raise CannotTell(f"pre_review_test_scope names {typed!r}, which is not in the repository", "Correct the task.")


def _narrowed(suite: Suite, targets: Targets) -> Suite | None:
    root = suite.head.root
    own = tuple(t if is_under(t, root) else root for t in targets if is_under(t, root) or is_under(root, t))
    reused = restricted(suite.selection.reused, own)
    selection = Selection("frontmatter", "the task's pre_review_test_scope", own, own, reused=reused)
    return Suite(suite.head, suite.base, selection, explicit=True, context=own) if own else None
