"""A Spec Kit board: `- [ ] T012 [P] [US1] text` in `specs/NNN-name/tasks.md`."""

import json
import os
import re
from contextlib import suppress

from taskgate.boards import ids
from taskgate.boards.checklist import Checklist
from taskgate.boards.markdown import with_lines
from taskgate.boards.model import Task
from taskgate.boards.specs.board import TASKS, SpecBoard
from taskgate.boards.specs.entries import SpecTask
from taskgate.config.options import BoardOptions, TaskSettings
from taskgate.core.files import for_sniffing, read_text, write_atomic
from taskgate.errors import TaskgateError
from taskgate.repo.git import Repo

_ACTIVE = ".specify/feature.json"
_PATH = re.compile(r"(?:\./)?((?:[\w.@-]+/)+(?:[\w.-]*\.[A-Za-z]\w{0,9})?)")
_NOT_MADE = {"per", "from", "see", "like", "e.g.", "remove", "delete", "drop", "rename", "move", "replace", "replacing"}
_SPEC_FOLDERS = ("contracts/", "checklists/")  # written from the spec's folder, not the repository's


class SpecKitBoard(SpecBoard):
    kind = "spec-kit"
    marker, folder = ".specify", "specs"
    line = re.compile(
        r"[*_`\[]*([Tt]\d+[A-Za-z]?\d*(?:\.\d+[a-z]?|-[A-Z\d]+\b|-[a-z]\b)*)(?![A-Za-z\d])"
        r"[*_`\]:.]*\s*(?:\[(?:P|US\d+)\]\s*)*(.*)"
    )

    def __init__(self, repo: Repo, options: BoardOptions) -> None:
        super().__init__(repo, options)
        self.globs += (_ACTIVE,)

    @classmethod
    def detect(cls, repo: Repo, options: BoardOptions) -> bool:
        return super().detect(repo, options) or any(
            re.search(rb"\[(?:[ xX]|\xc2\xa0)?\]\W{1,9}T\d+", for_sniffing(path.read_bytes()))
            for path in repo.root.glob(f"specs/*/{TASKS}")
        )

    def entries(self, text: str) -> list[SpecTask]:
        """The template's notes explain its tag for parallel work in a line that starts `- [P]`."""
        return [entry for entry in super().entries(text) if entry.has_id or entry.bullet.mark != "P"]

    def owners(self, spec: str, entry: SpecTask) -> tuple[str, ...]:
        return ()  # a task under another stands for itself

    def steps(self, task: Task) -> Checklist:
        text, entry = self.located(task)
        return Checklist(task, text, [box for box in entry.steps if not self.line.match(box.title)])

    def settings(self, entry: SpecTask) -> TaskSettings:
        return _settings(entry.title)

    def create(self, title: str, task_id: str | None) -> Task:
        specs, active = self._specs(), self.active_spec()
        if active not in specs and len(specs) != 1:
            raise TaskgateError("no active spec has a tasks.md to add to. Check out the spec's branch.")
        spec = active if active in specs else next(iter(specs))
        text = read_text(path := self.root / specs[spec])
        entries = [entry for entry in self.entries(text) if entry.has_id]
        last = max((int(re.split(r"\D+", entry.name)[1]) for entry in entries), default=0)
        name = task_id or f"T{last + 1:03}"
        if not re.fullmatch(r"T\d+", name) or ids.plain_id(name) in (ids.plain_id(entry.name) for entry in entries):
            raise TaskgateError(f"{name!r} cannot be the id: it must look like T012, and be free")
        end = entries[-1].bullet.end if entries else len(text)
        write_atomic(path, with_lines(text, end, f"- [ ] {name} {title}\n").encode())
        return self.find(f"{spec}/{name}")

    def active_spec(self) -> str | None:
        """In Spec Kit's own order: its variable, its file, then the branch, by name or by number."""
        named = os.environ.get("SPECIFY_FEATURE_DIRECTORY") or os.environ.get("SPECIFY_FEATURE")
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # ambiguity is then reported
            named = named or json.loads((self.root / _ACTIVE).read_bytes())["feature_directory"]
            named = "/" + named.replace("\\", "/").rstrip("/")
            return max((spec for spec in self._specs() if named.endswith(f"/{spec}")), key=len, default=None)
        branch = super().active_spec() or ""
        numbered = [spec for spec in self._specs() if spec[0].isdigit() and spec.split("-")[0] == branch.split("-")[0]]
        return numbered[0] if len(numbered) == 1 else branch

    def _specs(self) -> dict[str, str]:
        return {spec: path for path in self.files() if path.endswith(f"/{TASKS}") and (spec := self.spec_of(path))}


def _settings(title: str) -> TaskSettings:
    """The paths that a task line says it will write. Where in doubt, a path is left out."""
    words = [word.strip("`'\"(),;:*") for word in title.split()] if "/" in title else []
    if not words or words[0].casefold() in ("remove", "delete", "drop"):
        return TaskSettings()
    paths = [
        found[1]
        for before, word in zip(["", *words], words, strict=False)
        if "/" in word and before.casefold() not in _NOT_MADE and not word.startswith(("../", *_SPEC_FOLDERS))
        if (found := _PATH.fullmatch(word.rstrip(".`)"))) and not re.search(r"(?:^|/)[A-Z][a-z]+\.js\b", word)
    ]
    return TaskSettings(deliverables=tuple(dict.fromkeys(paths)))
