"""Where a mission keeps its status and its code, in each topology."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from taskgate.boards.kitty.status import LOG, StatusLog, read_status
from taskgate.core.files import read_bytes
from taskgate.errors import TaskgateError
from taskgate.repo.git import Repo

SPECS, WORKTREES = "kitty-specs", ".worktrees"
_BRANCH_PREFIX = "kitty/mission-"


class Mission:
    def __init__(self, repo: Repo, root: Path, name: str, has_local: Callable[[str], bool]) -> None:
        """`has_local` tells whether there is a local branch of a name."""
        self.repo, self.root, self.name, self.has_local = repo, root, name, has_local
        self.folder = root / SPECS / name
        self.log_name = f"{SPECS}/{name}/{LOG}"

    def _document(self, file: str) -> dict[str, Any]:
        try:
            document = json.loads(read_bytes(self.folder / file))
        except FileNotFoundError:
            return {}
        except ValueError, RecursionError:
            document = None
        if not isinstance(document, dict):
            raise TaskgateError(f"{SPECS}/{self.name}/{file} is not a JSON object")
        return document

    @cached_property
    def meta(self) -> dict[str, Any]:
        return self._document("meta.json")

    @cached_property
    def plan(self) -> dict[str, Any]:
        return self._document("lanes.json")

    @property
    def id(self) -> str:
        return str(self.meta.get("mission_id") or "")

    @cached_property
    def stems(self) -> list[str]:
        """What its branches and worktrees are named after. Versions differ on the number and the id."""
        short_id = f"-{self.id[:8]}" if self.id else ""
        names = (self.name, re.sub(r"^\d+-", "", self.name))
        return list(dict.fromkeys([self.name, *(name.removesuffix(short_id) + short_id for name in names)]))

    def worktree(self, suffix: str) -> Path | None:
        paths = (self.root / WORKTREES / f"{stem}-{suffix}" for stem in self.stems)
        return next((path for path in paths if (path / ".git").exists()), None)

    def branches(self, lane_id: str) -> list[str]:
        return [f"{_BRANCH_PREFIX}{stem}-{lane_id}" for stem in self.stems]

    def has_branch(self, branch: str) -> bool:
        return any(re.fullmatch(rf"{_BRANCH_PREFIX}{re.escape(stem)}(-lane-\w+)?", branch) for stem in self.stems)

    def lane_of(self, package: str) -> dict[str, Any]:
        """The line of work in `lanes.json` that holds a package. Its packages share a branch and a worktree."""
        lanes = self.plan.get("lanes") or []
        return next((lane for lane in lanes if isinstance(lane, dict) and package in lane.get("wp_ids", ())), {})

    @cached_property
    def status_folder(self) -> Path:
        """With a coordination branch, the copy in the main checkout is stale until the mission is merged."""
        if coordination := self.meta.get("coordination_branch"):
            if worktree := self.worktree("coord"):
                return worktree / SPECS / self.name
            if self.has_local(coordination) and self.repo.branch != coordination:
                path = f"{WORKTREES}/{self.stems[0]}-coord"
                raise TaskgateError(
                    f"{self.name} keeps its status on a branch. Run `git worktree add {path} {coordination}`."
                )
        return self.folder

    def status(self) -> StatusLog:
        path = self.status_folder / LOG
        return read_status(path.read_bytes() if path.exists() else b"", self.log_name)

    def workplace(self, package: str) -> Path:
        lane_id = self.lane_of(package).get("lane_id") or package  # before lanes, each package had a worktree
        if worktree := self.worktree(lane_id):
            return worktree
        if self.repo.branch in self.branches(lane_id):
            return self.repo.root
        for branch in self.branches(lane_id):
            if self.has_local(branch) and not self.repo.is_ancestor(branch, "HEAD"):
                path = f"{WORKTREES}/{branch.removeprefix(_BRANCH_PREFIX)}"
                raise TaskgateError(f"{package}'s code is not checked out. Run `git worktree add {path} {branch}`.")
        return self.root
