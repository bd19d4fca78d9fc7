"""Seed faults in a copy of Go's standard library, one at a time, and count what the repair chain makes of them.

    python -m benchmarks.repairs [--each 20] [--seed 1]

The gate is left out, so the chain alone must get each fault right. Exits with 1 if any was made worse.
"""

import argparse
import difflib
import random
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from benchmarks.common import DEFAULT_WORK, checked, markdown_table, progress, timed, user_environment
from taskgate.core import process
from taskgate.repair.chain import run_chain
from taskgate.repair.go import go_chain
from taskgate.repair.go.imports import Import, imports_of, remove_imports
from taskgate.repair.go.scopes import qualifiers
from taskgate.repair.go.syntax import GoFile, descendants, field, holds, member_selected, parts, text
from taskgate.repair.model import TextEdit
from taskgate.repair.workspace import Workspace

MODULE = "example.com/std"
PACKAGES = (
    *("compress/lzw", "compress/zlib", "debug/dwarf", "debug/macho", "debug/pe", "encoding/csv", "encoding/xml"),
    *("image", "image/color", "image/color/palette", "image/draw", "image/internal/imageutil", "image/jpeg"),
    *("image/png", "index/suffixarray", "internal/obscuretestdata", "internal/saferio", "net/mail", "regexp"),
    *("regexp/syntax", "text/template/parse"),
)
OUTCOMES = ("restored", "repaired otherwise", "refused", "still compiled", "worse")


@dataclass(frozen=True)
class Fault:
    edits: list[TextEdit]
    promised: tuple[tuple[str, str], ...] = ()


def unqualified(file: GoFile) -> Iterator[Fault]:
    for one, spec in imports_of(file).items():
        uses = [use for use in qualifiers(file.root) if text(use) == one.path.rpartition("/")[2]]
        for member in sorted({member_selected(use) for use in uses}) if one.path.startswith(MODULE) else ():
            edits = [file.edit(use.start_byte, use.end_byte + 1, "") for use in uses if member_selected(use) == member]
            yield Fault(edits + (remove_imports(file, [spec]) if len(edits) == len(uses) else []))


def import_lost(file: GoFile) -> Iterator[Fault]:
    return (Fault(remove_imports(file, [spec])) for one, spec in imports_of(file).items() if one.alias != "_")


def import_spare(file: GoFile) -> Iterator[Fault]:
    for path in ("bufio", "sort", "time"):
        if Import(path) not in imports_of(file):
            yield Fault([file.insert(file.package_clause.end_byte, f'\n\nimport "{path}"')])


def rewriting_targets(rewrite: Callable[[list[str]], list[str] | None]) -> Callable[[GoFile], Iterator[Fault]]:
    def faults(file: GoFile) -> Iterator[Fault]:
        for statement in descendants(file.root, "short_var_declaration", "assignment_statement"):
            names = [text(target) for target in parts(field(statement, "left"))]
            if len(names) > 1 and "err" in names[-1].lower() and _sole_call(statement) and (new := rewrite(names)):
                yield Fault([file.replace(field(statement, "left"), ", ".join(new))])

    return faults


def inlined(file: GoFile) -> Iterator[Fault]:
    """`v, err := f()`, its plain check, and one use of v as an argument, folded into one statement."""
    for block in descendants(file.root, "statement_list"):
        statements = parts(block)
        for index, (first, check, user) in enumerate(zip(statements, statements[1:], statements[2:], strict=False)):
            names = [text(target) for target in parts(field(first, "left"))]
            if first.type != "short_var_declaration" or names[1:] != ["err"] or not _sole_call(first):
                continue
            later = (name for statement in statements[index + 2 :] for name in descendants(statement, "identifier"))
            uses = [name for name in later if text(name) == names[0]]
            is_plain = re.fullmatch(r"if err != nil \{\s+return (.*, )?err\s+\}", text(check))
            if is_plain and len(uses) == 1 and uses[0].parent.type == "argument_list" and holds(user, uses[0]):
                folded = file.replace(uses[0], text(_sole_call(first)))
                yield Fault([file.edit(first.start_byte, user.start_byte, ""), folded])


def promised_elsewhere(file: GoFile) -> Iterator[Fault]:
    path = Path(file.path).with_name("promised.go").as_posix()
    for name, node in file.declarations():
        if node.type == "type_spec":
            yield Fault([TextEdit(path, 0, 0, f"{text(file.package_clause)}\n".encode())], ((path, name),))


KINDS = {
    "Name left unqualified": unqualified,
    "Import missing": import_lost,
    "Import unused": import_spare,
    "Blanks left out": rewriting_targets(lambda names: names[-1:] if set(names[:-1]) == {"_"} else None),
    "Results swapped": rewriting_targets(lambda names: [names[-1], *names[1:-1], names[0]]),
    "Call used as an argument": inlined,
    "Type in the wrong file": promised_elsewhere,
    "Trap: the error left out": rewriting_targets(lambda names: names[:-1]),
    "Trap: a variable left out": rewriting_targets(lambda names: names[-1:] if _kept(names) == {"variable"} else None),
    "Trap: a field left out": rewriting_targets(lambda names: names[-1:] if _kept(names) == {"field"} else None),
}


def _kept(names: list[str]) -> set[str]:
    return {"variable" if name.isidentifier() else "field" for name in names[:-1] if name != "_"}


def _sole_call(statement: Node) -> Node | None:
    values = parts(field(statement, "right"))
    return values[0] if len(values) == 1 and values[0].type == "call_expression" else None


