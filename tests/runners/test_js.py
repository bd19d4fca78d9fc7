"""What is particular to JavaScript and TypeScript."""

import json

import pytest

from taskgate.runners.js.script import Script
from taskgate.runners.js.sorting import test_scripts as scripts_of
from tests.runners.dialects import start
from tests.support import failures, require, require_program
from tests.toolchains import PNPM, TOOLS, install_js

EARLY_JEST = TOOLS / "early-js/node_modules/jest"
EARLY_MOCHA = EARLY_JEST.with_name("mocha")
ODD, NG = Script("unknown", "odd"), Script("npm", "ng test", "--watch=false")
AVA = Script("ava", "ava")
WHOLE = Script("likely", "npm run test")
IGNORE = {".gitignore": "node_modules\ndist\n"}


def manifest(test=None, folder=".", scripts=(), **fields):
    scripts = dict(scripts) | ({"test": test} if test else {})
    return {f"{folder}/package.json": json.dumps({"scripts": scripts, **fields})}


def js_test(actual, expected=1, top=""):
    return f"{top}\ntest('it', () => {{ expect({actual}).toBe({expected}); }});\n"


@pytest.mark.parametrize(
    ("scripts", "found"),
    [
        ({"test": "eslint . && jest --coverage --bail 1 -c ci.js"}, [Script("jest", "jest", "-c ci.js")]),
        ({"test": "cross-env TZ=UTC npx jest --watch"}, [Script("jest", "cross-env TZ=UTC jest")]),
        ({"test": "pnpm vitest run --reporter verbose src"}, [Script("vitest", "vitest", "src")]),
        ({"test": "A=1 npm run unit -- -i", "unit": "jest"}, [Script("jest", "A=1 jest", "-i")]),
        (
            {"test": "run-s lint test:*", "lint": "odd", "test:a": "c8 --100 node --test"},
            [Script("node", "node --test")],
        ),
        ({"pretest": "tsc", "test": "nyc mocha -R dot t/"}, [Script("mocha", "mocha", "t/", ("tsc",))]),
        ({"test": "tsc --noEmit && react-scripts test"}, [Script("jest", "react-scripts test")]),
        ({"test": "jest --config build/jest.js --cache"}, [Script("jest", "jest", "--config build/jest.js --cache")]),
        ({"test": 'echo "Error: no jest here" && exit 1'}, []),
        ({"test": "npm test --workspaces"}, []),
        ({"test": "pnpm -r test"}, []),
        ({"test": 'pnpm run "/^test:.*/"', "test:lint": "eslint .", "test:spec": "ava"}, [AVA]),
        ({"test": "jest -w 2 -o"}, [Script("jest", "jest", "-w 2")]),
        ({"test": "jest --only-changed --update-snapshot -f --run-in-band"}, [Script("jest", "jest", "--run-in-band")]),
        ({"test": "vitest -u all --since-last-run --lastFailed src"}, [Script("vitest", "vitest", "src")]),
        (
            {"test": "node --experimental-test-coverage --test --test-coverage-lines 90 --test-rerun-failures=state t"},
            [Script("node", "node --test", "t")],
        ),
        ({"test": "npm run test"}, []),
        (
            {"pretest": "yarn build", "build": "tsc", "test": "mocha"},
            [Script("mocha", "mocha", "", ("npm run build",))],
        ),
        (
            {"test": "pnpm run gen:build -v && ava", "gen:build": "x"},
            [Script("ava", "ava", "", ("npm run gen:build -- -v",))],
        ),
        ({"test": "xo && ava && tsd"}, [Script("ava", "ava"), Script("types", "tsd")]),
        ({"test": "jest && npx playwright test"}, [Script("jest", "jest"), Script("npm", "playwright test")]),
        ({"test": "nyc -r lcov npm run --silent spec", "spec": "mocha -R spec"}, [Script("mocha", "mocha")]),
        ({"pretest": "yarn lint", "lint": "odd test", "test": "tape t | faucet"}, [Script("tape", "tape", "t")]),
        (
            {"test": "mocha && odd tests/ && odd"},
            [Script("mocha", "mocha"), Script("likely", "odd tests/"), ODD],
        ),
        ({"test": "turbo run test && pytest tests"}, []),
        ({"test": "cd web && mocha"}, [Script("likely", "npm run test")]),
        ({"test": "node test/build.js && ng test"}, [Script("npm", "node test/build.js"), NG]),
        ({"test": "ava && npm run test:build", "test:build": "x"}, [AVA, Script("likely", "npm run test:build")]),
        ({"test": "ava && npm run test:format", "test:format": "odd"}, [AVA, ODD]),
        ({"test": "ava && python3 compare.py && uv run pytest"}, [AVA, Script("unknown", "python3 compare.py")]),
        ({"test": "rm -r dist && tsc && ava"}, [AVA._replace(prepare=("rm -f -r dist", "tsc"))]),
        ({"test": "tsc && ava && rm -r dist"}, [AVA._replace(before=("tsc",), after=("rm -f -r dist",))]),
        ({"test": "rimraf dist && ava && tsc"}, [AVA._replace(before=("rimraf dist",), after=("tsc",))]),
        ({"test": "tsc && mkdir out && ava"}, [AVA._replace(prepare=("tsc",), before=("mkdir out",))]),
        ({"test": "npm run db:clean && ava", "db:clean": "odd"}, [AVA._replace(before=("odd",))]),
        (
            {"test": "npm run clean && tsc && ava", "clean": "rimraf dist"},
            [AVA._replace(prepare=("rimraf dist", "tsc"))],
        ),
        ({"test": "rimraf coverage && ava"}, [AVA]),
        ({"pretest": "rm -rf ./coverage/* .nyc_output", "test": "ava"}, [AVA]),
        ({"test": "rimraf test.db && ava"}, [AVA._replace(before=("rimraf test.db",))]),
        (
            {"test": "ava && rimraf out && odd"},
            [AVA, ODD._replace(before=("rimraf out",))],
        ),
        ({"test": "rimraf out && mkdir out && ava"}, [AVA._replace(before=("rimraf out", "mkdir out"))]),
        ({"test": "rimraf out"}, []),
        ({"test": "rimraf build && ava"}, [AVA._replace(before=("rimraf build",))]),
        ({"test": "ava && rimraf build"}, [AVA._replace(after=("rimraf build",))]),
        ({"test": "node test/seed.js && ava"}, [AVA._replace(before=("node test/seed.js",))]),
        ({"test": "up && ava && odd"}, [AVA._replace(before=("up",), after=("odd",), may_swap=True)]),
        ({"test": "rm -r $npm_package_config_out/* && tsc && ava"}, [WHOLE]),
        ({"test": 'ava "${INIT_CWD}/t"'}, [WHOLE]),
        ({"test": "V=$npm_package_version ava"}, [Script("ava", "V=$npm_package_version ava")]),
        ({"test": "ava && tsc && odd"}, [AVA, ODD._replace(prepare=("tsc",))]),
        ({"test": "ava", "posttest": "odd"}, [AVA, ODD]),
        ({"test": "ava", "posttest": "npx npm@'>=10.2' audit && npx -y @biomejs/biome@2 check"}, [AVA]),
        ({"test": "ava && npx odd@2"}, [AVA, Script("unknown", "npx odd@2")]),
        ({"test": "ava && npx @some/odd"}, [AVA, Script("unknown", "npx @some/odd")]),
        ({"test": "node gen.js && ava"}, [AVA._replace(before=("node gen.js",))]),
        ({"test": "cd client && jest"}, [WHOLE]),
        ({"test": "jest || jest"}, [WHOLE]),
        ({"test": "jest; echo done", "posttest": "ava"}, [WHOLE]),
        ({"test": "jest $(cat list) > out.txt"}, [WHOLE]),
        ({"test": "jest 'unclosed"}, [WHOLE]),
        ({"test": "cd client && npm test"}, []),
        ({"test": "docker run image jest"}, [Script("unknown", "docker run image jest")]),
        ({"test": "jest -t 'a --watch && b' --watch"}, [Script("jest", "jest", "-t 'a --watch && b'")]),
        ({"test": "export TZ=UTC && vitest"}, [Script("vitest", "export TZ=UTC && vitest")]),
        ({"test": "bun test"}, [Script("npm", "bun test")]),
    ],
)
def test_the_runner_is_found_in_the_test_script(scripts, found):
    assert scripts_of({"scripts": scripts}) == found


