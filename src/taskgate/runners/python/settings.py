"""pytest's part of the settings files that it shares with other tools."""

import configparser
import posixpath
import tomllib
from contextlib import suppress


def pytest_settings(path: str, text: str) -> object:
    """The whole text, for a file that is pytest's alone or that cannot be parsed."""
    name = posixpath.basename(path)
    with suppress(ValueError, AttributeError, configparser.Error):
        if name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
        if name in ("setup.cfg", "tox.ini"):
            parser = configparser.RawConfigParser()
            parser.optionxform = str  # type: ignore[method-assign, assignment]  # pytest's keys keep their case
            parser.read_string(text)
            return {section: dict(parser[section]) for section in parser if section.endswith("pytest")}
    return text
