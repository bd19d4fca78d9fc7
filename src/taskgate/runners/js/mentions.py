"""What a JavaScript or TypeScript file says that may lead to another file. It errs towards more."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from taskgate.core.store import Record
from taskgate.project.sides import Side

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_IMPORT = re.compile(
    r"""\b(?:from|import|require\w*|importActual)\s*(?:\(\s*(?:/\*.*?\*/\s*)?)?["'`]([^"'`\s]+)["'`]"""
)
_PATH = re.compile(r"""["'`]((?:\.\.?|<rootDir>)/[^"'`\s]*|[\w@/.-]+\.\w{1,6})(?=["'`])""")
_COMPUTED_NAME = r"""\(\s*(?:[^"'`\s)/]|`[^`]*\$\{|(["'])[^"'\n]*\1\s*\+)"""
# Each starts with a plain word, which is searched for many times faster than a choice of words.
_COMPUTED = [
    re.compile(rf"require(?:\.context|(?<![\w.$]require){_COMPUTED_NAME})"),
    re.compile(rf"import(?:\.meta\.glob|(?<![\w.$]import){_COMPUTED_NAME})"),
    *map(re.compile, (r"fork(?<!\wfork)\(", r"new Worker\(", r"process\.execPath")),
]
_FOLDER = re.compile(
    r"""(?:require|import|\.glob\w*|\.context)(?:<[^(\n]*>)?\(\s*\[?["'`](\.[^"'`*$]*/)[^"'`/]*(?:\*|\$\{|["']\s*\+)"""
)


class Mentions(NamedTuple):
    imports: tuple[str, ...]
    paths: tuple[str, ...]  # other strings that look like a file's name
    folders: tuple[str, ...]  # from which modules are loaded by a computed name
    is_computed: bool  # it loads or starts code by a name that is not written out


def mentions_in(text: str) -> Mentions:
    imports = set(_IMPORT.findall(text))
    paths = set(_PATH.findall(text)) - imports
    is_computed = any(pattern.search(text) for pattern in _COMPUTED)
    return Mentions(tuple(imports), tuple(paths), tuple(set(_FOLDER.findall(text))), is_computed)


def read_mentions(side: Side, paths: Iterable[str]) -> dict[str, Mentions]:
    store = side.session.store
    keys = {path: Record("js-1", Mentions._make).at(side.files[path].blob) for path in paths}
    known = store.get_many(keys.values())
    unread = {side.files[path].blob: key for path, key in keys.items() if key not in known}
    for blob, data in side.session.repo.read_many(unread).items() if unread else ():
        known[unread[blob]] = mentions_in(data.decode(errors="replace"))
        store.put(unread[blob], known[unread[blob]])
    return {path: known[key] for path, key in keys.items() if key in known}