def test_jest_with_typescript_and_a_mapped_module(repo):
    install_js(repo, "jest", "ts-jest", "typescript")
    options = {"isolatedModules": True, "esModuleInterop": True, "module": "commonjs"}
    config = {"preset": "ts-jest", "moduleNameMapper": {"^prices-(.*)$": "<rootDir>/src/$1"}}
    files = {
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "ci/settings.json": json.dumps({**config, "rootDir": ".."}),
        "src/tax.ts": "export const rate: number = 1;\n",
        "src/tax.test.ts": js_test("rate * Number(process.env.SCALE)", top="import { rate } from 'prices-tax';"),
        "src/other.test.ts": js_test(1),
    }
    start(repo, IGNORE, manifest("SCALE=1 jest --config ci/settings.json --coverage"), files)
    repo.edit("src/tax.ts", "1", "2")
    evidence = repo.check()
    assert failures(evidence) == {"src/tax.test.ts::it": "broken"}
    assert repo.git("status", "--porcelain", "--ignored").split()[1::2] == ["src/tax.ts", "node_modules/"]


def test_jest_with_es_modules_in_a_subfolder_and_a_failing_teardown(repo):
    install_js(repo, "jest", folder="web")
    script = "node --experimental-vm-modules node_modules/jest/bin/jest.js"
    test = js_test(1, top="import { close } from './db.js';\nafterAll(close);")
    files = {"web/db.js": "export function close() {}\n", "web/db.test.js": test}
    start(repo, IGNORE, manifest(script, "web", type="module"), files)
    repo.edit("web/db.js", "{}", "{ throw new Error('still open'); }")
    ran = repo.run("check", "--json")
    assert failures(ran.json) == {"web/db.test.js::(outside any test)": "broken"}
    rerun = ran.err.partition("rerun:")[2].partition("\n")[0]
    assert "still open" in repo.call("sh", "-c", rerun).text


