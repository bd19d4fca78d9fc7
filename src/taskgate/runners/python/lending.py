"""Tests that cannot find the project, as outside tox, are lent its modules. A change must not create that need."""

from collections.abc import Callable, Iterable

from taskgate.core.store import Key, Record
from taskgate.errors import CannotTell, some
from taskgate.project.sides import Change, Side
from taskgate.runners.model import Run, Status, with_status

_BORROWED = Record[set[str]]("borrowed")
_FIX = "Install the project in its environment, or put that folder on the tests' path."


class Loans:
    """A loan is of a folder, such as `src`, since installing the project would bring all the modules in it."""

    def __init__(self, root: str, environment: str, try_at: Callable[[Side], Iterable[Run]]) -> None:
        """`try_at` runs a side's tests. It may give cheaper attempts first."""
        self.root, self.environment, self.try_at = root, environment, try_at
        self._taken: dict[Side, set[str]] = {}
        self._limits: dict[Side, set[str]] = {}
        self._change: Change | None = None

    def limit(self, side: Side) -> set[str] | None:
        """The folders that may be lent, or None for any."""
        return self._limits.get(side)

    def note(self, side: Side, folders: set[str]) -> None:
        self._taken.setdefault(side, set()).update(folders)

    def keep(self, side: Side) -> None:
        if taken := self._taken.get(side):
            side.session.store.put(self._key(side), taken | self._recorded(side))

    def hold_to_base(self, change: Change) -> None:
        """The head's passes may be on record from when it was a base, and could borrow freely."""
        self._change = change
        if (folders := self._recorded(change.head)) and not folders <= self._of_base(change.base, folders):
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
        """All that it borrows, unless that is seen to cover what is wanted."""
        if wanted <= (known := self._recorded(base) | self._taken.get(base, set())):
            return known
        base.session.progress.stage("seeing whether the base's tests can import the project")
        is_told = False
        for run in self.try_at(base):
            if wanted <= self._taken.get(base, set()):
                self.keep(base)
                return wanted
            is_told = not (run.doubt or run.timed_out) and bool(with_status(run.results, Status.PASSED))
        if not is_told:
            raise CannotTell(f"Python does not find {_named(wanted)}, and the base's tests do not show if it did", _FIX)
        return self._taken.get(base, set())

    def _recorded(self, side: Side) -> set[str]:
        return set() if side.session.fresh else side.session.store.get(self._key(side)) or set()

    def _key(self, side: Side) -> Key[set[str]]:
        return _BORROWED.at(self.root, self.environment, side.tree.id)


def _named(folders: set[str]) -> str:
    return f"the modules in {some(sorted(f'{folder or "."}/' for folder in folders))}"
