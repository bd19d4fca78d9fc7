"""Every option, declared once. Validation and the reference page are both made from these classes."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NewType

from taskgate.core import globs

Seconds = NewType("Seconds", float)  # may be 0
Level = Literal["off", "warn", "block"]


def option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"doc": description})


def table(kind: Any, description: str = "") -> Any:
    return field(default_factory=kind, metadata={"doc": description})


@dataclass(frozen=True)
class ReviewOptions:
    fail_on_pre_review_regression: bool = option(False, "Refuse on `new_failures`.")
    fail_on_inconclusive: bool = option(False, "Refuse on `new_failures`, `run_failed` and `unverified_baseline`.")
    fail_on_unverified: bool = option(
        False, "Refuse on `new_failures`, `no_coverage`, `unverified_baseline` and `run_failed`."
    )
    require_force_reason: bool = option(False, "`--force` needs `--reason`.")
    setup_command: str | None = option(
        None, "Runs before each side's tests, to generate, migrate or seed. `TASKGATE_SIDE` is `head` or `base`."
    )
    test_command: str | None = option(
        None, "Runs the tests, in place of the detected runner. Takes `{output_file}` (JUnit XML) and `{targets}`."
    )
    test_report: str | None = option(
        None, "A glob of the JUnit XML files that `test_command` writes, if it cannot take `{output_file}`."
    )
    pre_review_test_command: str | None = option(
        None, "A command that replaces scope derivation. Takes `{output_file}`."
    )
    python: str | None = option(None, "The project's interpreter. Detected if not set.")
    trunk: str | None = option(None, "The branch that work lands on. Detected if not set.")
    timeout: float = option(1800, "Seconds for one test run.")
    run_all_under: Seconds = option(10, "Run the whole suite if selecting tests would save fewer seconds than this.")
    copy_limit: float = option(500, "Megabytes of ignored files that a checkout gets, apart from installed packages.")
    parallel_gates: bool = option(False, "Let gates in several worktrees run tests at once. They must share nothing.")


@dataclass(frozen=True)
class ScopeOptions:
    filters: str | None = option(None, "A workflow that uses dorny/paths-filter, or a filters file.")
    catch_all: tuple[str, ...] = option(("core_misc", "e2e", "any_src"), "Path groups that contribute no tests.")
    ignore: tuple[str, ...] = option(
        ("docs/**", "**/*.md", "**/*.rst", "LICENSE*", "README*", "CHANGELOG*", "CHANGES*", "AUTHORS*"),
        "Files that need no test, unless one reads them.",
    )
    routes: dict[str, tuple[str, ...]] = table(dict, "For composite groups: source folder to test roots.")


@dataclass(frozen=True)
class GuardOptions:
    max_refusals: int = option(2, "How many times in a row the finish guard refuses an agent, before it lets go.")
    timeout: float = option(570, "Seconds for the finish guard. Run `hooks install --agent` again after changing it.")


@dataclass(frozen=True)
class SuiteSettings:
    root: str = option(".", "The suite's folder, in which its runner starts.")
    runner: str | None = option(
        None,
        "`pytest`, `unittest`, `jest`, `vitest`, `go`, `cargo`, `maven`, `npm`, `types` or a plugin's. "
        "Detected if not set.",
    )
    test_command: str | None = option(None, "As `review.test_command`, for this suite.")
    test_report: str | None = option(None, "As `review.test_report`, relative to the suite's folder.")
    depends_on: tuple[str, ...] = option((), "Paths or globs whose change runs the whole suite.")


@dataclass(frozen=True)
class CheckOptions:
    PLUGINS = "taskgate.checks"  # each entry point in this group is a key of this table too

    reproduction: Level = option("warn", "A task of `type: bug` must bring a test that fails without the fix.")
    deliverables: Level = option("warn", "No missing deliverable, hollow new file or unticked item.")
    breadth: Level = option("warn", "No change outside the task's `owned_files`, or past the two limits.")
    behaviour: Level = option("warn", "With `block`, a test whose behaviour changes must be named in `retires_tests`.")
    max_changed_files: int | None = option(None, "The most files that a change may touch, apart from tests and locks.")
    max_changed_lines: int | None = option(None, "The most lines that it may add and remove in those files.")
    plugins: dict[str, Level] = table(dict, "The level of a command's or a plugin's check, written as `NAME = level`.")
    commands: dict[str, str] = table(dict, "Checks that are not tests, each written as `NAME = command`.")

    def level(self, check: str) -> Level:
        own = {"reproduction": self.reproduction, "deliverables": self.deliverables, "breadth": self.breadth}
        own["behaviour"] = self.behaviour
        return (self.plugins | own).get(check, "warn")


@dataclass(frozen=True)
class TaskSettings:
    pre_review_test_scope: tuple[str, ...] = option((), "Test paths or ids to run in place of the derived scope.")
    base_branch: str | None = option(None, "The branch that this task's work is compared with.")
    retires_tests: tuple[str, ...] = option((), "Ids, paths or globs of tests that the task removes on purpose.")
    owned_files: tuple[str, ...] = option((), "Paths or globs that the task is expected to change.")
    deliverables: tuple[str, ...] = option((), "Paths that the task must leave with something in them.")
    type: str | None = option(None, "The kind of task, such as `bug`.")

    @property
    def is_bug(self) -> bool:
        return (self.type or "").casefold() == "bug"


@dataclass(frozen=True)
class BoardOptions:
    kind: str | None = option(
        None,
        "`builtin`, `backlog`, `spec-kitty`, `spec-kit`, `kanban`, `todo`, `openspec`, `task-master`, `bmad`, `kiro`, "
        "`beads` or a plugin's name. Detected if not set.",
    )
    path: str | None = option(
        None, "The file of a `kanban`, `todo`, `task-master` or `bmad` board. Detected if not set."
    )
    review_lane: str | None = option(None, "The status or heading that the gate guards. Detected if not set.")


@dataclass(frozen=True)
class FixOptions:
    commands: tuple[str, ...] = option(
        (), "Fixers for `taskgate fix`. Each takes `{files}`, or `{files:*.py}` for those that match."
    )


@dataclass(frozen=True)
class Config:
    review: ReviewOptions = table(ReviewOptions)
    scope: ScopeOptions = table(ScopeOptions)
    guard: GuardOptions = table(GuardOptions)
    suite: tuple[SuiteSettings, ...] = option((), "The repository's suites, in place of the detected ones.")
    board: BoardOptions = table(BoardOptions)
    tasks: dict[str, TaskSettings] = table(
        dict, "Settings by task id. On the built-in board they may also be frontmatter keys."
    )
    checks: CheckOptions = table(CheckOptions)
    fix: FixOptions = table(FixOptions)

    @property
    def blocks(self) -> bool:
        review = self.review
        return review.fail_on_pre_review_regression or review.fail_on_inconclusive or review.fail_on_unverified


def split_deliverable(entry: str) -> tuple[str, str | None]:
    """`store/user.go:User` is a path, and a name that the file must declare."""
    named = re.fullmatch(r"(.+?)::?([^\W\d]\w*)", entry)
    return (globs.clean_path(named[1]), named[2]) if named else (globs.clean_path(entry), None)