def test_vitest_with_an_alias_a_lost_snapshot_a_rejection_and_a_dead_worker(repo):
    install_js(repo, "vitest")
    # As under jsdom, where Vite refuses a setup file that the base's links take outside its checkout.
    test = "{ globals: true, testTransformMode: { web: ['**'] }, setupFiles: ['matchers'] }"
    config = f"export default {{ test: {test}, resolve: {{ alias: {{ code: __dirname + '/src' }} }} }};\n"
    repo.write({"node_modules/matchers/index.js": "", "node_modules/matchers/package.json": "{}"})
    files = {
        "vitest.config.ts": config,
        "src/job.ts": "export function run(): number { return 1; }\n",
        "src/die.ts": "export const die = () => 1;\n",
        "job.test.ts": "import { run } from 'code/job';\ntest('it', () => new Promise((r) => setTimeout(r, run())));",
        "die.test.ts": js_test("die()", top="import { die } from './src/die';"),
        "snap.test.ts": "test('it', () => { expect(1).toMatchSnapshot(); });\n",
        "__snapshots__/snap.test.ts.snap": "// Vitest Snapshot v1\n\nexports[`it 1`] = `1`;\n",
    }
    start(repo, IGNORE, manifest("vitest"), files)
    repo.edit("src/job.ts", "return 1", "Promise.reject(new Error('lost')); return 1")
    repo.edit("src/die.ts", "=> 1", "=> process.kill(process.pid, 'SIGKILL')")
    repo.write({"__snapshots__/snap.test.ts.snap": None})
    assert failures(repo.check("--jobs=2")) == {
        "job.test.ts::(outside any test)": "broken",
        "die.test.ts::it": "missing",
        "snap.test.ts::it": "broken",
    }


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_the_base_of_a_workspace_gets_its_own_packages(repo, manager):
    """Under pnpm the library is also compiled, so each side must build it."""
    is_built = manager == "pnpm"
    build = {"build": "mkdir -p dist && cp main.js dist/"}
    wanted = {"@shop/tax": "workspace:*" if is_built else "*"}
    start(
        repo,
        IGNORE | {"pnpm-workspace.yaml": "packages: ['packages/*']\n"},
        manifest("npm test --workspaces", workspaces=["packages/*"]),
        manifest(
            None,
            "packages/tax",
            build,
            name="@shop/tax",
            version="1.0.0",
            main="dist/main.js" if is_built else "main.js",
        ),
        manifest("jest", "packages/cart", name="cart", version="1.0.0", dependencies=wanted),
        manifest("jest", "packages/apart", name="apart", version="1.0.0"),
        {"packages/tax/main.js": "exports.rate = 1;\n", "packages/apart/a.test.js": js_test(1)},
        {"packages/cart/a.test.js": js_test("require('@shop/tax').rate")},
    )
    install_js(repo)
    require(PNPM.exists(), "pnpm (run .ci/runner-toolchains)")
    program = [PNPM, "--no-lockfile"] if is_built else ["npm", "--no-package-lock", "--no-audit"]
    installed = repo.call(*program, "install", "--offline", env={"npm_config_update_notifier": "false"})
    assert installed.code == 0, installed
    install_js(repo, "jest")
    repo.edit("packages/tax/main.js", "1", "2")
    assert failures(repo.check()) == {"packages/cart/a.test.js::it": "broken"}
    repo.edit("packages/tax/main.js", "2", "3")
    evidence = repo.check("--quick")
    assert (failures(evidence), evidence["tests_run"]) == ({"packages/cart/a.test.js::it": "broken"}, 1)


