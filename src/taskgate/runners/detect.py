"""Where a side's files make a suite evident. No process but git is started."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from taskgate.core.files import is_under
from taskgate.core.globs import clean_path
from taskgate.core.paths import (
    PYTHON_PROJECT_FILES,
    is_go_test,
    is_js_unit_test,
    is_maven_test,
    is_python_test,
    is_sample,
    is_sample_test,
    is_test_module,
    is_test_path,
    may_be_script_test,
)
from taskgate.project.sides import Side
from taskgate.repo.search import files_with
lazy from taskgate.runners.js.manifests import dependencies, is_unreadable, manifests
lazy from taskgate.runners.js.script import LIKELY, UNKNOWN, by_suite
lazy from taskgate.runners.js.sorting import test_scripts
lazy from taskgate.runners.python.pytest.runner import PytestRunner
lazy from taskgate.runners.python.pytest.selector import configuration


def _folders_with(side: Side, names: tuple[str, ...]) -> set[str]:
    found = (path for path in side.files if path.endswith(names) and posixpath.basename(path) in names)
    return {posixpath.dirname(path) for path in found}


def passed_over(side: Side, paths: list[str]) -> str | None:
    """A project with tests that holds one of `paths`, and that detection takes for a sample."""
    theirs = [] if side.config.suite or side.config.review.test_command else list(filter(is_sample, paths))
    projects = _folders_with(side, (*PYTHON_PROJECT_FILES, "package.json", "go.mod")) if theirs else set()
    homes = {home for path in theirs if (home := _home(path, projects)) and is_sample(home + "/")}
    return min((h for h in homes if any(is_under(p, h) and is_test_module(p) for p in side.files)), default=None)


def _ours(folders: Iterable[str]) -> list[str]:
    return sorted(folder for folder in folders if not is_sample(folder + "/"))


def _home(path: str, folders: set[str]) -> str | None:
    """The innermost of `folders` that holds `path`."""
    while path:
        if (path := posixpath.dirname(path)) in folders:
            return path
    return None


def go_roots(side: Side) -> list[str]:
    modules = _folders_with(side, ("go.mod",))
    tested = {_home(path, modules) for path in side.files if is_go_test(path)} if modules else set()
    return [root for root in _ours(modules & tested) if "/_" not in f"/{root}"]  # go itself passes over those


def cargo_roots(side: Side) -> list[str]:
    """Each workspace, and each crate outside of one, that has tests."""
    crates = _ours(_folders_with(side, ("Cargo.toml",)))
    workspaces = {crate for crate in crates if "[workspace" in side.text(posixpath.join(crate, "Cargo.toml"))}
    roots = [crate for crate in crates if crate in workspaces or _home(crate, workspaces) is None]
    tested = files_with(side.session.repo, side.tree.id, ["test]", "cfg(test)", "/ ```"], ["*.rs"]) if roots else []
    return [root for root in roots if any(_home(path, set(roots)) == root for path in tested)]


def maven_roots(side: Side) -> list[str]:
    """The outermost projects, which build their modules too."""
    projects = set(_ours(_folders_with(side, ("pom.xml",))))
    tested = [path for path in side.files if is_maven_test(path)] if projects else []
    outermost = (project for project in projects if _home(project, projects) is None)
    return sorted(root for root in outermost if any(is_under(path, root) for path in tested))


def python_roots(side: Side) -> list[str]:
    """The root serves all that plain `pytest` would collect there. Other projects are suites of their own."""
    if not any(path.endswith(".py") for path in side.files):
        return []
    if not PytestRunner.detect(side, ""):
        return []
    folders = _ours(_folders_with(side, PYTHON_PROJECT_FILES) - {""})
    projects = [f for f in folders if not (is_test_path(f + "/") or f"{f}/__init__.py" in side.files)]
    if not projects:
        return [""]
    tests = [path for path in side.files if is_python_test(path)]
    homes = {_home(path, set(projects)) for path in tests if not is_sample_test(path)}
    inner = [p for p in projects if p in homes and not any(is_under(p, o) for o in homes if o and o != p)]
    settings = configuration(side, "")
    if listed := re.search(r"(?m)^testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", settings):
        searched = [clean_path(word) for word in re.findall(r"""[^\s"',\[\]]+""", listed[1])]
        apart = [p for p in inner if not any(_overlap(p, pattern) for pattern in searched)]
        return ["", *apart] if None in homes or apart != inner or not apart else apart
    return [""] if None in homes or not inner else inner


def _overlap(folder: str, pattern: str) -> bool:
    pairs = zip(folder.split("/"), pattern.split("/"), strict=False)
    return not pattern or "**" in pattern or all(fnmatchcase(name, part) for name, part in pairs)


def js_roots(runner: str, side: Side) -> list[str]:
    return [root for root, name in js_suites(side) if name == runner]


@lru_cache(maxsize=2)
def js_suites(side: Side) -> list[tuple[str, str]]:
    """Each package whose `test` script starts a runner, or that has a runner and tests which no inner suite has."""
    folders = _ours(_folders_with(side, ("package.json",)))
    if not folders:
        return []
    found: list[tuple[str, str]] = []
    unclaimed = [path for path in side.files if is_js_unit_test(path)]
    test_code = [path for path in side.files if may_be_script_test(path)]
    for folder in reversed(folders):
        manifest = manifests(side).get(folder, {})
        scripts = test_scripts(manifest)
        names = set(by_suite(scripts))
        if is_unreadable(side, folder):
            names.add("npm")
        elif all(script.runner in (LIKELY, UNKNOWN, "types") for script in scripts):
            runners = [name for name in ("vitest", "jest") if name in dependencies(manifest)]
            if "npm" not in names and runners and any(is_under(path, folder) for path in unclaimed):
                names.add(runners[0])
            # With no tests in JavaScript, the script is likely `make test` for another language.
            elif not any(is_under(path, folder) for path in test_code):
                names -= {"npm"}
        found += [(folder, name) for name in names]
        if names - {"types"}:
            unclaimed = [path for path in unclaimed if not is_under(path, folder)]
    return found
