"""Jest's command line."""

import json
import re
from pathlib import Path

from taskgate.runners.js.runner import JsRunner
from taskgate.runners.js.script import Script
from taskgate.runners.js.stream import relative
from taskgate.sides import Side

_REPORTER = Path(__file__).with_name("jest_reporter.cjs")


class JestRunner(JsRunner):
    name = "jest"
    _ALWAYS = ("--ci", "--watchAll=false", "--watchman=false", "--passWithNoTests")

    def ask(self, side: Side, script: Script, related_to: list[str]) -> list[str]:
        related = ["--findRelatedTests", *(str(side.root / path) for path in related_to)] if related_to else []
        _, finished = self.start(side, script, "", [*self._ALWAYS, "--listTests", "--json", *related])
        if finished.code or not (lists := re.findall(r'(?m)^\[(?:".*")?\]', finished.output)):
            raise self.cannot_list(finished)
        return [relative(path, side.root) for path in json.loads(lists[-1])]

    def flags(self, name_filter: str) -> list[str]:
        flags = [*self._ALWAYS, "--coverage=false", "--bail=0", "--forceExit", f"--reporters={_REPORTER}"]
        if self.session.jobs and not re.search(r"--runInBand|--maxWorkers|\s-i\b", str(self.scripts(self.side))):
            flags.append(f"--maxWorkers={self.session.jobs}")
        return [*flags, *([f"--testNamePattern={name_filter}"] if name_filter else []), "--runTestsByPath"]