def test_a_file_that_two_suites_list_belongs_to_the_inner_one(repo):
    install_js(repo, "jest")
    tests = {"a.test.js": js_test(1), "inner/b.test.js": js_test(1, top="require('../shared');"), "shared.js": ""}
    start(repo, IGNORE, manifest("jest"), manifest("jest", "inner"), tests)
    repo.write({"shared.js": "1"})
    assert repo.check()["tests_run"] == 2


@pytest.mark.parametrize(
    ("name", "text", "receipt", "command"),
    [
        ("package-lock.json", '{"packages": {"node_modules/pad": {"version": "V"}}}', "pad/package.json", "npm"),
        ("pnpm-lock.yaml", "packages:\n  pad@V:\n", ".pnpm/lock.yaml", "pnpm"),
        ("yarn.lock", 'pad@*:\r\n  resolved "pad-V.tgz#0"\r\n', ".yarn-integrity", "yarn"),
    ],
)
def test_a_changed_lock_file_must_match_node_modules(repo, name, text, receipt, command):
    def install(version):
        noted = json.dumps({"version": version}) if command == "npm" else text.replace("V", version)
        repo.write({f"node_modules/{receipt}": noted})

    require_program("node")
    test = "require('node:test')('it', () => require('assert')(!require('fs').existsSync('node_modules/broken')));\n"
    start(repo, IGNORE, manifest("node --test"), {name: text.replace("V", "1.0.0"), "a.test.js": test})
    install("1.0.0")
    repo.write({name: text.replace("V", "2.0.0")})
    evidence = repo.check()
    assert (evidence["outcome"], evidence["fix"]) == ("run_failed", f"Run `{command} install`.")
    install("2.0.0")
    if command == "npm":  # the upgrade breaks a test, and so does it at the base, which shares node_modules
        repo.write({"node_modules/broken": ""})
    assert repo.check()["outcome"] == ("unverified_baseline" if command == "npm" else "no_new_failures")


