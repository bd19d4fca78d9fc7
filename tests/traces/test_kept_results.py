"""A cache that its filling test clears first passes a repeat, so the state that the tests left must tell of it."""

import pytest

from tests.traces.test_unnamed import broken, record

LIBRARY = """
class App:
    def start(self, owner):
        self.owner = owner
class cached:
    def __init__(self, cache, function):
        self.function, self.cache = function, cache
    def __call__(self):
        if not self.cache:
            self.cache[0] = self.function()
        return self.cache[0]
"""
PROPERTY = "from functools import cached_property\nclass C:\n"
# The module that keeps the result, and how a test clears it.
CACHES = {
    "a collection of Python's": (
        "from collections import UserDict\nKEPT = UserDict()\n"
        "def get():\n    if not KEPT:\n        KEPT[0] = work()\n    return KEPT[0]\n",
        "store.KEPT.clear()",
    ),
    "a class that a reload makes anew": (
        "class C:\n    v = None\ndef get():\n    if C.v is None:\n        keep(work())\n    return C.v\n"
        "def keep(v):\n    C.v = v\n",
        "importlib.reload(store)",
    ),
    "a cached property that is assigned": (
        PROPERTY + "    @cached_property\n    def v(self):\n        return work()\n"
        "    def refresh(self):\n        self.v = work()\nONE = C()\ndef get():\n    return ONE.v\n",
        "store.ONE.refresh()",
    ),
    "a cached property of another name": (
        PROPERTY + "    def load(self):\n        return work()\n    v = cached_property(load)\n"
        "ONE = C()\ndef get():\n    return ONE.v\n",
        "vars(store.ONE).pop('v', 0)",
    ),
    "our attribute on a library's object": (
        "import library\nAPP = library.App()\nAPP.rate = None\ndef keep(v):\n    APP.rate = v\n"
        "def get():\n    if APP.rate is None:\n        keep(work())\n    return APP.rate\n",
        "store.keep(None)",
    ),
    "a library's decorator that is a class": (
        "import collections, library\nKEPT = collections.UserDict()\nget = library.cached(KEPT, lambda: work())\n",
        "store.KEPT.clear()",
    ),
}


@pytest.fixture(autouse=True)
def library(sealed, tmp_path, monkeypatch):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "library.py").write_text(LIBRARY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))


@pytest.mark.parametrize("case", CACHES)
def test_a_cache_that_a_test_clears(repo, case):
    store, clear = CACHES[case]
    files = {"app/calc.py": "def work():\n    return 1\n", "app/store.py": "from app.calc import work\n" + store}
    start = "import importlib\nfrom app import store\ndef test_it():\n"
    files["tests/test_a.py"] = f"{start}    {clear}\n    assert store.get()\n"
    record(repo, files | {"tests/test_b.py": f"{start}    assert store.get() == 1\n"})
    repo.edit("app/calc.py", "1", "2")
    assert broken(repo) == ["tests/test_b.py"]


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("import weakref\nSEEN = weakref.WeakSet()\n", "app.state.SEEN.add(os)"),
        ("import tempfile\ntempfile._name_sequence = None\n", "app.state.tempfile.mktemp()"),
        ("os = None\n", "app.state.os = 1"),
        ("import library\nAPP = library.App()\nAPP.start(0)\n", "app.state.APP.start(1)"),
        ("def data():\n    pass\n", "importlib.reload(app.state)"),
    ],
)
def test_state_that_only_shares_a_name_with_the_changed_code_keeps_no_result(repo, module, use):
    test = "import app.state, app.form, importlib, os, types\n"
    test += f"def test_it():\n    {use}\n    assert app.form.read(types.SimpleNamespace(data=1, owner=1))\n"
    form = "import os\ndef read(field):\n    return os.sep and field.owner and field.data\n"
    record(repo, {"app/state.py": module, "app/form.py": form, "tests/test_a.py": test})
    repo.edit("app/form.py", "field.data", "field.data + 1")
    assert repo.check("--quick")["tests_reused"] == 1
