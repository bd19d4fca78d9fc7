"""A repository with its configuration, board and log: what every command starts from."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from taskgate.boards import open_board
from taskgate.boards.model import IN_PROGRESS, Listing, Task
from taskgate.boards.overrides import unused, with_overrides
from taskgate.config.options import Config, TaskSettings
from taskgate.config.read import config_at, config_in
from taskgate.errors import TaskgateError
from taskgate.events.log import FOLDER, EventLog
from taskgate.project.journal import Journal
from taskgate.repo.git import Repo
from taskgate.repo.trees import Tree, diff, is_board_path, tree_of
from taskgate.repo.working import snapshot
lazy from taskgate.events.secrets import Secrets


class Project:
    def __init__(self, folder: Path | None = None, config: Config | None = None) -> None:
        self.repo = Repo(folder or Path.cwd())
        self.config = config or config_in(self.repo.root)
        self.board = open_board(self.repo, self.config)
        # A board may keep its tasks in one checkout and their code in another. Both checkouts' settings then count.
        self.home = self.repo if self.board.root == self.repo.root else Repo(self.board.root)
        self.board_configs = [] if self.home is self.repo else [config_in(self.home.root)]
        self.log = EventLog(self.home.root)
        self.journal = Journal(self.home, self.board, self.log)
        self.journal.recover()
        self._trees: dict[str, Tree] = {}

    def find(self, task_id: str) -> Task:
        """The task, with the settings that the configuration adds to the board's own."""
        return self.configured(self.board.find(task_id))

    def current_task(self) -> Task | None:
        task = self.board.current()
        return task and self.configured(task)

    def listing(self) -> Listing:
        """Every task, with the board's own settings only."""
        tasks, problems = self.board.tasks()
        return Listing(tasks, problems + unused(self.config.tasks, tasks))

    def label(self, lane: str) -> str:
        return self.board.lanes.label(lane)

    def working_on(self, task: Task, needs_code: bool = True) -> Project:
        """The project as seen from the checkout that holds the task's code."""
        try:
            folder = self.board.workplace(task)
        except TaskgateError:
            if needs_code:
                raise
            return self
        return self if folder == self.repo.root else Project(folder)

    def commit(self, task: Task, written: Iterable[Path], message: str) -> None:
        """Commit the task's events and these board files, each in the checkout that holds it."""
        by_root: dict[Path, list[Path]] = {}
        for path in (self.log.path(task.id), self.log.attributes, *written):
            root = max(filter(path.is_relative_to, self.repo.worktrees), key=lambda root: len(root.parts))
            by_root.setdefault(root, []).append(path)
        for root, paths in by_root.items():
            try:
                Repo(root).commit_only(paths, message)
            except TaskgateError as error:
                raise TaskgateError(f"that is recorded, but it could not be committed. {error}") from None

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.repo)

    @cached_property
    def own_globs(self) -> tuple[str, ...]:
        return (FOLDER, *self.board.globs)

    def tree(self, revision: str) -> Tree:
        name = self.repo.resolve(revision, "tree") or revision
        if name not in self._trees:
            self._trees[name] = tree_of(self.repo, name, self.own_globs)
        return self._trees[name]

    def working_tree(self) -> Tree:
        return self.tree(snapshot(self.repo))

    def working_tree_id(self) -> str:
        """Quicker than `working_tree().id` where many of the board's files are not yet committed."""
        return self.tree(snapshot(self.repo, self.own_globs)).id

    def tasks_at(self, revision: str, paths: Iterable[Path]) -> list[Task]:
        """The tasks that these board files held at a revision. Versions that cannot be parsed are left out."""
        return self._configured_at(revision, self._parsed_at(revision, paths))

    def settings_at(self, revision: str, task: Task) -> TaskSettings:
        versions = [version for version in self._parsed_at(revision, [task.path]) if version.id == task.id]
        configured = self._configured_at(revision, versions or [replace(task, settings=TaskSettings())])
        return configured[0].settings

    def tasks_touched(self, base: Tree, head: Tree) -> list[Task]:
        """The tasks whose text, events or settings differ between two trees, as `head` has them."""
        paths = {file.path for file in diff(self.repo, base.whole, head.whole)}
        files = {self.board.root / path for path in paths if is_board_path(path, self.board.globs)}
        before, after = set(self._parsed_at(base.whole, files)), self._parsed_at(head.whole, files)
        in_file = Counter(task.path for task in after)
        touched = {task.id: task for task in after if in_file[task.path] == 1 or task not in before}
        old, new = self._tables_at(base.whole), self._tables_at(head.whole)
        named = [unquote(Path(path).stem) for path in paths if path.startswith(f"{FOLDER}/events/")]
        for name in (*named, *(key for key in new if new[key] != old.get(key))):
            if name not in touched:
                with suppress(TaskgateError):
                    task = self.board.find(name)
                    touched |= {t.id: t for t in self._parsed_at(head.whole, [task.path]) if t.id == task.id}
        return self._configured_at(head.whole, list(touched.values()))

    def started_at(self, task_id: str) -> str | None:
        """The commit at which the task first entered in_progress."""
        for event in self.log.read(task_id).events:
            if event["kind"] == "move" and event.get("to_lane") == IN_PROGRESS and event.get("commit"):
                return str(event["commit"])
        return None

    def configured(self, task: Task) -> Task:
        configs = [*self.board_configs, self.config]
        return with_overrides(task, {key: table for c in configs for key, table in c.tasks.items()}, self.board.tasks)

    def _parsed_at(self, revision: str, paths: Iterable[Path]) -> list[Task]:
        roots = (self.repo.root, self.board.root)
        inside = [
            path.relative_to(root).as_posix()
            for path in paths
            if (root := next(filter(path.is_relative_to, roots), None))
        ]
        tasks = []
        for name, data in self.repo.read_many(f"{revision}:{path}" for path in inside).items() if inside else ():
            with suppress(TaskgateError):
                tasks += self.board.parse(name.removeprefix(f"{revision}:"), data)
        return tasks

    def _configured_at(self, revision: str, tasks: list[Task]) -> list[Task]:
        tables, configured = self._tables_at(revision) if tasks else {}, []
        for task in tasks:
            try:
                configured.append(with_overrides(task, tables, self.board.tasks))
            except TaskgateError:
                configured.append(task)
        return configured

    def _tables_at(self, revision: str) -> dict[str, TaskSettings]:
        try:
            return config_at(self.repo, revision).tasks
        except TaskgateError:
            return {}  # the gate reports this error