@pytest.mark.parametrize("runner", ["mocha", "node --test", "borp -C --check-coverage"])
def test_mocha_and_node_give_a_verdict_by_name(repo, runner):
    install_js(repo, *{"mocha", "borp"} & {*runner.split()})
    test = "const { describe, it } = require('node:test');\n" * (runner != "mocha") + (
        "const { equal } = require('assert');\nconst { rate } = require('../tax');\n"
        "describe('tax', () => { it('is one', () => equal(rate, 1)); it('was red', () => equal(rate, 0)); });\n"
    )
    start(repo, IGNORE, manifest(runner), {"tax.js": "exports.rate = 1;\n", "test/tax.test.js": test})
    repo.edit("tax.js", "1", "2")
    evidence = repo.check()
    assert (failures(evidence), evidence["pre_existing_nodeids"]) == ({"tax::is one": "broken"}, ["tax::was red"])
    repo.write({"tax.js": "exports.rate = ;\n"})
    ran = repo.run("check", "--json")
    assert (failures(ran.json), "SyntaxError" in ran.err) == ({"tax::is one": "missing"}, True)


@pytest.mark.parametrize(
    ("runner", "script"),
    [("jest", "rm -r out && jest"), ("mocha", "rm -r out && mkdir out && mocha"), ("mocha", "mocha && rm -r out")],
)
def test_what_the_script_removes_is_gone_for_each_run(repo, runner, script):
    install_js(repo, runner)
    test = """
        const fs = require('fs');
        it('adds', () => {
          if (fs.existsSync('out/checked')) return;
          fs.mkdirSync('out/checked', { recursive: true });
          require('assert').equal(require('../cart'), 1);
        });"""
    files = {".gitignore": "node_modules\nout\n", "cart.js": "module.exports = 1;", "test/cart.test.js": test}
    repo.commit(files | manifest(script))
    repo.run("baseline")
    repo.write({"cart.js": "module.exports = 2;"})
    assert list(failures(repo.check()).values()) == ["broken"]


@pytest.mark.parametrize(
    ("runner", "back"), [("jest", "mv .env.bak .env"), ("mocha", "sh back.sh"), ("node test/a.js", "sh back.sh")]
)
def test_a_file_that_the_script_swaps_is_put_back_even_after_a_failure(repo, runner, back):
    install_js(repo, "jest", "mocha")
    test = """
        const check = () => require('assert').equal(require('../cart'), process.env.npm_package_config_total);
        globalThis.it ? it('adds', check) : check();"""
    name = "test/a.test.js" if runner == "jest" else "test/a.js"
    files = {"cart.js": "module.exports = 1;", name: test, "back.sh": "mv .env.bak .env", "other.env": "A=other"}
    script = f"cp .env .env.bak && cp other.env .env && {runner} && {back}"
    repo.commit(
        files | {".gitignore": "node_modules\n.env*\n", ".env": "A=mine"} | manifest(script, config={"total": 1})
    )
    repo.write({"cart.js": "module.exports = 2;"})
    repo.run("doctor", code=None)
    assert list(failures(repo.check()).values()) == ["broken"]
    assert (repo.root / ".env").read_text() == "A=mine"


NODE_TEST = {"cart.js": "module.exports = 1;", ".gitignore": "node_modules\n*.txt\n"} | {
    "cart.test.js": "const total = require('./cart'); require('fs').writeFileSync('total.txt', `${total}`);\n"
    "(globalThis.it ?? require('node:test'))('adds', () => require('assert').ok(total));"
}


