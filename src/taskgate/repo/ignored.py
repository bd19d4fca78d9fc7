"""What the working tree holds that git does not: ignored files, installed packages and empty folders."""

import os
import re
from fnmatch import translate
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from taskgate.repo.git import Repo
from taskgate.repo.trees import GITLINK
from taskgate.repo.working import CACHES, NEVER_CHANGES, file_stamp

# A folder of this name counts only beside one of these files.
_BUILD_FOLDERS = {
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "build": ("build.gradle*", "settings.gradle*", "CMakeLists.txt", "Makefile"),
    ".gradle": ("*.gradle*",),
    "_build": ("mix.exs", "dune-project"),
    "obj": ("*.csproj", "*.fsproj", "Makefile"),
    "bin": ("*.csproj", "*.fsproj"),
    ".next": ("package.json",),
}
_PACKAGE_FOLDERS = {
    "vendor": ("composer.json", "Gemfile", "go.mod"),
    "deps": ("mix.exs",),
    "Pods": ("Podfile",),
    ".yarn": ("package.json",),
    ".pixi": ("pixi.lock",),
}
_MAX_FILES = 500
is_cache = re.compile("|".join(translate(pattern.rstrip("/")) for pattern in CACHES)).match


class Ignored(NamedTuple):
    """Files and folders, by their paths in the repository."""

    data: list[str]
    installed: list[str]
    builds: list[str]  # never copied: build tools would take them for up to date


def list_ignored(repo: Repo) -> Ignored:
    listed = repo.fields("ls-files", "-z", "-o", "-i", "--directory", "--exclude-standard", *NEVER_CHANGES)
    # An environment that ignores itself is listed part by part.
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in listed if path.endswith("/pyvenv.cfg"))
    found = Ignored([], [folder.rstrip("/") for folder in environments], [])
    for path, following in zip(listed, [*listed[1:], ""], strict=False):
        source = repo.root / path
        # git also lists a folder that merely has nothing but ignored files in it, and then those files.
        is_repeated = path.startswith(environments) or (path.endswith("/") and following.startswith(path))
        if is_repeated or is_cache(source.name) or any(other.is_relative_to(source) for other in repo.worktrees):
            continue
        kind = found.builds if _is_marked(source, _BUILD_FOLDERS) else found.data
        (found.installed if _is_installation(source) else kind).append(path.rstrip("/"))
    for submodule in _submodules(repo):
        for ours, theirs in zip(found, list_ignored(Repo(repo.root / submodule)), strict=True):
            ours += (f"{submodule}/{path}" for path in theirs)
    return found


def empty_folders(repo: Repo) -> list[Path]:
    """git holds no empty folder, though tests may need one, such as `logs/`."""
    untracked = ("ls-files", "-z", "-o", "--directory", "--exclude-standard", *NEVER_CHANGES)
    tops = {*repo.fields(*untracked)} - {*repo.fields(*untracked, "--no-empty-directory")}
    walked = (step for top in tops for step in os.walk(repo.root / top))
    return [Path(folder).relative_to(repo.root) for folder, _, files in walked if not files]


class Stamps(NamedTuple):
    """What git ignores, by path. Each has a text that differs once it has changed."""

    files: dict[str, str]
    others: dict[str, str]  # links, folders, and the direct entries of installed packages and of large folders


def ignored_stamps(repo: Repo) -> Stamps:
    ignored, paths, coarse = list_ignored(repo), list[Path](), list[Path]()
    for path in (path for kind in ignored for path in kind):
        paths.append(source := repo.root / path)
        if not source.is_dir():
            continue
        if path in ignored.installed or len(inside := list(islice(source.rglob("*"), _MAX_FILES))) == _MAX_FILES:
            coarse += (inner for inner in source.iterdir() if not inner.name.startswith("."))
        else:
            paths += (inner for inner in inside if not is_cache(inner.name))
    files = {path: file_stamp(path) for path in paths if path.is_file()}
    others = {path: str(path.resolve()) for path in paths if path.is_symlink() or path.is_dir()}
    others |= {path: file_stamp(path) for path in coarse}
    return Stamps(*({p.relative_to(repo.root).as_posix(): each[p] for p in sorted(each)} for each in (files, others)))


def _submodules(repo: Repo) -> list[str]:
    staged = repo.fields("ls-files", "-z", "--stage") if (repo.root / ".gitmodules").exists() else []
    paths = (line.partition("\t")[2] for line in staged if line.startswith(GITLINK))
    return [path for path in paths if (repo.root / path / ".git").exists()]


def _is_marked(folder: Path, markers: dict[str, tuple[str, ...]]) -> bool:
    return any(any(folder.parent.glob(marker)) for marker in markers.get(folder.name, ()))


def _is_installation(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    return is_environment or (
        folder.is_dir() and (folder.name == "node_modules" or _is_marked(folder, _PACKAGE_FOLDERS))
    )
