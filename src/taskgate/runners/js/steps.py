"""The commands that a package's script comes down to, with calls of other scripts written out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from taskgate.core.shell import shell_words
from taskgate.runners.js.chains import Command, Pipeline, plain_chain

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_QUIET = ("-s", "--silent", "--if-present")
_CHANGES_THE_SHELL = ("cd", "pushd", "popd", "source", ".", "eval", "exec", "unset", "trap", "ulimit", "umask")
_FORMATTER = re.compile(r"faucet|snazzy|tee|cat|colortape|tap-[\w-]+")
_MEASURED = re.compile(r"_?mocha|node|jest|vitest|borp|tape?|ava|uvu|jasmine|qunit|npm|yarn|pnpm")
_BUILDS = re.compile(
    r"(?!.*(--noEmit|lint|check)).*\b(build|compile|generate|codegen|tsc|tsup|tshy|tsdown|rollup|babel|esbuild)\b"
)
_FETCHED = re.compile(r"""^(?:npx|bunx|(?:pnpm|yarn) dlx)(?: -y| --yes)? ["']?(@?[^@\s"']+)\S*""")
_DELEGATES = re.compile(r".*(--(workspaces?|recursive\s+(run|test)|filter)\b|pnpm\s+-r\b)|.*\b(turbo|lerna|nx)\s")


class ScriptStep(NamedTuple):
    variables: Command
    words: Command
    scripts: tuple[str, ...]  # the names of those that led to it

    @property
    def line(self) -> str:
        return " ".join((*self.variables, *self.words))

    @property
    def plain_line(self) -> str:
        """`npx -y eslint@9 src` is `eslint src`."""
        return _FETCHED.sub(r"\1", " ".join(self.words))

    @property
    def builds(self) -> bool:
        return _BUILDS.match(self.line) is not None

    @property
    def delegates(self) -> bool:
        """To the repository's other packages, which are suites of their own."""
        return self.words[0] in (*_MANAGERS, "turbo", "lerna", "nx") and _DELEGATES.match(self.line) is not None


def steps_of(
    scripts: dict[str, str], name: str, callers: tuple[str, ...] = (), passed: Command = ()
) -> Iterator[ScriptStep]:
    """With those of its `pre` and `post` scripts. A script that is no plain chain stays one step, for npm to run."""
    if name in callers or name not in scripts:
        return
    for own in (name,) if _commands(scripts[name]) is None else (f"pre{name}", name, f"post{name}"):
        commands, more = _commands(scripts.get(own, "")), passed if own == name else ()
        if commands is None:
            yield ScriptStep((), _npm_run(own, more), (*callers, own))
        elif commands:
            for command in (*commands[:-1], commands[-1] + more):
                yield from _written_out(scripts, command, (*callers, own))


def _commands(line: str) -> list[Command] | None:
    chain = plain_chain(line)
    if chain is None or not all(map(_only_formats, chain)):
        return None
    commands = [pipeline[0] for pipeline in chain]
    if not any(command[0] in _CHANGES_THE_SHELL for command in commands):
        return commands
    enters_packages = commands[0][0] == "cd" and all(c[0] == "cd" or _call(c) == ("test", ()) for c in commands)
    return [] if enters_packages else None


def _only_formats(pipeline: Pipeline) -> bool:
    return all(_FORMATTER.fullmatch(command[0]) for command in pipeline[1:])


def _written_out(scripts: dict[str, str], command: Command, path: tuple[str, ...]) -> Iterator[ScriptStep]:
    count = next((i for i, word in enumerate(command) if not re.match(r"\w+=|cross-env$", word)), 0)
    step = ScriptStep(command[:count], _unmeasured(command[count:]), path)
    name, passed = _call(step.words) or ("", ())
    if step.delegates:
        inner = [ScriptStep((), step.words, path)]
    elif name in scripts and _BUILDS.match(name):  # npm is there wherever node is
        inner = [ScriptStep((), _npm_run(name, passed), path)]
    elif name in scripts:
        inner = list(steps_of(scripts, name, path, passed))
    elif others := _several(scripts, step.words):
        inner = [each for other in others for each in _written_out(scripts, ("npm", "run", other), path)]
    else:
        inner = [ScriptStep((), _without_finder(step.words), path)]
    return (each._replace(variables=step.variables + each.variables) for each in inner)


def _npm_run(name: str, passed: Command) -> Command:
    return ("npm", "run", shell_words([name]), *(("--", *passed) if passed else ()))


def _call(words: Command) -> tuple[str, Command] | None:
    """The script that a package manager is asked to run, and what is passed on to it."""
    if words[:2] == ("node", "--run") or (words[0] in _MANAGERS and words[:2] != ("bun", "test")):
        rest = [word for word in words[1:] if word not in _QUIET]
        name, *passed = (rest[1:] if rest[:1] in (["run"], ["run-script"], ["--run"]) else rest) or [""]
        if passed[:1] == ["--"] or not (passed and words[0] == "npm"):  # else npm takes them for itself
            return name.strip("\"'"), tuple(passed[passed[:1] == ["--"] :])
    return None


def _several(scripts: dict[str, str], words: Command) -> list[str]:
    """The scripts that npm-run-all or `pnpm run /PATTERN/` would run. None, if given what we do not know."""
    if words[:2] == ("pnpm", "run") and (pattern := re.fullmatch(r"""["']?/(.+)/["']?""", " ".join(words[2:]))):
        with suppress(re.error):
            return [name for name in scripts if re.search(pattern[1], name)]
    if words[0] not in ("run-s", "run-p", "npm-run-all"):
        return []
    wanted = [re.escape(word.strip("\"'")).replace(r"\*", ".*") for word in words[1:] if not word.startswith("-")]
    found = [[name for name in scripts if re.fullmatch(pattern, name)] for pattern in wanted]
    return [name for names in found for name in names] if all(found) else []


def _without_finder(words: Command) -> Command:
    """PATH finds an installed program as `npx` does, but not by its package's scope or version."""
    if words[0] not in ("npx", "bunx", "pnpm", "yarn"):
        return words
    rest = [word for word in words[1:3] if word in ("exec", "run", "--no-install", "--no", "--")]
    found = words[1 + len(rest) :] if list(words[1 : 1 + len(rest)]) == rest else words[1:]
    return found if found and not (found[0].startswith("-") or "@" in found[0]) else words


def _unmeasured(words: Command) -> Command:
    """Without c8 or nyc, unless that also loads something."""
    found = _without_finder(words)
    if found[0] not in ("c8", "nyc") or any(word.startswith("--require") for word in found):
        return words
    return next((found[i:] for i in range(1, len(found)) if _MEASURED.fullmatch(found[i])), words)
