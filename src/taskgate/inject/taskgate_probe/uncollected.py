"""A class that pytest cannot collect becomes a test that fails. The rest of its file loads, and is judged as usual."""

from __future__ import annotations

from typing import Any

import pytest

from .ids import UNCOLLECTED


class Uncollected(pytest.Item):
    message = ""

    @classmethod
    def of(cls, collector: Any, message: str) -> Uncollected:
        """It lies directly in the session, where no mark or fixture of the file applies."""
        nodeid = collector.nodeid + UNCOLLECTED
        item = cls.from_parent(collector.session, name=collector.name, path=collector.path, nodeid=nodeid)
        item.message = message
        return item

    def runtest(self) -> None:
        pytest.fail(self.message, pytrace=False)
