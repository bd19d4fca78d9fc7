"""A test runner's command, with its flags and variables, as a step of a package's `test` script has it."""

import re
from typing import NamedTuple

from taskgate.runners.js.chains import Command
from taskgate.runners.js.steps import ScriptStep

LIKELY, UNKNOWN = "likely", "unknown"  # steps that we do not know: one that speaks of tests, and any other
# By the words that start it, each runner. Those under "npm" are judged by their exit code.
_RUNNERS = {
    **{name: name for name in ("jest", "vitest", "mocha", "borp", "tape", "tap", "ava")},
    **dict.fromkeys(("react-scripts test", "craco test", "react-app-rewired test"), "jest"),
    **dict.fromkeys(("_mocha", "ts-mocha"), "mocha"),
    **dict.fromkeys(("tsd", "tsd-lite", "tsd-check", "tstyche", "dtslint"), "types"),
    **dict.fromkeys(("uvu", "jasmine", "qunit", "lab", "brittle", "bats", "wtr", "web-test-runner"), "npm"),
    **dict.fromkeys(("karma start", "cypress run", "playwright test", "bun test", "deno test", "ng test"), "npm"),
}
# Programs that run the rest of their line, here and with our variables.
_LAUNCHERS = ("node", "tsx", "ts-node", "env", "dotenv", "dotenvx", "env-cmd", "xvfb-run", "nyc", "c8")
REMOVERS = ("rm", "rimraf", "del", "del-cli")
# Flags that would watch, write, stop early, run less or report elsewhere. Each with the values that it may take.
_UNWANTED = {
    r"--(reporters?|reporter-options?|outputFile\S*|changedSince)|-R": r".*",
    r"--(bail|changed)": r"\d+",
    r"--(watch|watchAll|ui|run|ci|json|coverage|collectCoverage)": r"true|false",
    r"--coverage\.\S+|--(update|updateSnapshot|onlyChanged|lastCommit|onlyFailures|passWithNoTests)|-[bow]": "",
}
_UNWANTED_BY = {
    "jest": _UNWANTED | {"-[uf]": ""},
    "vitest": {"--update|-u": "true|false|all|new|none", "--(sinceLastRun|lastFailed)": "true|false"} | _UNWANTED,
    "node": {
        r"--test-(reporter\S*|rerun-failures|coverage-(lines|branches|functions|include|exclude))|--watch-path": ".*",
        "--(watch(-preserve-output)?|test-update-snapshots|experimental-test-coverage|test-coverage-include-all)": "",
    },
    "borp": _UNWANTED | {"-C|--check-coverage|--coverage-html": ""},
    "ava": {"--(watch|verbose|tap|fail-fast|update-snapshots)|-[wvtu]": ""},
    "tap": {"--reporter|-R": ".*", r"-R\w+|--(watch|bail|100|coverage|check-coverage|coverage-report)|-[wb]": ""},
    "tape": {},
    "types": {},
    "npm": {"--watch": ""},
}
_ONCE = {"karma start": "--single-run", "ng test": "--watch=false"}  # else these watch
REPORTING = {
    "mocha": "--reporter xunit --reporter-option output={output_file} --no-bail",
    "node": "--test-reporter=tap --test-reporter-destination={output_file}"
    " --test-reporter=spec --test-reporter-destination=stdout",
    "borp": "--reporter=tap:{output_file} --reporter=spec",
    "tape": "> {output_file}",
    "tap": "--reporter=tap --no-bail > {output_file}",
    "ava": "--tap --no-fail-fast > {output_file}",
}


class Script(NamedTuple):
    runner: str  # a value of _RUNNERS, node, LIKELY or UNKNOWN
    program: str  # the shell line up to the runner's name
    arguments: str = ""
    prepare: tuple[str, ...] = ()  # the script's first steps, up to its last build. Once for a side is enough
    before: tuple[str, ...] = ()  # the steps from there on that are no tests. They belong to each run
    after: tuple[str, ...] = ()  # later steps that are no suite of their own
    may_swap: bool = False  # an earlier step may have moved a file or started a server, which those undo
    is_last: bool = True  # no other test comes between it and those

    @property
    def is_built(self) -> bool:
        """Whether its steps may make what the tests use."""
        return not all(map(removes, (*self.prepare, *self.before)))

    def line(self, first: str = "", last: str = "") -> str:
        return " ".join(filter(None, (self.program, first, self.arguments, last)))


def removes(line: str) -> bool:
    return line.partition(" ")[0] in REMOVERS


def runner_in(step: ScriptStep) -> Script | None:
    names = [re.sub(r".*/|\.[cm]?js$", "", word) for word in step.words]
    if names[0] in ("node", "tsx") and "--test" in step.words:
        count = step.words.index("--test") + 1
        return _script("node", step.variables + _wanted(step.words[:count], "node"), step.words[count:])
    for start in range(len(names) if names[0] in _LAUNCHERS else 1):
        for count in (start + 1, start + 2):
            if runner := _RUNNERS.get(name := " ".join(names[start:count])):
                has_mode = runner == "vitest" and step.words[count : count + 1] in (("run",), ("watch",), ("dev",))
                script = _script(runner, step.variables + step.words[:count], step.words[count + has_mode :])
                return script._replace(arguments=f"{script.arguments} {_ONCE.get(name, '')}".strip())
    return None


def _script(runner: str, program: Command, arguments: Command) -> Script:
    return Script(runner, " ".join(program), " ".join(_wanted(arguments, runner)))


def _wanted(words: Command, runner: str) -> Command:
    kept, rest = [], list(words)
    while rest:
        word, following = rest.pop(0), "".join(rest[:1])
        flag, has_value, _ = word.partition("=")
        spellings = (flag, re.sub(r"(?<=\w)-(\w)", lambda letter: letter[1].upper(), flag))  # --only-changed
        unwanted = _UNWANTED_BY.get(runner, _UNWANTED).items()
        values = next((v for flags, v in unwanted if any(re.fullmatch(flags, each) for each in spellings)), None)
        if values is None or (flag == "-w" and following.isdigit()):  # Jest's number of workers
            kept.append(word)
        elif values and not has_value and re.fullmatch(values, following):
            del rest[:1]
    return tuple(kept)


def by_suite(scripts: list[Script]) -> dict[str, list[Script]]:
    """By the suite's kind. Runners that name their tests are kept apart from steps with only an exit code."""
    is_split = any(script.runner in REPORTING for script in scripts)
    kinds = dict.fromkeys(REPORTING, "npm") | dict.fromkeys(("npm", LIKELY, UNKNOWN), "npm-rest" if is_split else "npm")
    suites: dict[str, list[Script]] = {}
    for script in scripts:
        suites.setdefault(kinds.get(script.runner, script.runner), []).append(script)
    return suites
