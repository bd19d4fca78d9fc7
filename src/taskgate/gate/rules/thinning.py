"""What the text of changed test files says of tests that were taken out, in any common language. Pure."""

import re
from collections import Counter
from collections.abc import Mapping

_TEST_NAME = re.compile(
    r"""(?<!\w)(?:test|it|specify)(?:\.(?:serial|concurrent))?[( ]\s*["'`](.+?)["'`]"""
    r"|\b(?:def|func|function|void|fun|fn) (\w*[Tt]est\w*)"
    r"|(?:#\[\S*test\]|@Test|\[(?:Test|Fact)\])\s[^(]*?(\w+)\("
)
_MUTES = re.compile(r"(?i)[.@\[](skip|todo|only|xfail|failing|ignore|disabled)|\b(skip|todo|only): *true|\bxdescribe\b")
_STRING = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_COMMENT = re.compile(rf"""\"\"\"[\s\S]*?\"\"\"|({_STRING})|(?<![\w*\\])/\*[\s\S]*?\*/|(?<!\S)(?://|#(?!\[)).*""")
_TOKEN = re.compile(rf"{_STRING}|\w+|\S")


class Thinning:
    def __init__(self, texts: Mapping[str, tuple[str, str]]) -> None:
        """By path, the text at the base and at head."""
        self.code = {path: (_code(old), _code(new)) for path, (old, new) in texts.items()}
        self.names = {path: (_names(old), _names(new)) for path, (old, new) in self.code.items()}

    def thinned(self) -> list[str]:
        """Files that lost a test, other than to another file, or that mute more than they did."""
        lost = sum((old for old, _ in self.names.values()), Counter[str]())
        lost -= sum((new for _, new in self.names.values()), Counter[str]())
        return [path for path, (old, _) in self.code.items() if old and self._is_thinner(path, lost)]

    def _is_thinner(self, path: str, lost: Counter[str]) -> bool:
        (old, new), (was, now) = self.code[path], self.names[path]
        if not (new or was):  # a plain script of assertions
            return all(old != other for _, other in self.code.values())
        is_retitled = was.total() == now.total() and len(_TOKEN.findall(old)) == len(_TOKEN.findall(new))
        return len(_MUTES.findall(new)) > len(_MUTES.findall(old)) or (bool((was - now) & lost) and not is_retitled)

    def only_loses(self, path: str) -> bool:
        """Whether what is left of the file is as it was, so that a failure of its old version is a lost test's."""
        old, new = self.code[path]
        if not (new or self.names[path][0]):  # such a script may live on as any new file
            return not self.added()
        gained = {line.strip() for line in new.splitlines()} - {line.strip() for line in old.splitlines()}
        return all(_MUTES.search(line) for line in gained if line)

    def added(self) -> list[str]:
        return [path for path, (old, _) in self.code.items() if not old]

    def moves(self) -> dict[str, str]:
        """Deleted files, each with a new one that has its tests."""
        return {
            path: heir
            for path, (old, new) in self.code.items()
            for heir in (self.added() if old and not new else ())
            if self.names[path][0] & self.names[heir][1] or old == self.code[heir][1]
        }


def _code(source: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or "", source).strip()


def _names(code: str) -> Counter[str]:
    return Counter("".join(groups) for groups in _TEST_NAME.findall(code))
