"""Kinds of path. Every question of the form "is this a test file?" is answered here, or by a runner."""

import re

SOURCE_SUFFIXES = (
    *(".py", ".pyx", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".go", ".rs"),
    *(".java", ".kt", ".rb", ".php", ".cs", ".c", ".cc", ".cpp", ".h", ".sh"),
)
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


def is_test_path(path: str) -> bool:
    """Tests, and their helpers and data."""
    return _TEST.search(path) is not None


def is_test_module(path: str) -> bool:
    """Named as a file that holds tests, and not their helpers or data."""
    return is_python_test(path) or is_go_test(path) or is_js_test(path)


def may_be_test_helper(path: str) -> bool:
    """Named like one, but outside the tests' folders."""
    return re.search(r"(?i)(^|/)(testing|test[-_]?(utils?|helpers?|support))(\.\w+$|/)", path) is not None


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
