"""Running one side's tests on the other's code, so that a missing name fails only the tests that use it."""

import ast
import re
from collections.abc import Collection, Mapping

from taskgate.core.paths import is_go_test, is_js_test
from taskgate.errors import CannotTell
from taskgate.gate.rules.contract.edited import parse_python
from taskgate.gate.verdict import load_error_for
from taskgate.project.sides import Side
from taskgate.runners.model import Request, Result, Run, Runner, Status, short_name

_ATTEMPTS = 5
_MARK = "# Each statement may fail by itself."
_GO_ERROR = re.compile(r"([\w.-]+_test\.go):(\d+):\d+: (.*)")
_GO_FUNCTION = re.compile(r"func (?:\(.*?\) )?(\w+)")


class MixedRun:
    def __init__(self, runner: Runner, side: Side, tests: Collection[str], lost_files: list[str]) -> None:
        """`tests` are the files that came from the other side, and `lost_files` the sources that only that side has."""
        self.runner, self.side, self.tests, self.lost_files = runner, side, tests, lost_files
        self.run = Run()
        self._load_errors: dict[str, str] = {}
        self._uncompiled: dict[str, str] = {}  # Go functions that had to go, each with the compiler's message

    def start(self, request: Request, doing: str) -> Run:
        self.side.session.progress.stage(doing)
        for _ in range(_ATTEMPTS):
            try:
                with self.side.used_once():
                    self.run = self.runner.run(self.side, request)
            except CannotTell as error:
                self.run = Run(doubt=error.doubt)
            errors = self.run.load_errors | ({"": self.run.doubt.detail} if self.run.doubt else {})
            self._load_errors = errors | self._load_errors
            before, self.side = self.side, self.side.with_texts(self._repairs(errors))
            if self.side is before:
                break
        if self._load_errors:
            self.run.results.update({key: self._without_alias(test) for key, test in self.run.results.items()})
        return self.run

    def _without_alias(self, test: Result) -> Result:
        """After `import x as y` has failed, the error names `y`, but what is missing is `x`."""
        missing = re.match(r"NameError: name '(\w+)'", test.message)
        tree = missing and parse_python(self.side.text(test.file))
        for node in ast.walk(tree) if tree else ():
            if missing and isinstance(node, ast.alias) and node.asname == missing[1]:
                return test._replace(message=test.message.replace(f"'{node.asname}'", f"'{node.name}'", 1))
        return test

    def undefined(self, test: Result) -> Result | None:
        """For a test that the run lacks: a failure with the reason, if it could not be defined."""
        error = self._uncompiled.get(short_name(test)) or load_error_for(test.file, self._load_errors)
        return test._replace(status=Status.FAILED, message=error) if error else None

    @property
    def unloaded(self) -> list[str]:
        return list(self._load_errors)

    def _repairs(self, errors: Mapping[str, str]) -> dict[str, str]:
        files = [path for path in dict.fromkeys([*errors, *self.tests]) if errors and path in self.side.files]
        edits = {path: _tolerant(self.side.text(path)) for path in files if path.endswith(".py")}
        if any(map(is_js_test, errors)):  # an empty module stands in for a lost one
            edits |= {path: "\n" for path in self.lost_files if not path.endswith((".py", ".go"))}
        for path in filter(is_go_test, errors):
            places = {
                int(n): said for name, n, said in _GO_ERROR.findall(errors[path]) if f"/{path}".endswith(f"/{name}")
            }
            edits[path] = self._without_go_errors(self.side.text(path), places)
        return edits

    def _without_go_errors(self, source: str, errors: dict[int, str]) -> str:
        """Declarations start in the first column."""
        lines = source.split("\n")
        starts = [n for n, line in enumerate(lines) if re.match(r"(func|var|const|type|import)\b", line)]
        for number, message in errors.items():
            start = max((n for n in starts if n < number), default=0)
            if lines[start].startswith("import"):
                lines[number - 1] = (
                    ""
                    if "imported" not in message
                    else re.sub(r'(\w+ (?<!import ))?"', '_ "', lines[number - 1], count=1)
                )
                continue
            if function := _GO_FUNCTION.match(lines[start]):
                cause = self._uncompiled.get(message.removeprefix("undefined: "), message)  # through a helper
                self._uncompiled.setdefault(function[1], cause)
            end = min((n for n in starts if n > start), default=len(lines))
            lines[start:end] = [""] * (end - start)
        return "\n".join(lines)


def require_results(run: Run) -> None:
    if run.timed_out and not any(test.hung for test in run.results.values()):
        raise CannotTell("they did not finish in time", "Raise review.timeout.")
    if doubt := run.wrong_checkout or (not run.results and run.doubt):
        raise CannotTell(*doubt)


def _tolerant(source: str) -> str:
    """A Python file in which each import and each definition may fail by itself."""
    tree = parse_python(source)
    if tree is None or _MARK in source:
        return source

    def guarded(statement: ast.stmt) -> list[ast.stmt]:
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_docstring or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__"):
            return [statement]  # they must come first
        if getattr(statement, "is_lazy", 0):
            return [statement]  # it fails only where it is used, and may not stand in a `try`
        if isinstance(statement, ast.ClassDef):
            statement.body = [part for member in statement.body for part in guarded(member)]
        parts = [statement]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            parts = [type(statement)(**{**vars(statement), "names": [alias]}) for alias in statement.names]
        caught = ast.parse("ImportError, NameError, AttributeError, TypeError", mode="eval").body
        return [ast.Try([part], [ast.ExceptHandler(caught, None, [ast.Pass()])], [], []) for part in parts]

    tree.body = [part for statement in tree.body for part in guarded(statement)]
    return f"{ast.unparse(ast.fix_missing_locations(tree))}\n{_MARK}\n"


def with_new_definitions(old: str, new: str) -> str:
    """An old Python module with the top-level names that the new one adds, so that new tests can be tried on it."""
    was, now = parse_python(old), parse_python(new)
    if was is None or now is None:
        return old
    known = {name for statement in was.body for name in _bound(statement)}
    added = [statement for statement in now.body if _bound(statement) and known.isdisjoint(_bound(statement))]
    added += [
        ast.ImportFrom(statement.module, [alias], statement.level, statement.is_lazy)
        for statement in now.body
        if isinstance(statement, ast.ImportFrom) and statement not in added
        for alias in statement.names
        if (alias.asname or alias.name) not in known
    ]
    added = [statement for statement in added if getattr(statement, "module", "") != "__future__"]
    return f"{old}\n{_tolerant(ast.unparse(ast.Module(added, [])))}" if added else old


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return {name.id for name in names} if isinstance(statement, ast.Assign | ast.AnnAssign | ast.TypeAlias) else set()
