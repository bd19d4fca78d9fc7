"""Every runner, and a side's suites: those that the configuration lists, else those that its files make evident."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from taskgate.config.options import SuiteSettings
from taskgate.core import globs
from taskgate.core.plugins import load, load_plugins
from taskgate.errors import TaskgateError, nearest
from taskgate.project.sides import Side
from taskgate.runners.detect import cargo_roots, go_roots, js_roots, js_suites, maven_roots, python_roots
from taskgate.runners.model import Runner
lazy from taskgate.runners.command import CommandRunner

_REQUIRED = ("select", "run", "recall", "coverage", "is_test_file", "rerun_command")


class BuiltIn(NamedTuple):
    """Acts as a plugin's class does, without importing the runner until a suite needs it."""

    target: str
    roots: Callable[[Side], list[str]] = lambda side: []

    def __call__(self, side: Side, root: str) -> Runner:
        runner: Runner = load(f"taskgate.runners.{self.target}")(side, root)
        return runner


RUNNERS = {
    "python": BuiltIn("python.choice:python_runner", python_roots),
    "pytest": BuiltIn("python.pytest.runner:PytestRunner"),
    "unittest": BuiltIn("python.choice:unittest_runner"),
    "go": BuiltIn("go.runner:GoRunner", go_roots),
    "cargo": BuiltIn("cargo:CargoRunner", cargo_roots),
    "maven": BuiltIn("maven:MavenRunner", maven_roots),
    "jest": BuiltIn("js.jest:JestRunner", partial(js_roots, "jest")),
    "vitest": BuiltIn("js.vitest:VitestRunner", partial(js_roots, "vitest")),
    "npm": BuiltIn("js.other:ScriptRunner", partial(js_roots, "npm")),
    "npm-rest": BuiltIn("js.other:RestRunner", partial(js_roots, "npm-rest")),
    "types": BuiltIn("js.type_tests:TypeTestRunner", partial(js_roots, "types")),
}


def _registry() -> dict[str, Any]:
    plugins = load_plugins("taskgate.runners")
    for name, plugin in plugins.items():
        if Runner not in getattr(plugin, "__mro__", ()):
            raise TaskgateError(f"the runner plugin {name} must be a subclass of taskgate.runners.model.Runner")
        if missing := [method for method in _REQUIRED if getattr(plugin, method) is getattr(Runner, method)]:
            raise TaskgateError(f"the runner plugin {name} lacks {', '.join(missing)}")
    return RUNNERS | plugins


def runners_for(side: Side) -> list[Runner]:
    """One runner for each suite of this side, as its own configuration and files have it."""
    review, listed = side.config.review, side.config.suite
    if review.test_command and listed:
        raise TaskgateError("review.test_command and [[suite]] are both set. Move the command into a [[suite]].")
    if review.test_command:
        listed = (SuiteSettings(test_command=review.test_command, test_report=review.test_report),)
    if listed:
        runners = [runner for settings in listed for runner in _configured(side, settings)]
    else:
        runners = [_runner(name)(side, root) for root, name in _detected(side)]
    places = [(runner.root, runner.name) for runner in runners]
    for runner in runners:
        if places.count((runner.root, runner.name)) > 1:
            raise TaskgateError(f"two [[suite]] tables run {runner.name} in {runner.root or '.'}. Join them.")
        runner.neighbours = [other for other in runners if other is not runner]
    return runners


def _detected(side: Side) -> list[tuple[str, str]]:
    return sorted((root, name) for name, runner in _registry().items() for root in runner.roots(side))


def _configured(side: Side, settings: SuiteSettings) -> list[Runner]:
    root = globs.clean_path(settings.root)
    if root in side.files or not side.has(root):
        raise TaskgateError(f"suite.root {settings.root!r} is not a folder of the repository")
    if (settings.test_command and settings.runner) or (settings.test_report and not settings.test_command):
        raise TaskgateError(f"the suite in {settings.root} takes a runner, or a test_command and its test_report")
    if settings.test_command:
        return [CommandRunner(side, root, settings.test_command, settings.test_report)]
    names = [settings.runner.lower()] if settings.runner else [name for at, name in _detected(side) if at == root]
    if settings.runner and names == ["npm"]:  # it stands for every step but Jest and Vitest
        listed = {(globs.clean_path(suite.root), (suite.runner or "").lower()) for suite in side.config.suite}
        unlisted = set(js_suites(side)) - listed
        names += [name for name in ("npm-rest", "types") if (root, name) in unlisted]
    if not names:
        raise TaskgateError(f"no runner is evident in {settings.root}. Give that suite a runner or a test_command.")
    return [_runner(name)(side, root) for name in names]


def _runner(name: str) -> Callable[[Side, str], Runner]:
    known: dict[str, Callable[[Side, str], Runner]] = _registry()
    if name not in known:
        raise TaskgateError(f"unknown suite.runner {name!r}. Did you mean {nearest(name, known)}?")
    return known[name]
