"""Which changed files may alter what the base's tests check."""

import ast
import json
import posixpath
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress

from taskgate.core.paths import (
    SOURCE_SUFFIXES,
    is_for_one_language,
    is_test_module,
    is_test_path,
    is_tool_settings,
    may_be_test_helper,
)
from taskgate.project.sides import Change
from taskgate.repo.search import files_with
from taskgate.runners.model import Runner
from taskgate.runners.python.settings import pytest_settings
lazy from taskgate.runners.go.declarations import loaded_anyway, only_adds, package_words
lazy from taskgate.runners.js import additions

_PACKAGE_SETTINGS = ("jest", "vitest", "mocha", "ava", "tap", "c8", "nyc")


def test_side_files(runners: tuple[Runner, Runner], change: Change) -> list[str]:
    """Changed tests, with their helpers, data and configuration."""

    def counts(path: str) -> bool:
        if any(runner.is_runner_config(path) for runner in runners):
            return _settings(path, change.base.text(path)) != _settings(path, change.head.text(path))
        return not is_tool_settings(path) and any(runner.is_test_file(path) for runner in runners)

    return list(filter(counts, change.paths))


def borrowed_by_tests(change: Change, tests: list[str]) -> list[str]:
    """Edited helpers and data that lie among the code. They may be the code, so edits to tests come first."""
    edited = [f.path for f in change.files if f.old and f.new and f.path in change.relevant and f.path not in tests]
    if len(edited) < 2 or not all(only_adds_tests(change, path) for path in tests):
        return []

    def is_test_data(path: str) -> bool:
        globs = [f"*{suffix}" for suffix in SOURCE_SUFFIXES]
        users = files_with(change.base.session.repo, change.base.tree.id, [posixpath.basename(path)], globs)
        return bool(users) and all(map(is_test_path, users))

    return [p for p in edited if may_be_test_helper(p) or (not is_for_one_language(p) and is_test_data(p))]


def only_adds_tests(change: Change, path: str, old_tests: Iterable[str] = ()) -> bool:
    """`old_tests` are the names of those that the file had, inherited ones too."""
    old, new = change.base.text(path), change.head.text(path)
    if path.endswith(".go") and is_test_module(path) and path in change.head.files:  # its package shares its `init`
        words = package_words(change.base, path)
        return not words or only_adds(old, new, words, loaded_anyway(change, path))
    if path not in change.base.files:
        return is_test_module(path) or (path.endswith("__init__.py") and not new.strip())
    if not (is_test_module(path) and path in change.head.files):
        return False
    if path.endswith(".py"):
        was, now = parse_python(old), parse_python(new)
        words = {*re.findall(r"\w+", old), *old_tests}
        return was is not None and now is not None and _extends(was.body, now.body, words)
    return additions.only_adds(path, old.encode(), new.encode())


def may_add_fixtures(change: Change, path: str) -> bool:
    """Whether a Python file gains an imported name, or a decorated function that is no test."""

    def candidates(text: str) -> set[str]:
        nodes = list(ast.walk(parse_python(text) or ast.Module([], [])))
        imported = {ast.dump(alias) for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        return imported | {each.name for each in functions if each.decorator_list and not each.name.startswith("test")}

    return not candidates(change.head.text(path)) <= candidates(change.base.text(path))


def parse_python(text: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        return ast.parse(text)
    return None


def _extends(old: list[ast.stmt], new: list[ast.stmt], words: set[str]) -> bool:
    """Whether `new` is `old` with more tests, and imports and functions under names that `old` does not use."""
    waiting = _one_import_each(old)
    for statement in _one_import_each(new):
        if waiting and _is_same(waiting[0], statement, words):
            del waiting[0]
        elif not _is_inert(statement, words):
            return False
    return not waiting


def _is_same(old: ast.stmt, new: ast.stmt, words: set[str]) -> bool:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return ast.dump(old) == ast.dump(new)
    headings = [(c.name, [ast.dump(part) for part in (*c.bases, *c.keywords, *c.decorator_list)]) for c in (old, new)]
    methods = {getattr(member, "name", "") for member in new.body} - {getattr(m, "name", "") for m in old.body}
    are_tests = all(name.startswith("test") for name in methods)  # not a new setUp, say
    return headings[0] == headings[1] and are_tests and _extends(old.body, new.body, words)


def _is_inert(statement: ast.stmt, words: set[str]) -> bool:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        name = statement.names[0].asname or statement.names[0].name
        return name != "*" and name not in words and not _is_hook(name)
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        is_for_all = "autouse" in "".join(map(ast.dump, statement.decorator_list))
        return not (_is_hook(statement.name) or statement.name in words or is_for_all)
    return False


def _is_hook(name: str) -> bool:
    return name.lower().startswith(("setup", "teardown", "pytest", "load_tests")) and name != "pytest"


def _one_import_each(body: list[ast.stmt]) -> list[ast.stmt]:
    return [
        ast.ImportFrom(statement.module, [alias], statement.level, statement.is_lazy)
        if isinstance(statement, ast.ImportFrom)
        else statement
        for statement in body
        for alias in (statement.names if isinstance(statement, ast.ImportFrom) else [ast.alias("")])
    ]


def _settings(path: str, text: str) -> object:
    """The part of a shared file that concerns the test runner."""
    if posixpath.basename(path) != "package.json":
        return pytest_settings(path, text)
    with suppress(ValueError, AttributeError):
        manifest = json.loads(text or "{}")
        scripts = {key: line for key, line in manifest.get("scripts", {}).items() if "test" in key}
        return scripts, [manifest.get(key) for key in _PACKAGE_SETTINGS]
    return text
