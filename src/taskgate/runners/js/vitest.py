"""Vitest's command line."""

import json
import re
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from taskgate.core.scratch import scratch_folder
from taskgate.core.shell import shell_words
from taskgate.project.sides import Side
from taskgate.runners.js.runner import JsRunner
from taskgate.runners.js.script import Script


class VitestRunner(JsRunner):
    name, once = "vitest", "run"

    @cached_property
    def _always(self) -> list[str]:
        # Vite 6 refuses a file outside the project, unless its path marks it as a package, for Node to load.
        folder = self.session.resources.enter_context(scratch_folder()) / "node_modules"
        folder.mkdir()
        for name in ("vitest_reporter.mjs", "vitest_setup.mjs"):
            shutil.copy(Path(__file__).with_name(name), folder)
        reporter = f"--reporter={folder / 'vitest_reporter.mjs'}"
        return ["--passWithNoTests", "--coverage.enabled=false", reporter, *self._without_cache]

    @property
    def _without_cache(self) -> list[str]:
        """Its cache goes by a module's own text. It hides what else a compiler reads, and outlives a change to that."""
        version = tuple(map(int, re.findall(r"\d+", self.version)[:3]))
        if version >= (5,):
            return ["--fsModuleCache=false"]
        return ["--experimental.fsModuleCache=false"] if version >= (4, 0, 11) else []

    def ask(self, side: Side, script: Script, importing: Sequence[str] = ()) -> list[str]:
        line = script.line(self.once, shell_words(self._always))
        events, finished = self.start(side, line, TASKGATE_LIST=json.dumps(importing))
        if finished.code:
            raise self.cannot_list(finished)
        return events.listed

    def arguments(self, files: list[str], name_filter: str) -> list[str]:
        jobs = self.session.jobs if "Workers" not in str(self.scripts(self.side)) else None
        workers = [f"--maxWorkers={jobs}", *(["--minWorkers=1"] if self.version[:2] in ("1.", "2.") else [])]
        return [*self._always, "--bail=0", *(workers if jobs else []), *files]
