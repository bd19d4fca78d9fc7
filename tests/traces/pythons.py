import os

from tests.toolchains import TOOLS


def environment(version):
    """For 3.15 the active one, whose pytest is forked. For 3.9 the one that .ci/pythons makes, where it is there."""
    folder = TOOLS / f"python{version}"
    if version != "3.15" and (folder / "ready").exists():
        return str(folder)
    assert version == "3.15" or not os.environ.get("REQUIRE_TOOLCHAINS"), f"run .ci/pythons for Python {version}"
    return os.environ["VIRTUAL_ENV"]
