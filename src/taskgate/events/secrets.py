"""Masking passwords and keys in what gets stored or shown. A secret always gets the same mask, so ids still match."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import quote, quote_plus, unquote

lazy from dotenv.parser import parse_stream

from taskgate.core.paths import is_dotenv
from taskgate.repo.git import Repo
from taskgate.repo.ignored import list_ignored

MASK = "***"
_IN_URL = re.compile(r"(://[^\s/:@]{0,200}:)([^\s/]{1,500})(?=@)")
_IN_QUERY = re.compile(
    r"(?i)((?<![\w-])(?:password|passwd|pwd|secret|(?:access_|api_)?token|api_?key)=)([^\s&;'\"\]]+)"
)
_SECRET_NAME = re.compile(
    r"(?i)secret|token|passw|passphrase|credential|apikey|(^|_)(keys?|pass|pw|pat|auth|salt)(_|$)|.pwd$"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")
_NO_SECRET = re.compile(r"(?i)true|false|none|null|[\d.]{1,7}|.{0,3}")
_SHORTENED = re.compile(r"\.\.\.")
_STRONG, _SHORTEST_PART = 12, 4


class Secrets:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo

    def mask(self, text: str) -> str:
        if not text:
            return text
        text = self._pattern.sub(lambda found: self._masks[found[0]], text) if self._masks else text
        parts = _SHORTENED.split(_IN_QUERY.sub(rf"\1{MASK}", _IN_URL.sub(rf"\1{MASK}", text)))
        for index in range(1, len(parts)):  # runners cut the middle out of long values
            parts[index - 1], parts[index] = self._mask_cut(parts[index - 1], parts[index])
        return "...".join(parts)

    def _mask_cut(self, before: str, after: str) -> tuple[str, str]:
        for secret in self._masks:
            sizes = range(min(len(secret), 200), _SHORTEST_PART - 1, -1)
            if size := next((n for n in sizes if before.endswith(secret[:n])), 0):
                before = before[:-size] + MASK
            if size := next((n for n in sizes if after.startswith(secret[-n:])), 0):
                after = MASK + after[size:]
        return before, after

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """A short secret may be an ordinary word, so it counts only where it stands alone."""
        forms = sorted(self._masks, key=len, reverse=True)
        return re.compile(
            "|".join(re.escape(s) if len(s) >= _STRONG else rf"(?<![\w/]){re.escape(s)}(?!\w|://)" for s in forms)
        )

    @cached_property
    def _masks(self) -> dict[str, str]:
        masks: dict[str, str] = {}
        for name, value, is_from_file in sorted(self._variables(), reverse=True):
            for part in _secret_parts(value):
                masks |= dict.fromkeys(_spellings(part), MASK)
            is_random = _RANDOM.fullmatch(value) and (is_from_file or not re.search("SHA|COMMIT|_ID$|REF|BRANCH", name))
            if is_random or (_SECRET_NAME.search(name) and not os.path.exists(value)):
                masks |= dict.fromkeys(_spellings(value), f"{MASK}{name}")
        return masks

    def _variables(self) -> Iterator[tuple[str, str, bool]]:
        yield from ((name, value, False) for name, value in os.environ.items())
        root = self.repo.root
        files = {*(root / path for path in list_ignored(self.repo).data if is_dotenv(path)), root / ".env"}
        for file in (file for file in files if file.is_file() and os.access(file, os.R_OK)):
            with open(file, encoding="utf-8-sig", errors="replace") as stream:
                yield from ((line.key, line.value, True) for line in parse_stream(stream) if line.key and line.value)


def _secret_parts(value: str) -> Iterator[str]:
    """In a connection string or a URL: the password, and a token in place of the user or in the path."""
    yield from (found[2] for found in _IN_QUERY.finditer(value))
    if url := re.fullmatch(r"[\w+.:-]+://(?:[^:@/]*:(.+)@)?(.*)", value):
        yield from filter(None, [url[1]])
        yield from filter(_RANDOM.fullmatch, re.split(r"[/@?&=:]", url[2]))


def _spellings(value: str) -> Iterable[str]:
    """As it is, and as a URL, a test's id or a line of a message may have it."""
    lines = [line for line in value.splitlines() if len(line) >= _STRONG]
    data = os.fsencode(value)
    forms = (value, unquote(value), quote(data), quote(data, safe=""), quote_plus(data), ascii(value)[1:-1], *lines)
    return {form for form in forms if not _NO_SECRET.fullmatch(form)}
