"""Tests that cannot find the project, as outside tox, are lent its modules. A change must not create that need."""

from taskgate.core.store import Record
from taskgate.project.sides import Side
from taskgate.runners.model import EVERYTHING, Request, Status, with_status
from taskgate.runners.python.pytest.process import Options, Pytest

_UNAIDED = Record[bool]("unaided")


def passes_unaided(pytest: Pytest, base: Side) -> bool:
    """Whether the base's tests find all that they import by themselves."""
    key, store = _UNAIDED.at(pytest.root, pytest.python.fingerprint, base.tree.id), base.session.store
    if store.get(key) is False and not base.session.fresh:
        return False
    base.session.progress.stage("seeing whether the base's tests can import the project")
    for until in (frozenset({"no test"}), frozenset[str]()):  # collecting is nearly always enough
        events = pytest.run(base, Request(EVERYTHING, until=until, is_rerun=True), Options())
        if events.has_borrowed:
            store.put(key, False)
            return False
    return bool(with_status(events.run.results, Status.PASSED))
