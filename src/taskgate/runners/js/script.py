"""Finding the test runner's command, with its flags and variables, in a package's `test` script."""

import re
from typing import NamedTuple

from taskgate.runners.js.chains import Command
from taskgate.runners.js.manifests import Manifest, table
from taskgate.runners.js.steps import ScriptStep, steps_of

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
_REMOVERS = ("rm", "rimraf", "del", "del-cli")
_CHORES = (*_REMOVERS, "mkdir", "mkdirp", "cp", "mv", "ln", "touch")
_COVERAGE = re.compile(r"""["']?(\./)?(coverage|\.nyc_output)[/*]*["']?""")
_NO_TEST = re.compile(
    rf"(\S*/)?(echo|exit|{'|'.join(_REMOVERS)}|cat|grep|tsc|flow|xo|\w*standard|\w*[lh]int\S*"
    r"|jscs|prettier\S*|biome|dprint|attw|knip|size-limit|type-coverage|coveralls|codecov"
    r"|(nyc|c8|istanbul) (report|check-\w+)|(npm|pnpm|yarn) audit"
    r"|((uv|poetry) run )?(python3? -m )?(pytest|tox|unittest)|(go|cargo) test)(\s|$)"  # these have suites of their own
)
_NO_TEST_SCRIPT = re.compile(r"(?i)^(?!test).*(lint|format|style|audit|readme)")
_NAMES_TESTS = re.compile(r"(?i)(?<![a-z])(tests?|specs?)(?![a-z])")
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
    after: tuple[str, ...] = ()  # later steps that may clean up, or put back what an earlier one moved

    @property
    def is_built(self) -> bool:
        """Whether its steps may make what the tests use."""
        return any(step.partition(" ")[0] not in _REMOVERS for step in (*self.prepare, *self.before))

    def line(self, first: str = "", last: str = "") -> str:
        return " ".join(filter(None, (self.program, first, self.arguments, last)))


class _Part(NamedTuple):
    step: ScriptStep
    line: str
    script: Script | None  # None for a step that is no test


def test_scripts(manifest: Manifest) -> list[Script]:
    """A script for each time that `npm test` would start a runner, or something that we do not know."""
    scripts = {name: line for name, line in table(manifest, "scripts").items() if isinstance(line, str)}
    steps = list(filter(_matters, steps_of(scripts, "test" if "test" in scripts else "test:unit")))
    # An unknown step that no test follows may be a test, such as `test:build`.
    others = [i for i, step in enumerate(steps) if step.words[0] not in _CHORES]
    last = max((i for i in others if _runner_in(steps[i]) or _is_likely(steps[i])), default=max(others, default=0))
    parts, exports = list[_Part](), ""
    for index, step in enumerate(steps):
        if step.words[0] in ("export", "set"):
            exports += f"{step.line} && "
            continue
        script = _test_in(step, may_set_up=index < last)
        parts.append(_Part(step, exports + _forced(step), script and script._replace(program=exports + script.program)))
    return [_with_steps(part.script, parts[:i], parts[i + 1 :]) for i, part in enumerate(parts) if part.script]


def _test_in(step: ScriptStep, may_set_up: bool) -> Script | None:
    if script := _runner_in(step):
        return script
    # `tsc` here is a build.
    if step.words[0] in _CHORES or _NO_TEST.match(step.plain_line) or (may_set_up and not _is_likely(step)):
        return None
    return Script(LIKELY if _NAMES_TESTS.search(step.line) or _is_likely(step) else UNKNOWN, step.line)


def _with_steps(script: Script, earlier: list[_Part], later: list[_Part]) -> Script:
    """Each runner is started by itself, so it takes along all of the script but the other tests."""
    set_up = [part for part in earlier if not part.script]
    built = max((count for count, part in enumerate(set_up, 1) if part.step.builds), default=0)
    is_only_a_build = all(part.step.builds or (i < built and _removes(part.step)) for i, part in enumerate(set_up))

    def may_clean_up(part: _Part) -> bool:
        kind = part.script.runner if part.script else UNKNOWN
        is_costly = kind == LIKELY or part.step.builds
        return kind in (LIKELY, UNKNOWN) and not (is_costly and is_only_a_build)

    lines, after = tuple(part.line for part in set_up), tuple(part.line for part in later if may_clean_up(part))
    once = 0 if after else built  # a clean-up may take the build away
    return script._replace(prepare=lines[:once], before=lines[once:], after=after)


def _matters(step: ScriptStep) -> bool:
    """Only linters and the like are left out, and what other suites run."""
    if _removes(step):  # we write no coverage report, so the last one stays
        return not all(word.startswith("-") or _COVERAGE.fullmatch(word) for word in step.words[1:])
    is_named_otherwise = any(map(_NO_TEST_SCRIPT.search, step.scripts)) and not _runner_in(step)
    return not step.delegates and (step.builds or not (_NO_TEST.match(step.plain_line) or is_named_otherwise))


def _removes(step: ScriptStep) -> bool:
    return step.words[0] in _REMOVERS


def _forced(step: ScriptStep) -> str:
    """In a rerun or a checkout, the files may be gone already."""
    return step._replace(words=("rm", "-f", *step.words[1:])).line if step.words[0] == "rm" else step.line


def _is_likely(step: ScriptStep) -> bool:
    is_early = any(name.startswith("pre") for name in step.scripts)
    return not (is_early or step.builds) and bool(
        _NAMES_TESTS.search(" ".join(step.words)) or step.words[:2] == ("npm", "run")
    )


def _runner_in(step: ScriptStep) -> Script | None:
    names = [re.sub(r".*/|\.[cm]?js$", "", word) for word in step.words]
    if names[0] in ("node", "tsx") and "--test" in step.words:
        count = step.words.index("--test") + 1
        return _script("node", step.variables + _wanted(step.words[:count], "node"), step.words[count:])
    if names[0] == "node" and re.match(r"(\./)?test", " ".join(step.words[1:2])):
        return _script("npm", step.variables + step.words, ())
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
