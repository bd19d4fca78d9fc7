"""Finding the test runner's command, with its flags and variables, in a package's `test` script."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from taskgate.runners.js.manifests import Manifest, table

_WORD = r"""(?:[^\s"'&|;]|"[^"]*"|'[^']*'|(?<=>)&)+"""
_STEP = re.compile(rf"{_WORD}(?:[ \t]+{_WORD})*")
_ASSIGNMENTS = rf"(?:(?:cross-env\s+)?\w+=(?:{_WORD})?\s+)*"
_CALL = re.compile(
    rf"({_ASSIGNMENTS})(?:npm|pnpm|yarn|bun)\s+(?:-s\s+|--silent\s+)?(?:run(?:-script)?\s+)?(?:-s\s+)?(\S+)(.*)"
)
_BUN_TEST = re.compile(r"bun\s+test\b")  # its own runner, not the script
_SEVERAL = re.compile(r"(?:run-[sp]|npm-run-all)\s+(.*)")
# Launchers that only find the program, which PATH does, or measure coverage.
_LAUNCHER = re.compile(
    rf"^({_ASSIGNMENTS})(?:(?:npx|bunx|pnpm exec|pnpm|yarn run|yarn)\s+(?:--\S+\s+)*"
    r"|(?:c8|nyc)\s.*?(?<=\s)(?=(?:_?mocha|node|jest|vitest)\b))"
)
_PROGRAM = r"(?:^|\s)(?:\S*/)?(?:{})(?:\.[cm]?js)?(?=\s|$)"
_RUNNERS = {
    "jest": _PROGRAM.format(r"jest|(?:react-scripts|craco|react-app-rewired)\s+test"),
    "vitest": _PROGRAM.format("vitest") + r"(?:\s+(?:run|watch|dev)(?=\s|$))?",
    "mocha": _PROGRAM.format("_?mocha|ts-mocha"),
    "node": r"\b(?:node|tsx)\s(?:.*\s)?--test(?=\s|$)",
    "borp": _PROGRAM.format("borp"),
    "types": _PROGRAM.format("tsd|tsd-lite|tstyche|dtslint"),
    "npm": _PROGRAM.format(
        r"ava|tape?|uvu|jasmine|qunit|lab|brittle|bats|wtr|web-test-runner|karma\s+start|cypress\s+run"
        r"|(?:playwright|bun|deno)\s+test"
    )
    + r"|^(?:node|tsx|(?:ba)?sh)\s+(?:\./)?test\S*",
}
_NO_RUNNER = re.compile(r"(echo|rm|rimraf|eslint|prettier|tsc)\s|.*--(workspaces?|recursive\s+(run|test)|filter)\b")
_PREPARES = re.compile(
    r"(?!.*(--noEmit|lint|check)).*\b(build|compile|generate|codegen|tsc|tsup|rollup|babel|esbuild)\b"
)
# What would watch, write, stop early, run less or report elsewhere.
_UNWANTED = re.compile(
    rf"\s(?:(?:--(?:reporters?|reporter-options?|outputFile\S*?|changedSince|test-reporter\S*?)|-R)(?:=|\s+){_WORD}"
    r"|--(?:bail|changed)(?:[=\s]+\d+|=\S+)?|--(?:watch|watchAll|ui|run|ci|json|coverage|collectCoverage)(?:=\S+|\s+(?:true|false))?"
    r"|--coverage\.\S+|--(?:update|updateSnapshot|onlyChanged|lastCommit|onlyFailures|passWithNoTests)|-[bow](?!\s+\d))(?=\s|$)"
)
REPORTING = {
    "mocha": "--reporter xunit --reporter-option output={output_file} --no-bail",
    "node": "--test-reporter=junit --test-reporter-destination={output_file}"
    " --test-reporter=spec --test-reporter-destination=stdout",
    "borp": "--reporter=junit:{output_file} --reporter=spec",
}


class Script(NamedTuple):
    runner: str  # a key of _RUNNERS
    program: str  # the shell line up to the runner's name
    arguments: str = ""
    prepare: tuple[str, ...] = ()  # steps that build what the tests need

    def line(self, first: str = "", last: str = "") -> str:
        return " ".join(filter(None, (self.program, first, self.arguments, last)))


def test_scripts(manifest: Manifest) -> list[Script]:
    """A script for each time that `npm test` would start a runner."""
    scripts = {name: line for name, line in table(manifest, "scripts").items() if isinstance(line, str)}
    found: list[Script] = []
    prepare: list[str] = []
    exports = ""
    for step in _steps(scripts, "test" if "test" in scripts else "test:unit", ()):
        step = _LAUNCHER.sub(r"\1", step)
        matches = [(name, match) for name, pattern in _RUNNERS.items() if (match := re.search(pattern, step))]
        if step.startswith(("export ", "set ")):
            exports += f"{step} && "
        elif matches and not _NO_RUNNER.match(step):
            runner, match = matches[0]
            program = re.sub(r"(vitest\S*)\s+\w+$", r"\1", step[: match.end()])
            arguments = step[match.end() :] if runner in ("npm", "types") else _UNWANTED.sub("", step[match.end() :])
            if runner in ("jest", "vitest"):
                arguments = re.sub(r"\s-u(?=\s|$)", "", arguments)
            if runner == "borp":
                arguments = re.sub(r"\s(-C|--check-coverage)(?=\s|$)", "", arguments)
            program = _UNWANTED.sub("", program) if runner == "node" else program
            found.append(Script(runner, exports + program, arguments.strip(), tuple(prepare)))
        elif _PREPARES.match(step):
            prepare.append(exports + step)
    return found


def by_suite(scripts: list[Script]) -> dict[str, list[Script]]:
    """By the suite's kind. A runner that names its tests is kept apart from those with only an exit code."""
    is_split = sum(script.runner in REPORTING for script in scripts) == 1
    kinds = {"jest": "jest", "vitest": "vitest", "types": "types", "npm": "npm-rest" if is_split else "npm"}
    suites: dict[str, list[Script]] = {}
    for script in scripts:
        suites.setdefault(kinds.get(script.runner, "npm"), []).append(script)
    return suites


def _steps(scripts: dict[str, str], name: str, callers: tuple[str, ...]) -> Iterator[str]:
    """The commands of a script and of its `pre` script, with calls of other scripts written out."""
    if name in callers or name not in scripts:
        return
    for step in _STEP.findall(scripts.get(f"pre{name}", "")) + _STEP.findall(scripts[name]):
        call, several = None if _BUN_TEST.match(step) else _CALL.fullmatch(step), _SEVERAL.fullmatch(step)
        if call and call[2] in scripts and not _NO_RUNNER.match(step):
            inner = list(_steps(scripts, call[2], (*callers, name)))
            if _PREPARES.match(call[2]):
                passed = re.sub(r"^\s+(--(?=\s|$))?", " -- ", call[3])
                yield f"{call[1]}npm run {call[2]}{passed}"  # npm is there wherever node is
            elif inner:
                yield from (call[1] + command for command in inner[:-1])
                yield call[1] + inner[-1] + re.sub(r"^\s+--(?=\s|$)", "", call[3])
        elif several:
            wanted = [re.escape(word.strip("\"'")).replace(r"\*", ".*") for word in several[1].split()]
            for other in (other for word in wanted for other in scripts if re.fullmatch(word, other)):
                yield from [f"npm run {other}"] if _PREPARES.match(other) else _steps(scripts, other, (*callers, name))
        else:
            yield step
