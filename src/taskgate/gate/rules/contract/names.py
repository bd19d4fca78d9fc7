"""The names that a change renames, removes or brings, and errors that are only about those."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cached_property

from taskgate.core.paths import SOURCE_SUFFIXES, is_test_path
from taskgate.gate.rules.contract.edited import parse_python
from taskgate.gate.rules.contract.moved_imports import with_imports_of
from taskgate.project.sides import Change, Side
from taskgate.repo.hunks import Hunk, moved_files
from taskgate.runners.model import Result

_STRING = r"""\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'"""
_TOKEN = re.compile(rf"{_STRING}|\w+|\S")
_DECLARED = re.compile(  # outside Python: after a keyword or a receiver, or first on its line
    r"(?m)(?:\b(?:class|function\*?|func|fn|def|type|const|let|var|enum|interface|struct) "
    r"|\bexports\.|^func \(.*?\) )(\w+)"
    r"|^[ \t]*(?:(?:static|async|get|set|public|private) )*(\w+)(?=[ \t]*[:=,]|\(.*\{$|[ \t]+[\w*\[].*$|$)"
    r"|[\w>\]] (\w+)\([^;()\n]*\)(?: throws [\w, .]+)? \{"  # or after its type, as in Java
)
# What interpreters and compilers say of a name that is not there. Each has the name in a group.
_NO_SUCH_NAME = re.compile(
    r"(?:cannot import name|No module named|(?<!'NoneType' object )has no attribute|does not have the attribute"
    r"|unexpected keyword argument|KeyError:|NameError: name|export named|Cannot find module"
    r"|Failed to (?:load url|resolve import)"
    r"|No such file or directory:) ['\"]?([^'\"\s]+)|([\w.]+)\)? is not (?:a function|a constructor|defined)"
    r"|undefined: (\S+)|has no field or method (\w+)|unknown field (\w+)|AttributeError: (\w+)$",
    re.MULTILINE,
)
_OTHER_PARAMETERS = re.compile(
    r"([\w.]+)\(\) (?:missing \d+ required|takes (?:no|from|\d+) |got multiple values|got some positional-only)"
    r"|(?:not enough|too many) arguments in call to ([\w.]+)|in argument to ([\w.]+)|variables? but ([\w.]+) returns"
    r"|multiple-value ([\w.]+)\(|([\w.]+)\(.*\) \(no value\)"
)
_LACKS_AN_ARGUMENT = re.compile(r"\(\) missing \d+ required|not enough arguments in call")
_DEPRECATED = re.compile(r"(?i)Deprecat\w*Warning|FutureWarning|RemovedIn\w*Warning")
_TAKES_A_NAME = re.compile(r"(attr|patch|patch.object|spyOn)\(\s*([\w.]+,\s*)?$")
_INTERPOLATES = re.compile(r"""(?i)\b(r?[ft]|[ft]r)(""|'')?\Z""")
_MOST_TOKENS = 4000  # in a hunk that is searched for renames


