"""Code that looks into its caller's module may get at any name in it, unless it asks only for the module's own."""

import pytest


@pytest.mark.parametrize(
    ("look", "is_narrow"),
    [("get('__name__', '')", True), ("get('RATE')", False), ("get('__name__') and sys._getframe().f_globals", False)],
)
def test_a_look_at_the_caller_as_a_module_is_imported(repo, look, is_narrow):
    files = {"log.py": f"import sys\ndef owner():\n    return sys._getframe(1).f_globals.{look}\n", "conftest.py": ""}
    files["app.py"] = "import log\nOWNER = log.owner()\n"
    files["tax.py"] = "LIMIT = 1\ndef limit():\n    return LIMIT\n"
    files["test_app.py"] = "import app\ndef test_it():\n    pass\n"
    repo.commit(files | {"test_tax.py": "import tax\ndef test_it():\n    assert tax.limit()\n"})
    repo.run("baseline")
    repo.edit("tax.py", "1", "2")
    assert (repo.run("scope", "--json").json["test_targets"] == ["test_tax.py"]) is is_narrow
