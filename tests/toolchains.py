"""The runners of other languages, as .ci/runner-toolchains installs them."""

import os
from pathlib import Path

from tests.support import require, require_program

TOOLS = Path(__file__).parents[1] / ".tools"
PNPM = TOOLS / "pnpm/node_modules/.bin/pnpm"
_MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
_RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))  # before the tests get a home of their own


def use_go(monkeypatch):
    """Put go on PATH, offline, with one build cache for all tests."""
    monkeypatch.setenv("PATH", f"{TOOLS / 'go' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    require_program("go")
    for name, value in {"GOCACHE": TOOLS / "go-cache", "GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": ""}.items():
        monkeypatch.setenv(name, str(value))


def use_cargo(monkeypatch):
    monkeypatch.setenv("PATH", f"{TOOLS / 'rust' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("RUSTUP_HOME", _RUSTUP_HOME)
    require_program("cargo")


def use_maven(repo):
    """Offline, on Debian's plug-ins."""
    require_program("mvn")
    require((_MAVEN_REPOSITORY / "org/apache/maven/plugins/maven-surefire-plugin").is_dir(), "Debian's Surefire")
    repo.write({".mvn/maven.config": f"--offline\n-Dmaven.repo.local={_MAVEN_REPOSITORY}\n"})
    repo.write({".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -Xshare:auto\n"})


def install_js(repo, *names, folder="", source="js"):
    """Link shared packages into the repository's own node_modules, as pnpm would."""
    require_program("node")
    modules, shared = repo.root / folder / "node_modules", TOOLS / source / "node_modules"
    (modules / ".bin").mkdir(parents=True, exist_ok=True)
    for name in names:
        require((shared / name).is_dir(), f"{name} (run .ci/runner-toolchains)")
        (modules / name).symlink_to(shared / name)
        if (shared / ".bin" / name).exists():
            (modules / ".bin" / name).symlink_to((shared / ".bin" / name).resolve())
