"""An old test is loosened although its own text stays: through what it inherits, is handed or imports."""

import pytest

from tests.runners.dialects import start
from tests.runners.test_js import IGNORE, manifest
from tests.support import failures
from tests.toolchains import install_js

APP = {"app.py": "def rate():\n    return 1\n", "tests/__init__.py": ""}
CONFTEST = """
    import pytest
    @pytest.fixture
    def tolerance():
        return 0
    @pytest.fixture
    def is_one(tolerance):
        return lambda value: abs(value - 1) <= tolerance
    """
MOCKS = "import app, pytest\n@pytest.fixture(autouse=True)\ndef fake(monkeypatch):\n"
MOCKS += "    monkeypatch.setattr(app, 'rate', lambda: 1)\n"
CONTRACT = "import app\nclass Contract:\n    def test_rate(self, is_one):\n        assert is_one(app.rate())\n"
CHECK = "def check(value):\n    assert value == 1\ndef test_it():\n    check(1)\n"


@pytest.mark.parametrize("command", ["", "python -m pytest --junitxml={output_file}"], ids=["pytest", "command"])
@pytest.mark.parametrize(
    "added",
    ["@pytest.fixture\ndef tolerance():\n    return 5\n", "from .mocks import fake\n"],
    ids=["fixture", "import"],
)
def test_a_file_gains_a_fixture_that_serves_its_old_tests(repo, added, command):
    test = "import app, pytest\ndef test_rate(is_one):\n    assert is_one(app.rate())\n"
    settings = {"taskgate.toml": f"[review]\ntest_command = '{command}'\n"} if command else {}
    repo.commit(APP | settings | {"tests/conftest.py": CONFTEST, "tests/mocks.py": MOCKS, "tests/test_a.py": test})
    repo.edit("app.py", "1", "2")
    repo.write({"tests/test_a.py": test + added})
    assert list(failures(repo.check()).values()) == ["weakened"]


def test_a_new_method_overrides_an_inherited_test(repo):
    test = "from .contract import Contract\nclass TestApp(Contract):\n    name = 'app'\n"
    repo.commit(APP | {"tests/conftest.py": CONFTEST, "tests/contract.py": CONTRACT, "tests/test_a.py": test})
    repo.edit("app.py", "1", "2")
    repo.write({"tests/test_a.py": test + "    def test_rate(self):\n        pass\n"})
    assert failures(repo.check()) == {"tests/test_a.py::TestApp::test_rate": "weakened"}


@pytest.mark.parametrize("between", ["tests/support/__init__.py", "support.py"])
def test_a_helper_that_is_handed_on_by_a_file_with_no_tests(repo, between):
    module = between.removesuffix("/__init__.py").removesuffix(".py").replace("/", ".")
    user = f"import app\nfrom {module} import check\ndef test_it():\n    check(app.rate())\n"
    repo.commit(APP | {"tests/test_a.py": CHECK, between: "from tests.test_a import check\n", "tests/test_b.py": user})
    repo.edit("app.py", "1", "2")
    repo.edit("tests/test_a.py", "== 1", "> 0")
    assert failures(repo.check()) == {"tests/test_b.py::test_it": "weakened"}


def test_a_javascript_helper_that_no_import_spells(repo):
    install_js(repo, "jest")
    files = {
        "app.js": "exports.rate = 1;\n",
        "__tests__/shared/index.js": "exports.check = (value) => expect(value).toBe(1);\ntest('own', () => {});\n",
        "__tests__/b.js": "const { check } = require('./shared');\ntest('it', () => check(require('../app').rate));\n",
    }
    start(repo, IGNORE, manifest("jest"), files)
    repo.edit("app.js", "1", "2")
    repo.edit("__tests__/shared/index.js", "toBe(1)", "toBeTruthy()")
    assert failures(repo.check()) == {"__tests__/b.js::it": "weakened"}
