"""An import binds a name that pytest or a framework may read, though no code of the project mentions it."""

import pytest

FIXTURES = """
    import pytest

    SPARE = 1

    @pytest.fixture
    def rate():
        return 20

    @pytest.fixture
    def other_rate():
        return 0

    @pytest.fixture(autouse=True)
    def strict(monkeypatch):
        monkeypatch.setenv('STRICT', '1')
    """
PROJECT = {
    ".gitignore": "__pycache__/\n",
    "fixtures.py": FIXTURES,
    "base.py": "LIMIT, SPARE = 3, 1\ndef show():\n    return LIMIT\nDEPTH = 1\nfrom shapes import Shape\n",
    "shapes.py": "class Shape:\n    sides = 3\nclass Square:\n    sides = 4\n",
    "settings.py": "from base import LIMIT, SPARE, Shape\n",
    "other.py": "def show():\n    return 0\n",
    "app.py": "import other\nfrom base import *\n\ndef shown():\n    return show()\n",
    "plugin.py": "from fixtures import SPARE, other_rate\n",
    "framework.py": """
        import importlib

        def option(name):
            names = vars(importlib.import_module('SETTINGS'.lower()))
            return names.get(name.upper()) or names.get(name.title(), 9)
        """,
    "a/conftest.py": "from fixtures import SPARE, rate\n",
    "a/test_a.py": """
        import os

        def test_rate(rate):
            assert rate == 20

        def test_lax():
            assert 'STRICT' not in os.environ
        """,
    "conftest.py": "pytest_plugins = ['plugin']\n",
    "test_d.py": """
        import app

        def test_shown():
            assert app.shown() == 3

        def test_other(other_rate):
            assert other_rate == 0
        """,
    "test_b.py": """
        import os
        from fixtures import SPARE, rate, strict

        def test_rate(rate):
            assert rate == 20

        def test_strict():
            assert os.environ['STRICT']
        """,
    "test_c.py": """
        from framework import option

        def test_limit():
            assert option('limit') == 3

        def test_depth():
            assert option('depth') == 9

        def test_shape():
            assert option('shape').sides == 3
        """,
}
HOOK = "def pytest_runtest_call(item):\n    assert item.name != 'test_other'"
EDITS = {
    "a setting goes": ("settings.py", "LIMIT, ", "", "test_c.py::test_limit"),
    "a setting comes": ("settings.py", "LIMIT", "LIMIT, DEPTH", "test_c.py::test_depth"),
    "a setting is another's": ("base.py", "import Shape", "import Square as Shape", "test_c.py::test_shape"),
    "a class among the settings": ("shapes.py", "3", "5", "test_c.py::test_shape"),
    "a star goes": ("app.py", "from base import *", "import base", "test_d.py::test_shown"),
    "a star comes": ("app.py", "*", "*\nfrom other import *", "test_d.py::test_shown"),
    "a plug-in's fixture goes": ("plugin.py", ", other_rate", "", "test_d.py::test_other"),
    "a plug-in's hook comes": ("plugin.py", "other_rate", f"other_rate\n{HOOK}", "test_d.py::test_other"),
    "a file's fixture is assigned": (
        "test_b.py",
        "rate, strict",
        "rate, strict, other_rate\nrate = other_rate",
        "test_b.py::test_rate",
    ),
    "a conftest's fixture goes": ("a/conftest.py", ", rate", "", "a/test_a.py::test_rate"),
    "a conftest's fixture comes": ("a/conftest.py", ", rate", ", rate, strict", "a/test_a.py::test_lax"),
    "a file's fixture goes": ("test_b.py", "rate, strict", "strict", "test_b.py::test_rate"),
    "a file's automatic fixture goes": ("test_b.py", ", strict", "", "test_b.py::test_strict"),
    "a file's fixture is replaced": ("test_b.py", "rate, strict", "other_rate as rate, strict", "test_b.py::test_rate"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edit(recorded_copy, edit):
    project, (path, old, new, broken) = recorded_copy(PROJECT, "3.15"), EDITS[edit]
    project.edit(path, old, new)
    assert project.check("--quick")["new_failure_nodeids"] == [broken]


def test_an_import_of_anything_else_runs_no_more_of_a_test_file(recorded_copy):
    project = recorded_copy(PROJECT, "3.15")
    project.edit("test_b.py", "import os", "import os\nfrom other import show")
    assert project.check("--quick")["tests_run"] == 0
