"""What a review leaves in the cache for later commands, by the head's tree."""

import json

from taskgate.core.store import Record, Store
from taskgate.errors import Doubt
from taskgate.events.log import Event

ERRORS = Record[dict[str, str]]("errors")  # by test id. Events hold no test output, so reports look here
LAST_DOUBT = Record("last-doubt", Doubt._make)  # for `doctor`
BEHAVIOUR = Record[dict[str, tuple[str, str]]]("behaviour")  # by test id: the old version's error, and the test's diff
CHECK_OUTPUT = Record[dict[str, str]]("check-output")  # by the check's name
LAST_CHECK = Record[str]("last-check")  # as an event, in JSON. `check` logs none, and a report must not hide it


def failed_check(store: Store, tree: str) -> Event | None:
    stored = store.get(LAST_CHECK.at(tree))
    return dict(json.loads(stored)) if stored else None
