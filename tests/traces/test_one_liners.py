"""Code that shares its line with its `def` or `lambda`. From 3.13, Python tells of no new line there."""

import pytest

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "lib.py": """
        def up(n): return n + 1
        def pair(n): yield from (n, n + 2)
        async def later(n): return n + 3
        def scaler():
            return lambda n: n * 4
        def idle(): return 5
        """,
    "test_lib.py": """
        import asyncio, lib

        def test_up():
            assert lib.up(1) == 2

        def test_pair():
            assert list(lib.pair(0)) == [0, 2]

        def test_later():
            assert asyncio.run(lib.later(0)) == 3

        def test_scaler():
            assert lib.scaler()(1) == 4
        """,
}


@pytest.mark.parametrize(("name", "old"), [("up", "+ 1"), ("pair", "+ 2"), ("later", "+ 3"), ("scaler", "* 4")])
def test_an_edit_runs_its_test(recorded_copy, name, old):
    project = recorded_copy(PROJECT, "3.15")
    project.edit("lib.py", old, "- 9")
    evidence = project.check("--quick")
    assert (evidence["new_failure_nodeids"], evidence["tests_run"]) == ([f"test_lib.py::test_{name}"], 1)
