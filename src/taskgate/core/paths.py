"""Kinds of path. Every question of the form "is this a test, a page or a settings file?" is answered here."""

import re

SOURCE_SUFFIXES = (
    *(".py", ".pyx", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".go", ".rs"),
    *(".java", ".kt", ".rb", ".php", ".cs", ".c", ".cc", ".cpp", ".h", ".sh"),
)
PYTEST_CONFIGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTHON_SETUP = ("pyproject.toml", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
PYTHON_PROJECT_FILES = (*_PYTHON_SETUP, "setup.py", "manage.py", "requirements.txt")
_NO_MEMBERS = {"node_modules", "vendor", "third_party", "test", "tests", "fixtures", "examples", "templates"}
_TEST = re.compile(
    r"(^|/)(tests?|testing|specs?|e2e|__tests__|__mocks__|__snapshots__|__fixtures__|testdata)/|\.(snap|ambr|golden)$"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$|[._](test|spec)\.[^/]+$|Tests?\.(java|kt|cs|php)$"
)
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests?)\.py$")
_JS_TEST = re.compile(r"([./](test|spec)|__tests__/.*)\.[cm]?[jt]sx?$")
_TYPE_TEST = re.compile(r"\.(test-d|tst)\.[cm]?tsx?$|(^|/)(test-d|__typetests__|typetests)/")
_SCRIPT_TEST = re.compile(r"(?i:(?<![a-z])(test|spec|e2e|cypress)|(?-i:Test|Spec)).*\.([cm]?[jt]sx?|coffee|bats|sh)$")
_SAMPLE = re.compile(
    r"(^|/)(\.[^/]+|_*fixtures?_*|testdata|test[-_]data|examples?|samples?|templates?|vendor|third[-_]party"
    r"|node_modules|[^/]*\{\{[^/]*|(tests?|__tests__)/[^/]+)/"
)
_LOCK = re.compile(
    r"(^|/)([^/]+\.lockb?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|pylock(\.[^/]+)?\.toml"
    r"|[^/]*(requirements|constraints)[^/]*\.txt|requirements/[^/]+\.txt)$"
)
_TOOL_SETTINGS = re.compile(
    r"^\.(github|gitlab|circleci|vscode|idea|devcontainer|claude|codex|cursor|gemini|opencode|husky)/"
    r"|(^|/)(\.(gitlab-ci|travis|readthedocs|pre-commit-config|codecov)|mkdocs|codecov|lefthook|azure-pipelines)\.ya?ml$"
    r"|(^|/)(\.editorconfig|\.cursorrules|\.git-blame-ignore-revs|\.mailmap|CODEOWNERS|renovate\.json5?)$"
)
_MANIFEST = re.compile(
    r"(^|/)(package\.json|go\.(mod|work|work\.sum)|pyproject\.toml|setup\.cfg|tox\.ini"
    r"|pytest\.ini|Cargo\.toml|pom\.xml)$"
)
_EMPTY_BY_CONVENTION = re.compile(
    r"(^|/)(__init__\.py|conftest\.py|py\.typed|doc\.go|package-info\.java|BUILD(\.bazel)?|WORKSPACE|\.nojekyll)$"
    r"|\.(pyi|d\.[cm]?ts|keep|gitkeep)$"
)
# Often empty for a reason, though hardly when a task asks for them.
_OFTEN_EMPTY = re.compile(
    r"(^|/)(\.[^/]*|go\.mod)$|\.(s|snap|golden|config\.[cm]?[jt]s)$"
    r"|(^|/)(_?vendor|third_party|dist|testdata|fixtures?|__fixtures__|__mocks__|stubs|[^/]*\.(egg|dist)-info)/"
)
_NEVER_IMPORTED = re.compile(
    r"(^|/)(setup|noxfile|manage|conftest|__main__)\.py$|^(docs?|examples?|benchmarks?|scripts|tools)/"
)
_NOT_FOR_PYTHON = re.compile(
    r"\.([cm]?[jt]sx?|vue|svelte|go)$|(^|/)(package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|go\.(mod|sum))$"
)
_JS_RUNNER_CONFIG = re.compile(
    r"(^|/)((jest|vitest|vite|babel)[.-][\w.-]*|setupTests\.\w+|\.mocharc\.\w+|\.babelrc[\w.]*)$"
)
_JS_SETTINGS = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[\w.-]*\.json|\.swcrc|\.env[\w.]*|\.npmrc|pnpm-workspace\.yaml)$"
)


def is_test_path(path: str) -> bool:
    """Tests, and their helpers and data."""
    return _TEST.search(path) is not None


def is_test_module(path: str) -> bool:
    """Named as a file that holds tests, and not their helpers or data."""
    return is_python_test(path) or is_go_test(path) or is_js_test(path)


