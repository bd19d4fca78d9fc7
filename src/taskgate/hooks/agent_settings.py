"""The finish guard's two entries in an agent's settings file. Everything else in the file stays."""

import json
import re
import shlex
import shutil
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from taskgate.core.files import read_text, write_atomic
from taskgate.errors import TaskgateError
from taskgate.hooks.agent_paths import program_word
from taskgate.hooks.agents import Agent
from taskgate.report.text import warn

_OURS = re.compile(r"taskgate\S* hook agent-(start|stop)\b")
_AS_WE_WRITE = re.compile(r"""(taskgate|('[^']*'|"[^"$]*"|[^\s$~]+) -P -m taskgate) hook agent-\w+ --agent \w+""")
_GRACE_SECONDS = 30  # so that the guard's own limit ends it first, and it can say so


def launcher() -> list[str]:
    """The file is usually committed, so it names a path only where it has to."""
    return ["taskgate"] if shutil.which("taskgate") else [Path(sys.executable).as_posix(), "-P", "-m", "taskgate"]


def remove_settings(path: Path, agent: Agent) -> None:
    """With the folders that held nothing else."""
    path.unlink()
    with suppress(OSError):
        for folder in path.parents[: agent.settings.count("/")]:
            folder.rmdir()


class AgentSettings:
    def __init__(self, root: Path, agent: Agent) -> None:
        self.agent, self.path = agent, root / agent.settings
        self.events = {agent.start_event: "agent-start", agent.stop_event: "agent-stop"}
        self.text = read_text(self.path) if self.path.exists() else ""
        self.values = self._parse()

    @property
    def is_installed(self) -> bool:
        return all(self._ours(event) for event in self.events)

    @property
    def is_switched_off(self) -> bool:
        gemini = self.values.get("hooksConfig")
        return self.values.get("disableAllHooks") is True or (
            isinstance(gemini, dict) and gemini.get("enabled") is False
        )

    @property
    def programs(self) -> list[str]:
        return [program for event in self.events for entry in self._ours(event) if (program := _program(entry))]

    def install(self, seconds: float) -> None:
        if self.agent.layout == "flat":
            self.values.setdefault("version", 1)
        timeout = int(seconds + _GRACE_SECONDS) * self.agent.ticks_a_second
        program, *options = launcher()
        for event, hook in self.events.items():
            command = " ".join([program_word(Path(program)), *options, "hook", hook, "--agent", self.agent.name])
            if not self._ours(event):
                entry = {"command": command} if self.agent.name == "cursor" else {"type": "command", "command": command}
                group = {"hooks": [entry]} if self.agent.layout == "grouped" else entry
                self.values.setdefault("hooks", {}).setdefault(event, []).append(group)
            for ours in self._ours(event):
                ours["timeout"] = timeout
                if (python := _program(ours)) and python != "taskgate" and not shutil.which(python):
                    ours["command"] = command
        self._save()

    def uninstall(self) -> None:
        for event in filter(self._ours, self.events):
            hooks, ours = self.values["hooks"], [entry for entry in self._ours(event) if not _does_more(entry)]
            for group in list(hooks[event]):
                others = [entry for entry in _entries(group) if entry not in ours]
                if others and others != _entries(group):
                    group["hooks"] = others
                elif others != _entries(group):
                    hooks[event].remove(group)
            if not hooks[event]:
                del hooks[event]
            if not hooks:
                del self.values["hooks"]
        self._save()
        if any(map(self._ours, self.events)):
            warn(f"a command of your own in {self.agent.settings} still calls taskgate. Take that part out to finish.")

    def _ours(self, event: str) -> list[dict[str, Any]]:
        entries = (entry for group in self.values.get("hooks", {}).get(event, []) for entry in _entries(group))
        return [entry for entry in entries if isinstance(entry, dict) and _OURS.search(str(entry.get("command")))]

    def _parse(self) -> dict[str, Any]:
        name = self.agent.settings
        try:
            values = json.loads(self.text.removeprefix("\ufeff").strip() or "{}", object_pairs_hook=_unrepeated)
        except (ValueError, RecursionError) as error:
            hint = " Comments would be lost: take them out first." if re.search(r"(?m)(^|\s)/[/*]", self.text) else ""
            raise TaskgateError(f"{name} is not valid JSON, and was left alone: {error}.{hint}") from None
        if not isinstance(values, dict) or not isinstance(hooks := values.get("hooks", {}), dict):
            raise TaskgateError(f"{name} and its `hooks` must be JSON objects. It was left alone.")
        for event in self.events:
            if not isinstance(hooks.get(event, []), list):
                raise TaskgateError(f"{name}: hooks.{event} must be a list. It was left alone.")
        return values

    def _save(self) -> None:
        if self.values == self._parse():
            return
        if self.values in ({}, {"version": 1}) and not self.path.is_symlink():
            remove_settings(self.path, self.agent)
            return
        indent = re.search(r'(?m)^([ \t]+)"', self.text)
        text = json.dumps(self.values, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "\n" if self.text.endswith("\n") or not self.text else ""
        text = ("\ufeff" if self.text.startswith("\ufeff") else "") + text
        write_atomic(
            self.path, text.replace("\n", "\r\n" if "\r\n" in self.text else "\n").encode(errors="backslashreplace")
        )


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Saving would drop all but the last value of a repeated key."""
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f"the key {json.dumps(key)} is repeated")
    return dict(pairs)


def _does_more(entry: dict[str, Any]) -> bool:
    """Whether the user has joined our command to others."""
    return not _program(entry) and bool(re.search(r"[;&|\n]", str(entry["command"])))


def _entries(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else [group]


def _program(entry: dict[str, Any]) -> str | None:
    """As bash reads it. None: the user has reworded the command, and only their shell can say what it runs."""
    command = str(entry["command"])
    with suppress(ValueError):
        return shlex.split(command)[0] if _AS_WE_WRITE.fullmatch(command) else None
    return None
