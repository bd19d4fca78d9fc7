"""Reading JUnit XML as it is really written."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from junitparser import Attr, Error, Failure, Skipped, xunit2

from taskgate.core.files import MEGABYTE, read_bytes
from taskgate.errors import CannotTell, TaskgateError
from taskgate.runners.cases import Case

REPORT_LIMIT = 256 * MEGABYTE
_FIX = "Make the test command write well-formed JUnit XML."
# Colour codes and other control characters are not allowed in XML, and are often there.
_CONTROL = re.compile(
    rb"(?:\x1b|&#(?:27|x1[bB]);)\[[\d;]*m|[\0-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]"
    rb"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45]);|(?i:&#x0*(?:[0-8bcef]|1[\da-f]|fff[ef]);)"
)
_NOT_RUN = ("disabled", "notrun", "skipped")
# A case may hold several results. The worst counts.
_KINDS = ((Error, "errored"), (Failure, "failed"), (Skipped, "skipped"))


class _TestCase(xunit2.TestCase):
    file: Any = Attr()
    status: Any = Attr()  # GoogleTest and CTest give the outcome here, with no child element


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, *declaration: object) -> None:
        raise ElementTree.ParseError("it has a DOCTYPE, and entities are not expanded")


def read_report(path: Path) -> list[Case]:
    try:
        data = read_bytes(path, REPORT_LIMIT)
        data = data if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else _CONTROL.sub(b"", data).lstrip()
        # Parsed here, so that the outcome does not depend on whether junitparser finds lxml.
        root = ElementTree.fromstring(data, ElementTree.XMLParser(target=_NoEntities()))
        if root.tag not in ("testsuites", "testsuite"):
            raise ElementTree.ParseError(f"its root is <{root.tag}>, not <testsuites>")
        return list(_cases(root, root.get("name", "") if root.tag == "testsuite" else ""))
    except TaskgateError as error:
        raise CannotTell(f"the test report cannot be read: {error}", "Keep the tests' output out of it.") from None
    except (ElementTree.ParseError, RecursionError, ValueError, LookupError) as error:
        raise CannotTell(f"the test report cannot be read: {error}", _FIX) from None


def _cases(suite: ElementTree.Element, suite_name: str) -> Iterator[Case]:
    """In the report's order. junitparser's own walk skips cases outside a suite, and loses a nested suite's name."""
    for element in suite:
        if element.tag == "testsuite":
            yield from _cases(element, element.get("name", ""))
        elif element.tag == "testcase":
            yield _case(_TestCase.fromelem(element), suite_name)  # type: ignore[no-untyped-call]


def _case(case: Any, suite: str) -> Case:
    status = (case.status or "").lower()
    outcome = "skipped" if status in _NOT_RUN else "failed" if status in ("failed", "error") else "passed"
    message = ""
    for kind, name in _KINDS:
        if found := [result for result in case.result if isinstance(result, kind)]:
            summary, text = found[0].message or "", (found[0].text or "").strip()
            outcome, message = name, summary if len(summary.split()) > 2 or not text else text
            break
    return Case(suite, case.classname or "", case.name or "", case.file or "", outcome, message, case.is_flaky)
