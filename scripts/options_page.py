"""Writes docs/configuration.md from the options' declarations. Run it with `make docs`."""

import dataclasses
import json
from pathlib import Path
from typing import get_args, get_origin

from taskgate.config.options import Config
from taskgate.core import yamltext
from taskgate.core.files import DOCUMENT_LIMIT, MEGABYTE
from taskgate.core.process import OUTPUT_LIMIT
from taskgate.runners.junit import REPORT_LIMIT

PAGE = Path(__file__).parents[1] / "docs/configuration.md"
OPENING = """\
# Configuration

<!-- Generated from src/taskgate/config/options.py by `make docs`. -->

Everything is optional. Settings go in `taskgate.toml` at the repository root, else under `[tool.taskgate]` in
`pyproject.toml`. A malformed file, an unknown key or a wrong type is exit 2, with the nearest valid name. A list may be
given as one string.
"""
CLOSING = f"""
## Environment variables

| Name | Meaning |
|---|---|
| `TASKGATE_CACHE_DIR` | Where records are kept, in place of git's common directory. See [CI](ci.md). |
| `TASKGATE_FORCE` | The reason for overriding a push. See [hooks](hooks.md). |
| `TASKGATE_SIDE` | Set for the tests and `setup_command`: `head` or `base`. See [isolation](isolation.md). |
| `NO_COLOR` | Turns colour off. |

## Limits

| What | Limit | Past it |
|---|---|---|
| A task or configuration file | {DOCUMENT_LIMIT // MEGABYTE} MB | Refused |
| YAML nesting | {yamltext.MAX_DEPTH} levels | Refused |
| YAML values, with aliases expanded | {yamltext.MAX_NODES:,} | Refused |
| A JUnit report | {REPORT_LIMIT // MEGABYTE} MB, and no DOCTYPE | `run_failed` |
| The output of one test run | {OUTPUT_LIMIT // MEGABYTE} MB | Only the end is kept |

## Shell completion

```sh
eval "$(_TASKGATE_COMPLETE=bash_source taskgate)"   # ~/.bashrc
eval "$(_TASKGATE_COMPLETE=zsh_source taskgate)"    # ~/.zshrc
_TASKGATE_COMPLETE=fish_source taskgate | source    # ~/.config/fish/completions/taskgate.fish
```
"""


def section(table: dataclasses.Field) -> str:
    origin, arguments = get_origin(table.type), get_args(table.type)
    heading = {tuple: f"[[{table.name}]]", dict: f'[{table.name}."ID"]'}.get(origin, f"[{table.name}]")
    kind = next(filter(dataclasses.is_dataclass, (table.type, *arguments)))
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for option in dataclasses.fields(kind):
        name = "NAME" if option.name == "plugins" else option.name  # each plugin's check is a key of its own
        is_unset = option.default in (None, (), dataclasses.MISSING)
        default = "" if is_unset else f"`{json.dumps(option.default)}`"
        rows.append(f"| `{name}` | {default} | {option.metadata['doc']} |")
    return "\n\n".join(filter(None, (f"\n## `{heading}`", table.metadata["doc"], "\n".join(rows)))) + "\n"


def page() -> str:
    return OPENING + "".join(map(section, dataclasses.fields(Config))) + CLOSING


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
