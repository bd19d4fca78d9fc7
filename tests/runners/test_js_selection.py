"""Jest and Vitest reuse a pass only while all that its file was seen to load, read and run stays the same."""

import json
import sys

import pytest

from taskgate.runners.js.functions import edited_functions
from tests.runners.dialects import scope_after, start
from tests.runners.test_js import IGNORE, js_test, manifest
from tests.support import failures
from tests.toolchains import install_js

MONEY = (
    "function rate() {\n  return 1;\n}\n\nfunction fee(rush) {\n  if (rush) {\n    return 5;\n  }\n  return 1;\n}\n\n"
    "function unused() {\n  return 1;\n}\n"
)
ALL = ["."]


def selected(repo, files):
    """Without the one file that runs for any change."""
    return [target for target in scope_after(repo, files) if target != "cli.test.js"]


@pytest.fixture(params=["jest", "vitest"])
def shop(request, repo):
    def load(names, path):
        is_jest = request.param == "jest"
        return f"const {{ {names} }} = require('{path}');" if is_jest else f"import {{ {names} }} from '{path}';"

    install_js(repo, request.param)
    exports = "module.exports = { rate, fee };\n" if request.param == "jest" else "export { rate, fee };\n"
    setup = {"setupFiles": ["./setup.js"]}
    settings = (
        {"jest.config.js": f"require('./limits'); module.exports = {json.dumps(setup)};"}
        if request.param == "jest"
        else {
            "vitest.config.js": f"import './limits'; export default {json.dumps({'test': setup | {'globals': True}})}"
        }
    )
    tests = {
        "rate.test.js": js_test("rate()", top=load("rate", "./linked/money")),
        "fee.test.js": js_test("fee()", top=load("fee", "./src/money")),
        "data.test.js": js_test("readFileSync('rows.csv').length", top=load("readFileSync", "fs")),
        "list.test.js": js_test("readdirSync('steps').length", top=load("readdirSync", "fs")),
        "cli.test.js": js_test("spawnSync('node', ['cli.js']).status", top=load("spawnSync", "child_process")),
    }
    files = {"src/money.js": MONEY + exports, "rows.csv": "1", "steps/1.js": "", "cli.js": "process.exit(1);"}
    (repo.root / "linked").symlink_to("src")
    others = {"setup.js": "", "limits.js": "", "unread.csv": "", "src/idle.js": "", "tool.py": ""}
    start(repo, IGNORE, manifest(request.param), settings, tests, files, others)
    repo.run("baseline")
    return repo


def test_what_a_change_selects(shop):
    money = shop.read("src/money.js")
    assert selected(shop, {"src/money.js": money.replace("return 5", "return 6")}) == ["fee.test.js"]
    assert selected(shop, {"src/money.js": "rate();\n" + money}) == ["fee.test.js", "rate.test.js"]
    assert selected(shop, {"src/money.js": "// words\n" + money}) in (["fee.test.js"], ["rate.test.js"])
    helper = "const RUSH = 6;\n" + money.replace("return 5", "return RUSH")
    assert selected(shop, {"src/money.js": helper}) == ["fee.test.js"]
    assert selected(shop, {"rows.csv": "2"}) == ["data.test.js"]
    assert selected(shop, {"steps/2.js": ""}) == ["list.test.js"]
    assert selected(shop, {"src/money.ts": ""}) in (["fee.test.js", "rate.test.js"], ALL)
    assert scope_after(shop, {"src/idle.js": "1"}) == ["cli.test.js"]
    assert scope_after(shop, {"README.md": "words"}) == []
    assert len(scope_after(shop, {"setup.js": "1"})) == 5
    assert selected(shop, {"unread.csv": "1"}) == ([] if sys.platform == "linux" else ALL)
    for path, text in {"limits.js": "1", "unread.csv": None, "src/idle.js": None}.items():
        assert selected(shop, {path: text}) == ALL, path

    # One test must still load the module, and the lines are named.
    shop.edit("src/money.js", "unused() {\n  return 1", "unused() {\n  return 2")
    evidence = shop.check("--quick")
    assert (evidence["outcome"], evidence["tests_run"], evidence["tests_reused"]) == ("no_coverage", 2, 3)
    assert evidence["uncovered_lines"] == {"src/money.js": "13"}
    shop.edit("src/money.js", "rate() {\n  return 1", "rate() {\n  return 2")
    assert failures(shop.check("--quick")) == {"rate.test.js::it": "broken"}