def may_be_test_helper(path: str) -> bool:
    """Named like one, but outside the tests' folders."""
    return (
        re.search(r"(?i)(^|/)(testing|test[-_]?(utils?|helpers?|support|setup)|setup[-_]?tests?)(\.\w+$|/)", path)
        is not None
    )


def is_other_test(path: str) -> bool:
    """A file of tests in another language, such as `CartTest.java` or `cart_spec.rb`."""
    return re.search(r"(^|[/._])(test|spec)[._][^/]*$|Tests?\.\w+$", path) is not None


def is_python_test(path: str) -> bool:
    return _PYTHON_TEST.search(path) is not None


def is_unittest_module(path: str) -> bool:
    """unittest's own pattern is wider than pytest's."""
    return path.endswith(".py") and (path.rpartition("/")[2].startswith("test") or path.endswith("_test.py"))


def is_python_test_helper(path: str) -> bool:
    return re.search(r"(^|/)(conftest|tests?/[^/]+)\.py$", path) is not None


def is_conftest(path: str) -> bool:
    return path.rpartition("/")[2] == "conftest.py"


def is_pytest_file(path: str) -> bool:
    """Settings that only pytest reads."""
    return re.search(r"(^|/)\.?pytest\.(ini|toml)$", path) is not None


def is_never_imported(path: str) -> bool:
    """Python that is run as a program, or loaded by a tool."""
    return _NEVER_IMPORTED.search(path) is not None


def is_js_or_go(path: str) -> bool:
    return _NOT_FOR_PYTHON.search(path) is not None


def is_go_test(path: str) -> bool:
    return path.endswith("_test.go")


def is_go_test_path(path: str) -> bool:
    return is_go_test(path) or "testdata" in path.split("/")


def may_be_go_test_data(path: str) -> bool:
    return "/testdata/" in f"/{path}"


def is_go_code(path: str) -> bool:
    return path.endswith(".go") and not is_go_test(path)


def is_js_test(path: str) -> bool:
    return _JS_TEST.search(path) is not None


def is_js_unit_test(path: str) -> bool:
    return is_js_test(path) and not re.search(r"(?<![a-z])(e2e|fixtures|cypress)(?![a-z])", path)


def is_js_runner_config(path: str) -> bool:
    return _JS_RUNNER_CONFIG.search(path) is not None and not is_js_test(path)


def is_js_settings(path: str) -> bool:
    return is_js_runner_config(path) or _JS_SETTINGS.search(path) is not None


def is_maven_test(path: str) -> bool:
    return "/src/test/" in f"/{path}"


def is_js_mock(path: str) -> bool:
    return "__mocks__" in path.split("/")


def is_type_test(path: str) -> bool:
    return _TYPE_TEST.search(path) is not None


def may_be_script_test(path: str) -> bool:
    """A loose match, for a JavaScript package whose runner is not known."""
    return _SCRIPT_TEST.search(path) is not None


def is_sample(path: str) -> bool:
    """In a folder of examples, fixtures or other people's code, whose projects are not suites."""
    return _SAMPLE.search(path) is not None


def is_sample_test(path: str) -> bool:
    """A test of such a project. Folders inside `tests/` do not count."""
    return is_sample(re.sub(r"(^|/)tests?/.*", "/", path))


def may_be_member(folder_name: str) -> bool:
    """Of a monorepo. A board in any other folder is someone else's, or an example."""
    return folder_name[0] != "." and folder_name not in _NO_MEMBERS


def sets_up_suite(path: str) -> bool:
    """It can decide which runner a folder gets."""
    return path.rpartition("/")[2] in ("package.json", *_PYTHON_SETUP)


def is_page(path: str) -> bool:
    return path.endswith((".md", ".rst", ".txt"))


def may_be_empty(path: str, promised: bool) -> bool:
    """With good reason. Fewer reasons hold for a file that a task has `promised`."""
    if _EMPTY_BY_CONVENTION.search(path):
        return True
    is_test_data = is_test_path(path) and not (is_test_module(path) or is_python_test_helper(path))
    return not promised and (is_test_data or is_lock_file(path) or _OFTEN_EMPTY.search(path) is not None)


def is_lock_file(path: str) -> bool:
    return _LOCK.search(path) is not None


def is_for_one_language(path: str) -> bool:
    """Source, lock files and manifests. Any other file is data, which the tests of any language may read."""
    return path.endswith(SOURCE_SUFFIXES) or is_lock_file(path) or _MANIFEST.search(path) is not None


def is_tool_settings(path: str) -> bool:
    """Of CI, an editor, a coding agent or a documentation tool."""
    return _TOOL_SETTINGS.search(path) is not None and not path.endswith(SOURCE_SUFFIXES)


def is_dotenv(path: str) -> bool:
    return path.endswith(".env") or path.rpartition("/")[2].startswith(".env")
