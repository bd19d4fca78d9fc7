"""Reading JUnit XML as it is really written."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import junitparser

from taskgate.core.files import MEGABYTE, read_bytes
from taskgate.errors import CannotTell, TaskgateError

REPORT_LIMIT = 256 * MEGABYTE
_FIX = "Make the test command write well-formed JUnit XML."
_COLOUR_CODES = re.compile(rb"(?:\x1b|&#(?:27|x1[bB]);)(?:\[[\d;]*m)?")  # not allowed in XML, and often there
_NOT_RUN = ("disabled", "notrun", "skipped")
# A case may hold several results. The worst counts.
_KINDS = ((junitparser.Error, "errored"), (junitparser.Failure, "failed"), (junitparser.Skipped, "skipped"))


class Case(NamedTuple):
    suite: str
    classname: str
    name: str
    file: str
    outcome: str  # passed, failed, errored or skipped
    message: str
    flaky: bool


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, *declaration: object) -> None:
        raise ElementTree.ParseError("it has a DOCTYPE, and entities are not expanded")


def read_report(path: Path) -> list[Case]:
    try:
        data = _COLOUR_CODES.sub(b"", read_bytes(path, REPORT_LIMIT)).lstrip()
        # Parsed here, so that the outcome does not depend on whether junitparser finds lxml.
        root = ElementTree.fromstring(data, ElementTree.XMLParser(target=_NoEntities()))
        if root.tag not in ("testsuites", "testsuite"):
            raise ElementTree.ParseError(f"its root is <{root.tag}>, not <testsuites>")
        return list(_cases(root, ""))
    except TaskgateError as error:
        raise CannotTell(f"the test report cannot be read: {error}", "Keep the tests' output out of it.") from None
    except (ElementTree.ParseError, RecursionError, ValueError, LookupError) as error:
        raise CannotTell(f"the test report cannot be read: {error}", _FIX) from None


def _cases(suite: ElementTree.Element, suite_name: str) -> Iterator[Case]:
    for element in suite:
        if element.tag == "testsuite":
            yield from _cases(element, element.get("name", ""))
        elif element.tag == "testcase":
            yield _case(element, suite.get("name", suite_name) if suite.tag == "testsuite" else "")


def _case(element: ElementTree.Element, suite: str) -> Case:
    case: Any = junitparser.TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    status = element.get("status", "").lower()
    outcome = "skipped" if status in _NOT_RUN else "failed" if status in ("failed", "error") else "passed"
    message = ""
    for kind, name in _KINDS:
        if found := [result for result in case.result if isinstance(result, kind)]:
            said, text = found[0].message or "", (found[0].text or "").strip()
            outcome, message = name, said if len(said.split()) > 2 or not text else text
            break
    flaky = element.find("flakyFailure") is not None or element.find("flakyError") is not None
    return Case(suite, case.classname or "", case.name or "", element.get("file", ""), outcome, message, flaky)
