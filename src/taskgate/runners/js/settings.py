"""Which files belong to a JavaScript suite, and which set it up."""

import posixpath
import re

from taskgate.core.paths import is_js_test
from taskgate.runners.model import Runner

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
MANIFESTS = ("package.json", *LOCK_FILES)
_RUNNER_CONFIG = re.compile(
    r"(^|/)((jest|vitest|vite|babel)[.-][\w.-]*|setupTests\.\w+|\.mocharc\.\w+|\.babelrc[\w.]*)$"
)
_SETTINGS = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[\w.-]*\.json|\.swcrc|\.env[\w.]*|\.npmrc|pnpm-workspace\.yaml)$"
)


def is_runner_config(path: str) -> bool:
    return _RUNNER_CONFIG.search(path) is not None and not is_js_test(path)


def is_suite_config(path: str, suite: Runner) -> bool:
    return path == posixpath.join(suite.root, "package.json") or (is_runner_config(path) and suite.owns(path))


def is_setting(path: str) -> bool:
    return is_runner_config(path) or _SETTINGS.search(path) is not None or posixpath.basename(path) in LOCK_FILES
