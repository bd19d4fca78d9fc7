"""Small virtual environments for the projects under test, copied from our own packages with no network.

A run at the base copies the project's environment, so ours, with its linters and clients, would slow every gate.
"""

import functools
import os
import shutil
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

PROGRAMS = "Scripts" if os.name == "nt" else "bin"


@functools.cache
def build(parent, *distributions):
    """An environment in `parent` with pytest, the named distributions, and what they require."""
    folder = parent / "-".join(("environment", *distributions))
    venv.create(folder, symlinks=os.name != "nt")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for distribution in _with_requirements(["pytest", *distributions]).values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            source = distribution.locate_file(top)
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, packages / top)
    script = folder / PROGRAMS / "pytest"
    script.write_text(f"#!{script.with_name('python')}\nimport pytest\nraise SystemExit(pytest.main())\n")
    script.chmod(0o755)
    return folder


def _with_requirements(names):
    found = {}
    for distribution in map(metadata.distribution, names):
        requirements = map(Requirement, distribution.requires or ())
        needed = [each.name for each in requirements if not each.marker or each.marker.evaluate({"extra": ""})]
        found |= {distribution.name: distribution, **_with_requirements(needed)}
    return found
