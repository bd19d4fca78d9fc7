"""Backlog.md's configuration file. Its client reads that a key at a time, and may write what is not YAML as a whole."""

import re
from dataclasses import dataclass
from pathlib import Path

from taskgate.boards import flatyaml
from taskgate.core.files import read_text, write_atomic
from taskgate.core.globs import clean_path
from taskgate.errors import TaskgateError
lazy from taskgate.core import yamltext

_ROOT_FILE = "backlog.config.yml"
_FOLDERS = ("backlog", ".backlog")
_DEFAULT_STATUSES = ["To Do", "In Progress", "Done"]


@dataclass
class Settings:
    path: Path
    text: str
    folder: str  # of the board, from the repository's root

    @classmethod
    def find(cls, root: Path) -> Settings | None:
        if (root / _ROOT_FILE).is_file():
            found = cls(root / _ROOT_FILE, read_text(root / _ROOT_FILE), "")
            usual = next((name for name in _FOLDERS if (root / name).is_dir()), _FOLDERS[0])
            found.folder = clean_path(found.value("backlog_?[dD]irectory") or usual)
            return found
        for folder in _FOLDERS:
            for path in (root / folder / "config.yml", root / folder / "config.yaml"):
                if path.is_file():
                    return cls(path, read_text(path), folder)
        return None

    def line(self, key: str) -> re.Match[str] | None:
        """Group 1 is the value, with its quotes."""
        found = list(re.finditer(rf"(?m)^\ufeff?(?:{key})[ \t]*:[ \t]*([^\r\n]*)", self.text))
        return found[-1] if found else None

    def value(self, key: str) -> str | None:
        found = self.line(key)
        return re.sub(r"""\s+#.*|['"]""", "", found[1]).strip() if found else None

    def _statuses_block(self) -> re.Match[str] | None:
        return re.search(r"(?m)(?:^|(?<=\A\ufeff))statuses[ \t]*:.*(?:\n(?:[ \t#\]-].*|\r?$))*", self.text)

    @property
    def statuses(self) -> list[str]:
        if not (block := self._statuses_block()):
            return _DEFAULT_STATUSES
        if (values := flatyaml.load(block[0].rstrip() + "\n")) is None:
            values = yamltext.load(block[0], self.path.name, self.text.count("\n", 0, block.start()) + 1).value
        statuses = (values["statuses"] if isinstance(values, dict) else values) or _DEFAULT_STATUSES
        if not isinstance(statuses, list) or not all(isinstance(status, str) for status in statuses):
            raise TaskgateError(f"{self.path.name}: statuses must be a list of names")
        return statuses

    def add_status(self, status: str, before: str) -> None:
        if not (block := self._statuses_block()):
            self.append("statuses: [" + ", ".join(f'"{name}"' for name in _DEFAULT_STATUSES) + "]")
            self.add_status(status, before)
            return
        item = rf"""(?m)^([ \t]*- +|(?:[^#\n]*?[\[,])?[ \t]*)(["']?){re.escape(before)}\2[ \t]*(?=[,\]#]|\r?$)"""
        if not (found := re.compile(item).search(self.text, block.start(), block.end())):
            raise TaskgateError(f"{self.path.name}: add {status!r} to statuses by hand")
        gap = self._newline + found[1] if found[1].strip() == "-" else ", "
        self.replace(found.end(1), found.end(1), f"{found[2]}{status}{found[2]}{gap}")

    def append(self, line: str) -> None:
        gap = self._newline if self.text and not self.text.endswith("\n") else ""
        self.replace(len(self.text), len(self.text), gap + line + self._newline)

    def replace(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
        write_atomic(self.path, self.text.encode())

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"