def test_a_listing_concerns_only_the_names_that_it_gave(repo):
    install_js(repo, "jest")
    tests = {
        f"{name}.test.js": js_test(f"require('fs').readdirSync('site', {{ recursive: {deep} }}) && 1")
        for name, deep in {"deep": "true", "flat": "false"}.items()
    }
    start(repo, IGNORE, manifest("jest"), tests, {"site/notes/a.md": "", "site/notes/b.md": "", "site/old/a.md": ""})
    repo.run("baseline")
    assert scope_after(repo, {"site/notes/c.md": "", "site/notes/a.md": None}) == ["deep.test.js"]
    for path, text in {"site/a.md": "", "site/new/inner/a.md": "", "site/old/a.md": None}.items():
        assert scope_after(repo, {path: text}) == list(tests), path


def test_a_run_at_the_base_leaves_selection_as_narrow(shop):
    money = shop.read("src/money.js")
    shop.edit("src/money.js", "rate() {\n  return 1", "rate() {\n  return 2")
    assert failures(shop.check("--quick")) == {"rate.test.js::it": "broken"}
    assert selected(shop, {"src/money.js": money.replace("return 5", "return 6")}) == ["fee.test.js"]


def test_a_new_file_that_the_selected_tests_do_not_load_runs_the_rest(repo):
    install_js(repo, "jest")
    optional = js_test("n", top="let n = 1; try { n = require('./plugin'); } catch {}")
    files = {"a.test.js": js_test("require('./a')"), "a.js": "module.exports = 1;", "b.test.js": optional}
    start(repo, IGNORE, manifest("jest"), files)
    repo.run("baseline")
    repo.write({"a.js": "module.exports = 0 + 1;", "plugin.js": "module.exports = 2;"})
    assert failures(repo.check("--quick")) == {"b.test.js::it": "broken"}


@pytest.mark.parametrize("source", ["js", "vite6"])
def test_what_vite_reads_for_a_module_selects_the_tests_that_load_it(repo, source):
    install_js(repo, "vitest", source=source)
    files = {
        "vitest.config.js": "export default { test: { globals: true } };",
        "rate.json": "1",
        "rate.test.js": js_test("rate", top="import rate from './rate.json';"),
        "steps/1.js": "",
        "steps.js": "export default Object.keys(import.meta.glob('./steps/*.js', { eager: true }));",
        "steps.test.js": js_test("steps.length", top="import steps from './steps.js';"),
        "fee.js": "// 1\nexport default 1;\n",
        "other.test.js": js_test("fee", top="import fee from './fee.js';"),
        **{f"text{n}.test.js": js_test("+text[3]", top="import text from './fee.js?raw';") for n in (1, 2)},
    }
    start(repo, IGNORE, manifest("vitest"), files)
    repo.run("baseline")
    assert scope_after(repo, {"rate.json": "2"}) == ["rate.test.js"]
    assert scope_after(repo, {"steps/2.js": ""}) == ["steps.test.js"]
    assert {"text1.test.js", "text2.test.js"} <= {*scope_after(repo, {"fee.js": "// 2\nexport default 1;\n"})}


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_file_that_node_opens_in_native_code(repo, runner):
    install_js(repo, runner)
    load = "const { readFileSync } = require('fs');"
    count = "new (require('node:sqlite').DatabaseSync)('rows.db').prepare('select * from sqlite_schema').all().length"
    files = {
        "rows.db": "",
        "bytes.test.js": js_test("readFileSync('rows.db') && 1", top=load),
        "query.test.js": js_test(count, 0),
    }
    start(repo, IGNORE, manifest("jest" if runner == "jest" else "vitest --globals"), files)
    repo.run("baseline")
    repo.write({"rows.db": "this is no database, whatever its name says"})
    assert failures(repo.check("--quick")) == {"query.test.js::it": "broken"}


@pytest.mark.parametrize("source", ["js", "vite6"])
def test_vitest_with_a_stylesheet_inside_another(repo, source):
    install_js(repo, "vitest", source=source)
    files = {
        "vitest.config.js": "export default { test: { css: true, globals: true } };",
        "base.css": ".a { color: red }",
        "main.css": '@import "./base.css";',
        "a.test.js": js_test("css.includes('red')", "true", top="import css from './main.css?inline';"),
        "b.test.js": js_test(1, top="import './base.css';"),
    }
    start(repo, IGNORE, manifest("vitest"), files)
    repo.call("node_modules/.bin/vitest", "run")  # fills its own cache
    repo.run("baseline")
    repo.edit("base.css", "red", "blue")
    assert failures(repo.check("--quick")) == {"a.test.js::it": "broken"}


@pytest.mark.parametrize(
    ("old", "new", "spans"),
    [
        ("return 5;", "return 6;", [(5, 10)]),
        ("return 5;", "} } sideEffect(); function other() { {", None),
        ("fee(rush)", "fee(rush = true)", None),
        ("return 5;", "return (;", None),
        ("return 5;", "vi.mock('./tax');", None),
        ("\n\nfunction fee", "\nconst cached = rate();\nfunction fee", None),
    ],
)
def test_only_an_edit_inside_a_function_is_placed(old, new, spans):
    assert edited_functions("money.ts", MONEY.encode(), MONEY.replace(old, new).encode()) == spans


