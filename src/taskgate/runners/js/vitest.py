"""Vitest's command line."""

from pathlib import Path

from taskgate.project.sides import Side
from taskgate.runners.js.runner import JsRunner
from taskgate.runners.js.script import Script

_REPORTER = Path(__file__).with_name("vitest_reporter.mjs")


class VitestRunner(JsRunner):
    name, once = "vitest", "run"
    _ALWAYS = ("--passWithNoTests", "--coverage.enabled=false", f"--reporter={_REPORTER}")

    def ask(self, side: Side, script: Script, related_to: list[str]) -> list[str]:
        last = [*self._ALWAYS, *(str(side.root / path) for path in related_to)]
        events, finished = self.start(side, script, "related --run" if related_to else "run", last, TASKGATE_LIST="1")
        if finished.code:
            raise self.cannot_list(finished)
        return events.listed

    def arguments(self, files: list[str], name_filter: str) -> list[str]:
        jobs = self.session.jobs if "Workers" not in str(self.scripts(self.side)) else None
        workers = [f"--maxWorkers={jobs}", *(["--minWorkers=1"] if self.version[:2] in ("1.", "2.") else [])]
        return [*self._ALWAYS, "--bail=0", *(workers if jobs else []), *files]
