"""What a review leaves in the cache for later commands, by the head's tree."""

from taskgate.core.store import Record
from taskgate.errors import Doubt

ERRORS = Record[dict[str, str]]("errors")  # by test id. Events hold no test output, so reports look here
LAST_DOUBT = Record("last-doubt", Doubt._make)  # for `doctor`
