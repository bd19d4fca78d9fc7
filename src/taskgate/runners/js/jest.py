"""Jest's command line."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from taskgate.core.shell import shell_words
from taskgate.project.sides import Side
from taskgate.runners.by_inputs import as_pattern
from taskgate.runners.js.runner import JsRunner
from taskgate.runners.js.script import Script
from taskgate.runners.js.stream import relative

_REPORTER = Path(__file__).with_name("jest_reporter.cjs")


class JestRunner(JsRunner):
    name = "jest"

    @property
    def _is_early(self) -> bool:
        """Before 22, Jest refuses two of our flags."""
        return re.match(r"(1?\d|2[01])\.", self.version) is not None

    @property
    def _always(self) -> list[str]:
        return ["--ci", "--watchAll=false", "--watchman=false", *([] if self._is_early else ["--passWithNoTests"])]

    def ask(self, side: Side, script: Script, importing: Sequence[str] = ()) -> list[str]:
        related = ["--findRelatedTests", *importing] if importing else []
        _, finished = self.start(side, script.line("", shell_words([*self._always, "--listTests", "--json", *related])))
        if finished.code or not (lists := re.findall(r'(?m)^\[(?:".*")?\]', finished.output)):
            raise self.cannot_list(finished)
        return [relative(path, side.root) for path in json.loads(lists[-1])]

    def arguments(self, files: list[str], name_filter: str) -> list[str]:
        flags = [f"--reporters={_REPORTER}", *self._always, "--coverage=false", "--forceExit"]
        if self.session.jobs and not re.search(r"--runInBand|--maxWorkers|\s-i\b", str(self.scripts(self.side))):
            flags.append(f"--maxWorkers={self.session.jobs}")
        flags += [f"--testNamePattern={name_filter}"] if name_filter else []
        if self._is_early:
            return [*flags, "--bail=false", *(f"^{as_pattern(file)}$" for file in files)]
        return [*flags, "--bail=0", "--runTestsByPath", *files]
