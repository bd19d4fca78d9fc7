"""What a trace does not see by itself. Each edit breaks a test that never ran the edited line."""

import pytest

from tests.support import Repo

LIBRARY = {
    "constant": "LIMIT = 3\n\n\ndef limit():\n    return LIMIT\n",
    "derived": "from lib.constant import LIMIT as BASE\n\nDOUBLE = BASE * 2\n",
    "default": "def greet(name='a'):\n    return name\n",
    "decorated": """
        def twice(function):
            factor = 2
            return lambda: function() * factor

        @twice
        def one():
            return 1
        """,
    "imported": "from math import floor as rounded\n\n\ndef near(x):\n    return rounded(x)\n",
    "table": "def build():\n    return {'a': 1}\n\n\nTABLE = build()\n",
    "shape": """
        class Base:
            sides = 0

            def name(self):
                return 'base'

        class Square(Base):
            sides = 4
        """,
    "registry": """
        HANDLERS = {}

        def register(function):
            HANDLERS[function.__name__] = function
            return function
        """,
    "handlers": "from lib.registry import register\n\n\n@register\ndef first():\n    return 1\n",
    "cached": """
        import functools

        def compute():
            return 7

        @functools.lru_cache(maxsize=None)
        def cached():
            return compute()
        """,
    "lazy": """
        _value = None

        def load():
            return 8

        def value():
            global _value
            if _value is None:
                _value = load()
            return _value
        """,
    "single": """
        def read():
            return 9

        class Settings:
            _level = None

            def level(self):
                if self._level is None:
                    self._level = read()
                return self._level

        SETTINGS = Settings()
        """,
    "memo": """
        def memoize(function):
            seen = {}

            def wrapper(key):
                if key not in seen:
                    seen[key] = function(key)
                return seen[key]

            return wrapper

        @memoize
        def square(n):
            return n * n
        """,
    "made": "def make():\n    return 10\n",
    "flow": """
        SIZE = 1

        def size(flag):
            if flag:
                return SIZE
            return 0

        def sign(n):
            if n < 0:
                return -1
            return 1
        """,
    "files": """
        import os
        HERE = os.path.dirname(__file__)

        def text():
            with open(os.path.join(HERE, 'data.txt')) as file:
                return file.read()
        """,
    "worker": "def work():\n    return 11\n",
    "script": "print(12)\n",
    "plugin": "VALUE = 13\n",
    "late": "def late():\n    return 14\n",
    "reflected": "A_ONE = 1\n\n\ndef use():\n    return A_ONE\n",
    "documented": "def double(n):\n    '''\n    >>> double(2)\n    4\n    '''\n    return n * 2  # twice\n",
    "variable": "import os\n\n\ndef mode():\n    return os.environ.get('SHOP_MODE', 'usual')\n",
    "untouched": "def untouched():\n    return 0\n",
}
# Where there are two tests, the first fills a cache and accepts any value, and the second finds it filled.
TESTS = {
    "constant": ["constant.limit() == 3"],
    "derived": ["derived.DOUBLE == 6"],
    "default": ["default.greet() == 'a'"],
    "decorated": ["decorated.one() == 2"],
    "imported": ["imported.near(1.5) == 1"],
    "table": ["table.TABLE == {'a': 1}"],
    "shape": ["shape.Square().sides == 4 and shape.Square().name() == 'base'"],
    "handlers": ["handlers and list(__import__('lib').registry.HANDLERS) == ['first']"],
    "cached": ["cached.cached()", "cached.cached() == 7"],
    "lazy": ["lazy.value()", "lazy.value() == 8"],
    "single": ["single.SETTINGS.level()", "single.SETTINGS.level() == 9"],
    "memo": ["memo.square(3)", "memo.square(2) and memo.square(3) == 9"],
    "flow": ["flow.size(True) == 1", "flow.sign(1) == 1"],
    "files": ["files.text() == 'data'"],
    "reflected": ["getattr(reflected, 'A_' + 'ONE') == 1"],
    "variable": ["variable.mode() == 'usual'"],
    "untouched": ["untouched.untouched() == 0"],
}
PROJECT = {
    ".gitignore": "__pycache__/\n.env\n",
    "pytest.ini": "[pytest]\naddopts = --doctest-modules\ntestpaths = tests lib/documented.py\n",
    "lib/__init__.py": "",
    "lib/data.txt": "data",
    "cases/a.md": "fine",
    "NOTES.md": "",
    **{f"lib/{name}.py": text for name, text in LIBRARY.items()},
    **{
        f"tests/test_{name}.py": f"from lib import {name}\n"
        + "".join(f"def test_{number}():\n    assert {claim}\n" for number, claim in enumerate(claims))
        for name, claims in TESTS.items()
    },
    "tests/conftest.py": """
        import pytest
        from lib import made

        @pytest.fixture(scope='session')
        def shared():
            return made.make()

        @pytest.fixture
        def number():
            return 1
        """,
    "tests/test_other.py": """
        import glob, importlib, inspect, subprocess, sys
        from concurrent.futures import ThreadPoolExecutor
        import pytest
        from lib import documented, worker

        def test_fixture_0(shared):
            assert shared

        def test_fixture_1(shared):
            assert shared == 10

        def test_number(number):
            assert number == 1

        @pytest.mark.parametrize('path', sorted(glob.glob('cases/*')))
        def test_case(path):
            assert open(path).read() == 'fine'

        def test_thread():
            assert ThreadPoolExecutor().submit(worker.work).result() == 11

        def test_process():
            assert subprocess.check_output([sys.executable, 'lib/script.py']).strip() == b'12'

        def test_plugin():
            assert importlib.import_module('lib.' + 'plug' + 'in').__dict__['VAL' + 'UE'] == 13

        def test_late_0():
            from lib.late import late
            assert late() == 14

        def test_late_1():
            from lib import late

        def test_source_0():
            assert inspect.getsource(documented.double)

        def test_source_1():
            assert 'twice' in inspect.getsource(documented.double)

        def test_docstring():
            assert 'double(2)' in documented.double.__doc__

        def test_exists():
            assert __import__('os').path.exists('NOTES.md')

        def test_stdlib():
            import colorsys
            assert colorsys.ONE_THIRD
        """,
}
NARROW, WIDE = True, False
CASES = {
    "constant": ("lib/constant.py", "3", "4", ["constant::0", "derived::0"], NARROW),
    "default argument": ("lib/default.py", "'a'", "'b'", ["default::0"], NARROW),
    "decorator": ("lib/decorated.py", "@twice\n", "", ["decorated::0"], WIDE),
    "code run by a decorator": ("lib/decorated.py", "factor = 2", "factor = 3", ["decorated::0"], WIDE),
    "import": ("lib/imported.py", "floor", "ceil", ["imported::0"], NARROW),
    "function called at import": ("lib/table.py", "1", "2", ["table::0"], WIDE),
    "class attribute": ("lib/shape.py", "sides = 4", "sides = 5", ["shape::0"], NARROW),
    "new override": ("lib/shape.py", "sides = 4", "sides = 4\n    def name(self): return 'x'", ["shape::0"], NARROW),
    "registration": ("lib/handlers.py", "return 1", "return 1\n@register\ndef second(): pass", ["handlers::0"], WIDE),
    "lru_cache": ("lib/cached.py", "7", "8", ["cached::1"], WIDE),
    "lazy global": ("lib/lazy.py", "8", "9", ["lazy::1"], WIDE),
    "lazy attribute": ("lib/single.py", "9", "1", ["single::1"], WIDE),
    "closure cache": ("lib/memo.py", "n * n", "n + n", ["memo::1"], WIDE),
    "session fixture": ("lib/made.py", "10", "11", ["other::fixture_1"], WIDE),
    "early return": ("lib/flow.py", "    return 1\n", "    return 2\n    return 1\n", ["flow::1"], NARROW),
    "new local": ("lib/flow.py", "    return 0", "    SIZE = 0\n    return SIZE", ["flow::0"], NARROW),
    "new yield": ("lib/flow.py", "return -1", "yield -1", ["flow::1"], NARROW),
    "shadowing file": ("colorsys.py", None, "", ["other::stdlib"], WIDE),
    "data file": ("lib/data.txt", "data", "other", ["files::0"], NARROW),
    "listed folder": ("cases/b.md", None, "bad", ["other::case[cases/b.md]"], WIDE),
    "thread": ("lib/worker.py", "11", "12", ["other::thread"], NARROW),
    "subprocess": ("lib/script.py", "12", "13", ["other::process"], NARROW),
    "importlib": ("lib/plugin.py", "13", "14", ["other::plugin"], WIDE),
    "reflection": ("lib/reflected.py", "= 1", "= 2", ["reflected::0"], NARROW),
    "deleted document": ("NOTES.md", None, None, ["other::exists"], WIDE),
    "deleted module": ("lib/late.py", None, None, ["other::late_0", "other::late_1"], WIDE),
    "module that stops importing": ("lib/late.py", "def", "X = 1 / 0\ndef", ["other::late_0", "other::late_1"], WIDE),
    "conftest": ("tests/conftest.py", "return 1", "return 2", ["other::number"], NARROW),
    "configuration": ("pytest.ini", "addopts =", "pythonpath = shadows\naddopts =", ["other::stdlib"], WIDE),
    "comment": ("lib/documented.py", "# twice", "# two times", ["other::source_1"], NARROW),
    "docstring": ("lib/documented.py", "double(2)", "double(3)", ["other::docstring", "doctest"], NARROW),
}
PROJECT["shadows/colorsys.py"] = ""


