"""The steps of a `test` script that go before and after one run of a suite."""

from collections.abc import Sequence
from typing import Self
from weakref import WeakKeyDictionary

from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Side
from taskgate.runners.js.package import JsPackage
from taskgate.runners.js.script import Script, removes
from taskgate.runners.js.sorting import CHORES
from taskgate.runners.model import Run, Status, with_status

# By package, a set-up that stopped halfway. To start it again could overwrite a backup that it had made.
_STUCK = WeakKeyDictionary[Side, dict[str, Doubt]]()


class SetUp:
    def __init__(self, package: JsPackage, side: Side, scripts: Sequence[Script]) -> None:
        self.package, self.side, self.scripts = package, side, scripts
        self._done = 0  # steps, from the script's start
        self._reached: Script | None = None  # its later steps are due

    def __enter__(self) -> Self:
        if doubt := _STUCK.get(self.side, {}).get(self.package.root):
            raise CannotTell(*doubt)
        for script in self.scripts[-1:]:  # its steps take in those of the others
            self.package.prepare(self.side, script)
            self._done = len(script.prepare)
        return self

    def reach(self, script: Script) -> None:
        """Run the steps that are still due before this one. Raises CannotTell, and then as with npm no more run."""
        self._reached = None
        for line in (*script.prepare, *script.before)[self._done :]:
            try:
                self.package.run_step(self.side, self.package.root, line)
            except CannotTell as error:
                if self._done and script.may_swap:
                    _STUCK.setdefault(self.side, {})[self.package.root] = error.doubt
                raise
            self._done += 1
        self._reached = script

    def finish(self, run: Run, is_whole: bool = True) -> None:
        """A step that fails after all tests have passed fails the run, since it may check what they made."""
        if self._reached and not (run.doubt or run.timed_out or run.load_errors):
            script, is_green = self._reached, not with_status(run.results, Status.FAILED)
            doubts = self._run_later_steps(is_green)
            if doubts and is_green and is_whole and script.may_swap and script.is_last:
                run.doubt = doubts[0]

    def __exit__(self, *error: object) -> None:
        self._run_later_steps(is_green=False)

    def _run_later_steps(self, is_green: bool) -> list[Doubt]:
        """After a failure npm runs none. But we run the tests again, so what was swapped or left must be undone."""
        script, self._reached, doubts = self._reached, None, list[Doubt]()
        if not script or not (is_green or script.may_swap or all(map(removes, script.after))):
            return doubts
        for line in script.after:
            try:
                self.package.run_step(self.side, self.package.root, line)
            except CannotTell as error:
                doubts += [] if line.partition(" ")[0] in CHORES else [error.doubt]
                if not script.may_swap:
                    break
        return doubts
