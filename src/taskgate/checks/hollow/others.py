"""Hollow files in Go, JavaScript and the rest: take away comments and scaffolding, and see whether anything is left."""

import posixpath
import re

from taskgate.core.paths import is_go_code
from taskgate.project.sides import Side

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
_SLASH_COMMENT = re.compile(rf"({_STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)")
_HASH_COMMENT = re.compile(r"(?m)^([ \t]*)#.*")
_DIRECTIVE = re.compile(
    r"(?m)^//(?:go:| ?\+build |/ ?<reference|!)|^import \"C\"|Code generated|@(?:typedef|generated)"
)
_PLATFORM_FILE = re.compile(r"_(?:linux|darwin|windows|\w*bsd|plan9|js|wasm|wasip1|amd64|arm|arm64|386)\.go$")
_UNFINISHED = r"""["'`][^"'`\n]*(?i:not (?:yet )?implemented|unimplemented|todo|implement me)[^"'`\n]*["'`]"""
_GIVES_UP = re.compile(
    rf"panic\({_UNFINISHED}\)|throw new \w*Error\({_UNFINISHED}\);?|throw new NotImplemented\w*\([^()]*\);?"
    r"|\b(?:todo|unimplemented)!\([^()]*\);?"
)
_SIGNATURE = r"[^{}\n;]*(?:\{\}[^{}\n;]+)*"  # `{}` may stand in a type or a default
_EMPTY = r"\{\s*\}"
_JS_IMPORT = r"""import\b[^"';]*?\bfrom\s*["'][^"']*["']|(?:const|let|var) [^=;]*=\s*require\([^()]*\)"""
_JS_EXPORT = r"(?:export (?:default )?)?"
_JS = (
    rf"""{_JS_IMPORT}|["']use \w+["']""",
    rf"{_JS_EXPORT}(?:(?:async )?function\b{_SIGNATURE}|const \w+ = (?:async )?\([^()]*\)[^={{}}\n]*=> ){_EMPTY}"
    rf"|{_JS_EXPORT}class \w+\s*\{{(?:\s*(?:\w+ )*\w+\([^()]*\)[^{{}}\n]*{_EMPTY})*\s*\}}",
)
# By ending: what opens a file, and definitions with an empty body.
_SCAFFOLDING = {
    ".go": (
        r'package \w+|import (?:\((?:\s*(?:[^\W_]\w* )?"[^"]*")*\s*\)|(?:[^\W_]\w* )?"[^"]*")',
        rf"func {_SIGNATURE}{_EMPTY}",
    ),
    ".rs": (r"use [^;]*", rf"(?:pub )?(?:async )?fn {_SIGNATURE}{_EMPTY}"),
    **dict.fromkeys((".java", ".kt", ".cs"), (r"(?:package|import|using) [\w.*]+", r"(?!)")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), _JS),
    # In JavaScript, `export {}` is what the compiler leaves of a file of types.
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), (rf"{_JS[0]}|export\s*{_EMPTY}", _JS[1])),
}
_GO_BARE_TYPE = rf"|type \w+ struct\s*{_EMPTY}"
_PACKAGE_COMMENT = re.compile(r"(?m)^(?://|/\*)\s*[Pp]ackage \w+ ")


def why_hollow(side: Side, path: str, text: str) -> str | None:
    ending = posixpath.splitext(path)[1]
    why = _bare(ending, text)
    return None if not why or (ending == ".go" and _is_conventional_go(side, path, text)) else why


def _bare(ending: str, text: str) -> str | None:
    if _DIRECTIVE.search(text):
        return None
    code = (_HASH_COMMENT if ending in (".sh", ".rb", ".pyx") else _SLASH_COMMENT).sub(r"\1", text).strip()
    if not code:
        return "holds no code"
    if ending not in _SCAFFOLDING:
        return None
    opening, definition = _SCAFFOLDING[ending]
    code, gives_up = _GIVES_UP.subn("", code)
    if _consists_of(code, opening):
        return "holds only a package clause" if re.fullmatch(r"package \S+", code) else "holds only imports"
    # Empty functions are also how a no-op is written. Only a file that says it is unfinished is taken to be.
    is_unfinished = gives_up or re.search(r"\b(?:TODO|FIXME)\b", text)
    if is_unfinished and _consists_of(code, f"{opening}|{definition}{_GO_BARE_TYPE if ending == '.go' else ''}"):
        return "holds only definitions with nothing in them"
    return None


def _consists_of(code: str, forms: str) -> bool:
    statement, position = re.compile(rf"(?:{forms})[\s;]*"), 0
    while found := statement.match(code, position):
        position = found.end()
    return position == len(code)


def _is_conventional_go(side: Side, path: str, text: str) -> bool:
    """One platform's share of a package, or the package's documentation under another name than `doc.go`."""
    if _PLATFORM_FILE.search(path):
        return True
    folder = posixpath.dirname(path)
    code = (file for file in side.files if is_go_code(file) and file != path)
    return bool(_PACKAGE_COMMENT.search(text)) and any(posixpath.dirname(file) == folder for file in code)