@pytest.mark.parametrize(
    ("script", "code", "kept"),
    [
        (
            "node cart.js && mv my.txt old.txt && node --test && rm my.txt && mv old.txt my.txt",
            "(",
            "my.txt",
        ),
        (
            "cp my.txt old.txt && cp cart.js my.txt && node cart.js && node --test && mv old.txt my.txt",
            "(",
            "old.txt",
        ),
        ("node --test && rm my.txt && mv total.txt my.txt", "module.exports = 0;", "my.txt"),
    ],
    ids=["before the swap", "after the swap", "a test"],
)
def test_a_failure_leaves_no_less_of_a_file_than_under_npm(repo, script, code, kept):
    require_program("node")
    repo.commit(NODE_TEST | manifest(script) | {"my.txt": "mine"})
    repo.write({"cart.js": code})
    assert repo.check()["outcome"] == "new_failures"
    assert (repo.root / kept).read_text() == "mine"


@pytest.mark.parametrize("script", ["node --test", "node cart.js && node --test", "node cart.js && jest"])
def test_later_steps_meet_what_the_tests_wrote_and_run_once(repo, script):
    install_js(repo, "jest")
    steps = {"verify.sh": "! grep -s 2 total.txt", "tidy.sh": "rm total.txt"}
    repo.commit(NODE_TEST | steps | manifest(f"{script} && sh verify.sh && sh tidy.sh"))
    repo.write({"cart.js": "module.exports = 3;"})
    assert repo.check()["outcome"] == "no_new_failures"
    repo.write({"cart.js": "module.exports = 2;"})
    assert repo.check()["outcome"] in ("new_failures", *(["unverified_baseline"] if script == "node --test" else []))


def test_a_step_that_follows_the_runner_counts_in_a_shard_too(repo):
    install_js(repo, "jest")
    tests = {f"t{number}.test.js": js_test(1) for number in range(6)}
    script = manifest("touch seed.txt && jest && sh verify.sh")
    repo.commit(NODE_TEST | tests | script | {"verify.sh": "! grep 2 cart.js"})
    repo.write({"cart.js": "module.exports = 2;"})
    assert repo.check("--shard", "1/2")["outcome"] == "new_failures"


def test_type_tests_are_a_suite_of_their_own(repo):
    install_js(repo, "tsd")
    files = {
        "index.js": "exports.rate = 1;\n",
        "index.d.ts": "export declare const rate: number;\n",
        "index.test-d.ts": "import { expectType } from 'tsd';\nimport { rate } from '.';\nexpectType<number>(rate);\n",
        "a.test.js": "require('node:test')('it', () => require('assert')(require('.').rate));\n",
    }
    start(repo, IGNORE, manifest("node --test && tsd"), files)
    repo.edit("index.js", "1", "2")
    assert repo.check()["tests_run"] == 2
    repo.edit("index.d.ts", "number", "string")
    ran = repo.run("check", "--json")
    assert failures(ran.json) == {"the type tests": "broken"}
    assert "index.test-d.ts" in repo.call("sh", "-c", ran.err.partition("rerun:")[2].partition("\n")[0]).text


def test_a_jest_that_lacks_our_usual_flags(repo):
    install_js(repo)
    require(EARLY_JEST.is_dir(), "Jest 20")
    (repo.root / "node_modules/jest").symlink_to(EARLY_JEST)
    (repo.root / "node_modules/.bin/jest").symlink_to(EARLY_JEST / "bin/jest.js")
    files = {"tax.js": "exports.rate = 1;\n", "(a).test.js": js_test("require('./tax').rate"), "b.test.js": js_test(2)}
    start(repo, IGNORE, manifest("jest --env=node"), files)
    repo.edit("tax.js", "1", "2")
    evidence = repo.check()
    assert failures(evidence) == {"(a).test.js::it": "broken"}