class Names:
    """From one side to the other. `Names(change, tests)` looks forward, and `reversed` back."""

    def __init__(self, change: Change, tests: Collection[str]) -> None:
        self.change, self.tests = change, tests
        self.sources = [path for path in change.paths if path.endswith(SOURCE_SUFFIXES) and path not in tests]

    @cached_property
    def reversed(self) -> Names:
        return Names(Change.between(self.change.head, self.change.base), self.tests)

    @cached_property
    def moves(self) -> dict[str, str]:
        """Files, from the old path to the new."""
        base, head = self.change.base, self.change.head
        has_deleted = any(file.new is None for file in self.change.files)
        return moved_files(head.session.repo, base.tree.id, head.tree.id) if has_deleted else {}

    @cached_property
    def renames(self) -> dict[str, str]:
        """A name that a file stops defining, in whose place stands one that it starts to."""
        base, head, found = self.change.base, self.change.head, dict[str, str]()
        for path in (path for path in self.sources if path in base.files):
            new_path = self.moves.get(path, path)
            before, after = _defined(base, path), _defined(head, new_path)
            if before - after and after - before:
                pairs = Counter(_replacements(base.text(path), head.text(new_path)))
                fitting = [
                    (old, new)
                    for (old, new), _ in pairs.most_common()
                    if old in before - after and new in after - before
                ]
                found = dict(reversed(fitting)) | found
        return found

    def renamed(self, text: str) -> str:
        """For a test's id, where any word may follow a name or a file."""
        stems = {_stem(old): _stem(new) for old, new in self.moves.items()}
        for old, new in stems.items():
            text = re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", new.replace("\\", r"\\"), text)
        return self._with_new_names(text)

    def _with_new_names(self, text: str) -> str:
        return re.sub(r"\w+", lambda word: self.renames.get(word[0], word[0]), text)

    def renamed_key(self, key: str, test: Result) -> str:
        return test.file + self.renamed(key.removeprefix(test.file))

    def applied_to(self, side: Side) -> Side:
        """Its edited tests, as they would be had the renames been made in them too."""
        sources = [path for path in self.tests if path in side.files and path.endswith(SOURCE_SUFFIXES)]
        texts = {path: self._applied(path, self._awaiting(path, side.text(path))) for path in sources}
        other, moved = self.change.head.text, self._moved_names
        return side.with_texts({path: with_imports_of(other(path), text, path, moved) for path, text in texts.items()})

    @cached_property
    def _moved_names(self) -> dict[str, set[str]]:
        """Those that one source stops defining and another starts to, each with that one's module and folders."""
        lost = {name for was, now in self._definitions.values() for name in was - now}
        homes: dict[str, set[str]] = {}
        for path, (was, now) in self._definitions.items():
            for name in (now - was) & lost:
                homes.setdefault(name, set()).update([_stem(path), *path.split("/")[:-1]])
        return homes

    @cached_property
    def _definitions(self) -> dict[str, tuple[set[str], set[str]]]:
        """Each changed source's names, before and after."""
        return {path: (_defined(self.change.base, path), _defined(self.change.head, path)) for path in self.sources}

    def _awaiting(self, path: str, source: str) -> str:
        """With the edits that only add `async` or `await`, which follow the code as a rename does."""
        lines = source.split("\n")
        for hunk in reversed(self.change.hunks(path)) if source == self.change.base.text(path) else ():
            was, now = _TOKEN.findall(hunk.removed), _TOKEN.findall(hunk.added)
            plain = [[token for token in tokens if token not in ("async", "await")] for tokens in (was, now)]
            if len(now) > len(was) and plain[0] == plain[1]:
                lines[hunk.old.start - 1 : hunk.old.stop - 1] = hunk.added.split("\n")
        return "\n".join(lines)

    def _applied(self, path: str, source: str) -> str:
        def words(found: re.Match[str]) -> str:
            return self._with_new_names(found[0])

        def token(found: re.Match[str]) -> str:
            before = (source, max(0, found.start() - 80), found.start())
            if found[0][0] not in "\"'" or _TAKES_A_NAME.search(*before):
                return words(found)
            # An expected value must stay as it is, but for the code in it.
            return re.sub(r"\{[^{}]*\}", words, found[0]) if _INTERPOLATES.search(*before) else found[0]

        text = _TOKEN.sub(token, source) if self.renames else source
        for old, new in ((old, new) for old, new in self.moves.items() if old in self.sources):
            for was, now in _spellings(path, old, new):
                text = re.sub(rf"(?<![\w/-]){re.escape(was)}(?![\w/-])", now.replace("\\", r"\\"), text)
        return text

    @cached_property
    def removed(self) -> set[str]:
        """Words that a changed source has less often than before, and the names of lost files."""
        base, head = self.change.base, self.change.head
        lost = {
            word
            for f in self.change.files
            if f.new is None and f.path not in self.tests
            for word in re.findall(r"\w+", _stem(f.path))
        }
        counts = [
            Counter(f"{path} {word}" for path in self.sources for word in re.findall(r"\w+", _live(side, path)))
            for side in (base, head)
        ]
        return lost | {entry.rpartition(" ")[2] for entry in counts[0] - counts[1]}

    @cached_property
    def undefined(self) -> set[str]:
        """Names that the changed sources define no more."""
        sides = self._definitions.values()
        return {name for was, _ in sides for name in was}.difference(*(now for _, now in sides))

    def is_missing(self, error: str) -> bool:
        """Whether the error says that there is no such name as one that the change removes."""
        return any(_last_word(found) in self.removed for found in _NO_SUCH_NAME.finditer(error))

    def explains(self, error: str) -> bool:
        """Whether the error is only about a name or a parameter that the change removes or deprecates."""
        if _DEPRECATED.search(error.partition("\n")[0]):
            return any("deprecat" in hunk.added.lower() or "warn" in hunk.added for hunk in self._hunks())
        if (place := re.search(r"\nat (\S+):\d+$", error)) and place[1] in self._code:
            return False  # the code itself still uses it
        if self.is_missing(error):
            return True
        called = {word for found in _OTHER_PARAMETERS.finditer(error) for word in _name_in(found).split(".")}
        return bool(called) and any(self._has_other_signature(name) for name in called)

    @cached_property
    def _code(self) -> set[str]:
        return {path for path in self.change.head.files if not (path in self.tests or is_test_path(path))}

    def _hunks(self) -> Iterator[Hunk]:
        return (hunk for path in self.sources for hunk in self.change.hunks(path))

    def _has_other_signature(self, name: str) -> bool:
        """For a class, any change to its file counts, since its fields may be its parameters."""
        word = rf"{re.escape(name)}\b"
        heading = re.compile(
            rf"def {word}[^{{]*?[:{{]\s*$|(?:func(?: \(.*?\))?|function) {word}[^{{]*|class {word}",
            re.MULTILINE,
        )
        for path in self.sources:
            before, after = (heading.findall(side.text(path)) for side in (self.change.base, self.change.head))
            if before != after or any(found.startswith("class") for found in before):
                return True
        return False


