"""Edits that break a later test by a way that neither its lines nor its names show."""

import pytest

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "lib/__init__.py": "from . import conf as settings\n",
    "lib/conf.py": "SIZE = 2\n\ndef size():\n    return SIZE\n",
    "lib/options.py": "from lib import settings\n\ndef get(key):\n    return getattr(settings, key.upper())\n",
    "lib/helpers.py": "def one():\n    return 1\n\ndef two():\n    return 2\n",
    "lib/starred.py": "from lib.helpers import *\n\ndef second():\n    return two()\n",
    "lib/work.py": "def twice(n):\n    return n * 2\n\ndef half(n):\n    return n / 2\n",
    "lib/frozen.py": """
        from types import MappingProxyType

        PAIR, TABLE, VIEW = (['a'], 1), frozendict(tags=['a']), MappingProxyType({'tags': ['a']})

        def tagged():
            lists = [list(PAIR[0]), list(TABLE['tags']), list(VIEW['tags'])]
            return [tags.append('b') for tags in lists]
        """,
    "lib/rates.py": "def rate():\n    return 2\n",
    "lib/cart.py": """
        lazy from lib.rates import rate

        def total():
            return rate()

        def label():
            return 'sum'
        """,
    "test_lib.py": """
        import asyncio, subprocess, sys
        from concurrent.futures import InterpreterPoolExecutor
        from unittest.mock import patch
        from lib import cart, frozen, options, starred, work

        def test_first():
            with patch('lib.rates.rate'):
                assert cart.label()
            assert frozen.tagged() and work.twice(0) == 0

        def test_option():
            assert options.get('size') == 2

        def test_star():
            assert starred.second() == 2

        def test_interpreter():
            with InterpreterPoolExecutor(1) as pool:
                assert pool.submit(work.twice, 2).result() == 4

        def test_thread():
            command = [sys.executable, '-c', 'from lib.work import half; assert half(2) == 1']
            asyncio.run(asyncio.to_thread(subprocess.check_call, command))

        def test_frozen():
            assert frozen.PAIR[0] == frozen.TABLE['tags'] == frozen.VIEW['tags'] == ['a']

        def test_total():
            assert cart.total() == 2
        """,
}
EDITS = {
    "a module under another name": ("lib/conf.py", "= 2", "= 3", "option"),
    "a first __all__": ("lib/helpers.py", "def one", "__all__ = ['one']\ndef one", "star"),
    "a subinterpreter": ("lib/work.py", "* 2", "* 3", "interpreter"),
    "a process that a pool starts": ("lib/work.py", "/ 2", "/ 3", "thread"),
    "a list in a tuple": ("lib/frozen.py", "list(PAIR[0])", "PAIR[0]", "frozen"),
    "a list in a frozendict": ("lib/frozen.py", "list(TABLE['tags'])", "TABLE['tags']", "frozen"),
    "a list behind a proxy": ("lib/frozen.py", "list(VIEW['tags'])", "VIEW['tags']", "frozen"),
    "a lazy import under a patch": ("lib/cart.py", "'sum'", "total()", "total"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edit(recorded_copy, edit):
    project, (path, old, new, broken) = recorded_copy(PROJECT, "3.15"), EDITS[edit]
    project.edit(path, old, new)
    assert project.check("--quick")["new_failure_nodeids"] == [f"test_lib.py::test_{broken}"]


def test_the_first_use_of_a_lazy_import_leaves_nothing_behind(recorded_copy):
    project = recorded_copy(PROJECT, "3.15")
    project.edit("lib/cart.py", "return rate()", "return rate() + 0")
    assert project.check("--quick")["tests_run"] == 2  # with the one that starts an interpreter
