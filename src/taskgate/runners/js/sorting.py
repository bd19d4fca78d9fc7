"""Sorting the steps of a package's `test` script into tests, the steps around them, and those that are left out."""

import re
from typing import NamedTuple

from taskgate.runners.js.manifests import Manifest, table
from taskgate.runners.js.script import LIKELY, REMOVERS, REPORTING, UNKNOWN, Script, removes, runner_in
from taskgate.runners.js.steps import ScriptStep, steps_of

CHORES = (*REMOVERS, "mkdir", "mkdirp", "cp", "mv", "ln", "touch")
_COVERAGE = re.compile(r"""["']?(\./)?(coverage|\.nyc_output)[/*]*["']?""")
_NO_TEST = re.compile(
    rf"(\S*/)?(echo|exit|{'|'.join(REMOVERS)}|cat|grep|tsc|flow|xo|\w*standard|\w*[lh]int\S*"
    r"|jscs|prettier\S*|biome|dprint|attw|knip|size-limit|type-coverage|coveralls|codecov"
    r"|(nyc|c8|istanbul) (report|check-\w+)|(npm|pnpm|yarn) audit"
    r"|((uv|poetry) run )?(python3? -m )?(pytest|tox|unittest)|(go|cargo) test)(\s|$)"  # these have suites of their own
)
_NO_TEST_SCRIPT = re.compile(r"(?i)^(?!test).*(lint|format|style|audit|readme)")
_NAMES_TESTS = re.compile(r"(?i)(?<![a-z])(tests?|specs?)(?![a-z])")
_NAMING = (*REPORTING, "jest", "vitest")


class _Part(NamedTuple):
    step: ScriptStep
    exports: str  # the shell line that sets its variables, up to an `&&`
    script: Script | None  # None for a step that is no test

    @property
    def line(self) -> str:
        """In a rerun or a checkout, what it removes may be gone already."""
        words = self.step.words
        return self.exports + self.step._replace(words=("rm", "-f", *words[1:]) if words[0] == "rm" else words).line

    @property
    def builds(self) -> bool:
        """`rm -r build` only speaks of one."""
        return self.step.builds and not removes(self.step.words[0])

    @property
    def may_swap(self) -> bool:
        return not (self.script or self.step.builds or removes(self.step.words[0]))


def test_scripts(manifest: Manifest) -> list[Script]:
    """A script for each time that `npm test` would start a runner, or something that we do not know."""
    scripts = {name: line for name, line in table(manifest, "scripts").items() if isinstance(line, str)}
    parts, exports = list[_Part](), ""
    for step in filter(_matters, steps_of(scripts, "test" if "test" in scripts else "test:unit")):
        if step.words[0] in ("export", "set"):
            exports += f"{step.line} && "
        else:
            parts.append(_Part(step, exports, runner_in(step)))
    parts = _with_unknown_tests(parts)
    return [
        _with_steps(part.script._replace(program=part.exports + part.script.program), parts[:i], parts[i + 1 :])
        for i, part in enumerate(parts)
        if part.script
    ]


def _matters(step: ScriptStep) -> bool:
    """Only linters and the like are left out, and what other suites run."""
    if removes(step.words[0]):  # we write no coverage report, so the last one stays
        return not all(word.startswith("-") or _COVERAGE.fullmatch(word) for word in step.words[1:])
    is_test = runner_in(step) or _is_test_program(step)
    is_named_otherwise = any(map(_NO_TEST_SCRIPT.search, step.scripts)) and not is_test
    return not step.delegates and (step.builds or not (_NO_TEST.match(step.plain_line) or is_named_otherwise))


def _with_unknown_tests(parts: list[_Part]) -> list[_Part]:
    """An unknown step becomes a test of its own, unless a runner may need it, or it may undo what a runner needed."""
    runners = [i for i, part in enumerate(parts) if part.script]
    start = max((i for i in runners if _names_tests(parts[i])), default=0)
    unknown = [
        i
        for i, (step, _, script) in enumerate(parts)
        if i >= start and not (script or step.words[0] in CHORES or _NO_TEST.match(step.plain_line))  # as `tsc` is
    ]
    likely = [i for i in unknown if _is_likely(parts[i].step)]
    last = max((*runners, *likely), default=max(unknown, default=0))
    tests = {*likely, *(i for i in unknown if i >= last)}  # one that no test follows may be a test, as `test:build`
    main = runners[-1] if runners else min(tests, default=0)
    if any(part.may_swap for i, part in enumerate(parts[:main]) if i not in tests):
        tests = {i for i in tests if i <= main}
    return [part._replace(script=_as_test(part.step)) if i in tests else part for i, part in enumerate(parts)]


def _names_tests(part: _Part) -> bool:
    return part.script is not None and part.script.runner in _NAMING


def _is_test_program(step: ScriptStep) -> bool:
    return re.match(r"(\S*/)?node (\./)?test", " ".join(step.words)) is not None


def _is_likely(step: ScriptStep) -> bool:
    is_set_up = step.builds or any(name.startswith("pre") for name in step.scripts)
    speaks_of_tests = _NAMES_TESTS.search(" ".join(step.words)) or step.words[:2] == ("npm", "run")
    return _is_test_program(step) or bool(speaks_of_tests and not is_set_up)


def _as_test(step: ScriptStep) -> Script:
    is_likely = _NAMES_TESTS.search(step.line) or _is_likely(step)
    return Script("npm" if _is_test_program(step) else LIKELY if is_likely else UNKNOWN, step.line)


def _with_steps(script: Script, earlier: list[_Part], later: list[_Part]) -> Script:
    """Each runner is started by itself, so it takes along the steps that it needs, and those that undo them."""
    set_up, after = ([part for part in parts if not part.script] for parts in (earlier, later))
    built = max((count for count, part in enumerate(set_up, 1) if part.builds), default=0)
    may_swap, is_last = any(part.may_swap for part in set_up), len(after) == len(later)
    if not may_swap:  # a later test runs the steps before it. A build is needed only for what was removed
        after = [part for part in after if is_last and (built < len(set_up) or not part.builds)]
    lines = tuple(part.line for part in set_up)
    once = 0 if after else built  # a clean-up may take the build away
    script = script._replace(prepare=lines[:once], before=lines[once:], after=tuple(part.line for part in after))
    return script._replace(may_swap=may_swap, is_last=is_last) if after else script