def full_id(short):
    file, _, name = short.partition("::")
    return f"tests/test_{file}.py::test_{name}" if name else "lib/documented.py::lib.documented.double"


@pytest.fixture
def project(request, recorded_copy):
    return recorded_copy(PROJECT, getattr(request, "param", "3.15"))


# Where only functions are traced, these take another path.
BY_FUNCTION = ("code run by a decorator", "lazy global", "lazy attribute", "closure cache", "thread", "session fixture")


@pytest.mark.parametrize(
    ("project", "case"),
    [*(("3.15", case) for case in CASES), *(("3.9", case) for case in BY_FUNCTION)],
    indirect=["project"],
)
def test_a_blind_spot_widens_the_scope(project, case):
    path, old, new, broken, is_narrow = CASES[case]
    project.edit(path, old, new) if old else project.write({path: new})
    evidence = project.check("--quick")
    assert sorted(evidence["new_failure_nodeids"]) == sorted(map(full_id, broken))
    assert (evidence["tests_run"] < 10) == is_narrow, evidence


def test_a_cache_is_remembered_after_the_test_that_filled_it_is_gone(project):
    project.write({"tests/test_0.py": "from lib import lazy\ndef test_first():\n    assert lazy.value()\n"})
    project.commit()
    project.run("baseline")
    project.write({"tests/test_0.py": None})
    assert project.check("--quick")["new_failure_count"] == 0
    project.commit()
    project.edit("lib/lazy.py", "8", "9")
    assert project.check("--quick")["new_failure_nodeids"] == [full_id("lazy::1")]


def test_a_variable_that_the_code_read_is_part_of_the_record(project):
    project.edit("lib/untouched.py", "0", "1 - 1")
    assert project.check("--quick", env={"UNRELATED": "1"})["tests_reused"] > 20
    assert project.check("--quick", env={"SHOP_MODE": "other"})["tests_reused"] == 0
    project.write({".env": "A=1"})
    assert project.check("--quick")["tests_reused"] == 0


def test_a_module_behind_a_symlink_and_bytecode_from_a_moved_folder_are_not_missed(shop, tmp_path):
    (shop.root / "shop/alias.py").symlink_to("tax.py")
    shop.rebase_on({"tests/test_alias.py": "from shop import alias\ndef test_it():\n    assert alias.rate() == 20\n"})
    assert shop.call("python", "-m", "pytest").code == 0
    moved = Repo(shop.root.rename(tmp_path / "moved"))
    moved.run("baseline")
    moved.edit("tests/test_cart.py", "== 3", "== 4")
    assert moved.check("--quick")["new_failure_count"] == 1
    moved.edit("shop/tax.py", "20", "21")
    assert moved.check("--quick")["new_failure_count"] == 3
