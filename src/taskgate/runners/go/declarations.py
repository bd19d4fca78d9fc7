"""Whether an edit of a Go test file leaves every old test as it was."""

import posixpath
import re
from collections.abc import Container
from itertools import dropwhile, islice

from taskgate.core.paths import is_go_test
from taskgate.project.sides import Change, Side

Declaration = list[str]  # its tokens

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|[-+*&|^<>=!:%.]+|\n|\S""", re.DOTALL
)
_DIRECTIVE = re.compile(r"//(\w+:\w|line |\s*\+build)")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_REPORTS = ("Error", "Errorf", "Fail", "FailNow", "Fatal", "Fatalf", "Log", "Logf")  # of testing.T


def package_words(side: Side, path: str) -> set[str]:
    """Every name that the Go files beside `path` could declare or use."""
    return {word for file in _beside(side, path) for word in re.findall(r"\w+", side.text(file))}


def loaded_anyway(change: Change, path: str) -> set[str]:
    """What the old tests beside `path` and the new code import. Another package's `init` may stand in for the code."""
    texts = [change.base.text(file) for file in _beside(change.base, path) if is_go_test(file)]
    texts += [change.head.text(file) for file in _beside(change.head, path) if not is_go_test(file)]
    return {each[-1] for text in texts for each in _declarations(text) if each[0] == "import"}


def _beside(side: Side, path: str) -> list[str]:
    folder = posixpath.dirname(path)
    return [file for file in side.files if file.endswith(".go") and posixpath.dirname(file) == folder]


def only_adds(old: str, new: str, words: Container[str], loaded: Container[str]) -> bool:
    """Whether `new` is `old` with more declarations that no old code can reach. `words` are all that this code has."""
    waiting = _declarations(old)
    for declaration in _declarations(new):
        if waiting and (waiting[0] == declaration or _goes_on(waiting[0], declaration)):
            del waiting[0]
        elif not _is_inert(declaration, words, loaded):
            return False
    return not waiting


def _goes_on(old: Declaration, new: Declaration) -> bool:
    """Whether a test only gains statements at its end, and these can do no more to it than a new test could."""
    match old:
        case ["func", name, "(", t, "*", "testing", ".", "T", ")", "{", *body, "\n", "}"] if name.startswith("Test"):
            is_kept = new[: len(old) - 1] == old[:-1]
            return is_kept and "defer" not in body and _ends_with_its_body(body, t)
    return False


def _ends_with_its_body(body: Declaration, t: str) -> bool:
    """Any other use of `t` may leave a check for later, as a mock's cleanup or a parallel subtest does."""
    uses = (tuple(body[at + 1 : at + 3]) for at, token in enumerate(body) if token == t)
    return "go" not in body and {*uses} <= {(".", method) for method in _REPORTS}


def _is_inert(declaration: Declaration, words: Container[str], loaded: Container[str]) -> bool:
    """False for any form that is not known here, such as a group."""
    match declaration:
        case [*_, "package", _]:
            return True
        case ["import", *name, path]:
            return name not in (["_"], ["."]) and path in loaded
        case ["func", "(", *rest] if ")" in rest:  # a method changes the type that it is given to
            receiver = rest[rest.index(")") - 1]
            return receiver.isidentifier() and receiver not in words
        case ["func" | "type", name, following, *_] if following != "=":  # an alias could give an old type a method
            return name.isidentifier() and name not in words and name not in ("init", "TestMain")
        case ["var" | "const", name, following, *rest]:
            runs_code = "(" in rest or "<-" in rest
            return name.isidentifier() and name not in words and following != "," and not runs_code
    return False


def _declarations(source: str) -> list[Declaration]:
    found: list[Declaration] = []
    tokens: Declaration = []
    depth = 0
    for token in _TOKEN.findall(source + "\n"):
        depth += _DEPTH.get(token, 0)
        if token in ("\n", ";") and not depth:
            if tokens and not _DIRECTIVE.match(tokens[-1]):  # a directive belongs to what follows it
                found += _one_import_each(tokens)
                tokens = []
        elif not _is_idle(token, tokens):
            tokens.append(token)
    return [*found, tokens] if tokens else found


def _is_idle(token: str, before: Declaration) -> bool:
    """An empty line, or a comment that go does not read. It reads an example's, for the expected output."""
    if not ((token == "\n" and before[-1:] == ["\n"]) or (token.startswith("//") and not _DIRECTIVE.match(token))):
        return False
    return not " ".join(islice(dropwhile(_DIRECTIVE.match, before), 2)).startswith("func Example")


def _one_import_each(tokens: Declaration) -> list[Declaration]:
    if tokens[:2] != ["import", "("]:
        return [tokens]
    return [["import", *line.split()] for line in " ".join(tokens[2:-1]).split("\n") if line.strip()]