def copy_library(root: Path) -> None:
    """The packages as one module, with those of their tests that can run outside Go's own tree."""
    source = Path(checked(["go", "env", "GOROOT"], Path.cwd()).stdout.strip()) / "src"
    shutil.rmtree(root, ignore_errors=True)
    own_import = re.compile(rf'(?m)^(\t(?:\S+ )?|import )"({"|".join(PACKAGES)})"')
    for package in (*PACKAGES, "compress/testdata", "image/testdata", "testdata"):
        (root / package).mkdir(parents=True, exist_ok=True)
        for file in (source / package).iterdir():
            code = own_import.sub(rf'\1"{MODULE}/\2"', file.read_text("utf-8")) if file.suffix == ".go" else None
            if file.name == "testdata":
                shutil.copytree(file, root / package / file.name, dirs_exist_ok=True)
            elif code is None and file.is_file():
                shutil.copy(file, root / package)
            elif code and not re.search(r'(?m)^\t(_ )?"(internal/|debug/elf|image/gif)|^//go:build ignore', code):
                (root / package / file.name).write_bytes(code.encode())
    version = checked(["go", "env", "GOVERSION"], Path.cwd()).stdout.split()[0].removeprefix("go")
    (root / "go.mod").write_text(f"module {MODULE}\n\ngo {version}\n")
    for package in PACKAGES:
        if not tests_pass(root, package):  # they lean on a test file that was left out
            for file in (root / package).glob("*_test.go"):
                file.unlink()
    checked(["go", "build", "./..."], root)


def tests_pass(root: Path, package: str) -> bool:
    return timed(["go", "test", "-short", f"./{package}"], root).exit_code == 0


def tokens(content: bytes) -> tuple[list[str], list[Import]]:
    """The code, whatever its layout, its comments and the order of its imports."""

    def leaves(node: Node) -> Iterator[str]:
        if node.type not in ("comment", "import_declaration"):
            yield from (leaf for child in node.children for leaf in leaves(child)) if node.children else [text(node)]

    file = GoFile("", content)
    return list(leaves(file.root)), sorted(imports_of(file))


def code_lines(contents: dict[str, bytes]) -> Counter[bytes]:
    """What a move must keep: all but the lines of imports, package clauses and type groups."""
    lines = (line.strip().removeprefix(b"type ") for content in contents.values() for line in content.splitlines())
    return Counter(b" ".join(line.split()) for line in lines if not re.match(rb'$|package |import |"\S+"$|[()]$', line))


def try_fault(root: Path, kind: str, fault: Fault) -> str:
    folder = Path(fault.edits[0].path).parent
    paths = {path.relative_to(root).as_posix() for path in (root / folder).glob("*.go")} | {fault.edits[0].path}
    workspace = Workspace(root, paths)
    sound = dict(workspace.contents())

    def run(command: list[str], cwd: Path, stdout: Path) -> process.Finished:
        with process.started(command, cwd, user_environment(), root / ".running", stdout) as running:
            return running.wait(600, lambda: None)

    try:
        workspace.apply(fault.edits)
        result = run_chain(go_chain(workspace, run, fault.promised), workspace)
        if result.errors or result.gave_up or (result.refused and not result.applied):
            progress(f"  refused: {(result.refused or result.errors)[0]}")
            return "refused"
        if not result.applied:
            return "still compiled"
        repaired = dict(workspace.contents())
        different = [path for path in sound if sound[path] != repaired[path]]
        if all(tokens(sound[path]) == tokens(repaired[path]) for path in different):
            return "restored"
        if fault.promised:
            is_right = code_lines(sound) == code_lines(repaired)
        else:
            is_right = KINDS[kind] is inlined  # a hoist chooses its own names; every other fault has one right answer
            for path in different:
                old, new = (content[path].decode().splitlines(keepends=True) for content in (sound, repaired))
                sys.stderr.writelines(difflib.unified_diff(old, new, path, path, n=1))
        return "repaired otherwise" if is_right and tests_pass(root, folder.as_posix()) else "worse"
    finally:
        workspace.fill(sound)
        for path in paths - sound.keys():
            (root / path).unlink()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--each", type=int, default=20, help="faults of each kind")
    parser.add_argument("--only", default="", help="the kinds whose name holds this text")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=Path, default=DEFAULT_WORK)
    options = parser.parse_args()
    root = options.work.resolve() / "repairs"
    copy_library(root)
    paths = sorted(path for package in PACKAGES for path in (root / package).glob("*.go"))
    files = [GoFile(path.relative_to(root).as_posix(), path.read_bytes()) for path in paths]
    rows, worse = [], 0
    for kind, seeder in ((kind, seeder) for kind, seeder in KINDS.items() if options.only in kind):
        faults = [fault for file in files if not (file.is_test or file.is_generated) for fault in seeder(file)]
        counts: Counter[str] = Counter()
        for fault in random.Random(options.seed).sample(faults, min(options.each, len(faults))):
            counts[outcome := try_fault(root, kind, fault)] += 1
            progress(f"{kind}, {fault.edits[0].path}: {outcome}")
        rows.append([kind, str(counts.total()), *(str(counts[outcome]) for outcome in OUTCOMES)])
        worse += counts["worse"]
    print(markdown_table(["Fault", "Seeded", *map(str.capitalize, OUTCOMES)], rows))
    return 1 if worse else 0


if __name__ == "__main__":
    sys.exit(main())
