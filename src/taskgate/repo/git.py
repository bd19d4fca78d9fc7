"""The repository. git is called directly wherever a gate needs it, since GitPython is slow to import."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
lazy import getpass

lazy import git as gitpython

from taskgate.core.files import locked, write_atomic
from taskgate.errors import TaskgateError
from taskgate.repo.objects import Objects
lazy from taskgate.core.slots import writable_git_dir

# The user's settings must not affect our own index files, or start a file monitor or a hook.
_SETTINGS = ("core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false", f"core.hooksPath={os.devnull}")
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
OLDEST_GIT = (2, 31)  # for `rev-parse --path-format`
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


def _start(cwd: Path, arguments: Sequence[str], env: Mapping[str, str]) -> subprocess.Popen[bytes]:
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
        text = os.fsdecode(errors or output).strip().removeprefix("fatal: ")
        name = next(word for word in arguments if re.fullmatch(r"[a-z][a-z-]*", word))
        raise GitError(f"git {name}: {text}", done.returncode)
    return output


@cache
def _require_recent_git() -> None:
    text = os.fsdecode(_call(Path(os.sep), ["version"], b"", {})).strip()
    if tuple(map(int, re.findall(r"\d+", text)[:2])) < OLDEST_GIT:
        raise TaskgateError("taskgate needs git {}.{} or later, and this is {}".format(*OLDEST_GIT, text))


def nul_joined(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


class Repo:
    def __init__(self, folder: Path, private: bool = True) -> None:
        """The repository that `folder` is in.

        New objects go to a private store, since snapshots hold untracked files. Whatever changes a ref or the user's
        index must go through `public`, or it would name objects that the user's git cannot find.
        """
        _require_recent_git()
        query = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--local-env-vars"]
        try:
            lines = os.fsdecode(_call(folder, ["rev-parse", *query], b"", {})).splitlines()
        except GitError as error:
            if "not a git repository" in str(error):
                raise TaskgateError(f"{folder} is not in a git repository. Run `git init` first.") from None
            raise
        self.root, self.git_dir, self.common_dir = map(Path, lines[:3])
        self._local_variables = lines[3:]
        self.own_dir, self.shared_dir = self.git_dir, self.common_dir  # for our files: per worktree, and shared
        if not os.access(self.common_dir, os.W_OK):
            self.shared_dir = writable_git_dir(self.common_dir)
            self.own_dir = self.shared_dir / "worktrees" / self.git_dir.name
        self.state_dir = self.shared_dir / "taskgate"
        self.object_dir = self.state_dir / f"objects-{os.getuid() if hasattr(os, 'getuid') else 0}"
        self._env = {"GIT_OBJECT_DIRECTORY": str(self.object_dir)} if private and self._make_object_dir() else {}
        self.objects = Objects(partial(_start, self.root, ("cat-file", "--batch"), self._env))
        self.cache_dir = Path(os.environ.get("TASKGATE_CACHE_DIR") or self.state_dir).absolute()

    def _make_object_dir(self) -> bool:
        alternates = self.object_dir / "info" / "alternates"
        if not alternates.exists():
            with suppress(OSError):  # on a full disk, commands that only read still work
                self.object_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
                # Relative where possible, so that the repository can be moved.
                theirs = "../../objects" if self.shared_dir == self.common_dir else self.common_dir / "objects"
                write_atomic(alternates, os.fsencode(theirs) + b"\n")
        return alternates.exists()

    @cached_property
    def public(self) -> Repo:
        """This repository as the user's git sees it."""
        return Repo(self.root, private=False)

    def require_private_store(self) -> None:
        if not self._env:
            raise TaskgateError(f"{self.object_dir} could not be made. Free some space, or check its permissions.")

    def raw(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return _call(self.root, arguments, stdin, {**self._env, **(env or {})})

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*arguments, stdin=stdin, env=env)).removesuffix("\n")

    def fields(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> list[str]:
        """The output of a `-z` command."""
        return self.git(*arguments, stdin=stdin, env=env).split("\0")[:-1]

    def ask(self, *arguments: str) -> str | None:
        """As `git`, but None if the command fails. For commands whose exit code is the answer."""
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
    def porcelain(self) -> gitpython.Git:
        """Unlike `git` above, it runs with the user's own settings and hooks. GitPython's `Repo` needs a newer git."""
        return gitpython.Git(self.root)

    @property
    def has_remote(self) -> bool:
        return bool(self.porcelain.remote())

    def hooks_folder(self) -> tuple[Path, bool]:
        """Where git looks for hooks, and whether core.hooksPath is set."""
        hooks_path = self.porcelain.config("core.hooksPath", with_exceptions=False)
        return self.root / self.porcelain.rev_parse("--git-path", "hooks"), bool(hooks_path)

    def require_settled(self) -> str:
        """HEAD. Raises if there is no commit yet, or if a merge, rebase or the like is in progress."""
        if self.head is None:
            raise TaskgateError("this repository has no commits, so there is no base. Commit once, then try again.")
        for marker, operation in _UNFINISHED.items():
            if (self.git_dir / marker).exists() or (marker.isupper() and self.commit(marker)):  # reftable has no file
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

    def has_object(self, name: str) -> bool:
        return self.ask("cat-file", "-e", name) is not None

    def setting(self, name: str) -> list[str]:
        """Every value of one of git's settings."""
        return (self.ask("config", "--get-all", name) or "").splitlines()

    def change_setting(self, name: str, value: str | None) -> None:
        if value:
            self.git("config", "--local", name, value)
        else:
            self.ask("config", "--local", "--unset-all", name)

    def refs(self, *prefixes: str) -> list[str]:
        return self.git("for-each-ref", "--format=%(refname)", *prefixes).splitlines()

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
            self.public.git("add", "--force", "--", *names)
            options = {"with_exceptions": False, "with_extended_output": True}
            code, output, errors = self.porcelain.commit("-q", "--only", "-m", message, "--", *names, **options)
        if code:
            raise GitError(f"git commit: {errors or output}")
