"""Which runner a Python suite gets: pytest wherever it can run the tests, else the project's own way."""

import os
import posixpath
import re

from taskgate.core.files import is_under
from taskgate.core.paths import is_conftest, is_sample_test, is_unittest_module
from taskgate.errors import CannotTell
from taskgate.project.sides import Side
from taskgate.runners.model import Runner
from taskgate.runners.python.interpreter import Interpreter, find_interpreter
from taskgate.runners.python.pytest.runner import PytestRunner
from taskgate.runners.python.pytest.selector import configuration
lazy from taskgate.runners.python.unittests import UnittestRunner

_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")


def python_runner(side: Side, root: str) -> Runner:
    django = _django_start(side, root)
    try:
        python = find_interpreter(side, root, "django" if django else "pytest")
    except CannotTell:
        return PytestRunner(side, root)  # which says so, if it is ever needed
    if python.has("pytest") and (not django or not python.has("django") or _pytest_sets_up_django(side, root, python)):
        return PytestRunner(side, root)
    return PytestRunner(side, root) if _is_written_for_pytest(side, root) else unittest_runner(side, root)


def unittest_runner(side: Side, root: str) -> Runner:
    django = _django_start(side, root)
    return UnittestRunner(side, root, django or ["discover", *_test_folders(side, root)], bool(django))


def _django_start(side: Side, root: str) -> list[str]:
    """The arguments with which Python runs this project's Django tests. Empty if it has no such tests."""
    for script in ("runtests.py", "run_tests.py", "tests/runtests.py", "manage.py"):
        if (path := posixpath.join(root, script)) in side.files:
            text = side.text(path)
            if "django" in text.lower() and "pytest" not in text:
                return [script, "test", "--noinput"] if script == "manage.py" else [script]
    for settings in _SETTINGS:
        if (path := posixpath.join(root, settings)) in side.files and re.search("(?m)^INSTALLED_APPS", side.text(path)):
            return ["-m", "django", "test", "--noinput", "--settings", settings.removesuffix(".py").replace("/", ".")]
    return []


def _pytest_sets_up_django(side: Side, root: str, python: Interpreter) -> bool:
    conftests = [path for path in side.files if is_conftest(path) and is_under(path, root)]
    text = "\n".join([configuration(side, root), *map(side.text, conftests)])
    if python.has("pytest_django"):
        is_named = re.search(r"(?i)DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure\(", text)
        return bool(is_named or os.environ.get("DJANGO_SETTINGS_MODULE"))
    return "django.setup(" in text


def _test_files(side: Side, root: str) -> list[str]:
    found = (path for path in side.files if is_unittest_module(path) and is_under(path, root))
    return [path for path in found if not is_sample_test(path.removeprefix(root))]


def _is_written_for_pytest(side: Side, root: str) -> bool:
    """unittest would pass over such tests in silence."""
    if "--doctest-" in configuration(side, root):
        return True
    blobs = side.session.repo.read_many(side.files[path].blob for path in _test_files(side, root))
    return any(
        re.search(rb"(?m)^(import|from) pytest\b", source)
        or (
            re.search(rb"(?m)^((async )?def test(?!_suite)|class Test\w*(\((object)?\))?:)", source)
            and not re.search(rb"TestCase|load_tests", source)
        )
        for source in blobs.values()
    )


def _test_folders(side: Side, root: str) -> list[str]:
    """The outermost packages and the plain folders that hold tests."""
    packages = {posixpath.dirname(path) for path in side.files if posixpath.basename(path) == "__init__.py"}
    folders = set()
    for folder in map(posixpath.dirname, _test_files(side, root)):
        while folder != root and folder in packages and posixpath.dirname(folder) in packages:
            folder = posixpath.dirname(folder)
        folders.add(folder)
    found_anyway = {folder for folder in folders & packages if folder != root and posixpath.dirname(folder) in folders}
    return ["./" + folder.removeprefix(root).lstrip("/") for folder in sorted(folders - found_anyway)]