@pytest.mark.parametrize(
    ("code", "spans"),
    [
        ("function make() { n += 0; return () => {\n  return 5;\n}; }", None),
        ("function make() { n += 0;\n  function inner() {\n    return 5;\n  } }", None),
        ("function make() { n += 5; return () => {\n  return 0;\n}; }", [(1, 3)]),
        ("function outer() {\n  return function () { n += 0; return () => {\n    return 5;\n  }; };\n}", [(1, 5)]),
    ],
)
def test_a_function_that_starts_no_line_cannot_show_that_it_was_not_called(code, spans):
    assert edited_functions("make.js", code.encode(), code.replace("0", "1").encode()) == spans


def test_vitests_type_check_hides_no_failure_and_leaves_other_files_their_records(repo):
    install_js(repo, "vitest", "typescript")
    (repo.root / "node_modules/.bin/tsc").symlink_to("../typescript/bin/tsc")
    top = "import { expect, test } from 'vitest';\nimport { rate } from './rate';\n"
    options = {"strict": True, "skipLibCheck": True, "module": "preserve", "target": "esnext", "types": []}
    files = {
        "vitest.config.js": "export default { test: { typecheck: { enabled: true, include: ['both*', '*-d.ts'] } } };",
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["*.ts"]}),
        "rate.ts": "export const rate: number = 1;",
        "both.test.ts": top + "test('it', () => expect(rate).toBe(1));",
        "rate.test-d.ts": top + "test('it', () => { rate satisfies number; });",
        "other.test.ts": "import { test } from 'vitest';\ntest('it', () => {});",
    }
    start(repo, IGNORE, manifest("vitest"), files)
    repo.run("baseline")
    assert scope_after(repo, {"rate.ts": "export const rate = 1;"}) == ["both.test.ts", "rate.test-d.ts"]
    repo.edit("rate.ts", "number = 1", "string = '1'")
    assert failures(repo.check("--quick")) == {"both.test.ts::it": "broken", "rate.test-d.ts::it[types]": "broken"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("return 1", "return 2", [(2, 5)]), ("return 1", "return new Db()", None), ("open();", "", None)],
)
def test_an_edit_that_makes_typescript_keep_or_drop_an_import(old, new, expected):
    code = "import { Db, open } from './db';\nfunction count(db: Db, kind: typeof Db) {\n  open();\n  return 1;\n}\n"
    assert edited_functions("a.ts", code.encode(), code.replace(old, new).encode()) == expected


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_spies_links_and_modules_that_are_not_there(repo, runner):
    install_js(repo, runner)
    spies = "jest" if runner == "jest" else "vi"
    bodies = {
        "spy": f"const s = [{spies}.spyOn(path, 'resolve'), {spies}.spyOn(process, 'cwd')]; fs.readFileSync('a.csv');"
        " expect(s.flatMap((each) => each.mock.calls)).toEqual([]);",
        "link": "const link = fs.mkdtempSync(require('os').tmpdir() + '/') + '/l'; fs.symlinkSync(__dirname, link);"
        " fs.readFileSync(link + '/a.csv');",
        "optional": "expect(() => require('./de.json')).toThrow();",
        "german": "",
    }
    top = "const fs = require('fs'), path = require('path');\n"
    tests = {f"{name}.test.js": f"{top}test('it', () => {{ {body} }});" for name, body in bodies.items()}
    settings = {"vitest.config.mjs": "export default { test: { globals: true } }"} if runner == "vitest" else {}
    start(repo, IGNORE, manifest(runner), settings, tests, {"a.csv": "1"})
    assert repo.run("baseline", "--json").json["failed"] == 0
    assert scope_after(repo, {"a.csv": "2"}) == ["link.test.js", "spy.test.js"]
    assert scope_after(repo, {"a.csv": None}) == ALL
    assert scope_after(repo, {"de.json": "1", "german.test.js": js_test("require('./de.json')")}) == [
        "german.test.js",
        "optional.test.js",
    ]


