"""The commands that a package's script comes down to, with calls of other scripts written out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

WORD = r"""(?:[^\s"'&|;]|"[^"]*"|'[^']*'|(?<=>)&)+"""
_STEP = re.compile(rf"{WORD}(?:[ \t]+{WORD})*")
_ASSIGNMENTS = rf"(?:(?:cross-env\s+)?\w+=(?:{WORD})?\s+)*"
_QUIET = r"(?:(?:-s|--silent|--if-present)\s+)*"
_CALL = re.compile(
    rf"({_ASSIGNMENTS})(?:(?:npm|pnpm|yarn|bun(?!\s+test))\s+{_QUIET}(?:run(?:-script)?\s+)?{_QUIET}|node --run[= ])"
    r"(\S+)(.*)"
)
_CONTROL = re.compile(r"(cd|pushd|if|for|while|case)\s|[({]")
_SEVERAL = re.compile(r"(?:run-[sp]|npm-run-all)\s+(.*)")
_FINDS = re.compile(rf"^({_ASSIGNMENTS})(?:npx|bunx|pnpm exec|pnpm|yarn run|yarn)\s+(?:--\S+\s+)*")  # as PATH does
_MEASURES = re.compile(
    rf"^({_ASSIGNMENTS})(?:npx\s+)?(?:c8|nyc)\s(?!.*--require)(?:.*?\s)??"
    r"(?=(?:_?mocha|node|jest|vitest|borp|tape|ava|uvu|jasmine|qunit|npm|yarn|pnpm)\s|\w+$)"
)
_BUILDS = re.compile(
    r"(?!.*(--noEmit|lint|check)).*\b(build|compile|generate|codegen|tsc|tsup|tshy|tsdown|rollup|babel|esbuild)\b"
)
DELEGATES = re.compile(r".*(--(workspaces?|recursive\s+(run|test)|filter)\b|pnpm\s+-r\b)|.*\b(turbo|lerna|nx)\s")


class ScriptStep(NamedTuple):
    line: str
    scripts: tuple[str, ...]  # the names of those that led to it

    @property
    def builds(self) -> bool:
        return _BUILDS.match(self.line) is not None


def steps_of(scripts: dict[str, str], name: str, callers: tuple[str, ...] = ()) -> Iterator[ScriptStep]:
    """Those of its `pre` script come first. Launchers that only find a program or measure coverage are dropped."""
    if name in callers or name not in scripts:
        return
    for own in (f"pre{name}", name):
        lines = _STEP.findall(text := scripts.get(own, ""))
        if any(map(_CONTROL.match, lines)) and not re.search(r"\b(jest|vitest)\b", text):
            yield ScriptStep(f"npm run {own}", (*callers, own))  # its commands mean nothing apart
            continue
        for line in lines:
            yield from _written_out(scripts, _MEASURES.sub(r"\1", line), (*callers, own))


def _written_out(scripts: dict[str, str], line: str, path: tuple[str, ...]) -> Iterator[ScriptStep]:
    call, several = _CALL.fullmatch(line), _SEVERAL.fullmatch(line)
    if DELEGATES.match(line):
        yield ScriptStep(line, path)
    elif call and call[2] in scripts:
        variables, passed = call[1], re.sub(r"^\s+--(?=\s|$)", "", call[3])
        if _BUILDS.match(call[2]):  # npm is there wherever node is
            yield ScriptStep(f"{variables}npm run {call[2]}{' --' + passed if passed else ''}", path)
        elif inner := list(steps_of(scripts, call[2], path)):
            yield from (step._replace(line=variables + step.line) for step in inner[:-1])
            yield inner[-1]._replace(line=variables + inner[-1].line + passed)
    elif several:
        wanted = [re.escape(word.strip("\"'")).replace(r"\*", ".*") for word in several[1].split()]
        for other in (other for word in wanted for other in scripts if re.fullmatch(word, other)):
            yield from _written_out(scripts, f"npm run {other}", path)
    else:
        yield ScriptStep(_FINDS.sub(r"\1", line), path)
