"""`cargo test`, read from what it prints. A test's id is its program and its path: `src/lib.rs (shop)::tax::adds`."""

import re
from pathlib import Path

from taskgate.core.process import Finished
from taskgate.core.shell import in_folder, shell_words
from taskgate.errors import CannotTell
from taskgate.project.sides import Side
from taskgate.runners.cases import Case, CaseReport
from taskgate.runners.command import ToolRunner
from taskgate.runners.model import Result

_PROGRAM = re.compile(
    r"(?m)^ +(?:Running (?:unittests )?(.+) \(.*?([^/\\]+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests (\S+))\r?$"
)
_NAME = r"(?m)test (\S+|.+ \(line \d+\))(?: - (?:should panic|compile(?: fail)?))? \.\.\. "
# What a test's child process prints may stand between its name and its outcome.
_RESULT = re.compile(_NAME + r"(?:(?!test .* \.\.\. )[\s\S])*?(ok|FAILED|ignored)(?:, .*)?\r?$")
_WHOLE, _CUT = "(the whole program)", "(outside any test)"
_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class CargoRunner(ToolRunner):
    name = "cargo test"
    suffixes = (".rs", "Cargo.toml", "Cargo.lock")
    prints_report = True
    if_not_found = "Install Rust, or set review.test_command in taskgate.toml."

    def __init__(self, side: Side, root: str) -> None:
        is_chosen = "default-members" in side.text(f"{root}/Cargo.toml".lstrip("/"))
        self.start = ["cargo", "test", *([] if is_chosen else ["--workspace"])]
        super().__init__(side, root, shell_words([*self.start, "--no-fail-fast", "--color=never"]))

    def variables(self, side: Side, env: dict[str, str]) -> dict[str, str]:
        # In a build folder that two sides share, cargo would take one's programs for the other's.
        own_build = {} if side.in_place else {"CARGO_TARGET_DIR": str(side.root / self.root / "target")}
        shown = {name: value for name, value in env.items() if name != "RUST_TEST_NOCAPTURE"}
        return shown | own_build | {"CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"}

    def _report(self, side: Side, finished: Finished, reports: list[Path]) -> CaseReport:
        _, *parts = _PROGRAM.split(finished.output)
        if finished.code and not parts:
            errors = re.findall(r"(?m)^error.*(?:\n +-->.*)?", finished.output)
            raise CannotTell("cargo cannot build the tests", "Run `cargo test` to see why.", "\n".join(errors[:3]))
        cases = []
        for file, crate, documented, output in zip(*[iter(parts)] * 4, strict=True):
            cases += _cases(f"{file} ({crate})" if file else f"doc ({documented})", output)
        cases.sort(key=lambda case: case.name == _CUT)
        return CaseReport(cases, bool(cases) and cases[-1].name == _CUT)

    def rerun_command(self, test: Result) -> str:
        program, _, name = test.id.partition(")::")
        only = ["--doc"] if program.rpartition("::")[2].startswith("doc (") else ["--", "--exact", name]
        return in_folder(self.root, shell_words([*self.start, *(only if name not in ("", _WHOLE, _CUT) else [])]))


def _cases(program: str, output: str) -> list[Case]:
    listing, _, failures = output.partition("\nfailures:")
    planned = sum(map(int, re.findall(r"(?m)^running (\d+) tests?\r?$", listing)))
    if not re.search(r"(?m)^running \d+ tests?", listing):  # it has a harness of its own
        return [Case(program, "", _WHOLE, "", "failed" if "error: test failed" in output else "passed", output[-2000:])]
    messages = dict(re.findall(r"(?ms)^---- ([^\n]+) stdout ----\r?\n(.*?)(?=^---- |^failures:)", failures))
    # Documentation tests come in several rounds, each with its own failures. Their lines move with every edit.
    results = sorted(_RESULT.findall(output if program.startswith("doc (") else listing), key=_in_file_order)
    cases = [
        Case(program, "", re.sub(r" (- )?\(line \d+\)", "", name), "", _OUTCOMES[outcome], messages.get(name, ""))
        for name, outcome in results
    ]
    has_crashed = "error: test failed" in output and not any(case.is_failure for case in cases)
    if has_crashed or len(cases) < planned:
        cases.append(Case(program, "", _CUT, "", "failed", output[-2000:]))
    return cases


def _in_file_order(result: tuple[str, str]) -> tuple[str, int]:
    name, _, line = result[0].partition("(line ")
    return name, int(line.rstrip(")") or 0)
