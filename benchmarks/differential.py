"""Seeded edits of prepared clones, at every level: `check --quick` must refuse each that breaks a plain run.

Each clone needs a `.venv` with pytest, and a suite that passes. Exits with 1 on a miss.
"""

import argparse
import ast
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks import common
from benchmarks.common import git
from benchmarks.selection.mutations import FUNCTIONS, Site, break_definition, break_function
from benchmarks.selection.sites import statements
from taskgate.core.paths import is_test_path

Edit = tuple[str, str, str, bytes]  # level, path, what was done, and the new file
_TEMPLATE_PART = re.compile(rb"\{\{.*?\}\}|\{% (?:extends|url|load|include|csrf_token).*?%\}|(?<=>)[\w ]{4,}(?=<)")
_PLAIN_SECONDS = 60


def python_edits(path: str, source: bytes) -> Iterator[Edit]:
    for statement, function in statements(ast.parse(source), None):
        site, where = Site(path, source, statement, function), f"line {statement.lineno}: "
        level = "function" if function else "class member" if statement.col_offset else "setting"
        rewrites = [(level, *each) for each in (break_function if function else break_definition)(site)]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            rewrites.append(("import", "drop an import", site.rewritten({statement: "pass"})))
        elif isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            rewrites += _header_rewrites(site, statement)
        elif not (function or hasattr(statement, "body")):
            rewrites.append((level, "drop a statement", site.rewritten({statement: "pass"})))
        value = getattr(statement, "value", None)
        for part in getattr(value, "elts", ()):
            kept = type(value)([other for other in value.elts if other is not part], ast.Load())
            rewrites.append((level, "drop an element", site.rewritten({value: ast.unparse(kept)})))
        yield from ((level, path, where + what, text) for level, what, text in rewrites)


def _header_rewrites(site: Site, node: ast.stmt) -> Iterator[tuple[str, str, bytes]]:
    for decorator in node.decorator_list:
        yield "decorator", "drop a decorator", site.rewritten({decorator: "(lambda plain: plain)"})
        for text in (n for n in ast.walk(decorator) if isinstance(n, ast.Constant) and type(n.value) is str):
            yield "decorator", "change a decorator's argument", site.rewritten({text: repr(text.value + "x")})
    for base in getattr(node, "bases", ()):
        yield "signature", "drop a base", site.rewritten({base: "type('Plain', (), {})"})
    for parameter in node.args.args if isinstance(node, FUNCTIONS) else ():
        yield "signature", "add a parameter", site.rewritten({parameter: f"extra, {site.text(parameter)}"})
        if parameter.annotation:
            yield "signature", "change an annotation", site.rewritten({parameter.annotation: "bytes"})


def edits_of(clone: Path, random: Random) -> Iterator[Edit]:
    """The levels take turns, so that the rare ones are tried too."""
    by_level: dict[str, list[Edit]] = defaultdict(list)
    for path in git(clone, "ls-files", "*.py", "*.html").splitlines():
        source = (clone / path).read_bytes()
        if path.endswith(".html"):
            for part in _TEMPLATE_PART.finditer(source):
                rest = source[: part.start()] + source[part.end() :]
                by_level["template"].append(("template", path, f"drop {part[0].decode()}", rest))
        elif not (is_test_path(path) or "migrations/" in path):
            for edit in python_edits(path, source):
                by_level[edit[0]].append(edit)
    while levels := [edits for edits in by_level.values() if edits]:
        yield from (edits.pop(random.randrange(len(edits))) for edits in levels)


def compare(clone: Path, options: argparse.Namespace, cache: str) -> Counter[tuple[str, str]]:
    """Counts by level and result."""
    env = common.user_environment() | {"TASKGATE_CACHE_DIR": cache, "PYTHONHASHSEED": "0"}

    def is_broken() -> bool:
        # Without bytecode, which would pass for current after an edit of the same size in the same second.
        command = [common.program(clone / ".venv", "python"), "-B", "-m", "pytest", "-xq", "--tb=no"]
        return bool(subprocess.run(command, cwd=clone, env=env, capture_output=True, timeout=_PLAIN_SECONDS).returncode)

    if is_broken() or common.timed([options.taskgate, "baseline", "--base", "HEAD"], clone, env=env).exit_code:
        sys.exit(f"the tests of {clone} do not pass")
    counts: Counter[tuple[str, str]] = Counter()
    check = [options.taskgate, "check", "--quick", "--fail-fast", "--json", "--base", "HEAD"]
    for level, path, what, text in edits_of(clone, Random(options.seed)):
        if sum(n for (_, result), n in counts.items() if result == "breaking") >= options.breaking:
            break
        original = (clone / path).read_bytes()
        try:
            (clone / path).write_bytes(text)
            if not is_broken():
                counts[level, "harmless"] += 1
                continue
            evidence = json.loads(common.timed(check, clone, env=env).stdout)
        except subprocess.TimeoutExpired:
            continue
        finally:
            (clone / path).write_bytes(original)
        outcome = evidence["outcome"]
        counts[level, "narrow"] += bool(evidence["tests_reused"])
        result = {"new_failures": "refused", "no_new_failures": "missed", "no_coverage": "missed"}.get(outcome)
        counts.update([(level, "breaking"), (level, result or "no verdict")])
        if result != "refused":
            common.progress(f"{outcome}: {clone.name}/{path}, {what}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--breaking", type=int, default=100, help="how many breaking edits to try on each")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--taskgate", type=Path, default=Path(sys.executable).with_name("taskgate"))
    options, missed = parser.parse_args(), 0
    results = ("harmless", "breaking", "refused", "no verdict", "missed", "narrow")
    for clone in options.clones:
        if git(clone, "status", "--porcelain"):
            sys.exit(f"{clone} has uncommitted changes")
        with tempfile.TemporaryDirectory() as cache:
            counts = compare(clone.absolute(), options, cache)
        levels = sorted({level for level, _ in counts})
        rows = [(level, *(counts[level, result] for result in results)) for level in levels]
        print(f"\n## {clone.name}\n\n{common.markdown_table(('Level', *results), rows)}", flush=True)
        missed += sum(counts[level, "missed"] for level in levels)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
