"""The finish guard for OpenCode, whose hooks are JavaScript plugins."""

import json
import re
from pathlib import Path

from taskgate.core.files import read_text, write_atomic
from taskgate.errors import TaskgateError
from taskgate.hooks.agent_settings import launcher, remove_settings
from taskgate.hooks.agents import Agent

_MARK = "Written by `taskgate hooks install"
_COMMAND = re.compile(r"(?m)^const COMMAND = \[\s*([\"'])(.*?)\1[^;]*;")


class OpenCodePlugin:
    is_switched_off = False

    def __init__(self, root: Path, agent: Agent) -> None:
        self.agent, self.path = agent, root / agent.settings
        self.text = read_text(self.path) if self.path.exists() else ""

    @property
    def is_installed(self) -> bool:
        return _MARK in self.text

    @property
    def programs(self) -> list[str]:
        return [found[2] for found in _COMMAND.finditer(self.text)]

    def install(self, seconds: float) -> None:
        if self.text and not self.is_installed:
            raise TaskgateError(f"{self.agent.settings} is not taskgate's, and was left alone. Rename it.")
        line = f"const COMMAND = {json.dumps(launcher(), ensure_ascii=False)};"
        self.text = _COMMAND.sub(lambda _: line, read_text(Path(__file__).with_name("opencode.js")))
        write_atomic(self.path, self.text.encode())

    def uninstall(self) -> None:
        if self.is_installed:
            remove_settings(self.path, self.agent)
            self.text = ""
