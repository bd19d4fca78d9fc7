"""Replays the last commits of prepared clones through taskgate, a plain run, pytest-testmon and prongs, in turn.

Each clone needs a `.venv` with the project installed editably, pytest, and the peers that are asked for. It is left
at the commit where it was found.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import common
from benchmarks.common import Timed, git
from taskgate.core.paths import is_test_path

TOOLS = ("plain", "testmon", "prongs", "default", "quick")
PEER_STATE = (".testmondata", ".testmondata-wal", ".testmondata-shm", ".prongs")


@dataclass
class Totals:
    seconds: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    misses: Counter[str] = field(default_factory=Counter)
    worst: dict[str, float] = field(default_factory=dict)  # seconds past 1.3 times a plain run, on a green commit


class Replay:
    def __init__(self, clone: Path, options: argparse.Namespace, caches: Path) -> None:
        self.clone, self.options, self.caches, self.totals = clone, options, caches, Totals()
        self.python = common.program(clone / ".venv", "python")

    def run(self, tool: str, *more: str, record: bool = False) -> Timed:
        pytest = [self.python, "-m", "pytest", "-q", "-rfE", "--tb=native", "--continue-on-collection-errors"]
        gate = ["baseline", "--base", "HEAD"] if record else ["check", "--json", *(more or ("--base", "HEAD^"))]
        commands = {
            "plain": ["sh", "-c", self.options.plain] if self.options.plain else pytest,
            "testmon": [*pytest, "--testmon", "--testmon-forceselect"],
            "prongs": [*pytest, "--prongs-cov"] if record else [self.python, "-m", "prongs", "run"],
            "default": [self.options.taskgate, *gate],
            "quick": [self.options.taskgate, *gate, *([] if record else ["--quick"])],
        }
        env = common.user_environment() | {"TASKGATE_CACHE_DIR": str(self.caches / tool)}
        # Or one tool would compile for the next. Jest keeps its cache in the temporary folder.
        env |= {"GOCACHE": str(self.caches / f"go-{tool}"), "TMPDIR": str(self.caches / f"tmp-{tool}")}
        Path(env["TMPDIR"]).mkdir(exist_ok=True)
        done = common.timed(commands[tool], self.clone, env=env)
        if tool == "prongs" and record:
            common.timed([self.python, "-m", "prongs", "rollup"], self.clone)
        return done

    def replay(self) -> Totals:
        start = git(self.clone, "rev-parse", "HEAD").strip()
        listed = git(self.clone, "rev-list", "--first-parent", f"-{self.options.commits + 1}", start).split()
        for path in map(self.clone.joinpath, PEER_STATE):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        try:
            git(self.clone, "checkout", "-q", listed.pop())
            red = failures({tool: self.run(tool, record=True) for tool in self.options.tools}.get("plain"))
            for commit in reversed(listed):
                git(self.clone, "checkout", "-qf", commit)
                red = self.one_commit(commit, red)
        finally:
            git(self.clone, "checkout", "-qf", start)
        return self.totals

    def one_commit(self, commit: str, red_before: set[str]) -> set[str]:
        done = {tool: self.run(tool) for tool in self.options.tools}
        red, totals = failures(done.get("plain")), self.totals
        totals.seconds.update({tool: each.seconds for tool, each in done.items()})
        for tool in done.keys() & {"default", "quick"}:
            evidence = json.loads(done[tool].stdout or '{"outcome": "crashed"}')
            outcome, changes = evidence["outcome"], evidence.get("behaviour_changes")
            totals.outcomes.update([f"{tool}: {outcome}", *([f"{tool}: with behaviour changes"] if changes else [])])
            totals.misses[tool] += bool(red - red_before) and outcome != "new_failures"
            if "plain" in done and outcome == "no_new_failures" and "old tests" not in done[tool].stderr:
                over = done[tool].seconds - 1.3 * done["plain"].seconds
                totals.worst[tool] = max(over, totals.worst.get(tool, over))
            if outcome not in ("no_new_failures", "no_coverage") or self.options.verbose:
                plain = f", plain {done['plain'].seconds:.1f} s, {len(red)} red" if "plain" in done else ""
                common.progress(f"{self.clone.name} {commit[:10]} {tool}{plain}\n{done[tool].stderr}")
        if self.options.reverted:
            self.revert_fix()
        return red

    def revert_fix(self) -> None:
        """The commit's tests on its parent's code. It counts where that breaks one."""
        changed = git(self.clone, "diff", "--name-only", "--diff-filter=M", "HEAD^", "HEAD").splitlines()
        code = [path for path in changed if path.endswith(".py") and not is_test_path(path)]
        if not (code and any(map(is_test_path, changed))):
            return
        git(self.clone, "checkout", "HEAD^", "--", *code)
        if (plain := self.run("plain")).exit_code:
            gate = self.run("quick", "--base", "HEAD", "--fail-fast")
            self.totals.seconds.update({"reverted: plain": plain.seconds, "reverted: --fail-fast": gate.seconds})
            self.totals.outcomes["reverted: " + json.loads(gate.stdout)["outcome"]] += 1
        git(self.clone, "checkout", "-qf", "HEAD")


def failures(plain: Timed | None) -> set[str]:
    named = set(re.findall(r"(?m)^(?:FAILED|ERROR|FAIL| *--- FAIL:)[ \t](\S+)", plain.stdout)) if plain else set()
    return named or ({"the run"} if plain and plain.exit_code else set())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--plain", help="the command of a plain run, for a project that does not use pytest")
    parser.add_argument("--reverted", action="store_true", help="also time --fail-fast with each fix taken back")
    parser.add_argument("--taskgate", type=Path, default=Path(sys.executable).with_name("taskgate"))
    parser.add_argument("--verbose", action="store_true", help="show what every gate said")
    options = parser.parse_args()
    for clone in options.clones:
        if git(clone, "status", "--porcelain", "--untracked-files=no"):
            sys.exit(f"{clone} has uncommitted changes, which a replay would discard")
        with tempfile.TemporaryDirectory() as caches:
            totals = Replay(clone.absolute(), options, Path(caches)).replay()
        print(f"\n## {clone.name}, {options.commits} commits\n")
        rows = [(name, f"{seconds:.1f} s") for name, seconds in totals.seconds.items()]
        rows += [*sorted(totals.outcomes.items()), *((f"{tool}: missed", n) for tool, n in totals.misses.items())]
        rows += [(f"{tool}: worst past 1.3x plain", f"{over:.1f} s") for tool, over in totals.worst.items()]
        print(common.markdown_table(("What", "Total"), rows), flush=True)


if __name__ == "__main__":
    main()
