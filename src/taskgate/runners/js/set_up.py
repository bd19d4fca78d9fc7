"""The steps of a `test` script that go before and after one run of a suite."""

from collections.abc import Sequence
from typing import Self

from taskgate.project.sides import Side
from taskgate.runners.js.package import JsPackage
from taskgate.runners.js.script import Script


class SetUp:
    def __init__(self, package: JsPackage, side: Side, scripts: Sequence[Script]) -> None:
        self.package, self.side, self.scripts = package, side, scripts
        self._done = 0  # steps, from the script's start
        self._after: tuple[str, ...] = ()

    def __enter__(self) -> Self:
        for script in self.scripts[-1:]:  # its steps take in those of the others
            self.package.prepare(self.side, script)
            self._done = len(script.prepare)
        return self

    def reach(self, script: Script) -> None:
        """Run the steps that are still due before this one. Raises CannotTell."""
        steps, self._after = (*script.prepare, *script.before)[self._done :], script.after
        self._done += len(steps)
        if steps:
            self.package.run_step(self.side, self.package.root, " && ".join(steps))

    def __exit__(self, *error: object) -> None:
        """Also after a failure, unlike npm. Or the next run would back up what this one has put in a file's place."""
        for line in self._after:
            self.side.session.run(self.side, line, self.package.root, self.package.environment(self.side))
