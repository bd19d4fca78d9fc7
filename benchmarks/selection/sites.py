"""Where an edit may land: any statement of the package that the suite runs."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import common
from benchmarks.selection.checkout import Checkout
from benchmarks.selection.mutations import FUNCTIONS, Site


def covered_lines(checkout: Checkout) -> dict[str, list[int]]:
    data, report = (checkout.path.with_suffix(suffix) for suffix in (".coverage", ".coverage.json"))
    settings = checkout.path.with_suffix(".coveragerc")  # in place of the project's own
    settings.write_text(f"[run]\ndata_file = {data}\ninclude = {checkout.project.package}/*\n", encoding="utf-8")
    coverage = [checkout.python, "-m", "coverage"]
    common.checked(
        [*coverage, "run", f"--rcfile={settings}", "-m", "pytest"], checkout.path, {"COVERAGE_CORE": "sysmon"}
    )
    common.checked([*coverage, "json", f"--rcfile={settings}", "--ignore-errors", "-o", report], checkout.path)
    files = json.loads(report.read_bytes())["files"]
    return {
        Path(name).as_posix(): file["executed_lines"]
        for name, file in files.items()
        if not {"tests", "conftest.py"} & set(Path(name).parts)
    }


def find_sites(root: Path, covered: dict[str, list[int]]) -> list[Site]:
    sites = []
    for path in sorted(covered):
        source = (root / path).read_bytes()
        lines, executed = source.splitlines(), set(covered[path])
        found = [
            Site(path, source, statement, function)
            for statement, function in statements(ast.parse(source), None)
            if statement.lineno in executed and not lines[statement.lineno - 1][: statement.col_offset].strip()
        ]
        if any(site.function for site in found):  # a module that is only imported is not tested
            sites += found
    return sites


def statements(parent: ast.AST, function: ast.AST | None) -> Iterator[tuple[ast.stmt, ast.AST | None]]:
    for node in ast.iter_child_nodes(parent):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and not is_docstring:
            yield node, function
        yield from statements(node, node if isinstance(node, FUNCTIONS) else function)
