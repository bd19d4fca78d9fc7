"""The repository. Plumbing is called directly, since importing GitPython costs more than a cached gate takes."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from taskgate.errors import TaskgateError
from taskgate.files import locked
from taskgate.repo.objects import Objects

if TYPE_CHECKING:
    from git import Repo as History

# Our own files must not be shaped by the user's settings, or start a monitor or a hook.
_SETTINGS = ("core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false", f"core.hooksPath={os.devnull}")
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class GitError(TaskgateError):
    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


def _start(cwd: Path, arguments: Sequence[str], env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATORS}
    try:
        return subprocess.Popen(
            ["git", "--no-optional-locks", *settings, *arguments],
            cwd=cwd,
            env={**inherited, "LC_ALL": "C", **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if "--batch" not in arguments else subprocess.DEVNULL,
        )
    except FileNotFoundError:
        raise TaskgateError("git is not installed, or not on PATH") from None


def _call(cwd: Path, arguments: Sequence[str], stdin: bytes, env: Mapping[str, str]) -> bytes:
    with _start(cwd, arguments, env) as done:
        output, errors = done.communicate(stdin)
    if done.returncode:
        said = os.fsdecode(errors or output).strip().removeprefix("fatal: ")
        raise GitError(f"git {arguments[0]}: {said}", done.returncode)
    return output


def nul_joined(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


class Repo:
    def __init__(self, folder: Path) -> None:
        """The repository that `folder` is in."""
        query = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--local-env-vars"]
        try:
            lines = os.fsdecode(_call(folder, ["rev-parse", *query], b"", {})).splitlines()
        except GitError as error:
            if "not a git repository" in str(error):
                raise TaskgateError(f"{folder} is not in a git repository. Run `git init` first.") from None
            raise
        self.root, self.git_dir, self.common_dir = map(Path, lines[:3])
        self._local_variables = lines[3:]
        self.own_dir, self.shared_dir = self.git_dir, self.common_dir  # for our files: this worktree's, and everyone's
        self._env: dict[str, str] = {}
        if not os.access(self.common_dir, os.W_OK):
            self._write_elsewhere()
        self.objects = Objects(partial(_start, self.root, ("cat-file", "--batch"), self._env))
        self.state_dir = self.shared_dir / "taskgate"
        self.cache_dir = Path(os.environ.get("TASKGATE_CACHE_DIR") or self.state_dir).absolute()

    def _write_elsewhere(self) -> None:
        from taskgate.repo.slots import stand_in_for

        self.shared_dir = stand_in_for(self.common_dir)
        self.own_dir = self.shared_dir / "worktrees" / self.git_dir.name
        self._env = {"GIT_OBJECT_DIRECTORY": str(self.shared_dir / "objects")}

    def raw(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return _call(self.root, arguments, stdin, {**self._env, **(env or {})})

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*arguments, stdin=stdin, env=env)).removesuffix("\n")

    def fields(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> list[str]:
        """The output of a `-z` command."""
        return self.git(*arguments, stdin=stdin, env=env).split("\0")[:-1]

    def ask(self, *arguments: str) -> str | None:
        """For questions that git answers "no" to by failing."""
        try:
            return self.git(*arguments)
        except GitError:
            return None

    def commit(self, revision: str) -> str | None:
        return self.resolve(revision, "commit")

    def resolve(self, name: object, kind: str) -> str | None:
        """The id of a commit or a tree, if `name` leads to one."""
        found = self.objects.get(f"{name}^{{{kind}}}")
        return found.id if found else None

    def merge_base(self, *commits: str) -> str | None:
        """The newest ancestor that the first commit shares with any of the others."""
        return commits[0] if commits[0] in commits[1:] else self.ask("merge-base", *commits)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    @cached_property
    def head(self) -> str | None:
        return self.commit("HEAD")

    @cached_property
    def empty_tree(self) -> str:
        return self.git("mktree")

    @cached_property
    def branch(self) -> str | None:
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    @cached_property
    def actor(self) -> str:
        import getpass

        return os.environ.get("GIT_AUTHOR_EMAIL") or self.ask("config", "user.email") or getpass.getuser()

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @cached_property
    def worktrees(self) -> list[Path]:
        if not (self.common_dir / "worktrees").is_dir():
            return [self.root]
        listed = self.git("worktree", "list", "--porcelain").splitlines()
        others = [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")]
        return list(dict.fromkeys([self.root, *others]))

    @cached_property
    def history(self) -> "History":
        """GitPython's view, for commits, authors and remotes."""
        from git import Repo as History

        return History(self.root)

    def require_settled(self) -> str:
        """HEAD, unless the repository is in no state to be judged."""
        if self.head is None:
            raise TaskgateError("this repository has no commits, so there is no base. Commit once, then try again.")
        for marker, operation in _UNFINISHED.items():
            if (self.git_dir / marker).exists():
                raise TaskgateError(f"a {operation} is in progress. Finish it, or run `git {operation} --abort`.")
        return self.head

    def read_many(self, names: Iterable[str]) -> dict[str, bytes]:
        """Blobs by id or `tree:path`. Those that do not exist are left out."""
        return {name: found.data for name, found in self.objects.get_many(names).items() if found.kind == "blob"}

    def read(self, tree: str, path: str) -> bytes | None:
        return self.read_many([f"{tree}:{path}"]).get(f"{tree}:{path}")

    def top_names(self, revision: str) -> list[str]:
        """The files and folders at the root."""
        tree = self.objects.get(f"{revision}^{{tree}}")
        names = re.findall(rb"(?s)\d+ ([^\0]*)\0.{%d}" % (len(tree.id) // 2), tree.data) if tree else []
        return list(map(os.fsdecode, names))

    def is_ignored(self, path: str) -> bool:
        return self.ask("check-ignore", "--quiet", "--", path) is not None

    def test_environment(self) -> dict[str, str]:
        """Our environment without what a hook inherits: with it, a test's own `git commit` lands in this repository."""
        env = {name: value for name, value in os.environ.items() if name not in self._local_variables}
        if helpers := env.pop("GIT_EXEC_PATH", None):
            env["PATH"] = env.get("PATH", "").removeprefix(helpers + os.pathsep)
        return env

    def commit_only(self, paths: Iterable[Path], message: str) -> None:
        """Commit these files and nothing else that is staged."""
        names = [f":(literal){path.relative_to(self.root).as_posix()}" for path in paths]
        with locked(self.git_dir / "taskgate-commit.lock"):  # git does not wait for its own lock
            self.git("add", "--force", "--", *names)
            options = {"with_exceptions": False, "with_extended_output": True}
            code, output, errors = self.history.git.commit("-q", "--only", "-m", message, "--", *names, **options)
        if code:
            raise GitError(f"git commit: {errors or output}")
