"""Task boards, behind the Board protocol of `model`."""

from taskgate.boards.model import Board
from taskgate.config.options import Config
from taskgate.core.plugins import load, load_plugins
from taskgate.errors import TaskgateError, nearest
from taskgate.repo.git import Repo

# Each board's class, and the paths of which one must exist before it is worth importing. The first detected wins.
BOARDS = {
    "spec-kitty": ("kitty.board:SpecKittyBoard", ("kitty-specs",)),
    "backlog": ("backlog.board:BacklogBoard", ("backlog.config.yml", "backlog", ".backlog")),
    "builtin": ("builtin:BuiltinBoard", ("tasks",)),
    "spec-kit": ("speckit:SpecKitBoard", ("specs", ".specify")),
    "kanban": ("kanban:KanbanBoard", (".",)),
    "todo": ("todo:TodoBoard", (".",)),
}
_ONE_FILE = ("kanban", "todo")


def open_board(repo: Repo, config: Config) -> Board:
    plugins, options = _plugins(), config.board
    if options.kind:
        return _named(options.kind, plugins)(repo, options)
    for plugin in plugins.values():
        if plugin.detect(repo, options):
            return plugin(repo, options)
    for kind in _ONE_FILE if options.path else BOARDS:
        if any((repo.root / path).exists() for path in BOARDS[kind][1]) and _load(kind).detect(repo, options):
            return _load(kind)(repo, options)
    return _load("builtin")(repo, options)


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
