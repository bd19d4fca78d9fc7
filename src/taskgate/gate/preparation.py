"""What comes before a test process: waiting for other gates, saving ignored files, and `review.setup_command`."""

from contextlib import ExitStack, suppress

lazy from filelock import FileLock, Timeout

from taskgate.core.scratch import scratch_folder
from taskgate.errors import CannotTell, Doubt
from taskgate.project.sides import Session, Side
lazy from taskgate.runners.command import tool_environment


class SetupFailed(CannotTell):
    pass


class Preparation:
    def __init__(self, session: Session, head: Side, is_parallel: bool) -> None:
        self.session, self.head, self.is_parallel = session, head, is_parallel
        self._has_started = False
        self._prepared: Side | None = None
        self._failure: Doubt | None = None
        self._servers = ExitStack()  # what the last setup left running

    def __call__(self, side: Side) -> None:
        if not self.session.will_run:
            return
        if not self._has_started:
            self._has_started = True
            if not self.is_parallel:
                self._wait_for_turn()
            if self.head.in_place:
                self._save_ignored()
        # Also when a side's turn comes again, since the other's setup may have undone its own.
        if side is not self._prepared:
            self._prepared, self._failure = side, None
            self._servers.close()
            if command := side.config.review.setup_command or self.head.config.review.setup_command:
                self._failure = self._set_up(side, command)
        if self._failure:
            raise SetupFailed(*self._failure)

    def _wait_for_turn(self) -> None:
        """Gates in several worktrees would meet on ports and databases."""
        lock, progress = FileLock(self.session.repo.state_dir / "tests.lock"), self.session.progress
        self.session.resources.callback(lock.release)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return
        progress.stage("waiting for another gate of this repository to finish")
        while not lock.is_locked:
            progress.tick()
            with suppress(Timeout):
                lock.acquire(timeout=0.25)

    def _save_ignored(self) -> None:
        try:
            self.session.ignored.save(self.session.resources.enter_context(scratch_folder()))
        except OSError as error:
            raise CannotTell(
                "ignored files could not be saved", "Free some space, or set TMPDIR.", str(error)
            ) from None

    def _set_up(self, side: Side, command: str) -> Doubt | None:
        session = self.session
        session.progress.stage(f"running review.setup_command for the {side.name}")
        env = tool_environment(side, self._servers.enter_context(scratch_folder()))
        running = self._servers.enter_context(session.start(side, command, "", env))
        side.resources.callback(self._servers.close)  # so that they end before the checkout is cleared
        finished = session.wait(side, running, lambda: None, keep_children=True)
        if not finished.code:
            return None
        ending = "did not finish in time" if finished.timed_out else f"exited with {finished.code}"
        return Doubt(f"review.setup_command {ending}", "Run it by hand to see why.", finished.tail())
