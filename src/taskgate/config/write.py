"""Changing the configuration where it lives, with its comments and layout kept."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from taskgate.config.read import CONFIG_FILE, PYPROJECT, table_in_pyproject
from taskgate.core.files import read_bytes, read_text, write_atomic

_STARTER = """\
# Everything is optional. `taskgate doctor` shows what is detected.

[review]
fail_on_pre_review_regression = false  # true: new failures refuse the move
fail_on_inconclusive = false  # true: so do tests that could not be run or compared
fail_on_unverified = false  # true: so does a change that no test reaches
"""


def update_config(root: Path, values: Mapping[str, Any]) -> tuple[Path, bool]:
    """Set keys such as `review.trunk`. Gives the file, and whether it changed."""
    path, pyproject = root / CONFIG_FILE, root / PYPROJECT
    prefix: list[str] = []
    if not path.exists() and pyproject.exists() and table_in_pyproject(read_bytes(pyproject)) is not None:
        path, prefix = pyproject, ["tool", "taskgate"]
    before = read_text(path) if path.exists() else None
    text = _STARTER if before is None else before
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    for key, value in values.items():
        *tables, name = [*prefix, *key.split(".")]
        table: Any = document
        for part in tables:
            table = table.setdefault(part, {})
        if table.get(name) != value:
            table[name] = value
    after = text[: text.startswith("\ufeff")] + document.as_string()
    if "\r\n" in text and after != text:
        after = after.replace("\r\n", "\n").replace("\n", "\r\n")
    if after != before:
        write_atomic(path, after.encode())
    return path, after != before
