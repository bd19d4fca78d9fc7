"""A lazy import loads its module where the name is first used, so an edit can move or lose what loading does."""

import pytest

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "lib/__init__.py": "",
    "lib/registry.py": "FORMATS = {'txt'}\n",
    "lib/csv_format.py": "from lib.registry import FORMATS\n\nFORMATS.add('csv')\n",
    "lib/pdf_format.py": "from lib.registry import FORMATS\n\nFORMATS.add('pdf')\nPAGE = 'a4'\n",
    "lib/sums.py": "def up(n):\n    return n + 1\n",
    "lib/app.py": """
        import lib.csv_format
        lazy from lib.pdf_format import PAGE
        lazy from lib.sums import up

        def next_of(n):
            return up(n)
        """,
    "tests/test_app.py": """
        from lib import app

        def test_first():
            assert app.next_of(1) == 2

        def test_second():
            assert app.next_of(2) == 3
        """,
    "tests/test_formats.py": """
        from lib.registry import FORMATS

        def test_formats():
            assert FORMATS == {'txt', 'csv'}
        """,
}
FORMATS, SUMS = ["formats.py::test_formats"], ["app.py::test_first", "app.py::test_second"]
EDITS = {
    "made lazy": ("lib/app.py", "import lib.csv", "lazy import lib.csv", FORMATS),
    "listed as lazy": (
        "lib/app.py",
        "import lib.csv",
        "__lazy_modules__ = ['lib.csv_format']\nimport lib.csv",
        FORMATS,
    ),
    "made eager": ("lib/app.py", "lazy from lib.pdf", "from lib.pdf", FORMATS),
    "imported eagerly too": ("lib/app.py", "def next_of", "import lib.pdf_format as pdf\ndef next_of", FORMATS),
    "used at import": ("lib/app.py", "def next_of", "SIZE = PAGE\ndef next_of", FORMATS),
    "used as a default": ("lib/app.py", "next_of(n)", "next_of(n, size=PAGE)", FORMATS),
    "imported from its importer": ("tests/test_app.py", "import app", "import app\nfrom lib.app import PAGE", FORMATS),
    "its function": ("lib/sums.py", "n + 1", "n + 2", SUMS),
    "its name": ("lib/sums.py", "def up", "def raised", SUMS),
    "its module": ("lib/sums.py", None, None, SUMS),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edit(recorded_copy, edit):
    project, (path, old, new, broken) = recorded_copy(PROJECT, "3.15"), EDITS[edit]
    project.edit(path, old, new) if old else project.write({path: new})
    assert sorted(project.check("--quick")["new_failure_nodeids"]) == [f"tests/test_{name}" for name in broken]