def test_which_files_called_a_function_also_after_vitests_hooks(repo):
    install_js(repo, "vitest")
    top = "import { test, expect, aroundAll } from 'vitest'; import { close } from './db.js';"
    around = top + " aroundAll(async (run) => { await run(); close(); });"
    tests = {"around.test.js": js_test(1, top=around), "calls.test.js": js_test("close()", top=top)}
    # The source map puts this comment, and what Vite adds, on the last line of the function before it.
    db = "export function close() {\n  return 1;\n}\n/**\n * Words.\n */\nexport function open() {}\n"
    start(repo, IGNORE, manifest("vitest"), tests, {"db.js": db, "loads.test.js": js_test("1 || close()", top=top)})
    repo.run("baseline")
    assert scope_after(repo, {"db.js": db.replace("1", "2")}) == list(tests)


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_data_that_only_native_code_opens_runs_everything(repo):
    install_js(repo, "vitest")
    files = {
        "tsconfig.json": '{ "extends": "./shared/base.json" }',
        "shared/base.json": '{ "compilerOptions": { "useDefineForClassFields": true } }',
        "a.test.ts": js_test("Object.keys(new (class { field?: number })()).length"),
        "site/package-lock.json": "{}",
        "site/page.astro": "",
    }
    start(repo, IGNORE, manifest("vitest --globals"), files)
    assert repo.run("baseline", "--json").json["failed"] == 0
    assert scope_after(repo, {"site/package-lock.json": "{ }", "site/page.astro": "1"}) == []
    assert scope_after(repo, {"shared/base.json": "{}"}) == ALL


def test_what_each_of_vitests_environments_loads_is_everyones(repo):
    install_js(repo, "vitest")
    setup = "{ name: 'own', viteEnvironment: 'ssr', setup: () => ({ teardown() {} }) }"
    projects = [{"test": {"name": n, "include": [f"{n}.test.js"], "environment": f"./{n}.mjs"}} for n in "ab"]
    files = {f"{name}.test.js": js_test(1, top="import { expect, test } from 'vitest';") for name in "ab"}
    files["vitest.config.js"] = f"export default {json.dumps({'test': {'projects': projects}})}"
    files |= {f"{name}.mjs": f"export default {setup};" for name in "ab"}
    start(repo, IGNORE, manifest("vitest --no-file-parallelism"), files)
    assert repo.run("baseline", "--json").json["failed"] == 0
    assert [scope_after(repo, {f"{name}.mjs": ""}) for name in "ab"] == [ALL, ALL]


def test_what_the_change_does_not_reach_needs_no_run_outside_the_head(repo, tmp_path):
    def sides_of_b(files):
        log.write_text("")
        repo.write(files)
        return repo.check("--quick", "--base", "HEAD"), log.read_text().split()

    install_js(repo, "jest")
    log = tmp_path / "sides"
    note = f"require('fs').appendFileSync({json.dumps(str(log))}, process.env.TASKGATE_SIDE + ' ');"
    files = {f"{name}.js": "module.exports = 1;" for name in "ab"} | {"a.test.js": js_test("require('./a')")}
    start(repo, IGNORE, manifest("jest"), files, {"b.test.js": js_test("require('./b')", 2, top=note)})
    repo.run("baseline")
    for path, expected in {"a.js": ["head"], "b.js": ["head", "base"]}.items():
        evidence, sides = sides_of_b({path: "module.exports = 0 + 1;"})
        assert (evidence["pre_existing_nodeids"], sides) == (["b.test.js::it"], expected)

    # The old version of an edited test runs only if the change reaches it.
    repo.commit({"b.test.js": js_test("require('./b')", top=note)})
    repo.run("baseline", "--base", "HEAD")
    evidence, sides = sides_of_b({"b.test.js": js_test("!!require('./b')", "true", top=note)})
    assert (evidence["outcome"], sides) == ("no_new_failures", ["head"])
    assert failures(sides_of_b({"b.js": "module.exports = 2;"})[0]) == {"b.test.js::it": "weakened"}


def test_a_type_that_ts_jest_checks_from_its_cache(repo):
    install_js(repo, "jest", "ts-jest", "typescript")
    options = {"module": "commonjs", "types": [], "lib": ["es5"], "skipLibCheck": True}
    top = "import { rate } from './rate';\ndeclare const test: any, expect: any;"
    files = {
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "rate.ts": "export const rate: number = 1;\n",
        **{f"{name}.test.ts": js_test("rate * 1", top=top) for name in "ab"},
    }
    start(repo, IGNORE, manifest("jest --preset ts-jest --runInBand"), files)
    repo.call("npm", "test")
    repo.run("baseline")
    assert scope_after(repo, {"rate.ts": "export const rate: unknown = 1;\n"}) == ALL


def test_a_file_comes_that_a_caught_import_did_not_find(repo):
    install_js(repo, "vitest")
    load = "export const load = (name) => import(/* @vite-ignore */ `./${name}.json`).then(() => 1, () => 0);\n"
    test = "import { expect, test } from 'vitest';\nimport { load } from './load';\n"
    test += "test('it', async () => { expect(await load('fr')).toBe(0); });\n"
    start(repo, IGNORE, manifest("vitest"), {"load.js": load, "a.test.js": test})
    repo.run("baseline")
    repo.write({"fr.json": "{}", "b.test.js": test.replace("toBe(0)", "toBe(1)")})
    assert failures(repo.check("--quick")) == {"a.test.js::it": "broken"}
