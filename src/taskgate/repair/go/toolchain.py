"""What the repairs ask of the `go` command."""

import json
import os
import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from taskgate.core.paths import is_go_test
from taskgate.core.process import Finished
from taskgate.core.scratch import scratch_folder
from taskgate.errors import CannotTell
from taskgate.repair.model import CompileError
from taskgate.runners.go.packages import parse_listing

# Runs a command in a folder, with its standard output going to a file.
Run = Callable[[list[str], Path, Path], Finished]

_FIELDS = "ImportPath,Name,Dir,Standard,DepOnly,ForTest,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Deps,Error"
_POSITIONED = re.compile(r"(.+?):(\d+)(?::(\d+))?: (.*)", re.DOTALL)


@dataclass(frozen=True)
class Package:
    import_path: str
    name: str
    folder: Path
    files: tuple[str, ...]
    test_files: tuple[str, ...]
    dependencies: frozenset[str]
    standard: bool
    in_module: bool


class Toolchain:
    def __init__(self, root: Path, run: Run) -> None:
        if not shutil.which("go"):
            raise CannotTell("go is not on PATH", "Install Go.")
        self.root = root
        self._run = run
        self._standard: dict[Path, list[Package]] = {}

    def compile(self, module: Path) -> tuple[dict[str, Package], set[CompileError]]:
        """Compile a module with its tests. Gives its packages and all that they import, and every error."""
        listed = self._list(module, "-export", "-gcflags=-e", "-test", "-deps", "./...")
        errors = {error for entry in listed for error in self._errors(module, entry)}
        return _packages(listed), errors

    def errors_with(self, file: Path, content: bytes) -> set[CompileError]:
        """The errors that the file's package would have if the file held `content`."""
        with scratch_folder() as folder:
            replacement, overlay = folder / "file", folder / "overlay.json"
            replacement.write_bytes(content)
            overlay.write_text(json.dumps({"Replace": {str(file): str(replacement)}}))
            tests = f"-test={is_go_test(file.name)}"
            listed = self._list(file.parent, "-export", "-gcflags=-e", tests, f"-overlay={overlay}", ".")
        return {error for entry in listed for error in self._errors(file.parent, entry)}

    def standard_library(self, module: Path) -> list[Package]:
        if module not in self._standard:
            self._standard[module] = list(_packages(self._list(module, "-find", "std")).values())
        return self._standard[module]

    def formatted_like(self, original: bytes, content: bytes) -> bytes:
        """`content` as gofmt writes it, if that is how `original` was written. Line ends and a BOM are kept."""
        mark = BOM_UTF8 if original.startswith(BOM_UTF8) else b""
        newline = b"\r\n" if b"\r\n" in original else b"\n"

        def formatted(source: bytes) -> bytes:
            with scratch_folder() as folder:
                (folder / "file.go").write_bytes(source)
                finished, output = self._output(["gofmt", "file.go"], folder)
            return source if finished.code else mark + output.replace(b"\n", newline)

        return formatted(content) if shutil.which("gofmt") and formatted(original) == original else content

    def _list(self, folder: Path, *arguments: str) -> list[dict[str, Any]]:
        finished, output = self._output(["go", "list", "-e", "-buildvcs=false", f"-json={_FIELDS}", *arguments], folder)
        if finished.code:
            return [{"Dir": str(folder), "Error": {"Err": finished.tail() or f"go exited with {finished.code}"}}]
        return parse_listing(output)

    def _output(self, command: list[str], folder: Path) -> tuple[Finished, bytes]:
        with scratch_folder() as scratch:
            finished = self._run(command, folder, scratch / "output")
            if finished.timed_out:
                raise CannotTell(f"{command[0]} did not finish in time", "Raise review.timeout.")
            return finished, (scratch / "output").read_bytes()

    def _errors(self, folder: Path, entry: dict[str, Any]) -> Iterator[CompileError]:
        if not (error := entry.get("Error")):
            return
        report = f"{error['Pos']}: {error['Err']}" if error.get("Pos") else error["Err"]
        for message in re.split(r"\n(?!\t)", report.strip()):
            if found := _POSITIONED.fullmatch(message):
                yield CompileError(self._relative(folder / found[1]), int(found[2]), int(found[3] or 0), found[4])
            elif not message.startswith("# "):
                yield CompileError(self._relative(Path(entry.get("Dir", folder))), 0, 0, message)

    def _relative(self, path: Path) -> str:
        path = Path(os.path.normpath(path))
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()


def _packages(listed: list[dict[str, Any]]) -> dict[str, Package]:
    return {
        entry["ImportPath"]: Package(
            import_path=entry["ImportPath"],
            name=entry["Name"],
            folder=Path(entry["Dir"]),
            files=(*entry.get("GoFiles", ()), *entry.get("CgoFiles", ())),
            test_files=(*entry.get("TestGoFiles", ()), *entry.get("XTestGoFiles", ())),
            dependencies=frozenset(entry.get("Deps", ())),
            standard=entry.get("Standard", False),
            in_module=not entry.get("DepOnly") and not entry.get("Standard"),
        )
        for entry in listed
        # Leaves out the variants and main packages that go makes for tests.
        if "Name" in entry and "ForTest" not in entry and not entry["ImportPath"].endswith(".test")
    }
