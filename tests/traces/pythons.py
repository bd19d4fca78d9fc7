import os

from tests.toolchains import TOOLS


def environment(version):
    """A project environment that .ci/pythons makes. For `ours`, and outside CI where it is absent, the active one."""
    folder = TOOLS / f"python{version}"
    if version != "ours" and (folder / "ready").exists():
        return str(folder)
    assert version == "ours" or not os.environ.get("REQUIRE_TOOLCHAINS"), f"run .ci/pythons for Python {version}"
    return os.environ["VIRTUAL_ENV"]
