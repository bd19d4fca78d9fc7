"""A test that starts Python runs again for what that Python used, and only for that."""

import pytest

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "lib/__init__.py": "",
    "lib/sums.py": "STEP = 1\n\ndef up(n):\n    return n + STEP\n\ndef down(n):\n    return n - 1\n",
    "lib/words.py": "import pkgutil\n\ndef greet():\n    return pkgutil.get_data('lib', 'word.txt').decode()\n",
    "lib/word.txt": "hello",
    "lib/small.bin": "1",
    "lib/apart.py": "def one():\n    return 1\n",
    "lib/tool.py": "from lib.sums import up\n\nif __name__ == '__main__':\n    print(up(1))\n",
    "tests/test_apart.py": "from lib import apart, sums\n\ndef test_one():\n    assert apart.one()\n",
    "tests/test_child.py": """
        import subprocess, sys

        def python(*words):
            return subprocess.check_output([sys.executable, *words], text=True).strip()

        def test_module():
            assert python('-m', 'lib.tool') == '2'

        def test_down():
            assert python('-c', 'from lib.sums import down; print(down(2))') == '1'

        def test_data():
            assert python('-c', 'from lib.words import greet; print(greet())') == 'hello'

        def test_size():
            assert python('-c', 'import os; print(os.path.getsize("lib/small.bin"))') == '1'

        def test_optional():
            assert python('-c', 'import importlib.util as u; print(u.find_spec("lib.extra"))') == 'None'

        def test_nothing_more_is_loaded():
            assert python('-c', 'import sys; print({"typing", "re", "threading"} & {*sys.modules})') == 'set()'
        """,
    "tests/test_unseen.py": """
        import subprocess, sys
        from unittest import mock

        def test_shell():
            assert subprocess.check_output(f'cd . && {sys.executable} -m lib.tool', shell=True).strip() == b'2'

        def test_killed():
            with mock.patch('shutil.which') as which, mock.patch('os.makedirs') as make:
                subprocess.run([sys.executable, '-c', 'import os; os._exit(0)'], check=True)
            assert not (which.called or make.called)

        def test_grandchild():
            subprocess.run([sys.executable, '-c', 'import os; os.system("true")'], check=True)
        """,
}
UNSEEN = 3
EDITS = {
    "a statement": ("lib/sums.py", "n - 1", "n - 2", ["child.py::test_down"], 1),
    "a constant": ("lib/sums.py", "STEP = 1", "STEP = 2", ["child.py::test_module", "unseen.py::test_shell"], 2),
    "the program": ("lib/tool.py", "up(1)", "up(2)", ["child.py::test_module", "unseen.py::test_shell"], 1),
    "its data": ("lib/word.txt", "hello", "bye", ["child.py::test_data"], 1),
    "a new module": ("lib/extra.py", None, "", ["child.py::test_optional"], 6),
    "a size": ("lib/small.bin", "1", "12", ["child.py::test_size"], 7),
    "other code": ("lib/apart.py", "return 1", "return 2", [], 1),
}


@pytest.mark.parametrize(("version", "edit"), [*(("3.15", edit) for edit in EDITS), ("3.9", "a statement")])
def test_edit(recorded_copy, version, edit):
    project, (path, old, new, broken, selected) = recorded_copy(PROJECT, version), EDITS[edit]
    project.edit(path, old, new) if old else project.write({path: new})
    evidence = project.check("--quick")
    assert sorted(evidence["new_failure_nodeids"]) == [f"tests/test_{name}" for name in broken]
    assert selected <= evidence["tests_run"] - UNSEEN <= selected + (edit == "a statement")  # before 3.12, by file
