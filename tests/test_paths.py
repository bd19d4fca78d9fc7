"""Kinds of path, and globs."""

import pytest

from taskgate.core import globs, paths

# For each question, paths that are of that kind, and paths that only look it.
KINDS = {
    paths.is_test_path: (
        "tests/data.json a/test/b.c spec/x.rb e2e/x.ts p/testdata/x __mocks__/fs.js a/__snapshots__/x.snap test_a.py"
        " conftest.py shop/tests.py a_test.go a.spec.ts CartTest.java",
        "shop/cart.py mytests/a.py a/conftest.pyx",
    ),
    paths.is_test_module: ("test_a.py a_test.go a.test.tsx", "conftest.py tests/helpers.py tests/data.json"),
    paths.may_be_test_helper: ("src/test-setup.js src/setupTests.ts testutil/a.go", "setup.py latest_utils.py"),
    paths.is_other_test: ("CartTest.java CartTests.cs cart_spec.rb test_cart.c", "Cart.java tests/helper.rb"),
    paths.is_python_test: (
        "test_a.py x/a_test.py a_tests.py x/tests.py test.py",
        "test_a.pyc test_a/b.py testing.py",
    ),
    paths.is_unittest_module: ("testcart.py x/test_a.py a_test.py", "tests/cart.py test_a.txt"),
    paths.is_python_test_helper: ("conftest.py a/conftest.py tests/helpers.py", "myconftest.py tests/a.json"),
    paths.is_go_test: ("a_test.go", "test.go test_a.go"),
    paths.is_go_test_path: ("a_test.go p/testdata/x.json", "a.go mytestdata/x.json"),
    paths.is_js_unit_test: ("src/a.test.js", "e2e/a.test.js fixtures/a.test.js src/a.js"),
    paths.is_sample: ("examples/a/b.py x/vendor/a.go tests/app/setup.py {{name}}/a.py", "tests/a.py examples.py"),
    paths.is_sample_test: ("examples/a/tests/test_a.py", "tests/unit/test_a.py tests/examples/test_a.py"),
    paths.is_go_code: ("a.go test.go", "a_test.go go.mod"),
    paths.is_js_test: ("a.test.js a.spec.mts x/test.cjs __tests__/a/b.jsx", "a.test.json a.js"),
    paths.is_type_test: ("a.test-d.ts a.tst.tsx test-d/a.ts __typetests__/a.ts", "a.d.ts a.test.ts"),
    paths.may_be_script_test: ("test/a.js runTests.sh cypress/a.ts a.spec.coffee", "test/a.json src/a.js"),
    paths.is_lock_file: (
        "uv.lock web/bun.lockb package-lock.json pnpm-lock.yaml go.sum pylock.dev.toml dev-requirements.txt"
        " requirements/base.txt",
        "lock.py package.json notes.txt",
    ),
    paths.is_for_one_language: ("a.py a.ts uv.lock web/package.json go.mod pyproject.toml", "a.json a.sql Makefile"),
    paths.is_dotenv: (".env a/.env.local prod.env", "env a/environment.py .envs/a.py"),
}
LOOKALIKES = ["latest.py", "shop/latest.py", "contest.go", "attest.js", "inspect.ts", "Latest.java", "protests/a.py"]


@pytest.mark.parametrize("question", KINDS, ids=lambda question: question.__name__)
def test_each_kind(question):
    ours, others = (names.split() for names in KINDS[question])
    assert [path for path in ours + others if question(path)] == ours


@pytest.mark.parametrize("path", LOOKALIKES)
def test_a_word_that_holds_test_makes_no_test(path):
    assert [question.__name__ for question in KINDS if "test" in question.__name__ and question(path)] == []


def test_an_untested_change_to_latest_py_is_not_green(shop):
    shop.rebase_on({"shop/latest.py": "def newest():\n    return 1\n"})
    shop.edit("shop/latest.py", "1", "2")
    evidence = shop.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_coverage", ["shop/latest.py"])


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("**", "a .env web/x/a.js", ""),
        ("*", "a .env", "web/a"),
        ("web/**", "web web/a web/x/.a", "webs/a x/web/a WEB/a"),
        ("./web/**", "web/a", "a"),
        ("web/**/*", "web/a web/x/a", "web"),
        ("web/*", "web/a web/.a", "web/x/a"),
        ("web", "web", "web/a"),
        ("/web/**", "", "web/a"),
        ("*.css", "a.css", "web/a.css"),
        ("**/*.css", "a.css web/x/a.css", "a.scss"),
        ("**.css", "a.css web/a.css", "a.js"),
        ("web/**/*.css", "web/a.css web/x/a.css", "a.css"),
        ("**/.*", ".env web/.env", "web/a"),
        ("**/*.{css,js}", "a.css web/a.js", "a.ts"),
        ("{web/**,*.css}", "web/a a.css", "api/a.css"),
        ("step{1..3}/**", "step2/a", "step4/a"),
        ("web/?.js", "web/a.js web/é.js", "web/ab.js"),
        ("web/[ab].js", "web/a.js", "web/c.js"),
        ("web/[^a].js", "web/b.js", "web/a.js"),
        ("web/[!a].js", "web/a.js", "web/b.js"),  # picomatch negates only with ^
        ("pages/[slug]/**", "pages/[slug]/a pages/s/a", "pages/slug/a"),
        ("(web|api)/**", "web/a api/a", "db/a"),
        ("**/*.js?(x)", "a.js a.jsx", "a.json"),
        ("!web/**", "a api/a", "web/a"),
        ("!**/*.css", "web/a.js", "a.css web/a.css"),
        ("web/!(*.css)", "web/a.js", "web/a.css"),
        ("!(web|api)/**", "db/a", "web/a api/a webs/a"),
        ("!(web/**)", "api/a web", "web/a"),
        ("!(**/*.css)", "web/a.js a.css", "web/a.css"),
    ],
)
def test_globs_match_as_picomatch_does(pattern, matching, others):
    assert [path for path in (matching + " " + others).split() if globs.matches(path, pattern)] == matching.split()
