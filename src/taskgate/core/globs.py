"""Path globs, read as dorny/paths-filter reads them (picomatch with `dot: true`)."""

import re
from collections.abc import Callable, Iterable
from functools import cache

lazy from wcmatch import glob

from taskgate.core.files import is_under
from taskgate.errors import TaskgateError

_MAGIC = re.compile(r"[*?\[({!]")
_PLAIN = r"[^*?\[({!]*"


def is_glob(pattern: str) -> bool:
    return _MAGIC.search(pattern) is not None


def matches(path: str, pattern: str) -> bool:
    return _matcher(pattern)(path)


def matches_any(path: str, patterns: Iterable[str]) -> bool:
    return any(_matcher(pattern)(path) for pattern in patterns)


def names_path(pattern: str, path: str) -> bool:
    """Whether a file, folder or glob that a person typed matches `path`."""
    pattern = clean_path(pattern)
    return is_under(path, pattern) or (is_glob(pattern) and matches(path, pattern))


def clean_path(typed: str) -> str:
    path = typed.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    return "" if path == "." else path


@cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    if pattern.startswith("!") and not pattern.startswith("!("):
        positive = _matcher(pattern[1:])
        return lambda path: not positive(path)
    pattern = pattern.removeprefix("./")
    # The commonest shapes need no glob library, which keeps it off the start-up path.
    if folder := re.fullmatch(rf"({_PLAIN}\w)/\*\*", pattern):
        return lambda path: is_under(path, folder[1])
    if ending := re.fullmatch(r"\*\*/?\*?(\.\w+)", pattern) if not pattern.startswith("**/.") else None:
        return lambda path: path.endswith(ending[1])
    if star := re.fullmatch(rf"({_PLAIN})\*({_PLAIN})", pattern):
        simple = re.compile(f"{re.escape(star[1])}[^/]*{re.escape(star[2])}")
        return lambda path: simple.fullmatch(path) is not None
    if (negated := re.fullmatch(r"!\(([^()|]*/[^()|]*)\)", pattern)) is not None:
        return _matcher("!" + re.sub(r"/\*\*$", "/**/*", re.sub(r"^\*\*/", "*/**/", negated[1])))
    if negated := re.fullmatch(r"!\(([\w|.-]+)\)/\*\*", pattern):  # picomatch compares only the start
        return lambda path: not path.startswith(tuple(negated[1].split("|")))
    return _library_matcher(pattern)


def _library_matcher(pattern: str) -> Callable[[str], bool]:
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX
    grouped = re.sub(r"(?<![?*+@!\\])\(", "@(", pattern).replace("[!", r"[\!")
    # A bracket also matches itself, as in the folder name `[id]`; and `a/**` matches `a`.
    forms = {grouped, re.sub(r"\[(\w+)\]", r"\\[\1\\]", grouped)}
    forms |= {form.removesuffix("/**") for form in forms}
    try:
        compiled = glob.compile(sorted(forms), flags=flags)
    except Exception as error:
        raise TaskgateError(f"cannot use the glob {pattern!r}: {error}") from None
    return lambda path: compiled.match(path)
