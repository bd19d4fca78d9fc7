"""Reading the configuration. Anything unexpected is an error: a typo must never turn blocking off."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import UnionType
from typing import Any, Literal, cast, get_args, get_origin

from taskgate.config.options import CheckOptions, Config, Level, Seconds
from taskgate.core.files import decode, for_sniffing, read_bytes
from taskgate.core.plugins import load_plugins
from taskgate.errors import TaskgateError, nearest
from taskgate.repo.git import Repo
lazy from taskgate.config.spec_kitty import with_kitty_review

CONFIG_FILE, PYPROJECT = "taskgate.toml", "pyproject.toml"
_MISNAMED = re.compile(r"(?i)\.?task[-_]?gate\.toml(\.txt)?")
_KITTY_FILE = ".kittify/config.yaml"

Reader = Callable[[str], bytes | None]  # a repository path's content, or None if there is no such file


def config_in(root: Path) -> Config:
    return _load(lambda name: read_bytes(root / name) if (root / name).is_file() else None, os.listdir(root))


def config_at(repo: Repo, revision: str) -> Config:
    return _load(partial(repo.read, revision), repo.top_names(revision))


def _load(read: Reader, names: list[str]) -> Config:
    config = _own_config(read, names)
    if (data := read(_KITTY_FILE)) is not None and b"review" in data:
        return with_kitty_review(config, data, _KITTY_FILE)
    return config


def _own_config(read: Reader, names: list[str]) -> Config:
    if (data := read(CONFIG_FILE)) is not None:
        return validated(Config, parse_toml(data, CONFIG_FILE), CONFIG_FILE)
    if name := next(filter(_MISNAMED.fullmatch, names), None):
        raise TaskgateError(f"{name} would not be read. Rename it to {CONFIG_FILE}.")
    name = max((name for name in names if name.lower() == PYPROJECT), default=PYPROJECT)
    table = table_in_pyproject(read(name) or b"")
    if table and name != PYPROJECT:
        raise TaskgateError(f"{name} would not be read. Rename it to {PYPROJECT}.")
    return validated(Config, {} if table is None else table, PYPROJECT, "tool.taskgate")


def table_in_pyproject(data: bytes) -> Any:
    """`[tool.taskgate]`, or None. A file that never mentions taskgate is not parsed, so it may be broken."""
    if not re.search(rb"(?i)task[-_]?gate", for_sniffing(data)):
        return None
    tables = {top: table for top, table in parse_toml(data, PYPROJECT).items() if isinstance(table, dict)}
    for name in (*tables, *(f"{top}.{name}" for top, table in tables.items() for name in table)):
        if name != "tool.taskgate" and re.fullmatch(r"(?i)(tools?\.)?task[-_]?gate", name):
            raise TaskgateError(f"pyproject.toml: unknown table {name}. Did you mean tool.taskgate?")
    return tables.get("tool", {}).get("taskgate")


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data, name).removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise TaskgateError(f"{name}: not valid TOML: {error}") from None


def validated[T](kind: type[T], value: Any, file: str, key: str = "") -> T:
    return cast(T, _convert(kind, value, file, key))


def _convert(kind: Any, value: Any, file: str, key: str) -> Any:
    def expect(holds: bool, wanted: str) -> None:
        if not holds:
            raise TaskgateError(f"{file}: {key} must be {wanted}, not {value!r:.80}")

    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return _convert(arguments[0], value, file, key)
    if origin is Literal:
        expect(value in arguments, "one of " + ", ".join(map(repr, arguments)))
    elif origin is tuple:
        items = [value] if isinstance(value, str) else value
        expect(isinstance(items, list), "a list")
        return tuple(_convert(arguments[0], item, file, key) for item in items)
    elif origin is dict:
        expect(isinstance(value, dict), "a table")
        return {name: _convert(arguments[1], item, file, f"{key}.{name}") for name, item in value.items()}
    elif dataclasses.is_dataclass(kind):
        expect(isinstance(value, dict), "a table")
        return _convert_table(kind, value, file, f"{key}." if key else "")
    elif kind is bool:
        expect(isinstance(value, bool), "true or false")
    elif kind is str:
        expect(isinstance(value, str) and bool(value.strip()), "text")
        return value.strip()
    elif kind is Seconds:
        expect(type(value) in (int, float) and value >= 0, "a number of seconds")
    elif kind is int:
        expect(type(value) is int and value >= 0, "a whole number")
    else:
        expect(type(value) in (int, float) and value > 0, "a number above 0")
    return value


def _convert_table(kind: Any, values: dict[str, Any], file: str, prefix: str) -> Any:
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    if kind is CheckOptions:  # only a command's or a plugin's name is a key, so that a typo is still an error
        commands = _convert(types["commands"], values.get("commands", {}), file, f"{prefix}commands")
        types = dict.fromkeys(load_plugins(CheckOptions.PLUGINS), Level) | types
        if taken := sorted(commands.keys() & types.keys()):
            raise TaskgateError(f"{file}: {prefix}commands.{taken[0]} has the name of another check or key. Rename it.")
        types = dict.fromkeys(commands, Level) | types
        del types["plugins"]
    for name in values.keys() - types.keys():
        # The right key under the wrong table is the commonest slip.
        tables = [
            f"{field.name}.{name}"
            for field in dataclasses.fields(Config)
            if name in getattr(field.type, "__dataclass_fields__", ())
        ]
        meant = tables[0] if tables else prefix + nearest(name, types)
        raise TaskgateError(f"{file}: unknown key {prefix}{name}. Did you mean {meant}?")
    given = {name: _convert(types[name], value, file, prefix + name) for name, value in values.items()}
    if kind is CheckOptions:
        given["plugins"] = {name: given.pop(name) for name in values if name not in CheckOptions.__dataclass_fields__}
    return kind(**given)
