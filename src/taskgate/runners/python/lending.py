"""Tests that cannot find the project, as outside tox, are lent its modules. A change must not create that need."""

from collections.abc import Callable

from taskgate.core.store import Key, Record
from taskgate.errors import CannotTell, some
from taskgate.project.sides import Change, Side
from taskgate.runners.model import EVERYTHING, Request, Run, Status, with_status

_BORROWED, _NEEDED = Record[set[str]]("borrowed"), Record[set[str]]("needed-loans")
_FIX = "Install the project in its environment, or put that folder on the tests' path."


class Loans:
    """A loan is of a folder, such as `src`, since installing the project would bring all the modules in it."""

    def __init__(self, root: str, environment: str, run: Callable[[Side, Request], Run], *cheaper: Request) -> None:
        """The `cheaper` requests are tried at the base before all its tests are."""
        self.root, self.environment, self.run = root, environment, run
        self.attempts = (*cheaper, Request(EVERYTHING, is_rerun=True))
        self._taken: dict[Side, set[str]] = {}
        self._limits: dict[Side, set[str]] = {}
        self._needed: set[str] = set()  # by the base
        self._change: Change | None = None

    def limit(self, side: Side) -> set[str] | None:
        """The folders that may be lent, or None for any."""
        return self._limits.get(side)

    def note(self, side: Side, folders: set[str]) -> None:
        self._taken.setdefault(side, set()).update(folders)

    def keep(self, side: Side) -> None:
        if taken := self._taken.get(side):
            side.session.store.put(self._key(_BORROWED, side), taken | self._recorded(_BORROWED, side))

    def hold_to_base(self, change: Change) -> None:
        """The head's passes may be on record from when it was a base, and could borrow freely."""
        self._change = change
        if (folders := self._recorded(_BORROWED, change.head)) and not folders <= self._of_base(change.base, folders):
            cause = f"the recorded tests found {_named(folders)} only with taskgate's help"
            raise CannotTell(cause, "Run `taskgate check --full`.")

    def was_too_much(self, side: Side) -> bool:
        """Whether the head borrowed what the base does not. Its next run will not. Raises CannotTell."""
        folders = self._taken.get(side)
        if not (folders and self._change and side is self._change.head):
            return False
        if folders <= (allowed := self._of_base(self._change.base, folders)):
            return False
        self._limits[side] = allowed
        del self._taken[side]
        return True

    def _of_base(self, base: Side, wanted: set[str]) -> set[str]:
        """All that it needs, unless that is seen to cover what is wanted."""
        if wanted <= (known := self._needed or self._recorded(_NEEDED, base)):
            return known
        base.session.progress.stage("seeing whether the base's tests can import the project")
        for request in self.attempts:
            run = self.run(base, request)
            taken = self._taken.get(base, set())
            is_enough = wanted <= taken or request is self.attempts[-1]
            if needed := taken if taken and is_enough and self._is_worse_unaided(base, request, run) else set():
                base.session.store.put(self._key(_NEEDED, base), needed)
                self._needed = needed
            if wanted <= needed:
                return needed
        if run.doubt or run.timed_out or not with_status(run.results, Status.PASSED):
            raise CannotTell(f"Python does not find {_named(wanted)}, and the base's tests do not show if it did", _FIX)
        return needed

    def _is_worse_unaided(self, base: Side, request: Request, aided: Run) -> bool:
        """It may have a way of its own to find them, once a first import has failed. A flake is not lost twice."""
        lost = self._lost_unaided(base, request, aided)
        return bool(lost and lost & self._lost_unaided(base, request, aided))

    def _lost_unaided(self, base: Side, request: Request, aided: Run) -> set[str]:
        """Tests and files. The empty name is the run as a whole."""
        self._limits[base] = set()
        try:
            run = self.run(base, request)
        finally:
            del self._limits[base]
        if run.timed_out:
            raise CannotTell("the base's tests did not finish when Python had to find the project by itself", _FIX)
        lost = with_status(aided.results, Status.PASSED).keys() - with_status(run.results, Status.PASSED).keys()
        broke_down = {""} if run.doubt and not aided.doubt else set()
        return lost | (run.load_errors.keys() - aided.load_errors.keys()) | broke_down

    def _recorded(self, record: Record[set[str]], side: Side) -> set[str]:
        return set() if side.session.fresh else side.session.store.get(self._key(record, side)) or set()

    def _key(self, record: Record[set[str]], side: Side) -> Key[set[str]]:
        return record.at(self.root, self.environment, side.tree.id)


def _named(folders: set[str]) -> str:
    return f"the modules in {some(sorted(f'{folder or "."}/' for folder in folders))}"
