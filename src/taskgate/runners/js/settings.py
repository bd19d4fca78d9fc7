"""Which files belong to a JavaScript suite, and which set it up."""

import posixpath

from taskgate.core.paths import is_js_runner_config, is_js_settings
from taskgate.runners.model import Runner

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
MANIFESTS = ("package.json", *LOCK_FILES)


def is_suite_config(path: str, suite: Runner) -> bool:
    return path == posixpath.join(suite.root, "package.json") or (is_js_runner_config(path) and suite.owns(path))


def is_setting(path: str) -> bool:
    return is_js_settings(path) or posixpath.basename(path) in LOCK_FILES
