"""A side's suites: those that the configuration lists, else those that its files make evident."""

from collections.abc import Callable
from importlib import import_module

from taskgate import globs
from taskgate.errors import TaskgateError, nearest
from taskgate.options import SuiteSettings
from taskgate.plugins import load_plugins
from taskgate.runners.detect import go_roots, js_suites, pytest_roots
from taskgate.runners.model import Runner
from taskgate.sides import Side

_BUILT_IN = {
    "pytest": "pytest.runner:PytestRunner",
    "unittest": "python.choice:unittest_runner",
    "python": "python.choice:python_runner",
    "jest": "js.jest:JestRunner",
    "vitest": "js.vitest:VitestRunner",
    "go": "go.runner:GoRunner",
    "npm": "js.other:ScriptRunner",
    "npm-rest": "js.other:RestRunner",
    "types": "js.type_tests:TypeTestRunner",
}


def find_suites(side: Side) -> list[Runner]:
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
    found = [(root, "python") for root in pytest_roots(side)] + [(root, "go") for root in go_roots(side)]
    for name, plugin in load_plugins("taskgate.runners").items():
        found += [(root, name) for root in plugin.roots(side)]
    return sorted({*found, *js_suites(side)})


def _configured(side: Side, settings: SuiteSettings) -> list[Runner]:
    root = globs.clean_path(settings.root)
    if root in side.files or not side.has(root):
        raise TaskgateError(f"suite.root {settings.root!r} is not a folder of the repository")
    if (settings.test_command and settings.runner) or (settings.test_report and not settings.test_command):
        raise TaskgateError(f"the suite in {settings.root} takes a runner, or a test_command and its test_report")
    if settings.test_command:
        from taskgate.runners.command import CommandRunner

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
    known: dict[str, Callable[[Side, str], Runner]] = dict(load_plugins("taskgate.runners"))
    if name in _BUILT_IN:
        module, _, attribute = _BUILT_IN[name].partition(":")
        known.setdefault(name, getattr(import_module(f"taskgate.runners.{module}"), attribute))
    if name not in known:
        raise TaskgateError(f"unknown suite.runner {name!r}. Did you mean {nearest(name, [*_BUILT_IN, *known])}?")
    return known[name]
