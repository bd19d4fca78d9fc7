"""The two-phase chain.

Repairs are aimed by the compiler's line numbers, and a repair that adds a line makes every later number wrong.
So a pass applies either all the repairs that keep the line count, or a single one that does not.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from taskgate.repair.model import Compiled, CompileError, Proposal, Refusal, Repair
from taskgate.repair.workspace import Contents, Workspace, differing

MAX_PASSES = 200


@dataclass(frozen=True)
class Chain[C: Compiled]:
    compile: Callable[[], C]
    line_keeping: Sequence[Repair[C]]
    line_shifting: Sequence[Repair[C]]
    # Lays out a repaired file, given its path, its original and its content. It runs last, so it may shift lines.
    tidy: Callable[[str, bytes, bytes], bytes] = lambda path, original, content: content


@dataclass(frozen=True)
class Step:
    """A repair that was made or refused. Its line is as the file stood in that pass."""

    repair: str
    path: str
    line: int
    text: str


@dataclass
class ChainResult:
    applied: list[Step] = field(default_factory=list)
    refused: list[Step] = field(default_factory=list)
    errors: tuple[CompileError, ...] = ()
    gave_up: str | None = None
    # The contents before and after each move of code. No test result may differ between them.
    must_match: list[tuple[Contents, Contents]] = field(default_factory=list)
    receivers: list[str] = field(default_factory=list)  # the files that code was moved into, in that order


def run_chain[C: Compiled](chain: Chain[C], workspace: Workspace, max_passes: int = MAX_PASSES) -> ChainResult:
    result = ChainResult()
    states = [workspace.contents()]
    while True:
        compiled = chain.compile()
        result.errors, result.refused = compiled.errors, []
        chosen = _choose(chain, compiled, workspace, result.refused)
        if not chosen:
            if not result.errors:
                changed = differing(states[0], states[-1])
                workspace.fill({path: chain.tidy(path, states[0].get(path, b""), changed[path]) for path in changed})
            return result
        if len(states) > max_passes:
            result.gave_up = f"repairs were still firing after {max_passes} passes"
            return result
        workspace.apply(edit for _, proposal in chosen for edit in proposal.edits)
        result.applied += [Step(repair.name, made.path, made.line, made.summary) for repair, made in chosen]
        state = workspace.contents()
        if state in states:
            result.gave_up = "the repairs undo each other"
            return result
        if receivers := [proposal.path for repair, proposal in chosen if repair.moves_code]:
            result.receivers += receivers
            follows_another = result.must_match and result.must_match[-1][1] is states[-1]
            result.must_match.append((result.must_match.pop()[0] if follows_another else states[-1], state))
        states.append(state)


def _choose[C: Compiled](
    chain: Chain[C], compiled: C, workspace: Workspace, refused: list[Step]
) -> list[tuple[Repair[C], Proposal]]:
    chosen = []
    taken: set[tuple[str, int]] = set()
    for repair in chain.line_keeping:
        for proposal in _proposals(repair, compiled, workspace, refused):
            lines = _lines_edited(repair.name, proposal, workspace)
            if not lines & taken:
                taken |= lines
                chosen.append((repair, proposal))
    if chosen:
        return chosen
    for repair in chain.line_shifting:
        for proposal in _proposals(repair, compiled, workspace, refused):
            return [(repair, proposal)]
    return []


def _proposals[C: Compiled](
    repair: Repair[C], compiled: C, workspace: Workspace, refused: list[Step]
) -> Iterator[Proposal]:
    for found in repair.find(compiled):
        if isinstance(found, Refusal):
            reason = found.reason
        elif outside := sorted({edit.path for edit in found.edits} - workspace.editable):
            reason = f"{outside[0]} is not a file that the change touched or the task promised"
        else:
            yield found
            continue
        if (step := Step(repair.name, found.path, found.line, reason)) not in refused:
            refused.append(step)


def _lines_edited(repair: str, proposal: Proposal, workspace: Workspace) -> set[tuple[str, int]]:
    """Also checks that the proposal keeps the line count."""
    lines = set()
    for edit in proposal.edits:
        content = workspace.read(edit.path) or b""
        first, last = content.count(b"\n", 0, edit.start), content.count(b"\n", 0, edit.end)
        if edit.text.count(b"\n") != last - first:
            raise AssertionError(f"the line-keeping repair {repair} changed the line count of {edit.path}")
        lines |= {(edit.path, line) for line in range(first, last + 1)}
    return lines
