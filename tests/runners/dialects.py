"""One small project in four languages: modules with a function that returns a number, and tests of that number."""

import json

from tests.toolchains import install_js, use_go


class Pytest:
    crash, hang, unloadable = "__import__('os')._exit(0)", "__import__('time').sleep(600)", "import nowhere\n"

    def set_up(self, repo, monkeypatch):
        repo.write({".gitignore": "__pycache__/\n", "shop/__init__.py": ""})

    def module(self, name, value=1, top="", function="value"):
        return {f"shop/{name}.py": f"{top}def {function}():\n    return {value}\n"}

    def file(self, name):
        return f"tests/test_{name}.py"

    def id(self, name, case):
        return f"{self.file(name)}::test_{case}"

    def tests(self, name, *cases):
        return {self.file(name): f"import os, pytest\nfrom shop import {name} as module\n\n" + "\n".join(cases)}

    def case(self, name, expected=1, skip=False, function="value"):
        mark = "@pytest.mark.skip\n" if skip else ""
        return f"{mark}def test_{name}():\n    assert module.{function}() == {expected}\n"

    def unrelated(self, name):
        return f"def test_{name}():\n    assert True\n"

    def fails_once(self, name, marker):
        return f"def test_{name}():\n    assert os.path.isdir({marker!r}) or os.mkdir({marker!r})\n"


class Jest:
    crash, hang, unloadable = "process.exit(0)", "(() => { for (;;); })()", "require('./nowhere');\n"
    runner, export = "jest", "exports.{0} = () => {1};\n"
    header = "const fs = require('fs');\nconst subject = require('../src/{0}');\n"

    def set_up(self, repo, monkeypatch):
        install_js(repo, self.runner)
        repo.write({".gitignore": "node_modules\n", "package.json": json.dumps({"scripts": {"test": self.runner}})})

    def module(self, name, value=1, top="", function="value"):
        return {f"src/{name}.js": top + self.export.format(function, value)}

    def file(self, name):
        return f"test/{name}.test.js"

    def id(self, name, case):
        return f"{self.file(name)}::{case}"

    def tests(self, name, *cases):
        text = self.header.format(name) + "\n".join(cases)
        return {self.file(name): text if "fs." in text else text.partition("\n")[2]}

    def case(self, name, expected=1, skip=False, function="value"):
        test = "test.skip" if skip else "test"
        return f"{test}('{name}', () => {{\n  expect(subject.{function}()).toBe({expected});\n}});\n"

    def unrelated(self, name):
        return f"test('{name}', () => {{}});\n"

    def fails_once(self, name, marker):
        path = json.dumps(marker)
        return f"test('{name}', () => {{\n  expect(fs.existsSync({path}) || fs.mkdirSync({path})).toBe(true);\n}});\n"


class Vitest(Jest):
    unloadable = "import './nowhere.js';\n"
    runner, export = "vitest", "export const {0} = () => {1};\n"
    header = (
        "import fs from 'fs';\nimport {{ test, expect }} from 'vitest';\nimport * as subject from '../src/{0}.js';\n"
    )


class Go:
    crash, hang, unloadable = "*(*int)(nil)", "func() int { for {} }()", "var _ = nowhere\n"

    def set_up(self, repo, monkeypatch):
        use_go(monkeypatch)
        repo.write({"go.mod": "module example.com/shop\n\ngo 1.21\n"})

    def module(self, name, value=1, top="", function="value"):
        return {f"{name}/{name}.go": f"package {name}\n\n{top}func {function}() int {{ return {value} }}\n"}

    def file(self, name):
        return f"{name}/{name}_test.go"

    def id(self, name, case):
        return f"{self.file(name)}::Test_{case}"

    def tests(self, name, *cases):
        text = "\n".join(cases)
        imports = 'import "os"\n' * ("os." in text) + 'import "testing"\n'
        return {self.file(name): f"package {name}\n\n{imports}\n{text}"}

    def case(self, name, expected=1, skip=False, function="value"):
        body = "\tt.Skip()\n" * skip + f"\tif {function}() != {expected} {{\n\t\tt.Fail()\n\t}}\n"
        return f"func Test_{name}(t *testing.T) {{\n{body}}}\n"

    def unrelated(self, name):
        return f"func Test_{name}(t *testing.T) {{}}\n"

    def fails_once(self, name, marker):
        body = f"if os.Mkdir({json.dumps(marker)}, 0o700) == nil {{ t.Fail() }}"
        return f"func Test_{name}(t *testing.T) {{ {body} }}\n"


DIALECTS = {"pytest": Pytest(), "jest": Jest(), "vitest": Vitest(), "go": Go()}


def start(repo, *parts):
    """Commit these sets of files on main, and go to a branch."""
    repo.commit({name: text for part in parts for name, text in part.items()})
    repo.git("checkout", "-qb", "work")


def scope_after(repo, files):
    """The targets that writing `files` would run. The files are then put back."""
    repo.write(files)
    scope = repo.run("scope", "--json").json
    repo.git("checkout", "-q", ".")
    repo.git("clean", "-fdq")
    assert scope["doubts"] == []
    return scope["test_targets"]
