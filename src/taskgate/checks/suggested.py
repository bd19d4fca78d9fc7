"""Commands for `[checks.commands]`, for the tools that a project's own files show it to use."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from taskgate.config.read import parse_toml
from taskgate.core.shell import in_folder
from taskgate.errors import TaskgateError
from taskgate.project.sides import Side


class Tool(NamedTuple):
    name: str
    command: str
    files: tuple[str, ...]  # beside these, a `[tool.NAME]` table in pyproject.toml shows it


_TOOLS = (
    Tool("makemigrations", "python manage.py makemigrations --check --dry-run", ("manage.py",)),
    Tool("mypy", "mypy .", ("mypy.ini", ".mypy.ini")),
    Tool("pyright", "pyright", ("pyrightconfig.json",)),
    Tool("ruff", "ruff check .", ("ruff.toml", ".ruff.toml")),
    Tool("tsc", "npx --no-install tsc --noEmit", ("tsconfig.json",)),
    Tool("eslint", "npx --no-install eslint .", ("eslint.config.*", ".eslintrc*")),
    Tool("vet", "go vet ./...", ("go.mod",)),
)


def suggested_commands(head: Side) -> dict[str, str]:
    """From the root and the folders just below it. A tool that a command already names is left out."""
    configured = " ".join(f"{name} {line}" for name, line in head.config.checks.commands.items()).split()
    found: dict[str, list[str]] = {}
    for path in (path for path in head.files if path.count("/") < 2):
        for tool in _shown_by(head, path):
            found.setdefault(tool.name, []).append(posixpath.dirname(path))
    suggested = {}
    for tool in (tool for tool in _TOOLS if tool.name in found and tool.name not in configured):
        folders = [""] if "" in found[tool.name] else list(dict.fromkeys(found[tool.name]))
        for folder in folders:
            suggested[f"{tool.name}-{folder}" if folders[1:] else tool.name] = in_folder(folder, tool.command)
    return suggested


def _shown_by(head: Side, path: str) -> Iterator[Tool]:
    name = posixpath.basename(path)
    try:
        tables = parse_toml(head.read(path) or b"", path).get("tool") if name == "pyproject.toml" else None
    except TaskgateError:
        return  # the project's own tools will say so
    for tool in _TOOLS:
        if (isinstance(tables, dict) and tool.name in tables) or any(fnmatchcase(name, file) for file in tool.files):
            yield tool
