"""Which files set a JavaScript suite up, and which of the paths in them a test may load."""

import posixpath
import re

from taskgate.core.paths import is_js_test
from taskgate.runners.model import Runner

LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
_RUNNER_CONFIG = re.compile(
    r"(^|/)((jest|vitest|vite|babel)[.-][\w.-]*|setupTests\.\w+|\.mocharc\.\w+|\.babelrc[\w.]*)$"
)
_SETTINGS = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[\w.-]*\.json|\.swcrc|\.env[\w.]*|\.npmrc|pnpm-workspace\.yaml)$"
)
_NOT_LOADED = re.compile(
    r"""\b(?:\w*Ignore\w*|ignore|exclude|(?:coverage|reports|cache|output)Directory|outputFile|outDir"""
    r"""|collectCoverageFrom)["']?\s*:\s*(?:\[[^\]]*\]|"[^"\n]*"|'[^'\n]*')"""
)


def is_runner_config(path: str) -> bool:
    return _RUNNER_CONFIG.search(path) is not None and not is_js_test(path)


def is_suite_config(path: str, suite: Runner) -> bool:
    return path == posixpath.join(suite.root, "package.json") or (is_runner_config(path) and suite.owns(path))


def is_setting(path: str) -> bool:
    return is_runner_config(path) or _SETTINGS.search(path) is not None or posixpath.basename(path) in LOCK_FILES


def without_unloaded(config: str) -> str:
    """Without the keys that name what the runner writes or passes over, such as `dist/`."""
    return _NOT_LOADED.sub("", config)
