"""The environment in which a side's Python runs that side's own code, and the proof that it did."""

import json
import marshal
import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

from taskgate import inject
from taskgate.errors import Doubt, some
from taskgate.inject.taskgate_probe.stream import read_folder
from taskgate.project.sides import Side
from taskgate.runners.python import bytecode
from taskgate.runners.python.interpreter import Interpreter, canonical
from taskgate.runners.python.lending import Loans

INJECT_FOLDER = os.path.dirname(inject.__file__)


class Launch:
    def __init__(
        self, side: Side, root: str, python: Interpreter | None, scratch: Path, loans: Loans | None = None
    ) -> None:
        """With `loans`, the project's modules can be imported even where Python would not find them."""
        repo = side.session.repo
        self.side, self.python, self.loans = side, python, loans
        self.others = [str(folder) for folder in repo.worktrees if folder != side.root]
        self.proof, self.children = scratch / "proof", scratch / "children"
        self.env = repo.test_environment()
        if python is None:
            return
        self.proof.mkdir()
        is_main = side.in_place and repo.git_dir == repo.common_dir
        plan = {"root": str(side.root), "others": self.others, "packages": _packages(side, root, python)}
        plan["children"] = str(self.children)
        settings: dict[str, object] = {"proof": str(self.proof), "in_place": side.in_place, "own_database": not is_main}
        settings["may_lend"] = loans.limit(side) if loans else set()
        (scratch / "redirect").write_bytes(marshal.dumps({**plan, **settings}, 4))
        self.env["TASKGATE_REDIRECT"] = str(scratch / "redirect")
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [INJECT_FOLDER, self.env.get("PYTHONPATH")]))
        if not side.in_place and python.environment:
            self.python = python.moved_to(side.checkout.environment(python.environment))
            self.env["VIRTUAL_ENV"] = str(self.python.environment)
        if self.python and (python.found_by != "PATH" or self.python is not python):
            self.env["PATH"] = os.pathsep.join([os.path.dirname(self.python.executable), self.env.get("PATH", "")])
        self.env.setdefault("PYTHONHASHSEED", "0")  # both sides, and a rerun, see sets in the same order
        self.env.pop("PYTHONPYCACHEPREFIX", None)
        prefix = None
        if side.in_place and not repo.is_ignored(posixpath.join(root, "__pycache__/x.pyc")):
            prefix = repo.state_dir / "bytecode"  # it would be litter
            self.env["PYTHONPYCACHEPREFIX"] = str(prefix)
        elif not (side.in_place or python.environment):  # it would be written among the user's packages
            self.env["PYTHONPYCACHEPREFIX"] = str(prefix := side.root.parent / ".bytecode")
        bytecode.remove_stale(side, prefix)

    def finish(self, is_command: bool = False) -> Doubt | None:
        """Notes the loans, and says why the run may have used another side's code. A command may start any Python."""
        fix = "Import the project through the environment, not by an absolute path."
        if self.python is None:
            return None
        reports = read_folder(self.proof)
        if self.loans:
            self.loans.note(self.side, {report[1] for report in reports if report[0] == "lent"})
        if foreign := sorted({name for report in reports if report[0] == "foreign" for name in report[1]}):
            return Doubt(f"the {self.side.name}'s tests loaded {some(foreign)} from another copy of the project", fix)
        watched = any(report[0] == "own" for report in reports) or not is_command
        escaped = any(report[0] == "escaped" for report in reports)
        if (escaped or not watched) and self._leads_elsewhere():
            return Doubt(
                f"the {self.side.name}'s tests ran a Python that may have imported another copy of the project",
                "Let the tests keep PYTHONPATH and TASKGATE_REDIRECT, and start Python without -I or -E.",
            )
        return None

    def _leads_elsewhere(self) -> bool:
        """Whether the interpreter, left to itself, finds the project in another checkout or in an installed copy."""
        assert self.python is not None
        checkouts = [self.side.root, *self.side.session.repo.worktrees]
        for source, editable in _installed_from(self.python):
            owner = max((str(folder) for folder in checkouts if source.is_relative_to(folder)), key=len, default="")
            if owner and (owner in self.others or not editable):
                return True
        links = (path for path in self.python.installed if path.suffix in (".pth", ".egg-link"))
        lines = [line for path in links for line in path.read_text(errors="replace").splitlines()]
        return any(
            Path(line).is_relative_to(other) for line in lines for other in self.others if line.strip()
        ) and not any(Path(line).is_relative_to(self.side.root) for line in lines if line.strip())


def _installed_from(python: Interpreter) -> list[tuple[Path, bool]]:
    """The local folders that distributions were installed from, and whether editably."""
    found = []
    for path in python.installed:
        if path.suffix == ".dist-info" and (origin := path / "direct_url.json").exists():
            record = json.loads(origin.read_bytes())
            if "dir_info" in record:
                folder = unquote(urlparse(record["url"]).path)
                editable = bool(record["dir_info"].get("editable"))
                found.append((Path(folder.lstrip("/") if os.name == "nt" else folder), editable))
    return found


def _packages(side: Side, root: str, python: Interpreter) -> dict[str, str]:
    """The project's top-level modules and their folders, so that an installed copy of one is passed over."""
    projects = {root}
    for source, _ in _installed_from(python):
        for checkout in side.session.repo.worktrees:
            if source.is_relative_to(checkout):
                projects.add(source.relative_to(checkout).as_posix().removeprefix("."))
    homes = {posixpath.join(project, inner).rstrip("/") for project in projects for inner in ("", "src")}
    homes = {home for home in homes if not (home.endswith("src") and f"{home}/__init__.py" in side.files)}
    packages = {}
    for path in side.files:
        if path.endswith(".py"):
            home, name = posixpath.split(path.removesuffix("/__init__.py").removesuffix(".py"))
            if home in homes and name.isidentifier() and not _is_a_dependency(side, projects, name, python):
                packages[name] = home
    return packages


def _is_a_dependency(side: Side, projects: set[str], name: str, python: Interpreter) -> bool:
    """Whether what is installed under this name is another project, and no copy of ours."""
    if canonical(name) not in python.distributions:
        return False
    paths = (
        posixpath.join(project, file) for project in projects for file in ("pyproject.toml", "setup.cfg", "setup.py")
    )
    declared = (found for path in paths for found in re.findall(r"""\bname\s*=\s*["']?([\w.-]+)""", side.text(path)))
    return canonical(name) not in map(canonical, declared)
