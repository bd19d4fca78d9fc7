"""Having Node's processes note their inputs, and reading what they wrote. See inject/node_trace.cjs."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from taskgate import inject
from taskgate.project.sides import Side
from taskgate.runners.inputs import Inputs, Observations
from taskgate.runners.js.settings import SUFFIXES

_PRELOAD = Path(inject.__file__).with_name("node_trace.cjs")
_CHILD = "(child)"


def tracing(env: Mapping[str, str], side: Side, runner: str, folder: Path) -> dict[str, str]:
    options = f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(_PRELOAD), ensure_ascii=False)}".strip()
    ours = {"TASKGATE_TRACE": str(folder), "TASKGATE_ROOT": str(side.root.resolve()), "TASKGATE_RUNNER": runner}
    return {name: value for name, value in env.items() if name != "TASKGATE_CHILD"} | ours | {"NODE_OPTIONS": options}


class NodeTrace:
    def __init__(self, folder: Path) -> None:
        self.inputs: dict[str, Inputs] = defaultdict(Inputs)  # by test file. The empty name is the runner's
        self.seconds: dict[str, float] = defaultdict(float)
        self.ends: Counter[str] = Counter()
        self.crawled: Counter[str] = Counter()  # by file, the processes in which Jest's crawler read it
        self.ava_files: list[str] = []
        self._globbed: dict[str, set[str]] = defaultdict(set)  # by module, the folders listed for its globs
        self._by_runner: dict[str, dict[str, set[str]]] = {"load": defaultdict(set), "start-up": defaultdict(set)}
        for log in folder.glob("*.log"):
            for line in log.read_bytes().split(b"\n")[:-1]:  # a killed process may have left half a line
                self._take(*json.loads(line))

    def _take(self, kind: str, test: str, path: str = "", detail: str = "") -> None:
        inputs = self.inputs[test]
        if kind in self._by_runner:
            self._by_runner[kind][test].add(path)
        elif kind == "module":
            inputs.add_module(path, detail)
        elif kind == "glob":
            self._globbed[detail].add(path)
        elif kind == "end":
            self.ends[test] += 1
            self.seconds[test] += int(detail.split()[0]) / 1000
        elif kind == "crawl":
            self.crawled[path] += 1
        elif kind == "ava":
            self.ava_files += [path] if path else []
        elif kind == "opaque":
            inputs.is_opaque = True
        else:
            kinds = {"read": inputs.reads, "probe": inputs.probes, "list": inputs.listed, "browse": inputs.browsed}
            kinds[kind].add(path)

    @property
    def used(self) -> set[str]:
        """All that any process loaded or read."""
        by_runner = (paths for kind in self._by_runner.values() for paths in kind.values())
        return set[str]().union(*by_runner, *({*each.reads, *each.modules} for each in self.inputs.values()))

    def add_to(self, seen: Observations, side: Side, runs: Counter[str]) -> None:
        """`runs` has the number of times that each test file was run: once for each project."""
        loads, shared = self._by_runner["load"], self.inputs[""]
        loaded = {path for inputs in self.inputs.values() for path in inputs.modules}
        modules = {path for path in loaded if path.endswith((*SUFFIXES, ".json"))}
        # A stylesheet may have been put into another one. A script's only effect is on those who run it.
        shared.reads |= (self._by_runner["start-up"][""] | (loads[""] - modules)) - runs.keys()
        shared.probes -= runs.keys()
        for module, folders in self._globbed.items():
            for inputs in [each for each in self.inputs.values() if module in each.modules] or [shared]:
                inputs.listed |= folders
        for test, inputs in self.inputs.items():
            inputs.reads |= loads[test] - inputs.modules.keys() if test else set()
            # What git does not hold was built from sources that we cannot name.
            inputs.is_opaque |= not inputs.modules.keys() <= side.files.keys()
            if test in runs:
                inputs.is_opaque |= self.ends[test] < runs[test]
                inputs.reads.add(test)
            if test in runs and self.ends[test]:
                seen.files.setdefault(test, Inputs()).add(inputs)
                seen.seconds[test] = seen.seconds.get(test, 0) + self.seconds[test]
        seen.shared.add(shared)
        seen.by_children |= self.inputs[_CHILD].reads
