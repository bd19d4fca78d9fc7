"""What a file asks to have installed: for each package, the versions that will do."""

import posixpath
import re
import tomllib
from contextlib import suppress
from typing import Any

lazy from packaging.requirements import InvalidRequirement, Requirement
lazy from packaging.version import InvalidVersion, Version

from taskgate.runners.lockfiles import locked_packages
from taskgate.runners.python.interpreter import canonical

# By package, its lines. One line must hold for a lock file, which lists a version for each platform.
Wanted = dict[str, set[str]]
UNREAD = ""  # stands for the lines that name no package, such as `-r base.txt`, and for Poetry's tables


def wanted(path: str, text: str) -> Wanted:
    """Raises ValueError."""
    if path.endswith(".txt"):
        lines = [re.sub(r"(^|\s)(#|--hash).*", "", line) for line in re.sub(r"\\\r?\n", " ", text).splitlines()]
    elif posixpath.basename(path) == "pyproject.toml":
        lines = _declared(tomllib.loads(text))
    else:
        lines = [
            f"{p['name']}=={p['version'].lstrip('=')}" if "version" in p else str(p)
            for p in locked_packages(path, text)
        ]
    found: Wanted = {}
    for line in filter(None, map(str.strip, lines)):
        requirement = parse(line)
        found.setdefault(canonical(requirement.name) if requirement and not requirement.url else UNREAD, set()).add(
            line
        )
    return found


def _declared(document: dict[str, Any]) -> list[str]:
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    groups = (*project.get("optional-dependencies", {}).values(), *document.get("dependency-groups", {}).values())
    tables = [str(table) for table in (poetry.get("dependencies"), poetry.get("group")) if table]
    return [str(line) for group in (project.get("dependencies", []), *groups, tables) for line in group]


def parse(line: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        return Requirement(line)
    return None


def allows(lines: set[str], version: str) -> bool:
    with suppress(InvalidVersion):
        public = Version(version).public
        specifiers = (requirement.specifier for requirement in filter(None, map(parse, lines)))
        return not lines or any(s.contains(v, prereleases=True) for s in specifiers for v in (version, public))
    return True
