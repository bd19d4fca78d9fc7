"""Finding the test runner's command, with its flags and variables, in a package's `test` script."""

import re
from typing import NamedTuple

from taskgate.runners.js.manifests import Manifest, table
from taskgate.runners.js.steps import DELEGATES, WORD, ScriptStep, steps_of

_PROGRAM = r"(?:^|\s)(?:\S*/)?(?:{})(?:\.[cm]?js)?(?=\s|$)"
_RUNNERS = {
    "jest": _PROGRAM.format(r"jest|(?:react-scripts|craco|react-app-rewired)\s+test"),
    "vitest": _PROGRAM.format("vitest") + r"(?:\s+(?:run|watch|dev)(?=\s|$))?",
    "mocha": _PROGRAM.format("_?mocha|ts-mocha"),
    "node": r"\b(?:node|tsx)\s(?:.*\s)?--test(?=\s|$)",
    "borp": _PROGRAM.format("borp"),
    "types": _PROGRAM.format("tsd|tsd-lite|tsd-check|tstyche|dtslint"),
    "npm": _PROGRAM.format(
        r"ava|tape?|uvu|jasmine|qunit|lab|brittle|bats|wtr|web-test-runner|karma\s+start|cypress\s+run"
        r"|(?:playwright|bun|deno|ng)\s+test"
    )
    + r"|^node\s+(?:\./)?test\S*",
}
_NO_TEST = re.compile(
    r"(\w+=\S*\s+)*(\S*/)?(echo|exit|rm|rimraf|del|del-cli|mkdirp?|cat|grep|tee|tsc|flow|xo|\w*standard|\w*[lh]int\S*"
    r"|jscs|prettier\S*|biome|dprint|snazzy|faucet|tap-\w+|attw|knip|size-limit|type-coverage|coveralls|codecov"
    r"|(nyc|c8|istanbul) (report|check-\w+)"
    r"|((uv|poetry) run )?(python3? -m )?(pytest|tox|unittest)|go test)(\s|$)"  # these have suites of their own
)
_NO_TEST_SCRIPT = re.compile(r"(?i)^(?!test).*(lint|format|style|clean|audit|readme)")
_NAMES_TESTS = re.compile(r"(?i)(?<![a-z])(tests?|specs?)(?![a-z])")
# What would watch, write, stop early, run less or report elsewhere.
_UNWANTED = re.compile(
    rf"\s(?:(?:--(?:reporters?|reporter-options?|outputFile\S*?|changedSince|test-reporter\S*?)|-R)(?:=|\s+){WORD}"
    r"|--(?:bail|changed)(?:[=\s]+\d+|=\S+)?|--(?:watch|watchAll|ui|run|ci|json|coverage|collectCoverage)(?:=\S+|\s+(?:true|false))?"
    r"|--coverage\.\S+|--(?:update|updateSnapshot|onlyChanged|lastCommit|onlyFailures|passWithNoTests)|-[bow](?!\s+\d))(?=\s|$)"
)
_UNWANTED_BY = {"jest": "-u", "vitest": "-u", "borp": "-C|--check-coverage", "npm": "--watch"}
_ONCE = {"karma start": "--single-run", "ng test": "--watch=false"}  # else these watch
LIKELY, UNKNOWN = "likely", "unknown"  # steps that we do not know: one that speaks of tests, and any other
REPORTING = {
    "mocha": "--reporter xunit --reporter-option output={output_file} --no-bail",
    "node": "--test-reporter=junit --test-reporter-destination={output_file}"
    " --test-reporter=spec --test-reporter-destination=stdout",
    "borp": "--reporter=junit:{output_file} --reporter=spec",
}


class Script(NamedTuple):
    runner: str  # a key of _RUNNERS, LIKELY or UNKNOWN
    program: str  # the shell line up to the runner's name
    arguments: str = ""
    prepare: tuple[str, ...] = ()  # steps that build what the tests need

    def line(self, first: str = "", last: str = "") -> str:
        return " ".join(filter(None, (self.program, first, self.arguments, last)))


def test_scripts(manifest: Manifest) -> list[Script]:
    """A script for each time that `npm test` would start a runner, or something that we do not know."""
    scripts = {name: line for name, line in table(manifest, "scripts").items() if isinstance(line, str)}
    found: list[Script] = []
    prepare: list[str] = []
    exports = ""
    steps = list(steps_of(scripts, "test" if "test" in scripts else "test:unit"))
    # A build that nothing follows prepares nothing. It may be a test, such as `test:build`.
    last = max((index for index, step in enumerate(steps) if _may_need_a_build(step)), default=-1)
    for index, step in enumerate(steps):
        if step.line.startswith(("export ", "set ")):
            exports += f"{step.line} && "
        elif script := _runner_in(step):
            found.append(script._replace(program=exports + script.program, prepare=tuple(prepare)))
        elif step.builds and index < last:
            prepare.append(exports + step.line)
        elif _may_test(step):
            is_early = any(name.startswith("pre") for name in step.scripts)
            is_test = not is_early and (
                _NAMES_TESTS.search(step.line) or (step.line.startswith("npm run ") and not step.builds)
            )
            found.append(Script(LIKELY if is_test else UNKNOWN, exports + step.line, "", tuple(prepare)))
    return found


def _may_need_a_build(step: ScriptStep) -> bool:
    return bool(_runner_in(step)) or (not step.builds and _may_test(step))


def _may_test(step: ScriptStep) -> bool:
    return not (_is_no_test(step) or any(map(_NO_TEST_SCRIPT.search, step.scripts)))


def _is_no_test(step: ScriptStep) -> bool:
    return bool(_NO_TEST.match(step.line) or DELEGATES.match(step.line))


def _runner_in(step: ScriptStep) -> Script | None:
    matches = [(name, match) for name, pattern in _RUNNERS.items() if (match := re.search(pattern, step.line))]
    if not matches or _is_no_test(step):
        return None
    runner, match = matches[0]
    program, arguments = re.sub(r"(vitest\S*)\s+\w+$", r"\1", step.line[: match.end()]), step.line[match.end() :]
    if runner not in ("npm", "types"):
        arguments = _UNWANTED.sub("", arguments)
    if own := _UNWANTED_BY.get(runner):
        arguments = re.sub(rf"\s({own})(?=\s|$)", "", arguments)
    arguments += "".join(f" {flag}" for ending, flag in _ONCE.items() if program.endswith(ending))
    return Script(runner, _UNWANTED.sub("", program) if runner == "node" else program, arguments.strip())


def by_suite(scripts: list[Script]) -> dict[str, list[Script]]:
    """By the suite's kind. A runner that names its tests is kept apart from those with only an exit code."""
    is_split = sum(script.runner in REPORTING for script in scripts) == 1
    kinds = dict.fromkeys(REPORTING, "npm") | dict.fromkeys(("npm", LIKELY), "npm-rest" if is_split else "npm")
    suites: dict[str, list[Script]] = {}
    for script in scripts:
        suites.setdefault(kinds.get(script.runner, script.runner), []).append(script)
    return suites