def test_a_mocha_that_lacks_our_usual_flags(repo):
    require(EARLY_MOCHA.exists(), "Mocha 5")
    (repo.root / "node_modules/.bin").mkdir(parents=True)
    (repo.root / "node_modules/mocha").symlink_to(EARLY_MOCHA)
    (repo.root / "node_modules/.bin/mocha").symlink_to(EARLY_MOCHA / "bin/mocha")
    test = "it('taxes', () => require('assert').equal(require('../tax').rate, 1));\n"
    start(repo, IGNORE, manifest("mocha"), {"tax.js": "exports.rate = 1;\n", "test/a.js": test})
    repo.edit("tax.js", "1", "2 - 1")
    assert repo.check()["outcome"] == "no_new_failures"
    repo.edit("tax.js", "2 - 1", "2")
    assert repo.check()["outcome"] == "new_failures"


def test_a_release_changes_no_package_in_the_lock_file(repo):
    require_program("node")
    lock = '{"version": "1.0.0", "packages": {"": {"version": "1.0.0"}}}'
    test = "const test = require('node:test');\ntest('green', () => {});\ntest('red', () => { throw 1; });\n"
    start(repo, IGNORE, manifest("node --test"), {"package-lock.json": lock, "a.test.js": test})
    repo.edit("package-lock.json", "1.0.0", "1.1.0")
    assert repo.check()["outcome"] == "no_new_failures"


def test_a_narrowed_script_with_no_report_is_not_green(repo):
    require_program("node")
    test = "if (require('../tax').rate !== 1) { console.log('not ok 1 rate\\n' + 'at\\n'.repeat(9)); throw 1; }\n"
    files = {"tax.js": "exports.rate = 1;\n", "test/a.js": test, "test/b.js": "require('../tax');\n"}
    start(repo, IGNORE, manifest("node test/a.js && node test/b.js"), files)
    repo.edit("tax.js", "1", "2")
    assert "not ok 1 rate" in repo.run("check").text
    repo.write(manifest("node test/b.js"))
    assert repo.check()["outcome"] == "new_failures"


def test_a_package_json_that_is_not_json_is_named(repo):
    start(repo, {"web/package.json": '{"scripts": {"test": "jest",}}', "web/a.js": ""})
    repo.write({"web/a.js": "1"})
    evidence = repo.check()
    assert (evidence["outcome"], evidence["reason"]) == ("run_failed", "web/package.json is not valid JSON")


@pytest.mark.parametrize(
    ("script", "blamed"),
    [
        ("node --test test/tax.js && jest", {"is one": "broken"}),
        ("jest && node test/tax.js", {"the test command": "broken"}),
        ("node test/tax.js && jest", {"a.test.js::it": "missing"}),  # it may be a seed, so Jest does not start
    ],
)
def test_a_second_runner_beside_jest_is_run_too(repo, script, blamed):
    install_js(repo, "jest")
    files = {
        "tax.js": "exports.rate = 1;\n",
        "a.test.js": js_test(1, top="require('./tax');"),
        "test/tax.js": "require('node:test')('is one', () => require('assert').equal(require('../tax').rate, 1));\n",
    }
    start(repo, IGNORE, manifest(script), files)
    repo.edit("tax.js", "1", "2")
    assert failures(repo.check()) == blamed


@pytest.mark.parametrize("settings", ["", "[[suite]]\nrunner = 'npm'\n"])
def test_a_red_step_with_no_report_hides_no_named_test(repo, settings):
    require_program("node")
    test = "require('node:test')('is one', () => require('assert').equal(require('./tax').rate, 1));\n"
    files = {"tax.js": "exports.rate = 1;\n", "a.test.js": test, "test.sh": "exit 1\n", "taskgate.toml": settings}
    start(repo, IGNORE, manifest("node --test && sh test.sh"), files)
    repo.edit("tax.js", "1", "2")
    evidence = repo.check()
    assert (failures(evidence), evidence["unverified_nodeids"]) == ({"is one": "broken"}, ["the test command"])


