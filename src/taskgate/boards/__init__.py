"""Task boards, behind the Board protocol of `model`."""

from collections.abc import Iterator

from taskgate.boards.model import Board
from taskgate.boards.places import projects
from taskgate.config.options import BoardOptions, Config
from taskgate.core.plugins import load, load_plugins
from taskgate.errors import TaskgateError, nearest
from taskgate.repo.git import Repo

# Each board's class, and the paths of which one must exist before it is worth importing. The first detected wins,
# so a new kind goes last: a repository keeps the board that it has.
BOARDS = {
    "spec-kitty": ("kitty.board:SpecKittyBoard", ("kitty-specs",)),
    "backlog": ("backlog.board:BacklogBoard", ("backlog.config.yml", "backlog", ".backlog")),
    "builtin": ("builtin:BuiltinBoard", ("tasks",)),
    "spec-kit": ("specs.speckit:SpecKitBoard", ("specs", ".specify")),
    "kanban": ("kanban:KanbanBoard", (".",)),
    "todo": ("todo:TodoBoard", (".",)),
    "openspec": ("specs.openspec:OpenSpecBoard", ("openspec",)),
    "task-master": ("taskmaster:TaskMasterBoard", (".taskmaster", ".taskmasterconfig")),
    "bmad": ("bmad:BmadBoard", ("_bmad-output", "_bmad", ".bmad", "docs/sprint-artifacts", "docs/sprint-status.yaml")),
    "kiro": ("specs.kiro:KiroBoard", (".kiro/specs",)),
    "beads": ("beads:BeadsBoard", (".beads",)),
}
_ONE_FILE = ("task-master", "bmad", "kanban", "todo")  # what `board.path` can name
# What shows a board in a member of a monorepo. Any board at the root comes before these.
_IN_MEMBERS = {
    "spec-kit": ".specify",
    "openspec": "openspec/changes",
    "task-master": ".taskmaster/tasks/tasks.json",
    "bmad": "_bmad-output/implementation-artifacts/sprint-status.yaml",
    "kiro": ".kiro/specs",
}


def open_board(repo: Repo, config: Config) -> Board:
    plugins, options = _plugins(), config.board
    kind = options.kind or next(_detected(repo, options, plugins), "builtin")
    return _named(kind, plugins)(repo, options)


def other_boards(board: Board) -> str | None:
    """A line that names the repository's other boards, if it has any."""
    kinds = dict.fromkeys(_detected(board.repo, BoardOptions(), _plugins()))
    if not (others := [kind for kind in kinds if kind != board.kind]):
        return None
    return f'also found, and not used: {", ".join(others)}. To switch, set board.kind = "{others[0]}" in taskgate.toml.'


def _detected(repo: Repo, options: BoardOptions, plugins: dict[str, type[Board]]) -> Iterator[str]:
    yield from (name for name, plugin in plugins.items() if plugin.detect(repo, options))
    for kind in _ONE_FILE if options.path else BOARDS:
        is_likely = options.path or any((repo.root / path).exists() for path in BOARDS[kind][1])
        if is_likely and _load(kind).detect(repo, options):
            yield kind
    yield from (kind for kind, marker in _IN_MEMBERS.items() if projects(repo, marker))


def _named(kind: str, plugins: dict[str, type[Board]]) -> type[Board]:
    if kind in plugins:
        return plugins[kind]
    if kind in BOARDS:
        return _load(kind)
    kinds = [*BOARDS, *plugins]
    raise TaskgateError(
        f"board.kind: no board {kind!r}. Did you mean {nearest(kind, kinds)}? Kinds: {', '.join(kinds)}."
    )


def _load(kind: str) -> type[Board]:
    board: type[Board] = load(f"{__name__}.{BOARDS[kind][0]}")
    return board


def _plugins() -> dict[str, type[Board]]:
    plugins = load_plugins("taskgate.boards")
    for name, plugin in plugins.items():
        if Board not in getattr(plugin, "__mro__", ()):
            raise TaskgateError(f"the board plugin {name} must be a subclass of taskgate.boards.model.Board")
        if missing := sorted(plugin.__abstractmethods__):
            raise TaskgateError(f"the board plugin {name} lacks {', '.join(missing)}")
    return plugins
