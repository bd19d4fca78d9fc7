"""The parts of a project's settings that a test run does not use, unless a test is seen to read the file.

What they ask to have installed is such a part: a record holds only for the packages that it was made with.
"""

import configparser
import posixpath
import tomllib
from contextlib import suppress

_ABOUT = ("version", "description", "readme", "authors", "maintainers", "license", "keywords", "classifiers", "urls")
_TO_INSTALL = ("dependencies", "optional-dependencies", "dev-dependencies", "group", "extras", "requires-python")
_OTHER_TOOLS = (
    *("ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright", "ty", "codespell", "typos", "coverage", "tox"),
    *("towncrier", "bumpversion", "commitizen", "cibuildwheel", "taskgate", "uv", "testenv", "gh-actions", "gh"),
    *("pycodestyle", "pydocstyle"),
)


def is_same_for_tests(path: str, old: bytes, new: bytes) -> bool:
    read = {"pyproject.toml": _of_pyproject, "tox.ini": _of_ini, "setup.cfg": _of_ini}.get(posixpath.basename(path))
    with suppress(ValueError, AttributeError, configparser.Error):
        return read is not None and read(old.decode("utf-8-sig")) == read(new.decode("utf-8-sig"))
    return False


def _of_pyproject(text: str) -> object:
    document = tomllib.loads(text)
    tools = document.setdefault("tool", {})
    for table, keys in (
        (document, ["dependency-groups"]),
        (document.get("project", {}), _ABOUT + _TO_INSTALL),
        (tools.get("poetry", {}), _ABOUT + _TO_INSTALL),
        (tools, _OTHER_TOOLS),
    ):
        for key in keys:
            table.pop(key, None)
    return document


def _of_ini(text: str) -> object:
    parser = configparser.RawConfigParser()
    parser.optionxform = str  # type: ignore[method-assign, assignment]  # pytest's keys keep their case
    parser.read_file(text.splitlines())
    return {name: dict(parser[name]) for name in parser if name.partition(":")[0] not in _OTHER_TOOLS}
