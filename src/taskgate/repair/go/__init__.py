"""The Go repairs. Importing this package needs the `go` extra."""

from collections.abc import Sequence

from taskgate.repair.chain import Chain
from taskgate.repair.go.assignments import fix_arity, fix_swapped_results
from taskgate.repair.go.build import Build
from taskgate.repair.go.hoist import hoist_call
from taskgate.repair.go.move import move_promised_types
from taskgate.repair.go.names import add_missing_import, drop_unused_import, qualify_name
from taskgate.repair.go.toolchain import Run, Toolchain
from taskgate.repair.model import Repair
from taskgate.repair.workspace import Workspace

LINE_KEEPING: tuple[Repair[Build], ...] = (
    Repair("arity", fix_arity),
    Repair("swapped-results", fix_swapped_results),
)

# Names are repaired first: that may put an unused import to use, and a hoist needs every type to resolve.
LINE_SHIFTING: tuple[Repair[Build], ...] = (
    Repair("qualify", qualify_name),
    Repair("missing-import", add_missing_import),
    Repair("unused-import", drop_unused_import),
    Repair("hoist", hoist_call),
    Repair("move-type", move_promised_types, moves_code=True),
)


def go_chain(workspace: Workspace, run: Run, promised: Sequence[tuple[str, str]] = ()) -> Chain[Build]:
    """`promised` pairs a file with a name that it should declare."""
    toolchain = Toolchain(workspace.root, run)

    def tidy(path: str, original: bytes, content: bytes) -> bytes:
        return toolchain.formatted_like(original, content) if path.endswith(".go") else content

    return Chain(lambda: Build(workspace, toolchain, promised), LINE_KEEPING, LINE_SHIFTING, tidy)