def lacks_an_argument(error: str) -> bool:
    """Then a parameter was added, and nothing that the test checks has gone."""
    return _LACKS_AN_ARGUMENT.search(error) is not None


def _name_in(found: re.Match[str]) -> str:
    return found[found.lastindex or 0]


def _last_word(found: re.Match[str]) -> str:
    name = _name_in(found)
    words = re.findall(r"\w+", _stem(name) if "/" in name else name)
    return words[-1] if words else ""


def _stem(path: str) -> str:
    return posixpath.basename(path.removesuffix("/__init__.py")).partition(".")[0]


def _live(side: Side, path: str) -> str:
    """Without lines that are all comment. Code that is commented out is gone."""
    return re.sub(r"(?m)^[ \t]*#.*" if path.endswith(".py") else r"(?m)^[ \t]*//.*", "", side.text(path))


def _defined(side: Side, path: str) -> set[str]:
    text = side.text(path)
    if not (tree := path.endswith(".py") and parse_python(text)):
        return {"".join(groups) for groups in _DECLARED.findall(_live(side, path))}
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
    return names


def _replacements(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each token with the one that took its place."""
    before, after = old.splitlines(), new.splitlines()
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        was, now = _TOKEN.findall("\n".join(before[start:end])), _TOKEN.findall("\n".join(after[new_start:new_end]))
        if tag == "replace" and len(was) + len(now) < _MOST_TOKENS:
            for kind, a, b, c, d in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
                if kind == "replace" and b - a == d - c:
                    yield from zip(was[a:b], now[c:d], strict=True)


def _spellings(test: str, old: str, new: str) -> list[tuple[str, str]]:
    """How a test names a module before and after it moves."""
    stems = [posixpath.splitext(path.removesuffix("/__init__.py"))[0] for path in (old, new)]
    if old.endswith(".py"):
        dotted = [stem.rpartition("src/")[2].replace("/", ".") for stem in stems]
        is_beside = posixpath.dirname(stems[0]) == posixpath.dirname(stems[1])
        return [(_stem(old), _stem(new))] if is_beside else [(dotted[0], dotted[1])]
    paths = [posixpath.relpath(stem, posixpath.dirname(test) or ".") for stem in stems]
    was, now = (path if path.startswith(".") else f"./{path}" for path in paths)
    return [(was, now)]