@pytest.mark.parametrize("script", ["cd spec && node run.js", "oxlint . && node spec/run.js"])
def test_a_runner_that_is_not_known_is_judged_by_its_exit_code(repo, script):
    require_program("node")
    files = {"tax.js": "exports.rate = 1;\n", "spec/run.js": "require('assert').equal(require('../tax').rate, 1);\n"}
    start(repo, IGNORE, manifest(script), files)
    repo.edit("tax.js", "1", "2")
    assert failures(repo.check()) == {"the test command": "broken"}


RATE_TEST = "const test = require('node:test');\ntest('rate', () => require('assert').equal(require('tax').rate, 1));\n"


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({"test/a.js": RATE_TEST.replace("\ntest(", "\n/* test(") + "*/"}, "new_failures"),
        ({"test/a.js": RATE_TEST.replace("\ntest(", "\ntest.skip(")}, "new_failures"),
        ({"test/a.js": None, "spec/a.js": RATE_TEST}, "new_failures"),
        ({"test/unit/c.js": "require('../../tax');"}, "new_failures"),
        ({"test/a.js": None, "test/c.js": RATE_TEST.replace("1", "2")}, "unverified_baseline"),
        ({"test/a.js": RATE_TEST.replace("1", "2").replace("'rate'", "'new rate'")}, "unverified_baseline"),
    ],
)
def test_ways_to_lose_a_test_that_no_report_shows(repo, files, outcome):
    require_program("node")
    runner = "for (const a of process.argv.slice(2)) for (const f of a.includes('*') ? all() : [a]) require('./' + f);"
    runner += "\nfunction all() { return require('fs').readdirSync('test').map((name) => 'test/' + name); }"
    project = {
        "run.js": runner,
        "tax.js": "exports.rate = 1;",
        "test/a.js": RATE_TEST,
        "test/b.js": "require('../tax');",
    }
    start(repo, IGNORE, manifest("NODE_PATH=. node run.js test/**/*.js"), project)
    repo.write({"tax.js": "exports.rate = 2;", **files})
    assert repo.check()["outcome"] == outcome


def test_a_change_of_runner_is_not_blamed_for_the_old_ids(repo):
    install_js(repo, "mocha")
    cases = "describe('a', () => describe('b', () => { for (let n = 0; n < 30; n++) it(`case ${n}`, () => {}); }));\n"
    start(repo, IGNORE, manifest("mocha"), {"test/a.js": cases})
    repo.run("baseline")
    repo.write({"test/a.js": "const { describe, it } = require('node:test');\n" + cases, **manifest("node --test")})
    repo.write({"node_modules/mocha": None, "node_modules/.bin/mocha": None})
    assert repo.check()["outcome"] == "unverified_baseline"


@pytest.mark.parametrize("more", ["", "[[suite]]\nrunner = 'types'\n"])
def test_a_configured_npm_suite_keeps_its_type_tests(repo, more):
    settings = {"taskgate.toml": f"[[suite]]\nrunner = 'npm'\n{more}"}
    start(repo, manifest("node test.js && tsd"), settings, {"test.js": "", "index.d.ts": ""})
    repo.write({"index.d.ts": "export {};"})
    assert repo.run("scope").out.count("type tests in .") == 1


def test_each_renamed_file_must_still_be_run(repo):
    require_program("node")
    runner = "for (const f of require('fs').readdirSync('test')) if (f.endsWith('.test.js')) require('./test/' + f);"
    other = "require('node:test')('other', () => require('tax'));"
    project = {"spec.js": runner, "tax.js": "exports.rate = 1;", "test/a.test.js": RATE_TEST, "test/b.test.js": other}
    start(repo, IGNORE, manifest("NODE_PATH=. node spec.js"), project)
    repo.write({"tax.js": "exports.rate = 2;", "test/a.test.js": None, "test/b.test.js": None})
    repo.write({"test/a.js": RATE_TEST, "test/c.test.js": other})
    assert failures(repo.check()) == {"the test command": "weakened"}
