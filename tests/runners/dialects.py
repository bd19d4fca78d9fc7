"""One small project for each runner: modules with a function that returns a number, and tests of that number."""

import json

from tests.toolchains import install_js, use_cargo, use_go, use_maven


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


class Tape(Jest):
    runner, script = "tape", "tape test/*.js"
    header = "const fs = require('fs');\nconst test = require('tape');\nconst subject = require('../src/{0}');\n"

    def set_up(self, repo, monkeypatch):
        install_js(repo, self.runner, source="tap-js")
        ignored, manifest = "node_modules\n.tap\n", json.dumps({"scripts": {"test": self.script}})
        repo.write({".gitignore": ignored, "package.json": manifest})

    def id(self, name, case):
        return case

    def case(self, name, expected=1, skip=False, function="value"):
        return self._case(name, f"subject.{function}() === {expected}", skip)

    def unrelated(self, name):
        return self._case(name, "true")

    def fails_once(self, name, marker):
        return self._case(name, "fs.existsSync({0}) || fs.mkdirSync({0})".format(json.dumps(marker)))

    def _case(self, name, claim, skip=False):
        return f"test{'.skip' * skip}('{name}', async (t) => {{\n  t.ok({claim});\n}});\n"


class Tap(Tape):
    runner = script = "tap"
    header, id = Tape.header.replace("test = require('tape')", "{{ test, skip }} = require('tap')"), Jest.id

    def set_up(self, repo, monkeypatch):
        super().set_up(repo, monkeypatch)
        repo.write({".taprc": "typecheck: false\ntype-strip-only: true\n"})  # or each file loads TypeScript

    def _case(self, *arguments):
        return super()._case(*arguments).replace("test.skip", "skip")


class Ava(Tape):
    runner = script = "ava"
    header, id = Tape.header.replace("'tape')", "'ava').default"), Jest.id

    def _case(self, *arguments):
        return super()._case(*arguments).replace("t.ok", "t.truthy")


class Cargo:
    crash, unloadable = "std::process::exit(0)", "use nowhere;\n"

    def set_up(self, repo, monkeypatch):
        use_cargo(monkeypatch)
        manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
        lock = 'version = 3\n\n[[package]]\nname = "shop"\nversion = "1.0.0"\n'
        repo.write({".gitignore": "target\n", "Cargo.toml": manifest, "Cargo.lock": lock, "src/lib.rs": ""})
        repo.call("cargo", "generate-lockfile", "--offline")

    def module(self, name, value=1, top="", function="value"):
        return {f"src/{name}.rs": f"{top}pub fn {function}() -> i32 {{ {value} }}\n"}

    def file(self, name):
        return f"tests/{name}.rs"

    def id(self, name, case):
        return f"{self.file(name)} ({name})::{case}"

    def tests(self, name, *cases):
        return {self.file(name): f'#[path = "../src/{name}.rs"]\nmod subject;\n\n' + "\n".join(cases)}

    def case(self, name, expected=1, skip=False, function="value"):
        mark = "#[ignore]\n" * skip
        return f"#[test]\n{mark}fn {name}() {{\n    assert_eq!(subject::{function}(), {expected});\n}}\n"

    def unrelated(self, name):
        return f"#[test]\nfn {name}() {{}}\n"

    def fails_once(self, name, marker):
        return f"#[test]\nfn {name}() {{ assert!(std::fs::create_dir({json.dumps(marker)}).is_err()); }}\n"


class Maven:
    crash, unloadable = "new Object() { int exit() { System.exit(0); return 1; } }.exit()", "import nowhere.Thing;\n"

    def set_up(self, repo, monkeypatch):
        use_maven(repo)
        versions = {"compiler": "3.10.1", "resources": "3.3.0", "surefire": "2.22.3"}
        plugin = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
        pom = f"""<project>
            <modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
            <properties><maven.compiler.release>11</maven.compiler.release></properties>
            <dependencies><dependency>
                <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
            </dependency></dependencies>
            <build><plugins>{"".join(plugin.format(*each) for each in versions.items())}</plugins></build>
        </project>"""
        repo.write({".gitignore": "target\n", "pom.xml": pom})

    def module(self, name, value=1, top="", function="value"):
        text = f"{top}class {name.title()} {{ static int {function}() {{ return {value}; }} }}\n"
        return {f"src/main/java/{name.title()}.java": text}

    def file(self, name):
        return f"src/test/java/{name.title()}Test.java"

    def id(self, name, case):
        return f"{name.title()}Test::{case}_"

    def tests(self, name, *cases):
        top = f"import org.junit.*;\n\npublic class {name.title()}Test extends {name.title()} {{\n"
        return {self.file(name): top + "\n".join(cases) + "}\n"}

    def case(self, name, expected=1, skip=False, function="value"):
        return self._case(name, f"{function}() == {expected}", "@Ignore " * skip)

    def unrelated(self, name):
        return self._case(name, "true")

    def fails_once(self, name, marker):
        return self._case(name, f"!new java.io.File({json.dumps(marker)}).mkdir()")

    def _case(self, name, claim, mark=""):
        return f"@Test {mark}public void {name}_() {{\n    Assert.assertTrue({claim});\n}}\n"


# These always run whole, and a crash or a file that does not load may take other tests with it.
WHOLE = {"tape": Tape(), "tap": Tap(), "ava": Ava(), "cargo": Cargo(), "maven": Maven()}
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
