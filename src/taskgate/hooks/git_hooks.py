"""Putting our script among git's hooks, beside whatever is there."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from taskgate.core.files import stage, staging_path
from taskgate.core.store import digest
from taskgate.errors import TaskgateError
from taskgate.hooks import managers
from taskgate.hooks.shared_input import Starved, starved_by
from taskgate.hooks.state import HookState
from taskgate.repo.git import Repo
from taskgate.report.text import warn

HOOKS = ("pre-push", "pre-commit")
_MARK = b"Written by `taskgate hooks install`"
_PYTHON = "taskgate.python"  # in git's settings, so that the script holds no path and can be committed
_LFS_HOOK = b'#!/bin/sh\ngit lfs pre-push "$@"\n'  # Git LFS knows this text as its own


def _script(hook: str) -> bytes:
    return Path(__file__).with_name("script.sh").read_text().replace("@HOOK@", hook).encode()


def _write_executable(path: Path, content: bytes) -> None:
    staged = stage(path.with_name("script"), content)
    staged.chmod(0o755)
    os.replace(staged, path)


def is_ours(path: Path) -> bool:
    return path.is_file() and _MARK in path.read_bytes()


class GitHooks:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.folder, self.is_moved = repo.hooks_folder()
        self.manager = managers.owning_manager(repo.root, self.folder)

    def status(self) -> list[HookState]:
        push, commit = map(self._state, HOOKS)
        if starved := self.starved():
            push = push._replace(problem=starved.problem, fix=starved.fix)
        return [push, commit]

    def starved(self) -> Starved | None:
        """Looks at the pre-push scripts that the user wrote."""
        own = [self.repo.root / ".husky" / "pre-push"] if self.manager == "husky" else []
        own += [self.folder / f"pre-push{suffix}" for suffix in ("", ".legacy", ".before-taskgate")]
        return next(filter(None, (starved_by(script, self.repo.root) for script in own)), None)

    def install(self) -> None:
        if self.manager:
            return
        if self.folder.exists() and not self.folder.is_dir():
            raise TaskgateError(f"core.hooksPath is {self.folder}, which is no folder. Unset it, then try again.")
        for hook in HOOKS:
            path = self.folder / hook
            if self._goes_through_pre_commit(hook):
                self._remove_script(hook)
                if not managers.is_pre_commit_script(path):
                    managers.run_pre_commit(self.repo.root, "install", hook)
                    self._receipt(hook).touch()
            else:
                self._write_script(hook)

    def uninstall(self) -> None:
        for hook in HOOKS:
            self._remove_script(hook)
            if self._receipt(hook).exists():
                managers.run_pre_commit(self.repo.root, "uninstall", hook)
                self._receipt(hook).unlink()
        self.repo.change_setting(_PYTHON, None)

    def _goes_through_pre_commit(self, hook: str) -> bool:
        """pre-commit will not install under core.hooksPath."""
        can_run = managers.is_pre_commit_script(self.folder / hook) or not self.is_moved
        return can_run and managers.pre_commit_lists(self.repo.root, hook)

    def _slot(self, hook: str) -> Path:
        """pre-commit and prek run `<hook>.legacy` first, with all of git's input."""
        path = self.folder / hook
        return path.with_suffix(".legacy") if managers.is_pre_commit_script(path) else path

    def _kept(self, hook: str) -> Path:
        return self.folder / f"{hook}.before-taskgate"

    def _receipt(self, hook: str) -> Path:
        """Says that pre-commit's script is there only because we asked for it."""
        return self.folder / f"{hook}.added-by-taskgate"

    def _write_script(self, hook: str) -> None:
        slot, kept = self._slot(hook), self._kept(hook)
        if os.path.lexists(slot) and not is_ours(slot):
            if os.path.lexists(kept) and kept.read_bytes() != slot.read_bytes():
                raise TaskgateError(
                    f"{slot} has replaced our script, and {kept.name} is taken. Merge the two into one."
                )
            # A copy, so that the user's hook is in force at every moment.
            os.replace(shutil.copy2(slot, staging_path(self.folder / "kept"), follow_symlinks=False), kept)
        self._save_edits(hook)
        _write_executable(slot.resolve() if is_ours(slot) else slot, _script(hook))
        self.repo.change_setting(_PYTHON, Path(sys.executable).as_posix())

    def _remove_script(self, hook: str) -> None:
        if is_ours(slot := self._slot(hook)):
            self._save_edits(hook)
            slot.unlink()
            with suppress(FileNotFoundError):
                os.replace(self._kept(hook), slot)
            if hook == "pre-push" and self._has_lfs_objects and shutil.which("git-lfs") and not os.path.lexists(slot):
                _write_executable(slot, _LFS_HOOK)  # our script did the uploading

    def _save_edits(self, hook: str) -> None:
        """The user may have added lines to our script."""
        slot = self._slot(hook)
        if is_ours(slot) and (text := slot.read_text(errors="replace")).encode() != _script(hook):
            copy = shutil.copyfile(slot, self.folder / f"{hook}.saved-{digest(text)[:8]}")
            warn(
                f"{self._shown(slot)} was edited, or is an older version's. It is saved as {copy.name}, and lines"
                " that were added to it no longer run."
            )

    @property
    def _has_lfs_objects(self) -> bool:
        return (self.repo.common_dir / "lfs" / "objects").is_dir()

    def _state(self, hook: str) -> HookState:
        slot, path = self._slot(hook), self.folder / hook
        if is_ours(slot):
            if not os.access(slot, os.X_OK):
                return HookState(hook, False, f"{self._shown(slot)} is not executable")
            after = f", after {self._kept(hook).name}" if os.access(self._kept(hook), os.X_OK) else ""
            return HookState(hook, True, f"{self._shown(slot)}{', run by pre-commit' if slot != path else ''}{after}")
        if managers.is_pre_commit_script(path) and managers.pre_commit_lists(self.repo.root, hook):
            if hook == "pre-push" and self._has_lfs_objects and not slot.exists():
                problem = "Git LFS could not install its hook over pre-commit's, so it uploads nothing"
                fix = f'Put `git lfs pre-push "$@"` in an executable shell script, {self._shown(slot)}.'
                return HookState(hook, True, "through pre-commit", problem, fix)
            return HookState(hook, True, "through pre-commit")
        if self.manager:
            if not managers.calls_us(self.repo.root, self.manager, hook):
                return HookState(hook, False, f"{self.manager} manages the hooks here")
            return HookState(
                hook, path.exists(), f"through {self.manager}{'' if path.exists() else ', which is not set up'}"
            )
        if path.is_file() and f"taskgate hook {hook}".encode() in path.read_bytes():
            return HookState(hook, os.access(path, os.X_OK), f"called by your own {self._shown(path)}")
        return HookState(hook, False, "")

    def _shown(self, path: Path) -> str:
        return path.as_posix().removeprefix(self.repo.root.as_posix() + "/")

    @property
    def is_shared(self) -> bool:
        """Whether other repositories may run the same hooks."""
        return not any(self.folder.is_relative_to(own) for own in (self.repo.common_dir, *self.repo.worktrees))
